# Alert rules for Prometheus, whose job for the brokers is named switchyard.
groups:
  - name: switchyard
    rules:
      - alert: SwitchyardDown
        expr: 'up{job="switchyard"} == 0'
        for: 1m
        labels: {severity: critical}
        annotations: {summary: 'The broker does not answer.'}
      - alert: SwitchyardDiskTrouble
        expr: 'switchyard_storage_health{state!="ok"} == 1'
        labels: {severity: critical}
        annotations: {summary: 'The disk is full or has failed, so durable messages are refused.'}
      - alert: SwitchyardDamagedData
        expr: 'increase(switchyard_storage_damaged_reads_total[15m]) > 0'
        labels: {severity: critical}
        annotations: {summary: 'A read found damage. See `switchyard storage verify`.'}
      - alert: SwitchyardDropsMessages
        expr: 'sum by (instance, reason) (rate(switchyard_messages_dropped_total{reason=~"queue_.*|refused|.*_no_memory|.*_unavailable|namespace_full|node_unreachable"}[5m])) > 0'
        for: 5m
        labels: {severity: warning}
        annotations: {summary: 'Messages are dropped for {{ $labels.reason }}.'}
      - alert: SwitchyardShardIsBusy
        expr: 'rate(switchyard_turn_seconds_sum[5m]) / on (instance) count by (instance) (switchyard_sessions) > 0.8'
        for: 10m
        labels: {severity: warning}
        annotations: {summary: 'The shards work more than 80% of the time.'}
      - alert: SwitchyardMemoryIsShort
        expr: 'sum by (instance) (switchyard_memory_bytes) / on (instance) switchyard_memory_limit_bytes > 0.8'
        for: 5m
        labels: {severity: warning}
        annotations: {summary: 'Queues and retained messages take over 80% of max_memory.'}
      - alert: SwitchyardConnectionsAreShort
        expr: 'sum by (instance) (switchyard_clients_connected) / on (instance) switchyard_connections_limit > 0.9'
        for: 5m
        labels: {severity: warning}
        annotations: {summary: 'Over 90% of max_connections are in use.'}
      - alert: SwitchyardSubscriptionLags
        expr: 'switchyard_subscription_oldest_unacknowledged_seconds > 600'
        for: 5m
        labels: {severity: warning}
        annotations: {summary: '{{ $labels.subscription }} has a message that has waited ten minutes.'}
      - alert: SwitchyardDeadLetters
        expr: 'increase(switchyard_subscription_dead_lettered_total[15m]) > 0'
        labels: {severity: warning}
        annotations: {summary: '{{ $labels.subscription }} has given up on messages.'}
      - alert: SwitchyardDeadLettersAreFull
        expr: 'switchyard_subscription_exhausted > 0'
        for: 5m
        labels: {severity: critical}
        annotations: {summary: '{{ $labels.subscription }} has no room for dead letters: redrive or purge them.'}
      - alert: SwitchyardEtcdIsOutOfReach
        expr: 'switchyard_cluster_etcd_up == 0'
        for: 1m
        labels: {severity: critical}
        annotations: {summary: 'No leader can change, and no rule.'}
      - alert: SwitchyardNodeIsDown
        expr: 'switchyard_cluster_node_up == 0'
        for: 1m
        labels: {severity: warning}
        annotations: {summary: 'The node {{ $labels.node }} is down.'}
      - alert: SwitchyardHasNoLeader
        expr: 'switchyard_cluster_leaderless > 0'
        for: 1m
        labels: {severity: critical}
        annotations: {summary: 'Some partitions or subscriptions take nothing.'}
      - alert: SwitchyardReplicasLag
        expr: 'switchyard_cluster_replicas_out_of_sync > 0'
        for: 15m
        labels: {severity: warning}
        annotations: {summary: 'Replicas on this node are not in sync.'}
      - alert: SwitchyardDpdkPortIsDown
        expr: 'switchyard_dpdk_port_up == 0'
        for: 1m
        labels: {severity: critical}
        annotations: {summary: 'The DPDK port has no link.'}
      - alert: SwitchyardLinkIsDown
        expr: 'switchyard_link_up{link!="$home"} == 0'
        for: 5m
        labels: {severity: warning}
        annotations: {summary: 'The link {{ $labels.link }} is down.'}
