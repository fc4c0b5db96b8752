# Karpenter: move pods from on-demand nodes to spot nodes that have room.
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
      matchLabels:
        karpenter.sh/capacity-type: on-demand
    to:
      matchLabels:
        karpenter.sh/capacity-type: spot
    discourageOthers: true
    minimumBufferPercentage: 20
