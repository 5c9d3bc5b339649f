groups:
  - name: fairlead
    rules:
      - alert: FairleadHasNoLeader
        expr: >-
          max by (shard) (fairlead_connections) unless max by (shard) (fairlead_leader) == 1
          or absent(fairlead_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No replica of Fairlead works for this shard. See its pods, and the labels of the connections."
      - alert: FairleadConnectionIsDown
        expr: >-
          max by (lane) (fairlead_breaker_open) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.lane }} cannot be used. Its Ready condition says why."
      - alert: FairleadResourceIsLost
        expr: >-
          sum by (kind) (fairlead_resources{reason="Lost"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The thing behind a {{ $labels.kind }} held data and is gone. Run fairlead status -A."
      - alert: FairleadResourcesNeedAPerson
        expr: >-
          sum by (kind, reason) (fairlead_resources{reason=~"InvalidSpec|Forbidden|Conflict|Immutable|ProviderError"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "A {{ $labels.kind }} stays at {{ $labels.reason }}. Run fairlead status -A."
      - alert: FairleadQueueIsSlow
        expr: >-
          histogram_quantile(0.9, sum by (lane, le) (rate(fairlead_queue_wait_seconds_bucket[10m]))) > 60
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Work for {{ $labels.lane }} waits over a minute. Raise its limits, or see why it is slow."
      - alert: FairleadKeepsRepairingDrift
        expr: >-
          sum by (kind) (increase(fairlead_drift_repairs_total[30m])) > 10
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Something else keeps changing a {{ $labels.kind }}. See the DriftRepaired Events."
      - alert: FairleadSecretIsOld
        expr: >-
          max by (kind) (fairlead_oldest_secret_age_seconds) > 365 * 86400
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "The secret of a {{ $labels.kind }} is over a year old. Rotate it."
