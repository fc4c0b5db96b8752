# Every hour, move up to ten opted-in pods that are a week old or have restarted 100 times.
apiVersion: kore.boring.io/v1alpha1
kind: RebalanceRequest
metadata:
  name: recycle
spec:
  intervalSeconds: 3600
  order: StartFirst
  limits:
    movesPerRun: 10
  recycle:
    olderThanSeconds: 604800
    restarts: 100
    includeInitContainers: true
