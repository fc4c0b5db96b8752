# AKS: move pods from regular user pools to spot pools that have room. Spot nodes are
# tainted kubernetes.azure.com/scalesetpriority=spot:NoSchedule, so pods must tolerate that.
apiVersion: kore.boring.io/v1alpha1
kind: RebalanceRequest
metadata:
  name: back-to-spot
spec:
  intervalSeconds: 30
  # A node is drained whole or not at all, and real nodes run kube-system pods
  # and pods that never opted in.
  podScope: All
  protection:
    allow: [SystemPod, ScratchSpace]
  # Lets a Deployment's only replica move, with no gap in its service.
  order: StartFirst
  drain:
    from:
      matchExpressions:
        - {key: kubernetes.azure.com/scalesetpriority, operator: NotIn, values: [spot]}
        - {key: kubernetes.azure.com/mode, operator: NotIn, values: [system]}
    to:
      matchLabels:
        kubernetes.azure.com/scalesetpriority: spot
    discourageOthers: true
    minimumBufferPercentage: 20
