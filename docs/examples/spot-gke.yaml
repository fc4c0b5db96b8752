# GKE: move pods from standard nodes, which lack the spot label, to Spot VMs that have room.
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
        - {key: cloud.google.com/gke-spot, operator: NotIn, values: ["true"]}
    to:
      matchLabels:
        cloud.google.com/gke-spot: "true"
    discourageOthers: true
    minimumBufferPercentage: 20
