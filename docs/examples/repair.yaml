# Every five minutes, mend broken placement rules: spread workloads out again after a zone outage,
# and move pods off nodes whose labels or taints have changed under them.
apiVersion: kore.boring.io/v1alpha1
kind: RebalanceRequest
metadata:
  name: repair
spec:
  intervalSeconds: 300
  podScope: All
  protection:
    allow: [ScratchSpace]
  repair:
    # The first four are the default. The last covers whenUnsatisfiable: ScheduleAnyway.
    rules: [TopologySpread, NodeAffinity, NodeTaints, PodAffinity, PreferredTopologySpread]
