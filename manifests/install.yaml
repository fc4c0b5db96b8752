# Generated from manifests/chart by `make manifests`. Do not edit.
---
# Source: kube-rebalancer/templates/evictor.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: rebalance-evictor
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: rebalance-evictor
    app.kubernetes.io/part-of: kube-rebalancer
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: rebalance-evictor

---
# Source: kube-rebalancer/templates/scheduler.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: rebalance-scheduler
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: rebalance-scheduler
    app.kubernetes.io/part-of: kube-rebalancer
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: rebalance-scheduler

---
# Source: kube-rebalancer/templates/evictor.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: rebalance-evictor
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: rebalance-evictor
    app.kubernetes.io/part-of: kube-rebalancer

---
# Source: kube-rebalancer/templates/scheduler.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: rebalance-scheduler
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: rebalance-scheduler
    app.kubernetes.io/part-of: kube-rebalancer

---
# Source: kube-rebalancer/templates/config.yaml
# The evictor plans with the same configuration that the scheduler runs.
apiVersion: v1
kind: ConfigMap
metadata:
  name: rebalance-scheduler
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: rebalance-scheduler
    app.kubernetes.io/part-of: kube-rebalancer
data:
  scheduler.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    leaderElection:
      leaderElect: true
      resourceName: rebalance-scheduler
      resourceNamespace: kube-system
    profiles:
    - pluginConfig:
      - args:
          resources:
          - name: cpu
            weight: 1
          - name: memory
            weight: 1
          - name: pods
            weight: 1
        name: LowRequested
      plugins:
        multiPoint:
          enabled:
          - name: PlannedMove
          - name: LowRequested
            weight: 5
          - name: PodTopologySpread
            weight: 3
        preScore:
          disabled:
          - name: NodeResourcesFit
          - name: NodeResourcesBalancedAllocation
        score:
          disabled:
          - name: NodeResourcesFit
          - name: NodeResourcesBalancedAllocation
      schedulerName: rebalance-scheduler
  requests.yaml: |
    {}

---
# Source: kube-rebalancer/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: podmoves.kore.boring.io
spec:
  group: kore.boring.io
  names:
    kind: PodMove
    listKind: PodMoveList
    plural: podmoves
    singular: podmove
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.podName
      name: Pod
      type: string
    - jsonPath: .status.subject.node
      name: From
      type: string
    - jsonPath: .spec.targetNode
      name: To
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.request.name
      name: Request
      priority: 1
      type: string
    - jsonPath: .status.asked.by
      name: Asked by
      priority: 1
      type: string
    - jsonPath: .status.order
      name: Order
      priority: 1
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          PodMove is the durable record of one eviction with a destination. The spec is a wish, which
          anyone with access to the namespace may write. The scheduler acts on the status alone, which the
          evictor fills in from the live pod.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: PodMoveSpec names a pod in the move's namespace and the node
              that its replacement should run on.
            properties:
              order:
                description: |-
                  order is EvictFirst, which is the default, or StartFirst to evict the pod only once its
                  replacement is available. A pod that may not run twice is evicted first in any case.
                enum:
                - EvictFirst
                - StartFirst
                type: string
              podName:
                maxLength: 253
                minLength: 1
                type: string
              podUID:
                description: podUID, if given, keeps the move from applying to a later
                  pod of the same name.
                maxLength: 64
                type: string
              targetNode:
                description: targetNode is filled in by the evictor if it is absent.
                  Only a surge's move goes on if no node is found.
                maxLength: 253
                minLength: 1
                type: string
            required:
            - podName
            type: object
            x-kubernetes-validations:
            - message: spec is immutable
              rule: self == oldSelf || !has(oldSelf.targetNode) && self.podName ==
                oldSelf.podName && has(self.podUID) == has(oldSelf.podUID) && (!has(self.podUID)
                || self.podUID == oldSelf.podUID) && has(self.order) == has(oldSelf.order)
                && (!has(self.order) || self.order == oldSelf.order)
          status:
            description: PodMoveStatus is how far a move has come.
            properties:
              asked:
                description: asked is set if somebody else has asked for the eviction,
                  and a surge holds it back.
                properties:
                  at:
                    description: at is when it first asked, and until when it is held
                      back at the latest.
                    format: date-time
                    type: string
                  by:
                    description: by is the caller's user name.
                    type: string
                  gracePeriodSeconds:
                    description: gracePeriodSeconds is the caller's, if it gave one.
                    format: int64
                    type: integer
                  until:
                    format: date-time
                    type: string
                required:
                - at
                - by
                - until
                type: object
              attempts:
                description: attempts counts the calls to the Eviction API, and retryAt
                  is when the last is given up on.
                format: int32
                type: integer
              backoffUntil:
                description: backoffUntil is when the workload's pods may move again
                  after this move failed.
                format: date-time
                type: string
              clearsWayFor:
                description: clearsWayFor is set if the pod moves only so that this
                  other pod can.
                properties:
                  name:
                    type: string
                  namespace:
                    type: string
                  uid:
                    description: |-
                      UID is a type that holds unique ID values, including UUIDs.  Because we
                      don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                      intent and helps make sure that UIDs and names do not get conflated.
                    type: string
                required:
                - name
                - namespace
                - uid
                type: object
              deadline:
                description: deadline is when the current phase, and the hold with
                  it, runs out.
                format: date-time
                type: string
              evictedAt:
                format: date-time
                type: string
              failures:
                description: failures counts the workload's failed moves in a row,
                  up to and including this one.
                format: int32
                type: integer
              finishedAt:
                format: date-time
                type: string
              goal:
                description: goal is that of the request, and why the figure that
                  justified the move.
                type: string
              hold:
                description: hold is the exchange with the scheduler.
                properties:
                  answers:
                    description: answers is the askedAt that the scheduler last answered.
                    format: date-time
                    type: string
                  askedAt:
                    format: date-time
                    type: string
                  handoverAt:
                    description: |-
                      handoverAt is when the move last began to pass the room from its placeholder to its replacement.
                      Each target has one handover at a time.
                    format: date-time
                    type: string
                  refusal:
                    description: refusal is why the room is not held. It is empty
                      if it is.
                    type: string
                type: object
              knownPods:
                description: knownPods are the siblings that are no older than the
                  move, yet not its replacement.
                items:
                  description: |-
                    UID is a type that holds unique ID values, including UUIDs.  Because we
                    don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                    intent and helps make sure that UIDs and names do not get conflated.
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              message:
                type: string
              operator:
                description: operator is set if the pod's own operator has taken the
                  eviction as a request, and is moving the pod.
                type: string
              order:
                description: order is the one that the move keeps to.
                enum:
                - EvictFirst
                - StartFirst
                type: string
              phase:
                description: "MovePhase is a state of a move. A move that has none
                  is not admitted yet, and has no effect.\n\n\t(Queued) ──► Admitted
                  ──► Holding ──► (Starting) ──► Evicting ──► Evicted ──► Succeeded\n\nOnly
                  a surge's move is Queued, and only one that starts first has Starting.
                  From it and from Evicting, a move goes back one phase\nif its call
                  did not take effect. Any open phase can end in Cancelled, and the
                  last three in Failed."
                type: string
              preview:
                description: preview is the replacement as the API server admitted
                  it in a dry run. It is absent if the plan expected that pod.
                properties:
                  affinity:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  at:
                    description: at is the time of the dry run. Plans use a workload's
                      latest preview.
                    format: date-time
                    type: string
                  controllerGeneration:
                    description: controllerGeneration is that of the pod's controller
                      then. An edit of the controller outdates the preview.
                    format: int64
                    type: integer
                  nodeSelector:
                    additionalProperties:
                      type: string
                    type: object
                  requests:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: ResourceList is a set of (resource name, quantity)
                      pairs.
                    type: object
                  tolerations:
                    items:
                      description: |-
                        The pod this Toleration is attached to tolerates any taint that matches
                        the triple <key,value,effect> using the matching operator <operator>.
                      properties:
                        effect:
                          description: |-
                            Effect indicates the taint effect to match. Empty means match all taint effects.
                            When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                          type: string
                        key:
                          description: |-
                            Key is the taint key that the toleration applies to. Empty means match all taint keys.
                            If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                          type: string
                        operator:
                          description: |-
                            Operator represents a key's relationship to the value.
                            Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                            Exists is equivalent to wildcard for value, so that a pod can
                            tolerate all taints of a particular category.
                            Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                          type: string
                        tolerationSeconds:
                          description: |-
                            TolerationSeconds represents the period of time the toleration (which must be
                            of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                            it is not set, which means tolerate the taint forever (do not evict). Zero and
                            negative values will be treated as 0 (evict immediately) by the system.
                          format: int64
                          type: integer
                        value:
                          description: |-
                            Value is the taint value the toleration matches to.
                            If the operator is Exists, the value should be empty, otherwise just a regular string.
                          type: string
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  topologySpreadConstraints:
                    x-kubernetes-preserve-unknown-fields: true
                required:
                - at
                type: object
              readyAt:
                description: readyAt is when the replacement became Ready, by its
                  kubelet's clock.
                format: date-time
                type: string
              reason:
                description: reason is set when the move has ended.
                type: string
              replacement:
                description: replacement is the pod that took the evicted one's place,
                  once it has a node.
                properties:
                  name:
                    type: string
                  node:
                    type: string
                  uid:
                    description: |-
                      UID is a type that holds unique ID values, including UUIDs.  Because we
                      don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                      intent and helps make sure that UIDs and names do not get conflated.
                    type: string
                required:
                - name
                - node
                - uid
                type: object
              request:
                description: request is the run that made the move. It is absent for
                  a move written by hand.
                properties:
                  name:
                    type: string
                  run:
                    format: int32
                    type: integer
                  uid:
                    description: |-
                      UID is a type that holds unique ID values, including UUIDs.  Because we
                      don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                      intent and helps make sure that UIDs and names do not get conflated.
                    type: string
                required:
                - name
                - run
                - uid
                type: object
              retryAt:
                format: date-time
                type: string
              startedAt:
                description: startedAt is when the replacement was asked for, in a
                  move that starts first.
                format: date-time
                type: string
              subject:
                description: subject is the pod as it was when the move was admitted.
                properties:
                  borrower:
                    description: borrower is the Deployment that the pod is lent to
                      while its replacement starts.
                    properties:
                      name:
                        type: string
                      uid:
                        description: |-
                          UID is a type that holds unique ID values, including UUIDs.  Because we
                          don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                          intent and helps make sure that UIDs and names do not get conflated.
                        type: string
                    required:
                    - name
                    - uid
                    type: object
                  controller:
                    description: |-
                      OwnerReference contains enough information to let you identify an owning
                      object. An owning object must be in the same namespace as the dependent, or
                      be cluster-scoped, so there is no namespace field.
                    properties:
                      apiVersion:
                        description: API version of the referent.
                        type: string
                      blockOwnerDeletion:
                        description: |-
                          If true, AND if the owner has the "foregroundDeletion" finalizer, then
                          the owner cannot be deleted from the key-value store until this
                          reference is removed.
                          See https://kubernetes.io/docs/concepts/architecture/garbage-collection/#foreground-deletion
                          for how the garbage collector interacts with this field and enforces the foreground deletion.
                          Defaults to false.
                          To set this field, a user needs "delete" permission of the owner,
                          otherwise 422 (Unprocessable Entity) will be returned.
                        type: boolean
                      controller:
                        description: If true, this reference points to the managing
                          controller.
                        type: boolean
                      kind:
                        description: |-
                          Kind of the referent.
                          More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                        type: string
                      name:
                        description: |-
                          Name of the referent.
                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names#names
                        type: string
                      uid:
                        description: |-
                          UID of the referent.
                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names#uids
                        type: string
                    required:
                    - apiVersion
                    - kind
                    - name
                    - uid
                    type: object
                    x-kubernetes-map-type: atomic
                  node:
                    description: node is the source of the move.
                    type: string
                  priority:
                    format: int32
                    type: integer
                  priorityClassName:
                    type: string
                  requests:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: requests is the room to hold.
                    type: object
                  schedulerName:
                    type: string
                  sharedClaim:
                    description: sharedClaim names a one-node volume claim that other
                      pods use too. They all move at once.
                    type: string
                  steered:
                    description: steered is true if the pod's scheduler holds room
                      for it.
                    type: boolean
                  steeredBy:
                    description: steeredBy is what brings the replacement to the target.
                    type: string
                  uid:
                    description: |-
                      UID is a type that holds unique ID values, including UUIDs.  Because we
                      don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                      intent and helps make sure that UIDs and names do not get conflated.
                    type: string
                  unready:
                    description: unready is true if a drain moves a pod that was not
                      Ready. The move ends once the replacement has a node.
                    type: boolean
                  usage:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: usage is the measured use that the pod takes along,
                      if that is known.
                    type: object
                required:
                - controller
                - node
                - uid
                type: object
              unsteerable:
                description: |-
                  unsteerable is why the replacement could not have had our gate. Plans take its workload as not steered
                  for as long as this move is kept.
                type: string
              why:
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}

