# No image is published: build one with `make docker-build docker-push IMG=...` and name it here.
image:
  repository: kube-rebalancer
  tag: dev
  # A digest (sha256:...) replaces the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets in the release's namespace.
  pullSecrets: []

# RebalanceRequests, as specs by name. The evictor creates, edits and deletes them to match, and undoes
# any other change but to suspend. One that names no goal evens out pod counts, so write {} for a goal
# without settings: Helm may drop an empty key. For example:
#   hot-nodes: {intervalSeconds: 600, podScope: All, load: {high: {cpu: 80, memory: 80}}}
#   drains: {podScope: All, surge: {}}
requests: {}

crds:
  # The CRDs are ordinary templates, so `helm upgrade` upgrades them.
  install: true
  # Leave them in place on `helm uninstall`.
  keep: true

# Without leader election a component runs one replica, which stops before its successor starts.
leaderElection:
  enabled: true
  leaseDuration: 15s
  renewDeadline: 10s
  retryPeriod: 2s

# Outside kube-system, a system class brings a ResourceQuota without limits, which GKE asks for.
priorityClassName: system-cluster-critical

# These two meet the "restricted" Pod Security Standard.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

# Timing of every container's probes. The start-up probe allows five minutes to list a large cluster.
probes:
  startup: {periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 60}
  liveness: {periodSeconds: 20, timeoutSeconds: 10, failureThreshold: 3}
  readiness: {periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 3}

scheduler:
  # second: beside the cluster's scheduler, for the pods that name it.
  # only:   in place of kube-scheduler on the control plane; the chart adds no Deployment for it.
  # none:   the evictor alone.
  mode: second
  # The schedulerName that pods give.
  name: rebalance-scheduler
  # Score nodes by the larger of requests and measured use. This lets the scheduler list nodes in metrics.k8s.io.
  usage: false
  # Arguments by plugin name, which replace that plugin's shipped ones. For example:
  #   LowRequested: {resources: [{name: cpu, weight: 2}, {name: memory, weight: 1}]}
  pluginArgs: {}
  # Merged over the KubeSchedulerConfiguration last. A list, such as profiles, is replaced whole.
  config: {}

  replicas: 2
  # A PodDisruptionBudget, made when there is more than one replica.
  budget: {enabled: true, maxUnavailable: 1}
  # Memory grows with the number of pods, so no limit is set. docs/benchmarks.md says how much to request.
  resources:
    requests: {cpu: 100m, memory: 768Mi}
  extraArgs: []
  env: []
  serviceAccountAnnotations: {}
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: []
  # Empty prefers a different node for each replica.
  affinity: {}

evictor:
  # Caps across all requests: moves in flight, and the share of one workload among them.
  maxMovesInFlight: 20
  maxWorkloadPercent: 25
  # How long a move waits for the scheduler's hold, and for its replacement to be Ready.
  holdTimeout: 1m
  readyTimeout: 10m
  # How long a workload is left alone after its first failed move.
  backoff: 5m
  # How long a finished PodMove is kept.
  moveRetention: 1h
  # How often metrics.k8s.io is read, while a request has load.source: Usage.
  usagePeriod: 30s
  # A CSV of instance type, capacity type and price per hour: --set-file evictor.prices=prices.csv
  prices: ""
  # Set this for order: StartFirst where the API server enforces OwnerReferencesPermissionEnforcement, as on OpenShift.
  ownerReferencesEnforced: false
  # Steer the default scheduler's pods, and allow order: StartFirst. Off, the evictor can edit no pod, and create one only in a dry run.
  webhook:
    enabled: true
    # A private GKE control plane reaches pods on 443 and 10250 only.
    port: 10250
  # Start a run when nodes join or leave.
  nodeTriggers:
    enabled: true
    quietPeriod: 1m
    # The spec of the RebalanceRequest to create. Empty means the evictor's own, which evens
    # out the opted-in pods with order: StartFirst.
    spec: {}

  replicas: 2
  budget: {enabled: true, maxUnavailable: 1}
  # Memory grows as the scheduler's does, but more slowly.
  resources:
    requests: {cpu: 100m, memory: 256Mi}
  extraArgs: []
  env: []
  serviceAccountAnnotations: {}
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: []
  affinity: {}

# Adds on-demand capacity while spot capacity is short. See docs/spot-fallback.md.
fallback:
  enabled: false
  # A Secret whose key `value` is the kubeconfig of a Cluster API management cluster.
  managementKubeconfigSecret: ""

  replicas: 2
  budget: {enabled: true, maxUnavailable: 1}
  resources:
    requests: {cpu: 20m, memory: 64Mi}
  extraArgs: []
  env: []
  serviceAccountAnnotations: {}
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: []
  affinity: {}

# Before `helm uninstall` removes the evictor, a Job deletes every RebalanceRequest and PodMove, and
# waits for the evictor to undo what they have done to nodes and pods.
cleanup:
  enabled: true
  # Uninstall even if workloads still name our scheduler. Their new pods then stay Pending.
  force: false

monitoring:
  # A ServiceMonitor with a token of its own, and a PrometheusRule. They need the Prometheus Operator's CRDs.
  prometheusOperator: false
  # Labels by which your Prometheus selects them.
  labels: {}
  # Other ServiceAccounts that may read the metrics, as {namespace: ..., name: ...}.
  readers: []
