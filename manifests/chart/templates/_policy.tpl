{{/* A policy's binding, and the policy up to its rules: it applies to one account alone. Takes root, name, and account if that is not the evictor's. */}}
{{- define "rebalancer.policy" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ .name }}
  labels:
    {{- include "rebalancer.labels" .name | nindent 4 }}
spec:
  policyName: {{ .name }}
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ .name }}
  labels:
    {{- include "rebalancer.labels" .name | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConditions:
    - name: by-the-evictor
      expression: request.userInfo.username == 'system:serviceaccount:{{ .root.Release.Namespace }}:{{ .account | default "rebalance-evictor" }}'
{{- end }}

{{/* CEL for the keys of a part of the object, such as spec, that an update adds, removes or changes. */}}
{{- define "rebalancer.changedKeys" -}}
{{- $new := printf "dyn(object.%s)" . }}{{ $old := printf "dyn(oldObject.%s)" . -}}
{{ $new }}.filter(k, !(k in {{ $old }}) || {{ $new }}[k] != {{ $old }}[k]) + {{ $old }}.filter(k, !(k in {{ $new }}))
{{- end }}

{{/* The variables notes and oldNotes, which are the annotations after and before an update, and changedNotes, the keys that differ. */}}
{{- define "rebalancer.changedNotes" -}}
- name: notes
  expression: dyn(object).metadata.?annotations.orValue({})
- name: oldNotes
  expression: dyn(oldObject).metadata.?annotations.orValue({})
- name: changedNotes
  expression: >-
    variables.notes.filter(k, !(k in variables.oldNotes) || variables.notes[k] != variables.oldNotes[k]) +
    variables.oldNotes.filter(k, !(k in variables.notes))
{{- end }}