---
# Source: kube-rebalancer/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: rebalancerequests.kore.boring.io
spec:
  group: kore.boring.io
  names:
    kind: RebalanceRequest
    listKind: RebalanceRequestList
    plural: rebalancerequests
    shortNames:
    - rbr
    singular: rebalancerequest
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .spec.intervalSeconds
      name: Interval
      type: integer
    - jsonPath: .status.runCount
      name: Runs
      type: integer
    - jsonPath: .status.totalPodsEvicted
      name: Evicted
      type: integer
    - jsonPath: .status.lastRunTime
      name: LastRun
      type: date
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.goal
      name: Goal
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: RebalanceRequest asks for pods to be moved until one goal is
          met.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            default: {}
            description: RebalanceRequestSpec is the goal, the pods and nodes it applies
              to, and the pace.
            properties:
              batchIntervalSeconds:
                default: 30
                description: batchIntervalSeconds is the pause after the last move
                  of a batch has ended.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              batchSize:
                default: 5
                description: batchSize is the most pods that move at once.
                format: int32
                maximum: 2147483647
                minimum: 1
                type: integer
              cooldownSeconds:
                default: 300
                description: cooldownSeconds is how long a workload is left alone
                  after another run moved one of its pods.
                format: int32
                maximum: 86400
                minimum: 0
                type: integer
              drain:
                description: drain is the goal of emptying nodes.
                properties:
                  below:
                    additionalProperties:
                      description: Percent is a whole percentage, written 20 or "20%".
                      maxLength: 4
                      pattern: ^(100|[1-9]?[0-9])%$
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be from 0 to 100
                        rule: type(self) != int || (self >= 0 && self <= 100)
                    description: 'below packs: it empties only nodes that are under
                      this on every listed resource.'
                    maxProperties: 16
                    minProperties: 1
                    type: object
                    x-kubernetes-validations:
                    - message: keys must be cpu, memory, pods, ephemeral-storage,
                        hugepages-* or an extended resource such as example.com/gpu
                      rule: self.all(k, k in ['cpu', 'memory', 'pods', 'ephemeral-storage']
                        || k.startsWith('hugepages-') || k.contains('/'))
                  discourageOthers:
                    description: |-
                      discourageOthers puts a PreferNoSchedule taint on the other from nodes during a drain, so
                      that the default scheduler sends the evicted pods past them. It has no effect with below.
                    type: boolean
                  evacuate:
                    description: |-
                      evacuate empties nodes that are about to be taken away: at once, as far as it can, and
                      whatever the buffer.
                    properties:
                      taints:
                        description: taints are the keys to react to. Empty means
                          those of the known termination handlers.
                        items:
                          description: Key is the key of a label or a taint.
                          maxLength: 317
                          type: string
                          x-kubernetes-validations:
                          - message: must be a valid label key
                            rule: '!format.qualifiedName().validate(self).hasValue()'
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: set
                    type: object
                  from:
                    description: from selects the nodes to empty.
                    properties:
                      matchExpressions:
                        items:
                          description: Requirement relates a label to a set of values.
                          properties:
                            key:
                              description: Key is the key of a label or a taint.
                              maxLength: 317
                              type: string
                              x-kubernetes-validations:
                              - message: must be a valid label key
                                rule: '!format.qualifiedName().validate(self).hasValue()'
                            operator:
                              description: A label selector operator is the set of
                                operators that can be used in a selector requirement.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              items:
                                description: LabelValue is the value of a label.
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                type: string
                              maxItems: 256
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .values
                            message: In and NotIn need values; Exists and DoesNotExist
                              take none
                            rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                              && size(self.values) > 0)
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          description: LabelValue is the value of a label.
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                          type: string
                        description: Labels are labels that must all be present with
                          these values.
                        maxProperties: 32
                        type: object
                        x-kubernetes-validations:
                        - message: keys must be valid label keys
                          rule: self.all(k, !format.qualifiedName().validate(k).hasValue())
                    type: object
                  keepNodes:
                    description: keepNodes is how many of the nodes that from selects
                      stay in service.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  maxConcurrent:
                    default: 1
                    description: maxConcurrent is the most nodes that this request
                      drains at once.
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  maxHelperMoves:
                    description: maxHelperMoves is how many pods may move only to
                      clear the way for one node's pods.
                    format: int32
                    maximum: 10
                    minimum: 0
                    type: integer
                  minNodeAgeSeconds:
                    default: 600
                    description: minNodeAgeSeconds is how long after it joined a node
                      may be drained.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  minTargetReadySeconds:
                    default: 120
                    description: minTargetReadySeconds is how long a node must have
                      been Ready to take pods.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  minimumBufferPercentage:
                    default: 20
                    description: minimumBufferPercentage is the share of CPU, and
                      of memory, that must stay free.
                    maxLength: 4
                    pattern: ^(100|[1-9]?[0-9])%$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be from 0 to 100
                      rule: type(self) != int || (self >= 0 && self <= 100)
                  releaseAfterSeconds:
                    default: 1200
                    description: releaseAfterSeconds is how long an emptied node waits
                      for an autoscaler to remove it.
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  retryAfterSeconds:
                    default: 1800
                    description: retryAfterSeconds is how long a node that went back
                      into service is not drained again.
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  settleSeconds:
                    default: 10
                    description: settleSeconds is the wait between tainting a node
                      and listing its pods again.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  survive:
                    description: |-
                      survive lists node label keys. A node is not emptied if the loss of any one of their domains, such as
                      a zone, would then leave a workload shorter of pods than that loss would today. An evacuation ignores it.
                    items:
                      description: Key is the key of a label or a taint.
                      maxLength: 317
                      type: string
                      x-kubernetes-validations:
                      - message: must be a valid label key
                        rule: '!format.qualifiedName().validate(self).hasValue()'
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: set
                  timeoutSeconds:
                    default: 1800
                    description: timeoutSeconds is how long one node's drain may take
                      before it is rolled back.
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  to:
                    description: to selects the nodes that take their pods. Absent
                      means any node that is not being emptied.
                    properties:
                      matchExpressions:
                        items:
                          description: Requirement relates a label to a set of values.
                          properties:
                            key:
                              description: Key is the key of a label or a taint.
                              maxLength: 317
                              type: string
                              x-kubernetes-validations:
                              - message: must be a valid label key
                                rule: '!format.qualifiedName().validate(self).hasValue()'
                            operator:
                              description: A label selector operator is the set of
                                operators that can be used in a selector requirement.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              items:
                                description: LabelValue is the value of a label.
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                type: string
                              maxItems: 256
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .values
                            message: In and NotIn need values; Exists and DoesNotExist
                              take none
                            rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                              && size(self.values) > 0)
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          description: LabelValue is the value of a label.
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                          type: string
                        description: Labels are labels that must all be present with
                          these values.
                        maxProperties: 32
                        type: object
                        x-kubernetes-validations:
                        - message: keys must be valid label keys
                          rule: self.all(k, !format.qualifiedName().validate(k).hasValue())
                    type: object
                type: object
                x-kubernetes-validations:
                - message: choose the nodes to empty with from, below or evacuate
                  rule: has(self.from) || has(self.below) || has(self.evacuate)
                - fieldPath: .below
                  message: below and evacuate cannot be combined
                  rule: '!has(self.below) || !has(self.evacuate)'
              dryRun:
                description: dryRun writes the plan to status and changes nothing
                  else.
                type: boolean
              excludeNamespaces:
                description: excludeNamespaces takes namespaces out of the scope.
                items:
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              gracePeriodSeconds:
                description: |-
                  gracePeriodSeconds replaces the pods' own termination grace period. It cannot be 0, which
                  would let a replacement start while its predecessor still runs.
                format: int32
                maximum: 2147483647
                minimum: 1
                type: integer
              intervalSeconds:
                description: intervalSeconds is the time from the end of one run to
                  the next. 0 or absent runs once.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              limits:
                description: limits caps the moves of one run.
                properties:
                  movesPerNamespace:
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  movesPerNode:
                    description: movesPerNode counts the pods that leave a node.
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  movesPerRun:
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                type: object
              load:
                description: load is the goal of relieving overloaded nodes.
                properties:
                  floor:
                    default: 50
                    description: floor is the lowest that the line can be when high
                      is absent.
                    maxLength: 4
                    pattern: ^(100|[1-9]?[0-9])%$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be from 0 to 100
                      rule: type(self) != int || (self >= 0 && self <= 100)
                  high:
                    additionalProperties:
                      description: Percent is a whole percentage, written 20 or "20%".
                      maxLength: 4
                      pattern: ^(100|[1-9]?[0-9])%$
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be from 0 to 100
                        rule: type(self) != int || (self >= 0 && self <= 100)
                    description: |-
                      high is the line: a node above it on any listed resource is overloaded. Without it, the line
                      for CPU, memory and pods is the mean plus tolerance, and at least floor.
                    maxProperties: 16
                    minProperties: 1
                    type: object
                    x-kubernetes-validations:
                    - message: keys must be cpu, memory, pods, ephemeral-storage,
                        hugepages-* or an extended resource such as example.com/gpu
                      rule: self.all(k, k in ['cpu', 'memory', 'pods', 'ephemeral-storage']
                        || k.startsWith('hugepages-') || k.contains('/'))
                  low:
                    additionalProperties:
                      description: Percent is a whole percentage, written 20 or "20%".
                      maxLength: 4
                      pattern: ^(100|[1-9]?[0-9])%$
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be from 0 to 100
                        rule: type(self) != int || (self >= 0 && self <= 100)
                    description: low lets a node take a pod only while it is under
                      this on every listed resource.
                    maxProperties: 16
                    minProperties: 1
                    type: object
                    x-kubernetes-validations:
                    - message: keys must be cpu, memory, pods, ephemeral-storage,
                        hugepages-* or an extended resource such as example.com/gpu
                      rule: self.all(k, k in ['cpu', 'memory', 'pods', 'ephemeral-storage']
                        || k.startsWith('hugepages-') || k.contains('/'))
                  maxHelperMoves:
                    description: maxHelperMoves is how many pods may move only to
                      clear the way for one other pod.
                    format: int32
                    maximum: 10
                    minimum: 0
                    type: integer
                  source:
                    default: Requests
                    description: source is Requests, or Usage to go by the CPU and
                      memory that metrics.k8s.io reports.
                    enum:
                    - Requests
                    - Usage
                    type: string
                  sustainedSeconds:
                    description: |-
                      sustainedSeconds is how long measured use must stay above the line for a node to be overloaded.
                      It is 300 if absent, and has no effect on Requests.
                    format: int32
                    maximum: 3600
                    minimum: 0
                    type: integer
                  tolerance:
                    default: 10
                    description: tolerance is how many points above the mean the line
                      lies when high is absent.
                    maxLength: 4
                    pattern: ^(100|[1-9]?[0-9])%$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be from 0 to 100
                      rule: type(self) != int || (self >= 0 && self <= 100)
                type: object
                x-kubernetes-validations:
                - fieldPath: .low
                  message: low must not be above high
                  rule: '!has(self.low) || !has(self.high) || self.low.all(k, !(k
                    in self.high) || (type(self.low[k]) == int ? self.low[k] : int(self.low[k].split(''%'')[0]))
                    <= (type(self.high[k]) == int ? self.high[k] : int(self.high[k].split(''%'')[0])))'
              makeRoom:
                description: makeRoom is the goal of letting Pending pods start.
                properties:
                  maxMovesPerPod:
                    default: 5
                    description: maxMovesPerPod is how many pods may move for one
                      that is Pending.
                    format: int32
                    maximum: 50
                    minimum: 1
                    type: integer
                  pendingSeconds:
                    default: 60
                    description: pendingSeconds is how long a pod must have been unschedulable.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                type: object
              minPodAgeSeconds:
                default: 300
                description: minPodAgeSeconds is how long a pod must have run before
                  it may move.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              namespaceSelector:
                description: namespaceSelector narrows the scope to namespaces with
                  these labels.
                properties:
                  matchExpressions:
                    items:
                      description: Requirement relates a label to a set of values.
                      properties:
                        key:
                          description: Key is the key of a label or a taint.
                          maxLength: 317
                          type: string
                          x-kubernetes-validations:
                          - message: must be a valid label key
                            rule: '!format.qualifiedName().validate(self).hasValue()'
                        operator:
                          description: A label selector operator is the set of operators
                            that can be used in a selector requirement.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          items:
                            description: LabelValue is the value of a label.
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                            type: string
                          maxItems: 256
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .values
                        message: In and NotIn need values; Exists and DoesNotExist
                          take none
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                          && size(self.values) > 0)
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      description: LabelValue is the value of a label.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: Labels are labels that must all be present with these
                      values.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: keys must be valid label keys
                      rule: self.all(k, !format.qualifiedName().validate(k).hasValue())
                type: object
              namespaces:
                description: namespaces narrows the scope. Empty means all.
                items:
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              nodeSelector:
                description: nodeSelector limits the nodes that give and take pods.
                properties:
                  matchExpressions:
                    items:
                      description: Requirement relates a label to a set of values.
                      properties:
                        key:
                          description: Key is the key of a label or a taint.
                          maxLength: 317
                          type: string
                          x-kubernetes-validations:
                          - message: must be a valid label key
                            rule: '!format.qualifiedName().validate(self).hasValue()'
                        operator:
                          description: A label selector operator is the set of operators
                            that can be used in a selector requirement.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          items:
                            description: LabelValue is the value of a label.
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                            type: string
                          maxItems: 256
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .values
                        message: In and NotIn need values; Exists and DoesNotExist
                          take none
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                          && size(self.values) > 0)
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      description: LabelValue is the value of a label.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: Labels are labels that must all be present with these
                      values.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: keys must be valid label keys
                      rule: self.all(k, !format.qualifiedName().validate(k).hasValue())
                type: object
              nodeTargets:
                description: |-
                  nodeTargets is the pod-count goal; a node takes the first target that matches it. With no
                  goal at all, pod counts are evened out.
                items:
                  description: NodeTarget is how many in-scope pods each node of a
                    kind should run.
                  properties:
                    nodeSelector:
                      additionalProperties:
                        description: LabelValue is the value of a label.
                        maxLength: 63
                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                        type: string
                      description: nodeSelector picks the nodes. Empty matches every
                        node.
                      maxProperties: 32
                      type: object
                      x-kubernetes-validations:
                      - message: keys must be valid label keys
                        rule: self.all(k, !format.qualifiedName().validate(k).hasValue())
                    targetPodsPerNode:
                      format: int32
                      maximum: 2147483647
                      minimum: 0
                      type: integer
                  required:
                  - targetPodsPerNode
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              order:
                default: EvictFirst
                description: |-
                  order is EvictFirst, or StartFirst to evict a pod of a Deployment that may surge only once its
                  replacement is available.
                enum:
                - EvictFirst
                - StartFirst
                type: string
              plan:
                description: plan lists the only moves that the request may make.
                properties:
                  moves:
                    description: moves are in the order in which they were planned.
                    items:
                      description: PlannedMove is one pod and where it would go.
                      properties:
                        clearsWayFor:
                          description: clearsWayFor names, as namespace/name, the
                            pod that this one only makes way for.
                          type: string
                        downtime:
                          description: downtime is true if the move takes its workload's
                            only Ready pod before the replacement is there.
                          type: boolean
                        from:
                          type: string
                        namespace:
                          type: string
                        order:
                          description: Order says whether a pod leaves before or after
                            its replacement has come.
                          enum:
                          - EvictFirst
                          - StartFirst
                          type: string
                        pod:
                          type: string
                        to:
                          type: string
                      required:
                      - from
                      - namespace
                      - pod
                      - to
                      type: object
                    maxItems: 5000
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  noGoal:
                    description: |-
                      noGoal has a request without a goal field make the moves for their own sake, and not only if they
                      even out the pod counts.
                    type: boolean
                required:
                - moves
                type: object
              podScope:
                default: OptedIn
                description: podScope is OptedIn for only the pods that asked to be
                  rebalanced, or All.
                enum:
                - OptedIn
                - All
                type: string
              progressDeadlineSeconds:
                default: 900
                description: |-
                  progressDeadlineSeconds is how long a run waits, with no eviction, for a budget, a rollout
                  or a back-off before it gives up.
                format: int32
                maximum: 2147483647
                minimum: 1
                type: integer
              protection:
                default: {}
                description: protection lifts or adds reasons for a pod to stay.
                properties:
                  allow:
                    description: allow is consent to move pods that these reasons
                      would keep in place.
                    items:
                      description: |-
                        Reason says why a pod stays, or how its move ended. The CLI, status, events and metrics share
                        this closed set.
                      enum:
                      - SystemPod
                      - Job
                      - UnknownController
                      - LocalStorage
                      - SingleReplica
                      - ScratchSpace
                      - Spread
                      - Architecture
                      type: string
                    type: array
                    x-kubernetes-list-type: set
                  disposableVolumes:
                    default:
                    - istio-envoy
                    - istio-data
                    - workload-socket
                    - credential-socket
                    - workload-certs
                    description: disposableVolumes names the local volumes whose content
                      may be lost.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: set
                  keep:
                    description: |-
                      keep leaves pods with required node affinity, or with volume claims, where they are. LocalStorage
                      keeps those with any emptyDir or hostPath that is not disposable, whatever their annotations say.
                    items:
                      description: |-
                        Reason says why a pod stays, or how its move ended. The CLI, status, events and metrics share
                        this closed set.
                      enum:
                      - NodeAffinity
                      - PersistentVolumeClaim
                      - LocalStorage
                      type: string
                    type: array
                    x-kubernetes-list-type: set
                  maxPriority:
                    description: maxPriority leaves pods of a higher priority where
                      they are.
                    format: int32
                    maximum: 2147483647
                    minimum: -2147483648
                    type: integer
                type: object
              recycle:
                description: recycle is the goal of replacing pods that are old or
                  keep restarting.
                properties:
                  includeInitContainers:
                    description: includeInitContainers counts the restarts of init
                      containers and sidecars too.
                    type: boolean
                  olderThanSeconds:
                    description: olderThanSeconds is the age, from its creation, past
                      which a pod moves.
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  restarts:
                    description: restarts is the number of restarts, summed over its
                      containers, at which a pod moves.
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: set olderThanSeconds, restarts or both
                  rule: has(self.olderThanSeconds) || has(self.restarts)
              repair:
                description: repair is the goal of mending broken placement rules.
                properties:
                  antiAffinityOnly:
                    description: antiAffinityOnly has PodAffinity pass over required
                      affinity.
                    type: boolean
                  excludeNodeSelectors:
                    description: excludeNodeSelectors has NodeAffinity pass over the
                      pods that have no required node affinity.
                    type: boolean
                  excludeOwnerKinds:
                    description: excludeOwnerKinds are kinds of controller, such as
                      StatefulSet, that Duplicates passes over.
                    items:
                      maxLength: 63
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: set
                  excludedTaints:
                    description: excludedTaints, each a key or key=value, are passed
                      over by NodeTaints.
                    items:
                      maxLength: 381
                      minLength: 1
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: set
                  includePreferNoSchedule:
                    description: includePreferNoSchedule has NodeTaints look at soft
                      taints too.
                    type: boolean
                  includedTaints:
                    description: |-
                      includedTaints, each a key or key=value, are the only taints that NodeTaints looks at. Empty means
                      all but those which Kubernetes, autoscalers, drains and starting agents set. Any counts only once it
                      has stood for ten minutes.
                    items:
                      maxLength: 381
                      minLength: 1
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: set
                  maxHelperMoves:
                    description: maxHelperMoves is how many pods may move only to
                      clear the way for one other pod.
                    format: int32
                    maximum: 10
                    minimum: 0
                    type: integer
                  rules:
                    default:
                    - TopologySpread
                    - NodeAffinity
                    - NodeTaints
                    - PodAffinity
                    description: rules are those to mend.
                    items:
                      description: RepairRule is a kind of placement rule.
                      enum:
                      - TopologySpread
                      - NodeAffinity
                      - NodeTaints
                      - PodAffinity
                      - PreferredTopologySpread
                      - PreferredNodeAffinity
                      - PreferredPodAffinity
                      - Duplicates
                      type: string
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: set
                type: object
              selector:
                description: selector narrows the scope to pods with these labels.
                properties:
                  matchExpressions:
                    items:
                      description: Requirement relates a label to a set of values.
                      properties:
                        key:
                          description: Key is the key of a label or a taint.
                          maxLength: 317
                          type: string
                          x-kubernetes-validations:
                          - message: must be a valid label key
                            rule: '!format.qualifiedName().validate(self).hasValue()'
                        operator:
                          description: A label selector operator is the set of operators
                            that can be used in a selector requirement.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          items:
                            description: LabelValue is the value of a label.
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                            type: string
                          maxItems: 256
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .values
                        message: In and NotIn need values; Exists and DoesNotExist
                          take none
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                          && size(self.values) > 0)
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      description: LabelValue is the value of a label.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: Labels are labels that must all be present with these
                      values.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: keys must be valid label keys
                      rule: self.all(k, !format.qualifiedName().validate(k).hasValue())
                type: object
              share:
                description: share is the goal of keeping a share of each workload
                  on some nodes.
                properties:
                  atLeast:
                    description: 'atLeast makes the share a floor: pods leave the
                      nodes only for the sake of minElsewhere.'
                    type: boolean
                  maxHelperMoves:
                    description: maxHelperMoves is how many pods may move only to
                      clear the way for one other pod.
                    format: int32
                    maximum: 10
                    minimum: 0
                    type: integer
                  minElsewhere:
                    description: minElsewhere is how many of each workload's pods
                      run on other nodes in any case.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  nodes:
                    description: nodes selects the nodes that the share runs on.
                    properties:
                      matchExpressions:
                        items:
                          description: Requirement relates a label to a set of values.
                          properties:
                            key:
                              description: Key is the key of a label or a taint.
                              maxLength: 317
                              type: string
                              x-kubernetes-validations:
                              - message: must be a valid label key
                                rule: '!format.qualifiedName().validate(self).hasValue()'
                            operator:
                              description: A label selector operator is the set of
                                operators that can be used in a selector requirement.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              items:
                                description: LabelValue is the value of a label.
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                type: string
                              maxItems: 256
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .values
                            message: In and NotIn need values; Exists and DoesNotExist
                              take none
                            rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                              && size(self.values) > 0)
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          description: LabelValue is the value of a label.
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                          type: string
                        description: Labels are labels that must all be present with
                          these values.
                        maxProperties: 32
                        type: object
                        x-kubernetes-validations:
                        - message: keys must be valid label keys
                          rule: self.all(k, !format.qualifiedName().validate(k).hasValue())
                    type: object
                    x-kubernetes-validations:
                    - message: must select some nodes, not all
                      rule: has(self.matchLabels) && size(self.matchLabels) > 0 ||
                        has(self.matchExpressions) && size(self.matchExpressions)
                        > 0
                  percent:
                    description: percent is the share, rounded down. The pod annotation
                      kore.boring.io/share overrides it.
                    maxLength: 4
                    pattern: ^(100|[1-9]?[0-9])%$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be from 0 to 100
                      rule: type(self) != int || (self >= 0 && self <= 100)
                required:
                - nodes
                - percent
                type: object
              steering:
                default: Any
                description: |-
                  steering is Any to steer the default scheduler's pods too, or SchedulerOnly to move those only
                  where that scheduler would put them anyway.
                enum:
                - Any
                - SchedulerOnly
                type: string
              surge:
                description: surge is the goal of losing no replica to anybody's drain.
                  Such a request stands until it is deleted.
                properties:
                  maxDelaySeconds:
                    default: 300
                    description: |-
                      maxDelaySeconds is the longest that an eviction is held back. It is less where the caller or the
                      machine cannot wait so long.
                    format: int32
                    maximum: 3600
                    minimum: 1
                    type: integer
                type: object
              suspend:
                description: suspend pauses the request. Moves whose pod is already
                  evicted are followed to their end.
                type: boolean
              windows:
                description: windows are the times at which pods may be evicted. Empty
                  means always.
                items:
                  description: Window is a daily span of time. One that ends before
                    it starts runs past midnight.
                  properties:
                    days:
                      description: days are the days on which the window opens. Empty
                        means every day.
                      items:
                        enum:
                        - Mon
                        - Tue
                        - Wed
                        - Thu
                        - Fri
                        - Sat
                        - Sun
                        type: string
                      type: array
                      x-kubernetes-list-type: set
                    end:
                      description: end is HH:MM, up to 24:00.
                      maxLength: 5
                      pattern: ^(([01][0-9]|2[0-3]):[0-5][0-9]|24:00)$
                      type: string
                    start:
                      description: start is HH:MM.
                      maxLength: 5
                      pattern: ^([01][0-9]|2[0-3]):[0-5][0-9]$
                      type: string
                    timeZone:
                      description: timeZone is an IANA name such as Europe/Berlin.
                        Absent means UTC.
                      maxLength: 64
                      pattern: ^[A-Za-z][-A-Za-z0-9_+/]*$
                      type: string
                      x-kubernetes-validations:
                      - message: must be an IANA time zone such as Europe/Berlin
                        rule: self != 'Local' && timestamp('2000-01-01T00:00:00Z').getHours(self)
                          >= 0
                  required:
                  - end
                  - start
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .end
                    message: end must differ from start; for a whole day write 00:00
                      to 24:00
                    rule: self.start != self.end
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
            type: object
            x-kubernetes-validations:
            - message: 'a request has one goal: set only one of load, drain and nodeTargets,
                or else one of repair, share, recycle, makeRoom and surge'
              rule: '(has(self.load) ? 1 : 0) + (has(self.drain) ? 1 : 0) + (has(self.repair)
                ? 1 : 0) + (has(self.share) ? 1 : 0) + (has(self.recycle) ? 1 : 0)
                + (has(self.makeRoom) ? 1 : 0) + (has(self.surge) ? 1 : 0) + (has(self.nodeTargets)
                && size(self.nodeTargets) > 0 ? 1 : 0) <= 1'
            - message: 'a request with a plan runs once: leave intervalSeconds out'
              rule: '!has(self.plan) || !has(self.intervalSeconds) || self.intervalSeconds
                == 0'
          status:
            description: RebalanceRequestStatus is what a request has done and why
              pods remain.
            properties:
              blocked:
                description: blocked sums up, by reason, the pods that stay on nodes
                  whose goal is unmet.
                items:
                  description: BlockedSummary counts the pods that stay for one reason.
                  properties:
                    example:
                      description: example names one of them, with the details.
                      type: string
                    pods:
                      format: int32
                      type: integer
                    reason:
                      description: |-
                        Reason says why a pod stays, or how its move ended. The CLI, status, events and metrics share
                        this closed set.
                      type: string
                  required:
                  - example
                  - pods
                  - reason
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              buffer:
                description: buffer is the free share of the schedulable nodes, for
                  drain requests.
                properties:
                  cpu:
                    format: int32
                    type: integer
                  health:
                    description: health grades the smaller of the two.
                    type: string
                  memory:
                    format: int32
                    type: integer
                required:
                - cpu
                - health
                - memory
                type: object
              conditions:
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              drains:
                description: drains lists the nodes that this request is emptying,
                  has emptied or has released.
                items:
                  description: NodeDrain is where one node's drain stands.
                  properties:
                    message:
                      type: string
                    node:
                      type: string
                    phase:
                      description: "DrainPhase is where a node's drain stands.\n\n\t(no
                        mark) ──► Draining ──► Emptied ──► (removed by an autoscaler)\n\t
                        \   ▲             │           │\n\t    └─ Resting ◄──┴───────────┘
                        \ rolled back, or nothing removed it"
                      type: string
                  required:
                  - node
                  - phase
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              failedRuns:
                description: failedRuns counts the runs in a row that stopped because
                  a replacement did not become Ready.
                format: int32
                type: integer
              goal:
                description: goal is what the spec was taken to ask for.
                type: string
              lastEvictedCount:
                description: lastEvictedCount is the evictions of the current or last
                  run.
                format: int32
                type: integer
              lastRunTime:
                description: lastRunTime is when the current or last run started.
                format: date-time
                type: string
              message:
                description: message says what the request is doing or waiting for.
                type: string
              nextRunTime:
                description: nextRunTime is the earliest start of the next run.
                format: date-time
                type: string
              nodesToEmpty:
                description: nodesToEmpty are those that the open run of a packing
                  has chosen, and has yet to empty.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                format: int64
                type: integer
              observedSpecHash:
                description: |-
                  observedSpecHash identifies that generation's spec, suspend aside. A finished request runs
                  again only when it changes.
                type: string
              phase:
                description: RequestPhase sums up a request in one word.
                type: string
              plan:
                description: plan is what a dry run would do.
                properties:
                  blocked:
                    items:
                      description: BlockedPod is one pod and why it stays.
                      properties:
                        message:
                          type: string
                        namespace:
                          type: string
                        node:
                          type: string
                        pod:
                          type: string
                        reason:
                          description: |-
                            Reason says why a pod stays, or how its move ended. The CLI, status, events and metrics share
                            this closed set.
                          type: string
                      required:
                      - message
                      - namespace
                      - node
                      - pod
                      - reason
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  moves:
                    items:
                      description: PlannedMove is one pod and where it would go.
                      properties:
                        clearsWayFor:
                          description: clearsWayFor names, as namespace/name, the
                            pod that this one only makes way for.
                          type: string
                        downtime:
                          description: downtime is true if the move takes its workload's
                            only Ready pod before the replacement is there.
                          type: boolean
                        from:
                          type: string
                        namespace:
                          type: string
                        order:
                          description: Order says whether a pod leaves before or after
                            its replacement has come.
                          enum:
                          - EvictFirst
                          - StartFirst
                          type: string
                        pod:
                          type: string
                        to:
                          type: string
                      required:
                      - from
                      - namespace
                      - pod
                      - to
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  totalBlocked:
                    format: int32
                    type: integer
                  totalMoves:
                    format: int32
                    type: integer
                required:
                - totalBlocked
                - totalMoves
                type: object
              realizedSavings:
                description: realizedSavings is what has happened. It is absent until
                  the request has emptied a node.
                properties:
                  asOf:
                    format: date-time
                    type: string
                  emptied:
                    description: emptied has the nodes that count once they go.
                    items:
                      description: EmptiedNode is a node whose last pods the request
                        has moved, or is moving.
                      properties:
                        hourly:
                          description: hourly is absent if there is no price.
                          type: string
                        milliCPU:
                          format: int64
                          type: integer
                        node:
                          type: string
                        since:
                          description: since is the time from which a node that joins
                            takes its place.
                          format: date-time
                          type: string
                        uid:
                          description: |-
                            UID is a type that holds unique ID values, including UUIDs.  Because we
                            don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                            intent and helps make sure that UIDs and names do not get conflated.
                          type: string
                      required:
                      - milliCPU
                      - node
                      - since
                      - uid
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  hourly:
                    description: hourly and monthly are the present rate. It is negative
                      if the nodes that joined are dearer.
                    type: string
                  joinedNodes:
                    format: int32
                    type: integer
                  monthly:
                    type: string
                  removedNodes:
                    description: removedNodes counts the nodes that went, and joinedNodes
                      those that took their place.
                    format: int32
                    type: integer
                  successors:
                    description: successors has the nodes that joined to take the
                      place of others, and are still there.
                    items:
                      description: SuccessorNode is a node that joined to take the
                        place of others.
                      properties:
                        node:
                          type: string
                        saves:
                          description: saves is how much less it costs per hour than
                            the capacity that it replaced.
                          type: string
                        uid:
                          description: |-
                            UID is a type that holds unique ID values, including UUIDs.  Because we
                            don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                            intent and helps make sure that UIDs and names do not get conflated.
                          type: string
                      required:
                      - node
                      - saves
                      - uid
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  total:
                    description: total is the money that the rate has added up to
                      by asOf, which is at most an hour ago.
                    type: string
                  unpricedNodes:
                    description: unpricedNodes counts those of either kind that had
                      no price, and so saved nothing.
                    format: int32
                    type: integer
                  unreplaced:
                    description: unreplaced is the capacity that went, and whose place
                      no node has taken.
                    properties:
                      hourly:
                        description: hourly is absent if there is no price.
                        type: string
                      milliCPU:
                        format: int64
                        type: integer
                      since:
                        description: since is the time from which a node that joins
                          takes its place.
                        format: date-time
                        type: string
                    required:
                    - milliCPU
                    - since
                    type: object
                required:
                - asOf
                - hourly
                - joinedNodes
                - monthly
                - removedNodes
                - total
                type: object
              runCount:
                description: runCount numbers the runs. A periodic check that finds
                  nothing new is not one.
                format: int32
                type: integer
              runDeadline:
                description: 'runDeadline is set while a run is open: it gives up
                  then unless it makes progress.'
                format: date-time
                type: string
              savings:
                description: |-
                  savings is a forecast: what removing the nodes that it is emptying or has emptied would save, or for
                  a dry run those that it would empty. It is absent if none of them has a price.
                properties:
                  hourly:
                    type: string
                  monthly:
                    type: string
                  unpricedNodes:
                    description: unpricedNodes names the first of the nodes that the
                      figures leave out.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - hourly
                - monthly
                type: object
              skipped:
                description: skipped has the first moves of spec.plan that do not
                  hold, each with its reason.
                items:
                  description: BlockedPod is one pod and why it stays.
                  properties:
                    message:
                      type: string
                    namespace:
                      type: string
                    node:
                      type: string
                    pod:
                      type: string
                    reason:
                      description: |-
                        Reason says why a pod stays, or how its move ended. The CLI, status, events and metrics share
                        this closed set.
                      type: string
                  required:
                  - message
                  - namespace
                  - node
                  - pod
                  - reason
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              totalPodsEvicted:
                format: int32
                type: integer
              unmetNodes:
                description: |-
                  unmetNodes counts the nodes that were overloaded, had too many pods or were still to be emptied
                  at the last check.
                format: int32
                type: integer
              violations:
                description: |-
                  violations counts what the goal objected to at the last check: breaches of a rule or a share,
                  pods past a limit, Pending pods, or else unmetNodes.
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

