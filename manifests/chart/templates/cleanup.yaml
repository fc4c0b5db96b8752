{{- if .Values.cleanup.enabled }}
{{- $name := "rebalance-cleanup" }}
{{- $component := dict "root" . "name" $name "values" .Values.evictor }}
{{- $hook := dict "helm.sh/hook" "pre-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- /* The schedulers that an uninstall removes, and that no workload may name by then. */}}
{{- $schedulers := list }}
{{- if and (eq .Values.scheduler.mode "second") (not .Values.cleanup.force) }}
{{- range (include "rebalancer.schedulerConfig" . | fromYaml).profiles }}
{{- $schedulers = append $schedulers (.schedulerName | default "default-scheduler") }}
{{- end }}
{{- $schedulers = without $schedulers "default-scheduler" }}
{{- end }}
# The Job marks each request, so that the evictor does not put it back. RBAC cannot tell that from an edit that moves pods.
{{ include "rebalancer.policy" (dict "root" . "name" $name "account" $name) }}
  matchConstraints:
    resourceRules:
      - {apiGroups: [kore.boring.io], apiVersions: ["*"], resources: [rebalancerequests], operations: [UPDATE]}
  variables:
    {{- include "rebalancer.changedNotes" . | nindent 4 }}
  validations:
    - expression: >-
        object.spec == oldObject.spec && variables.changedNotes.all(k, k == 'kore.boring.io/withdrawn') &&
        ({{ include "rebalancer.changedKeys" "metadata" }})
        .all(k, k in ['annotations', 'managedFields', 'resourceVersion', 'generation'])
      message: the uninstall may only mark a request as withdrawn
      reason: Forbidden
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "rebalancer.metadata" $component | nindent 2 }}
  annotations: {{ toJson $hook }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  annotations: {{ toJson $hook }}
rules:
  - {apiGroups: [kore.boring.io], resources: [rebalancerequests, podmoves], verbs: [list, delete]}
  - {apiGroups: [kore.boring.io], resources: [rebalancerequests], verbs: [patch]}
  {{- if $schedulers }}
  - {apiGroups: [""], resources: [pods, replicationcontrollers], verbs: [list]}
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets, replicasets], verbs: [list]}
  - {apiGroups: [apps], resources: [deployments], resourceNames: [rebalance-scheduler], verbs: [get]}
  - {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [list]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  annotations: {{ toJson $hook }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
---
# Finalizers hold a request until its taints are removed, and a move until its pods are as they were. The Job waits for that.
{{- $args := list "withdraw" }}
{{- if $schedulers }}
{{- $args = concat $args (list (print "--schedulers=" (join "," $schedulers)) (print "--namespace=" .Release.Namespace)) }}
{{- end }}
{{ include "rebalancer.hookJob" (dict "root" . "name" $name "account" $name "hook" $hook "args" $args) }}
{{- end }}
