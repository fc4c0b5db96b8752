# Prometheus rules. docs/operations.md says what to do about each alert.
groups:
  - name: kube-rebalancer
    rules:
      - alert: RebalancerEvictorAbsent
        expr: absent(rebalancer_moves_in_flight)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: No evictor reports metrics. Nothing is rebalanced, and drain taints, gates and lent pods stay as they are.

      - alert: RebalancerSchedulerDown
        # The second half keeps this quiet where the evictor runs alone.
        expr: absent(rebalancer_holds) and on () count(last_over_time(rebalancer_holds[1d]))
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: rebalance-scheduler has stopped reporting. New pods that name it stay Pending.

      - alert: RebalancerMovesFailing
        expr: sum by (reason) (increase(rebalancer_moves_total{outcome="Failed"}[1h])) >= 3
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | printf "%.0f" }} moves failed within an hour with reason {{ $labels.reason }}.'

      - alert: RebalancerPodsLandElsewhere
        expr: |
          sum(increase(rebalancer_replacements_total{as_planned="false"}[1h])) / sum(increase(rebalancer_replacements_total[1h])) > 0.25
          and sum(increase(rebalancer_replacements_total[1h])) >= 10
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of replacements missed their planned node within an hour."

      - alert: RebalancerPodStaysLent
        expr: max(rebalancer_lent_pods{overdue="true"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} pods are still lent to their Deployment, so no rollout or scale-down would remove them."

      - alert: RebalancerPodStaysGated
        expr: max(rebalancer_gated_pods{overdue="true"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} pods still have our scheduling gate, so they cannot start."

      - alert: RebalancerPauseForgotten
        # The age comes from the pause itself, so no restart of the evictor or of Prometheus resets it.
        expr: max(rebalancer_paused_seconds) > 4 * 3600
        labels: {severity: warning}
        annotations:
          summary: All evictions have been paused for {{ $value | humanizeDuration }}. No interrupted node is evacuated, and no drain is held back.

      - alert: RebalancerWorkloadKeepsMoving
        expr: max by (workload_namespace, workload) (rebalancer_repeated_moves) >= 4
        labels: {severity: warning}
        annotations:
          summary: One replica of {{ $labels.workload }} in {{ $labels.workload_namespace }} was moved {{ $value }} times within six hours.

      - alert: RebalancerWebhookUnreachable
        expr: max by (webhook) (rebalancer_webhook_reached) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            The API server does not reach the {{ $labels.webhook }} webhook, so
            {{ if eq $labels.webhook "surge" }}drains do not wait for replacements{{ else }}the default scheduler's pods are not steered{{ end }}.

      - alert: RebalancerRequestStalled
        expr: max(rebalancer_requests_stalled) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} RebalanceRequests gave up their last run."

      - alert: RebalancerNodesStayOverloaded
        expr: max(rebalancer_overloaded_nodes) > 0
        for: 2h
        labels: {severity: info}
        annotations:
          summary: Nodes have been above a request's line for two hours; {{ $value }} are now.

      - alert: RebalancerBufferCritical
        expr: min by (resource) (rebalancer_buffer_ratio) < 0.1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Only {{ $value | humanizePercentage }} of the cluster's {{ $labels.resource }} is not requested.

      - alert: RebalancerFallbackNotReady
        expr: min by (spotfallback) (rebalancer_fallback_ready) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: SpotFallback {{ $labels.spotfallback }} cannot use its node groups, and would not replace a threatened node.
