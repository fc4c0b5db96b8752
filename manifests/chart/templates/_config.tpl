{{/* The KubeSchedulerConfiguration: files/scheduler.yaml with the values applied. */}}
{{- define "rebalancer.schedulerConfig" -}}
{{- $values := .Values.scheduler }}
{{- $config := .Files.Get "files/scheduler.yaml" | fromYaml }}
{{- $profile := first $config.profiles }}
{{- $_ := set $profile "schedulerName" $values.name }}
{{- with $values.pluginArgs }}
  {{- $entries := list }}
  {{- range $profile.pluginConfig }}
    {{- if not (hasKey $values.pluginArgs .name) }}{{ $entries = append $entries . }}{{ end }}
  {{- end }}
  {{- range $name, $args := . }}{{ $entries = append $entries (dict "name" $name "args" $args) }}{{ end }}
  {{- $_ := set $profile "pluginConfig" $entries }}
{{- end }}
{{- range $profile.pluginConfig }}
  {{- if and $values.usage (eq .name "LowRequested") }}{{ $_ := set . "args" (set (deepCopy .args) "usage" true) }}{{ end }}
{{- end }}
{{- if eq $values.mode "only" }}
  {{- $_ := set $config "profiles" (list $profile (set (deepCopy $profile) "schedulerName" "default-scheduler")) }}
  {{- /* Sharing kube-scheduler's lease keeps one scheduler active while control-plane nodes are switched over. */}}
  {{- $_ := set $config "leaderElection" (dict "leaderElect" true "resourceNamespace" "kube-system" "resourceName" "kube-scheduler") }}
{{- end }}
{{- mergeOverwrite $config (deepCopy $values.config) | toYaml }}
{{- end }}

{{- define "rebalancer.configData" -}}
scheduler.yaml: |
  {{- include "rebalancer.schedulerConfig" . | nindent 2 }}
requests.yaml: |
  {{- .Values.requests | default dict | toYaml | nindent 2 }}
{{- with .Values.evictor.prices }}
prices.csv: {{ toJson . }}
{{- end }}
{{- with .Values.evictor.nodeTriggers.spec }}
node-trigger.yaml: |
  {{- dict "apiVersion" "kore.boring.io/v1alpha1" "kind" "RebalanceRequest" "metadata" (dict "name" "node-trigger") "spec" . | toYaml | nindent 2 }}
{{- end }}
{{- end }}

{{/* What rebalancer.component takes to mount the ConfigMap. The checksum restarts the pods when it changes. */}}
{{- define "rebalancer.configMount" -}}
annotations:
  checksum/config: {{ include "rebalancer.configData" . | sha256sum | quote }}
volumes:
  - {name: config, configMap: {name: rebalance-scheduler}}
mounts:
  - {name: config, mountPath: /etc/rebalancer, readOnly: true}
{{- end }}
