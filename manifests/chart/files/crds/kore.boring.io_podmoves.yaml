---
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
