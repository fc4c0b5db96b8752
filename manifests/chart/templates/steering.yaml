{{- if (.Values.evictor.webhook).enabled }}
{{- $name := "rebalance-steering" }}
{{- $evictor := dict "kind" "ServiceAccount" "name" "rebalance-evictor" "namespace" .Release.Namespace }}
# The evictor writes the webhook into this, with its certificates and the pods that it is to be called for.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ $name }}
  labels:
    {{- include "rebalancer.labels" $name | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "rebalancer.metadata" (dict "root" . "name" $name) | nindent 2 }}
spec:
  selector:
    app.kubernetes.io/name: rebalance-evictor
  ports:
    - {name: webhook, port: 443, targetPort: {{ .Values.evictor.webhook.port }}}
---
# The admission policies rebalance-evictor-pods and rebalance-evictor-webhook confine these two roles.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "rebalancer.labels" $name | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [pods, pods/status], verbs: [patch]}
  {{- if .Values.evictor.ownerReferencesEnforced }}
  # Changing a pod's owners takes this right there. The policy still refuses every deletion but a placeholder's.
  - {apiGroups: [""], resources: [pods], verbs: [delete]}
  {{- end }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [{{ $name }}]
    verbs: [get, list, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "rebalancer.labels" $name | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects: [{{ toJson $evictor }}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "rebalancer.metadata" (dict "root" . "name" $name) | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "rebalancer.metadata" (dict "root" . "name" $name) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects: [{{ toJson $evictor }}]
{{- end }}
