{{- /* This renders nothing. values.schema.json checks each request's fields, but could not say in words that it has two goals. */}}
{{- range $name, $spec := .Values.requests }}
{{- include "rebalancer.oneGoal" (dict "root" $ "path" (print "requests." $name) "spec" $spec) }}
{{- end }}
{{- include "rebalancer.oneGoal" (dict "root" . "path" "evictor.nodeTriggers.spec" "spec" .Values.evictor.nodeTriggers.spec) }}
