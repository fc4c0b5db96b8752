{{- if (.Values.evictor.webhook).enabled }}
# RBAC cannot tell one edit of a pod from another. This allows the evictor those of docs/moves.md, and no more.
{{ include "rebalancer.policy" (dict "root" . "name" "rebalance-evictor-pods") }}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods, pods/status], operations: [CREATE, UPDATE, DELETE]}
  variables:
    - name: pod
      expression: "request.operation == 'CREATE' ? dyn(object) : dyn(oldObject)"
    # A node selector term without requirements matches no node.
    - name: placeholder
      expression: >-
        request.namespace == '{{ .Release.Namespace }}' && !has(variables.pod.spec.nodeName) &&
        variables.pod.metadata.?labels['kore.boring.io/placeholder'].hasValue() &&
        variables.pod.spec.?affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms
        .optMap(terms, terms.all(t, !has(t.matchExpressions) && !has(t.matchFields))).orValue(false)
    - name: gates
      expression: variables.pod.spec.?schedulingGates.orValue([]).map(g, g.name)
    - name: metadata
      expression: >-
        ({{ include "rebalancer.changedKeys" "metadata" }})
        .filter(k, !(k in ['managedFields', 'resourceVersion', 'generation']))
    - name: spec
      expression: {{ include "rebalancer.changedKeys" "spec" | quote }}
    - name: status
      expression: {{ include "rebalancer.changedKeys" "status" | quote }}
    - name: lifts
      expression: >-
        size(variables.metadata + variables.status) == 0 && variables.spec.all(k, k == 'schedulingGates') &&
        object.spec.?schedulingGates.orValue([]).map(g, g.name) == variables.gates.filter(g, g != 'kore.boring.io/steering')
    - name: nominates
      expression: >-
        size(variables.metadata + variables.spec) == 0 && variables.status.all(k, k == 'nominatedNodeName') &&
        (variables.placeholder || 'kore.boring.io/steering' in variables.gates)
  validations:
    - expression: request.operation == 'UPDATE' || variables.placeholder
      message: the evictor may create and delete only placeholders, which no node can take
      reason: Forbidden
    - expression: >-
        request.operation != 'CREATE' ||
        (request.dryRun || !has(object.metadata.ownerReferences)) && !has(object.metadata.finalizers) &&
        !has(object.spec.volumes) && !has(object.spec.resourceClaims) && !has(object.spec.initContainers) &&
        !object.spec.?hostNetwork.orValue(false) && !object.spec.?hostPID.orValue(false) && !object.spec.?hostIPC.orValue(false) &&
        !object.spec.?automountServiceAccountToken.orValue(true) &&
        object.spec.containers.all(c, !has(c.command) && !has(c.args) && !c.?securityContext.privileged.orValue(false))
      message: a placeholder has no owner, volume, token, command or privilege
      reason: Forbidden
    - expression: request.operation != 'UPDATE' || variables.lifts || variables.nominates
      message: the evictor may only lift its own gate, and nominate a pod that has it or a placeholder
      reason: Forbidden
---
{{ include "rebalancer.policy" (dict "root" . "name" "rebalance-evictor-webhook") }}
  matchConstraints:
    resourceRules:
      - {apiGroups: [admissionregistration.k8s.io], apiVersions: [v1], resources: [mutatingwebhookconfigurations], operations: [UPDATE]}
  validations:
    - expression: >-
        ({{ include "rebalancer.changedKeys" "metadata" }})
        .all(k, k in ['managedFields', 'resourceVersion', 'generation'])
      message: the evictor may not change the configuration's metadata
      reason: Forbidden
    - expression: >-
        size(object.?webhooks.orValue([])) <= 1 && object.?webhooks.orValue([]).all(w,
        w.failurePolicy == 'Ignore' && w.timeoutSeconds <= 2 &&
        w.?rules.orValue([]).all(r, r.apiGroups == [''] && r.resources == ['pods'] && r.operations == ['CREATE']))
      message: the evictor's one webhook fails open within two seconds, and sees only the creation of pods
      reason: Forbidden
    # The second form is for an evictor that runs beside the API server, as in development.
    - expression: >-
        object.?webhooks.orValue([]).all(w, has(w.clientConfig.service) ?
        w.clientConfig.service.namespace == '{{ .Release.Namespace }}' && w.clientConfig.service.name == 'rebalance-steering' &&
        w.clientConfig.service.port == 443 && !has(w.clientConfig.service.path) :
        w.clientConfig.url.matches('^https://127[.]0[.]0[.]1:[0-9]+/?$'))
      message: the evictor's webhook is at its own Service, or on the API server's loopback address
      reason: Forbidden
{{- end }}