---
# Source: kube-rebalancer/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: spotfallbacks.kore.boring.io
spec:
  group: kore.boring.io
  names:
    kind: SpotFallback
    listKind: SpotFallbackList
    plural: spotfallbacks
    singular: spotfallback
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.open
      name: Open
      type: integer
    - jsonPath: .status.total
      name: Total
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Covered")].reason
      name: Threats
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          SpotFallback replaces threatened machines of a spot node group, with on-demand ones if it must,
          and gives those back when spot capacity returns.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: SpotFallbackSpec is the two groups, the signal and the timings.
            properties:
              checkIntervalSeconds:
                default: 30
                description: checkIntervalSeconds is the time between checks of the
                  open fallbacks.
                format: int32
                maximum: 2147483647
                minimum: 1
                type: integer
              dryRun:
                description: dryRun reports what would be done, and resizes no group
                  and makes no request.
                type: boolean
              maxOpen:
                default: 5
                description: maxOpen is the most fallbacks that are open at once.
                format: int32
                maximum: 100
                minimum: 1
                type: integer
              minimumWaitSeconds:
                default: 600
                description: minimumWaitSeconds is how long an added node is in use
                  before it may be drained.
                format: int32
                maximum: 2147483647
                minimum: 1
                type: integer
              onDemand:
                description: onDemand is the group that grows when spot cannot.
                properties:
                  autoScalingGroup:
                    description: AutoScalingGroup names an AWS Auto Scaling group.
                    properties:
                      name:
                        maxLength: 255
                        minLength: 1
                        type: string
                      region:
                        maxLength: 63
                        pattern: ^[a-z]+(-[a-z0-9]+)+$
                        type: string
                    required:
                    - name
                    - region
                    type: object
                    x-kubernetes-validations:
                    - message: the group cannot be changed
                      rule: self == oldSelf
                  machineDeployment:
                    description: MachineDeployment names a Cluster API MachineDeployment.
                    properties:
                      name:
                        maxLength: 63
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                      namespace:
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    - namespace
                    type: object
                    x-kubernetes-validations:
                    - message: the group cannot be changed
                      rule: self == oldSelf
                  nodeSelector:
                    description: nodeSelector matches the group's nodes.
                    properties:
                      matchExpressions:
                        items:
                          description: Requirement relates a label to a set of values.
                          properties:
                            key:
                              description: Key is the key of a label or a taint.
                              maxLength: 317
                              type: string
                              x-kubernetes-validations:
                              - message: must be a valid label key
                                rule: '!format.qualifiedName().validate(self).hasValue()'
                            operator:
                              description: A label selector operator is the set of
                                operators that can be used in a selector requirement.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              items:
                                description: LabelValue is the value of a label.
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                type: string
                              maxItems: 256
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .values
                            message: In and NotIn need values; Exists and DoesNotExist
                              take none
                            rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                              && size(self.values) > 0)
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          description: LabelValue is the value of a label.
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                          type: string
                        description: Labels are labels that must all be present with
                          these values.
                        maxProperties: 32
                        type: object
                        x-kubernetes-validations:
                        - message: keys must be valid label keys
                          rule: self.all(k, !format.qualifiedName().validate(k).hasValue())
                    type: object
                required:
                - nodeSelector
                type: object
                x-kubernetes-validations:
                - message: set one of autoScalingGroup and machineDeployment
                  rule: has(self.autoScalingGroup) != has(self.machineDeployment)
                - message: the group cannot be changed
                  rule: has(self.autoScalingGroup) == has(oldSelf.autoScalingGroup)
              readyTimeoutSeconds:
                default: 300
                description: readyTimeoutSeconds is how long a new machine may take
                  to become a Ready node.
                format: int32
                maximum: 2147483647
                minimum: 1
                type: integer
              requests:
                description: requests holds the scope, consent and pace of the RebalanceRequests
                  that move the pods.
                properties:
                  batchIntervalSeconds:
                    description: batchIntervalSeconds does not apply to an evacuation.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  batchSize:
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  cooldownSeconds:
                    description: cooldownSeconds does not apply to an evacuation.
                    format: int32
                    maximum: 86400
                    minimum: 0
                    type: integer
                  minPodAgeSeconds:
                    description: minPodAgeSeconds does not apply to an evacuation.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  minimumBufferPercentage:
                    description: minimumBufferPercentage does not apply to an evacuation.
                    maxLength: 4
                    pattern: ^(100|[1-9]?[0-9])%$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be from 0 to 100
                      rule: type(self) != int || (self >= 0 && self <= 100)
                  namespaces:
                    items:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  podScope:
                    description: PodScope says which pods a request may move.
                    enum:
                    - OptedIn
                    - All
                    type: string
                  protection:
                    description: Protection lifts or adds reasons for a pod to stay.
                    properties:
                      allow:
                        description: allow is consent to move pods that these reasons
                          would keep in place.
                        items:
                          description: |-
                            Reason says why a pod stays, or how its move ended. The CLI, status, events and metrics share
                            this closed set.
                          enum:
                          - SystemPod
                          - Job
                          - UnknownController
                          - LocalStorage
                          - SingleReplica
                          - ScratchSpace
                          - Spread
                          - Architecture
                          type: string
                        type: array
                        x-kubernetes-list-type: set
                      disposableVolumes:
                        default:
                        - istio-envoy
                        - istio-data
                        - workload-socket
                        - credential-socket
                        - workload-certs
                        description: disposableVolumes names the local volumes whose
                          content may be lost.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: set
                      keep:
                        description: |-
                          keep leaves pods with required node affinity, or with volume claims, where they are. LocalStorage
                          keeps those with any emptyDir or hostPath that is not disposable, whatever their annotations say.
                        items:
                          description: |-
                            Reason says why a pod stays, or how its move ended. The CLI, status, events and metrics share
                            this closed set.
                          enum:
                          - NodeAffinity
                          - PersistentVolumeClaim
                          - LocalStorage
                          type: string
                        type: array
                        x-kubernetes-list-type: set
                      maxPriority:
                        description: maxPriority leaves pods of a higher priority
                          where they are.
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                    type: object
                  selector:
                    description: |-
                      Selector is a standard label selector. It is declared again here because the schema can only
                      afford to validate lists and strings of bounded size.
                    properties:
                      matchExpressions:
                        items:
                          description: Requirement relates a label to a set of values.
                          properties:
                            key:
                              description: Key is the key of a label or a taint.
                              maxLength: 317
                              type: string
                              x-kubernetes-validations:
                              - message: must be a valid label key
                                rule: '!format.qualifiedName().validate(self).hasValue()'
                            operator:
                              description: A label selector operator is the set of
                                operators that can be used in a selector requirement.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              items:
                                description: LabelValue is the value of a label.
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                type: string
                              maxItems: 256
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .values
                            message: In and NotIn need values; Exists and DoesNotExist
                              take none
                            rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                              && size(self.values) > 0)
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          description: LabelValue is the value of a label.
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                          type: string
                        description: Labels are labels that must all be present with
                          these values.
                        maxProperties: 32
                        type: object
                        x-kubernetes-validations:
                        - message: keys must be valid label keys
                          rule: self.all(k, !format.qualifiedName().validate(k).hasValue())
                    type: object
                  settleSeconds:
                    description: settleSeconds does not apply to an evacuation.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                type: object
              retrySeconds:
                default: 60
                description: retrySeconds is the wait before spot is tried again.
                  It doubles with each failure, up to 16 times as long.
                format: int32
                maximum: 86400
                minimum: 1
                type: integer
              spot:
                description: spot is the group whose nodes are watched.
                properties:
                  autoScalingGroup:
                    description: AutoScalingGroup names an AWS Auto Scaling group.
                    properties:
                      name:
                        maxLength: 255
                        minLength: 1
                        type: string
                      region:
                        maxLength: 63
                        pattern: ^[a-z]+(-[a-z0-9]+)+$
                        type: string
                    required:
                    - name
                    - region
                    type: object
                    x-kubernetes-validations:
                    - message: the group cannot be changed
                      rule: self == oldSelf
                  machineDeployment:
                    description: MachineDeployment names a Cluster API MachineDeployment.
                    properties:
                      name:
                        maxLength: 63
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                      namespace:
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    - namespace
                    type: object
                    x-kubernetes-validations:
                    - message: the group cannot be changed
                      rule: self == oldSelf
                  nodeSelector:
                    description: nodeSelector matches the group's nodes.
                    properties:
                      matchExpressions:
                        items:
                          description: Requirement relates a label to a set of values.
                          properties:
                            key:
                              description: Key is the key of a label or a taint.
                              maxLength: 317
                              type: string
                              x-kubernetes-validations:
                              - message: must be a valid label key
                                rule: '!format.qualifiedName().validate(self).hasValue()'
                            operator:
                              description: A label selector operator is the set of
                                operators that can be used in a selector requirement.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              items:
                                description: LabelValue is the value of a label.
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                type: string
                              maxItems: 256
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .values
                            message: In and NotIn need values; Exists and DoesNotExist
                              take none
                            rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                              && size(self.values) > 0)
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          description: LabelValue is the value of a label.
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                          type: string
                        description: Labels are labels that must all be present with
                          these values.
                        maxProperties: 32
                        type: object
                        x-kubernetes-validations:
                        - message: keys must be valid label keys
                          rule: self.all(k, !format.qualifiedName().validate(k).hasValue())
                    type: object
                required:
                - nodeSelector
                type: object
                x-kubernetes-validations:
                - message: set one of autoScalingGroup and machineDeployment
                  rule: has(self.autoScalingGroup) != has(self.machineDeployment)
                - message: the group cannot be changed
                  rule: has(self.autoScalingGroup) == has(oldSelf.autoScalingGroup)
              spotStableSeconds:
                default: 120
                description: spotStableSeconds is how long spot nodes must have been
                  Ready, with no new threat, before pods return to them.
                format: int32
                maximum: 2147483647
                minimum: 1
                type: integer
              taints:
                default:
                - aws-node-termination-handler/rebalance-recommendation
                - aws-node-termination-handler/spot-itn
                description: taints are the keys that mark a spot node as threatened.
                items:
                  description: Key is the key of a label or a taint.
                  maxLength: 317
                  type: string
                  x-kubernetes-validations:
                  - message: must be a valid label key
                    rule: '!format.qualifiedName().validate(self).hasValue()'
                maxItems: 32
                minItems: 1
                type: array
                x-kubernetes-list-type: set
            required:
            - onDemand
            - spot
            type: object
            x-kubernetes-validations:
            - message: spot and onDemand must be different groups
              rule: '!has(self.spot.autoScalingGroup) || !has(self.onDemand.autoScalingGroup)
                || self.spot.autoScalingGroup.name != self.onDemand.autoScalingGroup.name
                || self.spot.autoScalingGroup.region != self.onDemand.autoScalingGroup.region'
            - message: spot and onDemand must be different groups
              rule: '!has(self.spot.machineDeployment) || !has(self.onDemand.machineDeployment)
                || self.spot.machineDeployment.name != self.onDemand.machineDeployment.name
                || self.spot.machineDeployment.__namespace__ != self.onDemand.machineDeployment.__namespace__'
          status:
            description: SpotFallbackStatus is the only record of what was added to
              the groups.
            properties:
              conditions:
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              fallbacks:
                description: fallbacks lists all that are not Done and the last ten
                  that are, oldest first.
                items:
                  description: Fallback is the answer to one threatened node.
                  properties:
                    closedAt:
                      format: date-time
                      type: string
                    id:
                      type: string
                    lastFailure:
                      description: lastFailure says why the last failed attempt on
                        either group failed.
                      type: string
                    machine:
                      description: machine is the threatened node's machine.
                      type: string
                    machineGone:
                      description: machineGone is set once that machine has left the
                        group.
                      type: boolean
                    message:
                      description: message says what the fallback is waiting for.
                      type: string
                    node:
                      description: node is the threatened node.
                      type: string
                    nodeUID:
                      description: |-
                        UID is a type that holds unique ID values, including UUIDs.  Because we
                        don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                        intent and helps make sure that UIDs and names do not get conflated.
                      type: string
                    onDemand:
                      description: onDemand is the same for the on-demand group.
                      properties:
                        addedAt:
                          description: addedAt is when the group grew.
                          format: date-time
                          type: string
                        failed:
                          description: failed is set when the addition is being undone
                            because no usable node came of it.
                          type: boolean
                        machine:
                          type: string
                        message:
                          type: string
                        node:
                          type: string
                        resize:
                          description: resize is a change of the group's size that
                            may or may not have taken effect.
                          properties:
                            at:
                              format: date-time
                              type: string
                            from:
                              format: int32
                              type: integer
                          required:
                          - at
                          - from
                          type: object
                        since:
                          description: since is when that state began.
                          format: date-time
                          type: string
                        state:
                          description: "AdditionState is where an addition stands.\n\n\tRequested
                            ──► Launching ◄─► InUse ◄─► Draining ◄─► Removing ──►
                            Terminating\n\t                  └───────────────────────────────────▲"
                          type: string
                      required:
                      - since
                      - state
                      type: object
                    onDemandGroup:
                      type: string
                    openedAt:
                      format: date-time
                      type: string
                    outcome:
                      description: outcome is Spot, Returned or Cancelled once the
                        fallback has closed.
                      type: string
                    phase:
                      description: "FallbackPhase is where a fallback stands. It is
                        open until it is Replaced.\n\n\tGrowingSpot ──────────────────►
                        Evacuating ──────────────► Replaced ──► Done\n\t  ▲      │
                        \                       ▲    │                      ▲\n\t
                        \ │      └─► GrowingOnDemand ─────┘    └─► OnDemand ◄─► Returning\n\t
                        \ └── NoCapacity ◄──┘"
                      type: string
                    retryAt:
                      description: retryAt is the earliest time of the next attempt.
                      format: date-time
                      type: string
                    spot:
                      description: spot is what this fallback has added to the spot
                        group and not yet taken back.
                      properties:
                        addedAt:
                          description: addedAt is when the group grew.
                          format: date-time
                          type: string
                        failed:
                          description: failed is set when the addition is being undone
                            because no usable node came of it.
                          type: boolean
                        machine:
                          type: string
                        message:
                          type: string
                        node:
                          type: string
                        resize:
                          description: resize is a change of the group's size that
                            may or may not have taken effect.
                          properties:
                            at:
                              format: date-time
                              type: string
                            from:
                              format: int32
                              type: integer
                          required:
                          - at
                          - from
                          type: object
                        since:
                          description: since is when that state began.
                          format: date-time
                          type: string
                        state:
                          description: "AdditionState is where an addition stands.\n\n\tRequested
                            ──► Launching ◄─► InUse ◄─► Draining ◄─► Removing ──►
                            Terminating\n\t                  └───────────────────────────────────▲"
                          type: string
                      required:
                      - since
                      - state
                      type: object
                    spotFailures:
                      description: spotFailures counts the failed attempts to add
                        a spot machine.
                      format: int32
                      type: integer
                    spotGroup:
                      type: string
                  required:
                  - id
                  - machine
                  - node
                  - nodeUID
                  - onDemandGroup
                  - openedAt
                  - phase
                  - spotGroup
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                format: int64
                type: integer
              onDemandMachines:
                description: onDemandMachines is the same for the on-demand group.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              open:
                description: open counts the fallbacks that have not closed.
                format: int32
                type: integer
              spotMachines:
                description: spotMachines are the spot group's members at the last
                  check, to tell new ones by.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              total:
                description: total counts the fallbacks ever opened.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name must not be longer than 63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}

