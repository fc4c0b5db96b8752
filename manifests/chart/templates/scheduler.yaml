{{- $name := "rebalance-scheduler" }}
{{- $mode := .Values.scheduler.mode }}
{{- if ne $mode "none" }}
# What our scheduler needs beyond kube-scheduler's own roles.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "rebalancer.labels" $name | nindent 4 }}
rules:
  - {apiGroups: [kore.boring.io], resources: [podmoves], verbs: [get, list, watch]}
  - {apiGroups: [kore.boring.io], resources: [podmoves/status], verbs: [patch]}
  {{- if .Values.scheduler.usage }}
  - {apiGroups: [metrics.k8s.io], resources: [nodes], verbs: [list]}
  {{- end }}
{{- end }}

{{- if eq $mode "only" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "rebalancer.labels" $name | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: "system:kube-scheduler"}
{{- end }}

{{- if eq $mode "second" }}
{{- /* The lookup serves only clients with certificates, and would need a RoleBinding in kube-system, which GKE Autopilot refuses. */}}
{{- $args := list "--authentication-skip-lookup=true" "--leader-elect-resource-name=rebalance-scheduler" "--config=/etc/rebalancer/scheduler.yaml" "--secure-port=8443" "--logging-format=json" }}
{{- include "rebalancer.component" (merge (dict "name" $name "values" .Values.scheduler "args" $args) (include "rebalancer.configMount" . | fromYaml) (dict "root" .)) }}
{{- include "rebalancer.clusterRoleBinding" (dict "root" . "name" $name "role" "system:kube-scheduler") }}
{{- include "rebalancer.clusterRoleBinding" (dict "root" . "name" $name "role" "system:volume-scheduler") }}
{{- end }}
