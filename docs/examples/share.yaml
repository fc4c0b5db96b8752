# Keep 70% of each workload on spot nodes, and always one pod elsewhere.
# The pod annotation kore.boring.io/share gives a workload another percentage.
apiVersion: kore.boring.io/v1alpha1
kind: RebalanceRequest
metadata:
  name: spot-share
spec:
  intervalSeconds: 300
  podScope: All
  protection:
    allow: [ScratchSpace]
  order: StartFirst
  share:
    nodes:
      matchLabels:
        karpenter.sh/capacity-type: spot
    percent: 70
    minElsewhere: 1