---
# Source: kube-rebalancer/templates/access.yaml
# Whoever may view a namespace may see its moves. Nobody is given the right to write one.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rebalance-viewer
  labels:
    app.kubernetes.io/name: rebalance-viewer
    app.kubernetes.io/part-of: kube-rebalancer
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - {apiGroups: [kore.boring.io], resources: [podmoves, rebalancerequests], verbs: [get, list, watch]}

---
# Source: kube-rebalancer/templates/access.yaml
# A RoleBinding to this role lets a team use kubectl rebalance move in its namespace. The chart binds it to nobody.
# It may not delete, because ended moves are the record of back-offs, cooldowns and the limits of a run.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rebalance-mover
  labels:
    app.kubernetes.io/name: rebalance-mover
    app.kubernetes.io/part-of: kube-rebalancer
rules:
  - {apiGroups: [kore.boring.io], resources: [podmoves], verbs: [get, create]}

---
# Source: kube-rebalancer/templates/access.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rebalance-metrics-reader
  labels:
    app.kubernetes.io/name: rebalance-metrics-reader
    app.kubernetes.io/part-of: kube-rebalancer
rules:
  - {nonResourceURLs: [/metrics], verbs: [get]}

---
# Source: kube-rebalancer/templates/evictor.yaml
# The evictor can evict a pod, which budgets restrain, but cannot delete one that runs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rebalance-evictor
  labels:
    app.kubernetes.io/name: rebalance-evictor
    app.kubernetes.io/part-of: kube-rebalancer
