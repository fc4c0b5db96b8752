# Cases for each alert. A series has one sample a minute: 1x9 is ten samples of 1, 0+2x9 rises by 2, and _ is a gap.
RebalancerEvictorAbsent:
  - when: it has gone
    series: rebalancer_moves_in_flight 0x9 stale
    minute: 25
    fires: No evictor reports metrics. Nothing is rebalanced, and drain taints, gates and lent pods stay as they are.
  - when: a standby has taken over
    series: |
      rebalancer_moves_in_flight{pod="a"} 0x9 stale
      rebalancer_moves_in_flight{pod="b"} _x12 0x20
    minute: 25

RebalancerSchedulerDown:
  - when: it has gone
    series: rebalancer_holds 0x9 stale
    minute: 15
    fires: rebalance-scheduler has stopped reporting. New pods that name it stay Pending.
  - {when: it runs, series: rebalancer_holds 0x15, minute: 15}
  - {when: it was never installed, series: rebalancer_moves_in_flight 0x15, minute: 15}

RebalancerMovesFailing:
  - when: three fail for one reason
    series: rebalancer_moves_total{outcome="Failed",reason="NeverReady"} 0x60 1 2 3x10
    minute: 70
    fires: 3 moves failed within an hour with reason NeverReady.
  - when: two fail, and many are cancelled
    series: |
      rebalancer_moves_total{outcome="Failed",reason="NeverReady"} 0x60 1 2x10
      rebalancer_moves_total{outcome="Cancelled",reason="PodGone"} 0+1x70
    minute: 70

RebalancerPodsLandElsewhere:
  - when: half miss
    series: |
      rebalancer_replacements_total{as_planned="true"} 0+1x60
      rebalancer_replacements_total{as_planned="false"} 0+1x60
    minute: 60
    fires: 50% of replacements missed their planned node within an hour.
  - when: a tenth miss
    series: |
      rebalancer_replacements_total{as_planned="true"} 0+9x60
      rebalancer_replacements_total{as_planned="false"} 0+1x60
    minute: 60
  - when: the only two miss
    series: rebalancer_replacements_total{as_planned="false"} 0x30 2x30
    minute: 60

RebalancerPodStaysLent:
  - when: two are overdue
    series: rebalancer_lent_pods{overdue="true"} 2x5
    minute: 5
    fires: 2 pods are still lent to their Deployment, so no rollout or scale-down would remove them.
  - when: they are in time
    series: |
      rebalancer_lent_pods{overdue="true"} 0x5
      rebalancer_lent_pods{overdue="false"} 2x5
    minute: 5

RebalancerPodStaysGated:
  - when: two are overdue
    series: rebalancer_gated_pods{overdue="true"} 2x5
    minute: 5
    fires: 2 pods still have our scheduling gate, so they cannot start.
  - when: one has only just become overdue
    series: |
      rebalancer_gated_pods{overdue="true"} 0x3 1 1
      rebalancer_gated_pods{overdue="false"} 2x5
    minute: 5

RebalancerPauseForgotten:
  - when: it is five hours old, and the leader has just changed
    series: |
      rebalancer_paused_seconds{pod="a"} 0+60x295 stale
      rebalancer_paused_seconds{pod="b"} _x300 18000
    minute: 300
    fires: All evictions have been paused for 5h 0m 0s. No interrupted node is evacuated, and no drain is held back.
  - {when: it is three hours old, series: rebalancer_paused_seconds 0+60x180, minute: 180}
  - {when: it has ended, series: rebalancer_paused_seconds 18000 0, minute: 1}

RebalancerWorkloadKeepsMoving:
  - when: one of two workloads has moved four times
    series: |
      rebalancer_repeated_moves{workload_namespace="shop",workload="Deployment/web"} 2 3 4
      rebalancer_repeated_moves{workload_namespace="blog",workload="Deployment/web"} 2 3 3
    minute: 2
    fires: One replica of Deployment/web in shop was moved 4 times within six hours.
  - when: two evictors report the same two moves
    series: |
      rebalancer_repeated_moves{pod="a",workload_namespace="shop",workload="Deployment/web"} 2 2
      rebalancer_repeated_moves{pod="b",workload_namespace="shop",workload="Deployment/web"} _ 2
    minute: 1

RebalancerWebhookUnreachable:
  - when: the one for evictions is cut off
    series: |
      rebalancer_webhook_reached{webhook="steering"} 1x10
      rebalancer_webhook_reached{webhook="surge"} 0x10
    minute: 10
    fires: The API server does not reach the surge webhook, so drains do not wait for replacements.
  - when: the one for new pods is cut off
    series: rebalancer_webhook_reached{webhook="steering"} 0x10
    minute: 10
    fires: The API server does not reach the steering webhook, so the default scheduler's pods are not steered.
  - when: it has been away for three minutes
    series: rebalancer_webhook_reached{webhook="steering"} 1x6 0x3
    minute: 10
  - {when: the webhook is turned off, series: rebalancer_moves_in_flight 0x10, minute: 10}

RebalancerRequestStalled:
  - {when: two stay stalled, series: rebalancer_requests_stalled 2x30, minute: 30, fires: 2 RebalanceRequests gave up their last run.}
  - {when: the next run went well, series: rebalancer_requests_stalled 1x19 0x10, minute: 30}

RebalancerNodesStayOverloaded:
  - when: it lasts two hours
    series: rebalancer_overloaded_nodes 3x120
    minute: 120
    fires: Nodes have been above a request's line for two hours; 3 are now.
  - {when: they were relieved in between, series: rebalancer_overloaded_nodes 3x59 0 3x59, minute: 120}

RebalancerBufferCritical:
  - when: memory is short
    series: |
      rebalancer_buffer_ratio{resource="cpu"} 0.4x30
      rebalancer_buffer_ratio{resource="memory"} 0.05x30
    minute: 30
    fires: Only 5% of the cluster's memory is not requested.
  - when: a fifth is free
    series: rebalancer_buffer_ratio{resource="cpu"} 0.2x30
    minute: 30

RebalancerFallbackNotReady:
  - when: one of two is not ready
    series: |
      rebalancer_fallback_ready{spotfallback="web"} 0x15
      rebalancer_fallback_ready{spotfallback="batch"} 1x15
    minute: 15
    fires: SpotFallback web cannot use its node groups, and would not replace a threatened node.
  - when: it is ready
    series: rebalancer_fallback_ready{spotfallback="web"} 1x15
    minute: 15
