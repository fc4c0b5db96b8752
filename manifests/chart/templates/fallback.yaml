{{- if .Values.fallback.enabled }}
{{- $name := "rebalance-fallback" }}
{{- $secret := .Values.fallback.managementKubeconfigSecret }}
# The fallback sizes node groups and makes requests. It can neither evict a pod nor change a node.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "rebalancer.labels" $name | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [kore.boring.io], resources: [spotfallbacks], verbs: [get, list, watch, patch]}
  - {apiGroups: [kore.boring.io], resources: [spotfallbacks/status], verbs: [update]}
  - {apiGroups: [kore.boring.io], resources: [rebalancerequests], verbs: [list, create, patch, delete]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
  {{- if not $secret }}
  # Cluster API, when this cluster manages itself.
  - {apiGroups: [cluster.x-k8s.io], resources: [machinedeployments], verbs: [get]}
  - {apiGroups: [cluster.x-k8s.io], resources: [machinedeployments/scale], verbs: [update]}
  - {apiGroups: [cluster.x-k8s.io], resources: [machines], verbs: [list, patch, delete]}
  {{- end }}
  # Checking who reads its metrics.
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}

{{- $component := dict "root" . "name" $name "values" .Values.fallback "args" (list) }}
{{- if $secret }}
{{- $_ := set $component "args" (list "--management-kubeconfig=/etc/management/value") }}
{{- $_ = set $component "volumes" (list (dict "name" "management" "secret" (dict "secretName" $secret))) }}
{{- $_ = set $component "mounts" (list (dict "name" "management" "mountPath" "/etc/management" "readOnly" true)) }}
{{- end }}
{{- include "rebalancer.component" $component }}
{{- end }}