rules:
  # What the scheduler's plugins and the protections read.
  - apiGroups: [""]
    resources: [namespaces, services, persistentvolumes, persistentvolumeclaims, resourcequotas]
    verbs: [list, watch]
  - {apiGroups: [apps], resources: [replicasets, statefulsets], verbs: [get, list, watch]}
  - {apiGroups: [apps], resources: [deployments], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses, csinodes, csidrivers, volumeattachments], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods, replicationcontrollers], verbs: [get, list, watch]}
  # Whether Karpenter consolidates. It works without this right, as it does without Karpenter.
  - {apiGroups: [karpenter.sh], resources: [nodepools], verbs: [list, watch]}
  # Whether an autoscaler has ordered a node. It asks only for makeRoom, while a pod is unschedulable, and works without.
  - {apiGroups: [""], resources: [events], verbs: [list]}
  # It asks only while a request has load.source: Usage.
  - {apiGroups: [metrics.k8s.io], resources: [nodes], verbs: [list]}
  - {apiGroups: [metrics.k8s.io], resources: [pods], verbs: [get, list]}
  # Moves and drains. The admission policies confine it to dry runs of replacements, and to its own taints.
  - {apiGroups: [""], resources: [pods], verbs: [create]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch]}
  - {apiGroups: [kore.boring.io], resources: [rebalancerequests], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [kore.boring.io], resources: [podmoves], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [kore.boring.io], resources: [rebalancerequests/status, podmoves/status], verbs: [update]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
  # Checking who reads its metrics.
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}

