# Whoever may view a namespace may see its moves. Nobody is given the right to write one.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rebalance-viewer
  labels:
    {{- include "rebalancer.labels" "rebalance-viewer" | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - {apiGroups: [kore.boring.io], resources: [podmoves, rebalancerequests], verbs: [get, list, watch]}
---
# A RoleBinding to this role lets a team use kubectl rebalance move in its namespace. The chart binds it to nobody.
# It may not delete, because ended moves are the record of back-offs, cooldowns and the limits of a run.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rebalance-mover
  labels:
    {{- include "rebalancer.labels" "rebalance-mover" | nindent 4 }}
rules:
  - {apiGroups: [kore.boring.io], resources: [podmoves], verbs: [get, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rebalance-metrics-reader
  labels:
    {{- include "rebalancer.labels" "rebalance-metrics-reader" | nindent 4 }}
rules:
  - {nonResourceURLs: [/metrics], verbs: [get]}
{{- with .Values.monitoring.readers }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rebalance-metrics-reader
  labels:
    {{- include "rebalancer.labels" "rebalance-metrics-reader" | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rebalance-metrics-reader}
subjects:
  {{- range . }}
  - {kind: ServiceAccount, name: {{ .name | quote }}, namespace: {{ .namespace | quote }}}
  {{- end }}
{{- end }}
