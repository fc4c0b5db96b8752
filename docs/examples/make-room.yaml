# Move pods aside for one that has been unschedulable for a minute. Such a pod starts a run at once,
# and the limit holds for each interval.
apiVersion: kore.boring.io/v1alpha1
kind: RebalanceRequest
metadata:
  name: make-room
spec:
  intervalSeconds: 600
  podScope: All
  protection:
    allow: [ScratchSpace]
  limits:
    movesPerRun: 20
  makeRoom: {}
