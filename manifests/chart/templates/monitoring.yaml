{{- if .Values.monitoring.prometheusOperator }}
{{- $labels := merge (include "rebalancer.labels" "kube-rebalancer" | fromYaml) .Values.monitoring.labels }}
{{- $scraper := dict "root" . "name" "rebalance-scraper" }}
# A collector may refuse a ServiceMonitor that reads its files. So it gets the token of an account
# that is granted nothing but /metrics.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "rebalancer.metadata" $scraper | nindent 2 }}
automountServiceAccountToken: false
{{- include "rebalancer.clusterRoleBinding" (dict "root" . "name" $scraper.name "role" "rebalance-metrics-reader") }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  {{- include "rebalancer.metadata" $scraper | nindent 2 }}
  annotations:
    kubernetes.io/service-account.name: {{ $scraper.name }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: kube-rebalancer
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ toJson $labels }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/part-of: kube-rebalancer
  endpoints:
    - port: metrics
      scheme: https
      authorization:
        credentials: {name: {{ $scraper.name }}, key: token}
      # Each process makes its own certificate at start.
      tlsConfig: {insecureSkipVerify: true}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: kube-rebalancer
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ toJson $labels }}
spec:
  {{- .Files.Get "files/alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
