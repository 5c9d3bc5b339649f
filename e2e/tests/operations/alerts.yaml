# For `promtool test rules`: each alert is silent at first, and then fires for the right series alone.
rule_files: [../../../deploy/chart/monitoring/alerts.yaml]
tests:
  - name: A shard whose replicas all stand by, and one whose replicas are gone
    interval: 1m
    input_series:
      - {series: 'fairlead_leader{shard="well", pod="a"}', values: 1x90}
      - {series: 'fairlead_leader{shard="well", pod="b"}', values: 0x90}
      - {series: 'fairlead_leader{shard="idle"}', values: 0x90}
      - {series: 'fairlead_leader{shard="gone"}', values: 1 1 stale}
      - {series: 'fairlead_connections{shard="well"}', values: 1x90}
      - {series: 'fairlead_connections{shard="idle"}', values: 1x90}
      - {series: 'fairlead_connections{shard="gone"}', values: 1x90}
    alert_rule_test:
      - {alertname: FairleadHasNoLeader, eval_time: 4m}
      - alertname: FairleadHasNoLeader
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: critical, shard: idle}
            exp_annotations: {summary: "No replica of Fairlead works for this shard. See its pods, and the labels of the connections."}
          - exp_labels: {severity: critical, shard: gone}
            exp_annotations: {summary: "No replica of Fairlead works for this shard. See its pods, and the labels of the connections."}
  - name: No operator at all
    interval: 1m
    alert_rule_test:
      - {alertname: FairleadHasNoLeader, eval_time: 4m}
      - alertname: FairleadHasNoLeader
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No replica of Fairlead works for this shard. See its pods, and the labels of the connections."}
  - name: One connection of two
    interval: 1m
    input_series:
      - {series: 'fairlead_breaker_open{lane="AWSConnection/default"}', values: 0x20}
      - {series: 'fairlead_breaker_open{lane="KeycloakConnection/default"}', values: 1x20}
    alert_rule_test:
      - {alertname: FairleadConnectionIsDown, eval_time: 4m}
      - alertname: FairleadConnectionIsDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, lane: KeycloakConnection/default}
            exp_annotations: {summary: "KeycloakConnection/default cannot be used. Its Ready condition says why."}
  - name: A file system that vanishes
    interval: 1m
    input_series:
      - {series: 'fairlead_resources{kind="FSXFileSystem", reason="Synced"}', values: 3x20}
      - {series: 'fairlead_resources{kind="FSXFileSystem", reason="Lost"}', values: _x5 1x10}
    alert_rule_test:
      - {alertname: FairleadResourceIsLost, eval_time: 4m}
      - alertname: FairleadResourceIsLost
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, kind: FSXFileSystem}
            exp_annotations: {summary: "The thing behind a FSXFileSystem held data and is gone. Run fairlead status -A."}
  - name: A conflict, beside a slow creation
    interval: 1m
    input_series:
      - {series: 'fairlead_resources{kind="FSXFileSystem", reason="Creating"}', values: 1x40}
      - {series: 'fairlead_resources{kind="KeycloakClient", reason="Conflict"}', values: 1x40}
    alert_rule_test:
      - {alertname: FairleadResourcesNeedAPerson, eval_time: 20m}
      - alertname: FairleadResourcesNeedAPerson
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, kind: KeycloakClient, reason: Conflict}
            exp_annotations: {summary: "A KeycloakClient stays at Conflict. Run fairlead status -A."}
  - name: A lane in which half of the jobs wait for minutes
    interval: 1m
    input_series:
      - {series: 'fairlead_queue_wait_seconds_bucket{lane="quick", le="60.0"}', values: 0+10x40}
      - {series: 'fairlead_queue_wait_seconds_bucket{lane="quick", le="300.0"}', values: 0+10x40}
      - {series: 'fairlead_queue_wait_seconds_bucket{lane="quick", le="+Inf"}', values: 0+10x40}
      - {series: 'fairlead_queue_wait_seconds_bucket{lane="slow", le="60.0"}', values: 0+5x40}
      - {series: 'fairlead_queue_wait_seconds_bucket{lane="slow", le="300.0"}', values: 0+10x40}
      - {series: 'fairlead_queue_wait_seconds_bucket{lane="slow", le="+Inf"}', values: 0+10x40}
    alert_rule_test:
      - {alertname: FairleadQueueIsSlow, eval_time: 10m}
      - alertname: FairleadQueueIsSlow
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, lane: slow}
            exp_annotations: {summary: "Work for slow waits over a minute. Raise its limits, or see why it is slow."}
  - name: A repair each minute, beside one burst
    interval: 1m
    input_series:
      - {series: 'fairlead_drift_repairs_total{kind="KeycloakRealm"}', values: 0+1x60}
      - {series: 'fairlead_drift_repairs_total{kind="KeycloakClient"}', values: 0 50x60}
    alert_rule_test:
      - {alertname: FairleadKeepsRepairingDrift, eval_time: 35m}
      - alertname: FairleadKeepsRepairingDrift
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, kind: KeycloakRealm}
            exp_annotations: {summary: "Something else keeps changing a KeycloakRealm. See the DriftRepaired Events."}
  - name: A secret of two years, and one of a day
    interval: 1m
    input_series:
      - {series: 'fairlead_oldest_secret_age_seconds{kind="KeycloakClient"}', values: 63000000x70}
      - {series: 'fairlead_oldest_secret_age_seconds{kind="KeycloakUser"}', values: 86400x70}
    alert_rule_test:
      - {alertname: FairleadSecretIsOld, eval_time: 30m}
      - alertname: FairleadSecretIsOld
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: info, kind: KeycloakClient}
            exp_annotations: {summary: "The secret of a KeycloakClient is over a year old. Rotate it."}
