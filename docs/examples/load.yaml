# Every five minutes, relieve the nodes that are more than 10 points above the mean.
apiVersion: kore.boring.io/v1alpha1
kind: RebalanceRequest
metadata:
  name: load
spec:
  intervalSeconds: 300
  podScope: All
  load: {}
  protection:
    # An emptyDir under /tmp, /run or /var/cache does not keep a pod.
    allow: [ScratchSpace]
