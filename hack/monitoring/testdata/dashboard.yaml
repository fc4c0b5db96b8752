# An hour of a cluster, and what each panel shows at its end, in alphabetical order.
minute: 60
series: |
  rebalancer_overloaded_nodes 2x60
  rebalancer_moves_in_flight 3x60
  rebalancer_holds{pod="leader"} 1x60
  rebalancer_holds{pod="standby"} 0x60
  rebalancer_requests_stalled 1x60
  rebalancer_replacements_total{as_planned="true"} 0+3x60
  rebalancer_replacements_total{as_planned="false"} 0+1x60
  rebalancer_moves_total{outcome="Succeeded",reason="LandedAsPlanned"} 0+3x60
  rebalancer_moves_total{outcome="Failed",reason="NeverReady"} 0x60
  rebalancer_request_moves_total{request="hot",goal="Load",outcome="Succeeded"} 0+2x60
  rebalancer_request_moves_total{request="hot",goal="Load",outcome="Cancelled"} 0+1x60
  rebalancer_request_moves_total{request="idle",goal="Repair",outcome="Succeeded"} 7x60
  rebalancer_repeated_moves{workload_namespace="shop",workload="Deployment/web"} 3x60
  rebalancer_blocked_pods{reason="NoTarget"} 4x60
  rebalancer_blocked_pods{reason="DisruptionBudget"} 0x60
  rebalancer_buffer_ratio{resource="cpu"} 0.25x60
  rebalancer_planning_duration_seconds_bucket{goal="Load",le="1"} 0+1x60
  rebalancer_planning_duration_seconds_bucket{goal="Load",le="+Inf"} 0+1x60
  rebalancer_drain_nodes{phase="Draining"} 2x60
  rebalancer_webhook_reached{webhook="steering"} 1x60
  rebalancer_webhook_reached{webhook="surge"} 0x60
  rebalancer_paused_seconds 0x55 60+60x4
  rebalancer_fallbacks_open{spotfallback="pool"} 1x60
  rebalancer_fallback_on_demand_machines{spotfallback="pool"} 2x60
panels:
  Overloaded nodes: [nodes = 2]
  Moves in flight: [moves = 3]
  Landed as planned: [as planned = 0.75]
  Stalled requests: [requests = 1]
  Moves ended per 10 minutes: ["Succeeded: LandedAsPlanned = 30"]
  Pods that stay, by reason: [NoTarget = 4]
  Cluster buffer: [cpu = 0.25]
  Holds and moves: [holds = 1, moves in flight = 3]
  Planning time, 95th percentile: [Load = 0.95]
  Spot fallback: ["pool: machines = 2", "pool: open = 1"]
  Moves per 10 minutes, by request: [hot (Load) = 30]
  Workloads that are moved again: [shop Deployment/web = 3]
  Drains: [Draining = 2]
  Webhooks reached: [steering = 1, surge = 0]
  Paused for: [paused = 300]
