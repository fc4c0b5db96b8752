# Relieve the nodes that have used over 80% of their CPU or 85% of their memory for ten minutes.
# It needs metrics.k8s.io, which metrics-server and prometheus-adapter serve.
apiVersion: kore.boring.io/v1alpha1
kind: RebalanceRequest
metadata:
  name: usage
spec:
  intervalSeconds: 60
  podScope: All
  protection:
    allow: [ScratchSpace]
  load:
    source: Usage
    high: {cpu: 80, memory: 85}
    sustainedSeconds: 600