---
# Source: kube-rebalancer/templates/scheduler.yaml
# What our scheduler needs beyond kube-scheduler's own roles.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rebalance-scheduler
  labels:
    app.kubernetes.io/name: rebalance-scheduler
    app.kubernetes.io/part-of: kube-rebalancer
rules:
  - {apiGroups: [kore.boring.io], resources: [podmoves], verbs: [get, list, watch]}
  - {apiGroups: [kore.boring.io], resources: [podmoves/status], verbs: [patch]}

---
# Source: kube-rebalancer/templates/steering.yaml
# The admission policies rebalance-evictor-pods and rebalance-evictor-webhook confine these two roles.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rebalance-steering
  labels:
    app.kubernetes.io/name: rebalance-steering
    app.kubernetes.io/part-of: kube-rebalancer
rules:
  - {apiGroups: [""], resources: [pods, pods/status], verbs: [patch]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [rebalance-steering]
    verbs: [get, list, watch, update]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [rebalance-surge]
    verbs: [get, list, watch, update]

---
# Source: kube-rebalancer/templates/evictor.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rebalance-evictor
  labels:
    app.kubernetes.io/name: rebalance-evictor
    app.kubernetes.io/part-of: kube-rebalancer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "rebalance-evictor"}
subjects:
  - {kind: ServiceAccount, name: rebalance-evictor, namespace: "kube-system"}

---
# Source: kube-rebalancer/templates/scheduler.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rebalance-scheduler
  labels:
    app.kubernetes.io/name: rebalance-scheduler
    app.kubernetes.io/part-of: kube-rebalancer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "rebalance-scheduler"}
subjects:
  - {kind: ServiceAccount, name: rebalance-scheduler, namespace: "kube-system"}

---
# Source: kube-rebalancer/templates/scheduler.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rebalance-scheduler:system:kube-scheduler
  labels:
    app.kubernetes.io/name: rebalance-scheduler
    app.kubernetes.io/part-of: kube-rebalancer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:kube-scheduler"}
subjects:
  - {kind: ServiceAccount, name: rebalance-scheduler, namespace: "kube-system"}

---
# Source: kube-rebalancer/templates/scheduler.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rebalance-scheduler:system:volume-scheduler
  labels:
    app.kubernetes.io/name: rebalance-scheduler
    app.kubernetes.io/part-of: kube-rebalancer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:volume-scheduler"}
subjects:
  - {kind: ServiceAccount, name: rebalance-scheduler, namespace: "kube-system"}

---
# Source: kube-rebalancer/templates/steering.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rebalance-steering
  labels:
    app.kubernetes.io/name: rebalance-steering
    app.kubernetes.io/part-of: kube-rebalancer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rebalance-steering}
subjects: [{"kind":"ServiceAccount","name":"rebalance-evictor","namespace":"kube-system"}]

---
# Source: kube-rebalancer/templates/evictor.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rebalance-evictor
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: rebalance-evictor
    app.kubernetes.io/part-of: kube-rebalancer
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [rebalance-evictor], verbs: [get, update]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}

