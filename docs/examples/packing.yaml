# Empty the nodes that are under 30% on both CPU and memory, for an autoscaler to remove.
apiVersion: kore.boring.io/v1alpha1
kind: RebalanceRequest
metadata:
  name: packing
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
    below: {cpu: 30, memory: 30}
    keepNodes: 3
    minimumBufferPercentage: 30
