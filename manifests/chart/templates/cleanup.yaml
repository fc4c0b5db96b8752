{{- if .Values.cleanup.enabled }}
{{- $name := "rebalance-cleanup" }}
{{- $component := dict "root" . "name" $name "values" .Values.evictor }}
{{- $hook := dict "helm.sh/hook" "pre-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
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
  - {apiGroups: [kore.boring.io], resources: [rebalancerequests, podmoves], verbs: [get, list, watch, delete]}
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
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "rebalancer.metadata" $component | nindent 2 }}
  annotations: {{ merge (dict "helm.sh/hook-weight" "1") $hook | toJson }}
spec:
  backoffLimit: 1
  template:
    spec:
      {{- include "rebalancer.podSettings" $component | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: withdraw
          {{- with .Values.cleanup.image }}
          image: {{ quote . }}
          command: [kubectl]
          args: [delete, "rebalancerequests.kore.boring.io,podmoves.kore.boring.io", --all, --all-namespaces, --timeout=2m]
          {{- else }}
          image: {{ include "rebalancer.image" .Values.image }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/usr/local/bin/rebalance-evictor]
          args: [withdraw]
          {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            requests: {cpu: 10m, memory: 64Mi}
          securityContext:
            {{- $user := dict }}
            {{- if .Values.cleanup.image }}{{/* kubectl's image runs as root unless told otherwise. */}}
            {{- $user = dict "runAsUser" (.Values.podSecurityContext.runAsUser | default 65532) }}
            {{- end }}
            {{- merge (deepCopy .Values.securityContext) $user | toYaml | nindent 12 }}
{{- end }}