---
# Source: kube-rebalancer/templates/scheduler.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rebalance-scheduler
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: rebalance-scheduler
    app.kubernetes.io/part-of: kube-rebalancer
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [rebalance-scheduler], verbs: [get, update]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}

---
# Source: kube-rebalancer/templates/steering.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rebalance-steering
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: rebalance-steering
    app.kubernetes.io/part-of: kube-rebalancer
rules:
  - {apiGroups: [""], resources: [pods], verbs: [delete]}

---
# Source: kube-rebalancer/templates/evictor.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rebalance-evictor
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: rebalance-evictor
    app.kubernetes.io/part-of: kube-rebalancer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rebalance-evictor}
subjects:
  - {kind: ServiceAccount, name: rebalance-evictor, namespace: "kube-system"}

---
# Source: kube-rebalancer/templates/scheduler.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rebalance-scheduler
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: rebalance-scheduler
    app.kubernetes.io/part-of: kube-rebalancer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rebalance-scheduler}
subjects:
  - {kind: ServiceAccount, name: rebalance-scheduler, namespace: "kube-system"}

---
# Source: kube-rebalancer/templates/steering.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rebalance-steering
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: rebalance-steering
    app.kubernetes.io/part-of: kube-rebalancer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rebalance-steering}
subjects: [{"kind":"ServiceAccount","name":"rebalance-evictor","namespace":"kube-system"}]

---
# Source: kube-rebalancer/templates/evictor.yaml
apiVersion: v1
kind: Service
metadata:
  name: rebalance-evictor
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: rebalance-evictor
    app.kubernetes.io/part-of: kube-rebalancer
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: rebalance-evictor
  ports:
    - {name: metrics, port: 8443, targetPort: metrics}

---
# Source: kube-rebalancer/templates/scheduler.yaml
apiVersion: v1
kind: Service
metadata:
  name: rebalance-scheduler
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: rebalance-scheduler
    app.kubernetes.io/part-of: kube-rebalancer
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: rebalance-scheduler
  ports:
    - {name: metrics, port: 8443, targetPort: metrics}

---
# Source: kube-rebalancer/templates/steering.yaml
apiVersion: v1
kind: Service
metadata:
  name: rebalance-steering
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: rebalance-steering
    app.kubernetes.io/part-of: kube-rebalancer
spec:
  selector:
    app.kubernetes.io/name: rebalance-evictor
  ports:
    - {name: webhook, port: 443, targetPort: 10250}

---
# Source: kube-rebalancer/templates/evictor.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rebalance-evictor
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: rebalance-evictor
    app.kubernetes.io/part-of: kube-rebalancer
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: rebalance-evictor
  template:
    metadata:
      labels:
        app.kubernetes.io/name: rebalance-evictor
        app.kubernetes.io/part-of: kube-rebalancer
      annotations:
        checksum/config: 662c60ab1e6320ef90330400f0598c69d379339c0d6c1cbb6ad191644672c9b3
    spec:
      serviceAccountName: rebalance-evictor
      priorityClassName: system-cluster-critical
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: rebalance-evictor
      containers:
        - name: rebalance-evictor
          image: "kube-rebalancer:dev"
          imagePullPolicy: IfNotPresent
          command: [/usr/local/bin/rebalance-evictor]
          args:
            - --leader-elect=true
            - --leader-election-namespace=kube-system
            - --leader-election-lease-duration=15s
            - --leader-election-renew-deadline=10s
            - --leader-election-retry-period=2s
            - --scheduler-config=/etc/rebalancer/scheduler.yaml
            - --requests=/etc/rebalancer/requests.yaml
            - --max-moves-in-flight=20
            - --max-workload-percent=25
            - --hold-timeout=1m
            - --ready-timeout=10m
            - --backoff=5m
            - --move-retention=1h
            - --usage-period=30s
            - --node-triggers=true
            - --node-trigger-quiet-period=1m
            - --webhook-bind-address=:10250
            - --webhook-namespace=kube-system
            - --placeholder-image=kube-rebalancer:dev
            - --placeholder-labels=app.kubernetes.io/name=rebalance-placeholder
            - --placeholder-labels=app.kubernetes.io/part-of=kube-rebalancer
          ports:
            - {name: metrics, containerPort: 8443}
            - {name: health, containerPort: 8081}
          livenessProbe:
            httpGet: {scheme: HTTP, port: health, path: /healthz}
            failureThreshold: 3
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {scheme: HTTP, port: health, path: /readyz}
            failureThreshold: 3
            periodSeconds: 10
            timeoutSeconds: 5
          startupProbe:
            httpGet: {scheme: HTTP, port: health, path: /healthz}
            failureThreshold: 60
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            preStop: {sleep: {seconds: 5}}
          resources:
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - mountPath: /etc/rebalancer
              name: config
              readOnly: true
      volumes:
        - configMap:
            name: rebalance-scheduler
          name: config

---
# Source: kube-rebalancer/templates/scheduler.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rebalance-scheduler
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: rebalance-scheduler
    app.kubernetes.io/part-of: kube-rebalancer
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: rebalance-scheduler
  template:
    metadata:
      labels:
        app.kubernetes.io/name: rebalance-scheduler
        app.kubernetes.io/part-of: kube-rebalancer
      annotations:
        checksum/config: 662c60ab1e6320ef90330400f0598c69d379339c0d6c1cbb6ad191644672c9b3
    spec:
      serviceAccountName: rebalance-scheduler
      priorityClassName: system-cluster-critical
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: rebalance-scheduler
      containers:
        - name: rebalance-scheduler
          image: "kube-rebalancer:dev"
          imagePullPolicy: IfNotPresent
          command: [/usr/local/bin/rebalance-scheduler]
          args:
            - --leader-elect=true
            - --leader-elect-resource-namespace=kube-system
            - --leader-elect-lease-duration=15s
            - --leader-elect-renew-deadline=10s
            - --leader-elect-retry-period=2s
            - --authentication-skip-lookup=true
            - --leader-elect-resource-name=rebalance-scheduler
            - --config=/etc/rebalancer/scheduler.yaml
            - --secure-port=8443
            - --logging-format=json
          ports:
            - {name: metrics, containerPort: 8443}
          livenessProbe:
            httpGet: {scheme: HTTPS, port: metrics, path: /livez}
            failureThreshold: 3
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {scheme: HTTPS, port: metrics, path: /readyz}
            failureThreshold: 3
            periodSeconds: 10
            timeoutSeconds: 5
          startupProbe:
            httpGet: {scheme: HTTPS, port: metrics, path: /livez}
            failureThreshold: 60
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 100m
              memory: 768Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - mountPath: /etc/rebalancer
              name: config
              readOnly: true
      volumes:
        - configMap:
            name: rebalance-scheduler
          name: config

---
# Source: kube-rebalancer/templates/steering.yaml
# The evictor writes the webhook into this, with its certificates and what it is to be called for.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: rebalance-steering
  labels:
    app.kubernetes.io/name: rebalance-steering
    app.kubernetes.io/part-of: kube-rebalancer
  annotations:
    # Without this, AKS keeps the webhook from being called in kube-system.
    admissions.enforcer/disabled: "true"

---
# Source: kube-rebalancer/templates/steering.yaml
# The evictor writes the webhook into this, with its certificates and what it is to be called for.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: rebalance-surge
  labels:
    app.kubernetes.io/name: rebalance-surge
    app.kubernetes.io/part-of: kube-rebalancer
  annotations:
    # Without this, AKS keeps the webhook from being called in kube-system.
    admissions.enforcer/disabled: "true"

---
# Source: kube-rebalancer/templates/cleanup.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: rebalance-cleanup
  labels:
    app.kubernetes.io/name: rebalance-cleanup
    app.kubernetes.io/part-of: kube-rebalancer
spec:
  failurePolicy: Fail
  matchConditions:
    - name: by-the-evictor
      expression: request.userInfo.username == 'system:serviceaccount:kube-system:rebalance-cleanup'
  matchConstraints:
    resourceRules:
      - {apiGroups: [kore.boring.io], apiVersions: ["*"], resources: [rebalancerequests], operations: [UPDATE]}
  variables:
    - name: notes
      expression: dyn(object).metadata.?annotations.orValue({})
    - name: oldNotes
      expression: dyn(oldObject).metadata.?annotations.orValue({})
    - name: changedNotes
      expression: >-
        variables.notes.filter(k, !(k in variables.oldNotes) || variables.notes[k] != variables.oldNotes[k]) +
        variables.oldNotes.filter(k, !(k in variables.notes))
  validations:
    - expression: >-
        object.spec == oldObject.spec && variables.changedNotes.all(k, k == 'kore.boring.io/withdrawn') &&
        (dyn(object.metadata).filter(k, !(k in dyn(oldObject.metadata)) || dyn(object.metadata)[k] != dyn(oldObject.metadata)[k]) + dyn(oldObject.metadata).filter(k, !(k in dyn(object.metadata))))
        .all(k, k in ['annotations', 'managedFields', 'resourceVersion', 'generation'])
      message: the uninstall may only mark a request as withdrawn
      reason: Forbidden

---
# Source: kube-rebalancer/templates/policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: rebalance-evictor-nodes
  labels:
    app.kubernetes.io/name: rebalance-evictor-nodes
    app.kubernetes.io/part-of: kube-rebalancer
spec:
  failurePolicy: Fail
  matchConditions:
    - name: by-the-evictor
      expression: request.userInfo.username == 'system:serviceaccount:kube-system:rebalance-evictor'
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [nodes], operations: [UPDATE]}
  variables:
    - name: metadata
      expression: >-
        (dyn(object.metadata).filter(k, !(k in dyn(oldObject.metadata)) || dyn(object.metadata)[k] != dyn(oldObject.metadata)[k]) + dyn(oldObject.metadata).filter(k, !(k in dyn(object.metadata))))
        .filter(k, !(k in ['managedFields', 'resourceVersion', 'generation']))
    - name: spec
      expression: "dyn(object.spec).filter(k, !(k in dyn(oldObject.spec)) || dyn(object.spec)[k] != dyn(oldObject.spec)[k]) + dyn(oldObject.spec).filter(k, !(k in dyn(object.spec)))"
    - name: notes
      expression: dyn(object).metadata.?annotations.orValue({})
    - name: oldNotes
      expression: dyn(oldObject).metadata.?annotations.orValue({})
    - name: changedNotes
      expression: >-
        variables.notes.filter(k, !(k in variables.oldNotes) || variables.notes[k] != variables.oldNotes[k]) +
        variables.oldNotes.filter(k, !(k in variables.notes))
    - name: taints
      expression: dyn(object).spec.?taints.orValue([])
    - name: oldTaints
      expression: dyn(oldObject).spec.?taints.orValue([])
    - name: effects
      expression: >-
        {'status-taint.cluster-autoscaler.kubernetes.io/rebalancer-draining': 'NoSchedule',
        'status-taint.cluster-autoscaler.kubernetes.io/rebalancer-drain-next': 'PreferNoSchedule'}
  validations:
    - expression: >-
        variables.spec.all(k, k == 'taints') && variables.metadata.all(k, k == 'annotations') &&
        variables.changedNotes.all(k, k == 'kore.boring.io/drain') &&
        variables.taints.all(t, t in variables.oldTaints ||
        t.key in variables.effects && t.effect == variables.effects[t.key] && !has(t.value)) &&
        variables.oldTaints.all(t, t in variables.taints ||
        t.key in variables.effects || t.key in ['kore.boring.io/draining', 'kore.boring.io/drain-next'])
      message: the evictor may only set and remove its own taints and its own annotation
      reason: Forbidden

---
# Source: kube-rebalancer/templates/policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: rebalance-evictor-pods
  labels:
    app.kubernetes.io/name: rebalance-evictor-pods
    app.kubernetes.io/part-of: kube-rebalancer
spec:
  failurePolicy: Fail
  matchConditions:
    - name: by-the-evictor
      expression: request.userInfo.username == 'system:serviceaccount:kube-system:rebalance-evictor'
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods, pods/status], operations: [CREATE, UPDATE, DELETE]}
  variables:
    - name: pod
      expression: "request.operation == 'CREATE' ? dyn(object) : dyn(oldObject)"
    - name: previews
      expression: request.operation == 'CREATE' && has(request.dryRun) && request.dryRun
    # A node selector term without requirements matches no node.
    - name: placeholder
      expression: >-
        request.namespace == 'kube-system' && !has(variables.pod.spec.nodeName) &&
        variables.pod.metadata.?labels['kore.boring.io/placeholder'].hasValue() &&
        variables.pod.spec.?affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms
        .optMap(terms, terms.all(t, !has(t.matchExpressions) && !has(t.matchFields))).orValue(false)
    - name: gates
      expression: variables.pod.spec.?schedulingGates.orValue([]).map(g, g.name)
    - name: metadata
      expression: >-
        (dyn(object.metadata).filter(k, !(k in dyn(oldObject.metadata)) || dyn(object.metadata)[k] != dyn(oldObject.metadata)[k]) + dyn(oldObject.metadata).filter(k, !(k in dyn(object.metadata))))
        .filter(k, !(k in ['managedFields', 'resourceVersion', 'generation']))
    - name: spec
      expression: "dyn(object.spec).filter(k, !(k in dyn(oldObject.spec)) || dyn(object.spec)[k] != dyn(oldObject.spec)[k]) + dyn(oldObject.spec).filter(k, !(k in dyn(object.spec)))"
    - name: status
      expression: "dyn(object.status).filter(k, !(k in dyn(oldObject.status)) || dyn(object.status)[k] != dyn(oldObject.status)[k]) + dyn(oldObject.status).filter(k, !(k in dyn(object.status)))"
    - name: lifts
      expression: >-
        size(variables.metadata + variables.status) == 0 && variables.spec.all(k, k == 'schedulingGates') &&
        object.spec.?schedulingGates.orValue([]).map(g, g.name) == variables.gates.filter(g, g != 'kore.boring.io/steering')
    - name: nominates
      expression: >-
        size(variables.metadata + variables.spec) == 0 && variables.status.all(k, k == 'nominatedNodeName') &&
        (variables.placeholder || 'kore.boring.io/steering' in variables.gates || !has(variables.pod.spec.nodeName) &&
        (!has(dyn(object).status.nominatedNodeName) ||
        variables.pod.?status.conditions.orValue([]).exists(c, c.type == 'PodScheduled' && c.?reason.orValue('') == 'Unschedulable')))
    - name: owners
      expression: dyn(object).metadata.?ownerReferences.orValue([])
    - name: oldOwners
      expression: dyn(oldObject).metadata.?ownerReferences.orValue([])
    - name: notes
      expression: dyn(object).metadata.?annotations.orValue({})
    - name: oldNotes
      expression: dyn(oldObject).metadata.?annotations.orValue({})
    - name: changedNotes
      expression: >-
        variables.notes.filter(k, !(k in variables.oldNotes) || variables.notes[k] != variables.oldNotes[k]) +
        variables.oldNotes.filter(k, !(k in variables.notes))
    # The controllers before and after, each as a list of one or none.
    - name: controller
      expression: variables.owners.filter(o, o.?controller.orValue(false))
    - name: oldController
      expression: variables.oldOwners.filter(o, o.?controller.orValue(false))
    - name: loan
      expression: >-
        size(variables.spec + variables.status) == 0 && variables.metadata.all(k, k in ['annotations', 'ownerReferences']) &&
        variables.changedNotes == ['kore.boring.io/lent-by']
    # The ReplicaSet stays an owner, so that a made-up Deployment cannot have the pod collected.
    - name: lends
      expression: >-
        variables.loan && size(variables.owners) == size(variables.oldOwners) + 1 &&
        variables.oldController.exists(o, o.apiVersion == 'apps/v1' && o.kind == 'ReplicaSet' &&
        variables.notes[?'kore.boring.io/lent-by'].orValue('') == o.name + '/' + o.uid) &&
        variables.controller.exists(o, o.apiVersion == 'apps/v1' && o.kind == 'Deployment' && !has(o.blockOwnerDeletion)) &&
        variables.oldOwners.all(o, variables.owners.exists(n,
        [n.apiVersion, n.kind, n.name, n.uid] == [o.apiVersion, o.kind, o.name, o.uid]))
    - name: givesBack
      expression: >-
        variables.loan && !('kore.boring.io/lent-by' in variables.notes) && (variables.owners == variables.oldOwners &&
        !variables.controller.exists(o, o.kind == 'Deployment') ||
        variables.oldController.exists(o, o.kind == 'Deployment') &&
        variables.controller.exists(o, o.apiVersion == 'apps/v1' && o.kind == 'ReplicaSet' &&
        variables.oldNotes['kore.boring.io/lent-by'] == o.name + '/' + o.uid) &&
        variables.owners.all(o, o in variables.controller || o in variables.oldOwners) &&
        variables.oldOwners.all(o, o in variables.oldController || variables.owners.exists(n, n.uid == o.uid)))
    # If the ReplicaSet is no longer among the owners, the pod may be left without a controller.
    - name: orphans
      expression: >-
        variables.loan && !('kore.boring.io/lent-by' in variables.notes) &&
        variables.oldController.exists(o, o.kind == 'Deployment') &&
        variables.owners == variables.oldOwners.filter(o, !(o in variables.oldController)) &&
        !variables.owners.exists(o, variables.oldNotes['kore.boring.io/lent-by'] == o.name + '/' + o.uid)
    # It may set the lowest deletion cost, and take that back.
    - name: forgoes
      expression: >-
        size(variables.spec + variables.status) == 0 && variables.metadata == ['annotations'] &&
        variables.changedNotes == ['controller.kubernetes.io/pod-deletion-cost'] &&
        [variables.notes, variables.oldNotes].exists(n,
        n[?'controller.kubernetes.io/pod-deletion-cost'].orValue('') == '-2147483648') &&
        variables.controller.exists(o, o.kind == 'ReplicaSet')
  validations:
    - expression: request.operation == 'UPDATE' || variables.previews || variables.placeholder
      message: outside a dry run, the evictor may create and delete only placeholders, which no node can take
      reason: Forbidden
    - expression: >-
        request.operation != 'CREATE' || variables.previews ||
        !has(object.metadata.ownerReferences) && !has(object.metadata.finalizers) &&
        !has(object.spec.volumes) && !has(object.spec.resourceClaims) && !has(object.spec.initContainers) &&
        !object.spec.?hostNetwork.orValue(false) && !object.spec.?hostPID.orValue(false) && !object.spec.?hostIPC.orValue(false) &&
        !object.spec.?automountServiceAccountToken.orValue(true) &&
        object.spec.containers.all(c, !has(c.command) && !has(c.args) && !c.?securityContext.privileged.orValue(false))
      message: a placeholder has no owner, volume, token, command or privilege
      reason: Forbidden
    - expression: >-
        request.operation != 'UPDATE' || variables.lifts || variables.nominates ||
        variables.lends || variables.givesBack || variables.orphans || variables.forgoes
      message: >-
        the evictor may only lift its own gate, nominate a pod that has it, is unschedulable or is a placeholder,
        clear a nomination, and lend a ReplicaSet's pod to a Deployment or undo that
      reason: Forbidden

---
# Source: kube-rebalancer/templates/policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: rebalance-evictor-webhook
  labels:
    app.kubernetes.io/name: rebalance-evictor-webhook
    app.kubernetes.io/part-of: kube-rebalancer
spec:
  failurePolicy: Fail
  matchConditions:
    - name: by-the-evictor
      expression: request.userInfo.username == 'system:serviceaccount:kube-system:rebalance-evictor'
  matchConstraints:
    resourceRules:
      - apiGroups: [admissionregistration.k8s.io]
        apiVersions: [v1]
        resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
        operations: [UPDATE]
  variables:
    - name: seen
      expression: "request.resource.resource == 'mutatingwebhookconfigurations' ? 'pods' : 'pods/eviction'"
  validations:
    - expression: >-
        (dyn(object.metadata).filter(k, !(k in dyn(oldObject.metadata)) || dyn(object.metadata)[k] != dyn(oldObject.metadata)[k]) + dyn(oldObject.metadata).filter(k, !(k in dyn(object.metadata))))
        .all(k, k in ['managedFields', 'resourceVersion', 'generation'])
      message: the evictor may not change the configuration's metadata
      reason: Forbidden
    - expression: >-
        size(object.?webhooks.orValue([])) <= 1 && object.?webhooks.orValue([]).all(w,
        w.failurePolicy == 'Ignore' && w.timeoutSeconds <= 2 &&
        w.?rules.orValue([]).all(r, r.apiGroups == [''] && r.resources == [variables.seen] && r.operations == ['CREATE']))
      message: each of the evictor's two webhooks fails open within two seconds, and sees only the creation or the eviction of pods
      reason: Forbidden
    # The second form is for an evictor that runs beside the API server, as in development.
    - expression: >-
        object.?webhooks.orValue([]).all(w, has(w.clientConfig.service) ?
        w.clientConfig.service.namespace == 'kube-system' && w.clientConfig.service.name == 'rebalance-steering' &&
        w.clientConfig.service.port == 443 && !has(w.clientConfig.service.path) :
        w.clientConfig.url.matches('^https://127[.]0[.]0[.]1:[0-9]+/?$'))
      message: the evictor's webhook is at its own Service, or on the API server's loopback address
      reason: Forbidden

---
# Source: kube-rebalancer/templates/cleanup.yaml
# The Job marks each request, so that the evictor does not put it back. RBAC cannot tell that from an edit that moves pods.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: rebalance-cleanup
  labels:
    app.kubernetes.io/name: rebalance-cleanup
    app.kubernetes.io/part-of: kube-rebalancer
spec:
  policyName: rebalance-cleanup
  validationActions: [Deny]

---
# Source: kube-rebalancer/templates/policy.yaml
# RBAC cannot tell one edit of a node from another. A NoExecute taint would evict past every budget.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: rebalance-evictor-nodes
  labels:
    app.kubernetes.io/name: rebalance-evictor-nodes
    app.kubernetes.io/part-of: kube-rebalancer
spec:
  policyName: rebalance-evictor-nodes
  validationActions: [Deny]

---
# Source: kube-rebalancer/templates/policy.yaml
# RBAC cannot tell one edit of a pod from another, or a dry run from the real thing. This allows the evictor those of docs/moves.md, and no more.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: rebalance-evictor-pods
  labels:
    app.kubernetes.io/name: rebalance-evictor-pods
    app.kubernetes.io/part-of: kube-rebalancer
spec:
  policyName: rebalance-evictor-pods
  validationActions: [Deny]

---
# Source: kube-rebalancer/templates/policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: rebalance-evictor-webhook
  labels:
    app.kubernetes.io/name: rebalance-evictor-webhook
    app.kubernetes.io/part-of: kube-rebalancer
spec:
  policyName: rebalance-evictor-webhook
  validationActions: [Deny]
