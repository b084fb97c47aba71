# Each alert has an entry in docs/alerting.md and a test in rules.test.yml.
groups:
  - name: plantwatch-process
    rules:
      # The age covers an alarm that no scrape saw, even an asset's first, which a counter cannot show.
      # The last clause keeps the alert from resolving just because the monitor went down.
      - alert: PlantwatchAlarm
        expr: |
          (
            plantwatch_alarm_active == 1
            or plantwatch_last_alarm_age_seconds < 120
            or (
              max without (alertname, alertstate, severity) (ALERTS{alertname="PlantwatchAlarm"})
              and on (job, instance) up == 0
            )
          )
          unless plantwatch_alarm_shelved == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.asset }} raised a process alarm."
          runbook: docs/alerting.md#plantwatchalarm

      - alert: PlantwatchAlarmFlood
        expr: |
          sum by (job) (increase(plantwatch_alarms_total[10m]) unless plantwatch_alarm_shelved == 1) > 10
        labels: {severity: warning}
        annotations:
          summary: "More than 10 alarms were raised in 10 minutes."
          runbook: docs/alerting.md#plantwatchalarmflood

      - alert: PlantwatchBadData
        expr: plantwatch_state{state="bad_data"} == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.asset }} cannot be scored, because its data is missing or bad."
          runbook: docs/alerting.md#plantwatchbaddata

  - name: plantwatch-service
    rules:
      - alert: PlantwatchDown
        expr: up{job="plantwatch"} == 0 or absent(up{job="plantwatch"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Prometheus cannot reach the monitor."
          runbook: docs/alerting.md#plantwatchdown

      - alert: PlantwatchUnhealthy
        expr: plantwatch_healthy == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The monitor is up but cannot do its work."
          runbook: docs/alerting.md#plantwatchunhealthy

      # An unhealthy monitor is not ready either, but that is no fault of the broker's.
      - alert: PlantwatchBrokerLost
        expr: plantwatch_broker_connected == 0 or (plantwatch_ready == 0 unless plantwatch_healthy == 0)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The monitor is not subscribed at the broker."
          runbook: docs/alerting.md#plantwatchbrokerlost

      # A wrong topic or an access list gives a subscription that looks fine and receives nothing.
      - alert: PlantwatchNoAssets
        expr: plantwatch_ready == 1 unless on (job, instance) plantwatch_asset_info
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The monitor is subscribed, but no asset has ever reported."
          runbook: docs/alerting.md#plantwatchnoassets

      - alert: PlantwatchLagging
        expr: |
          max by (job, instance, model) (
            (plantwatch_lag_seconds unless ignoring (state) plantwatch_state{state="bad_data"} == 1)
            * on (job, instance, asset) group_left (model) plantwatch_asset_info
          )
          > on (job, instance, model) 300 + 2 * plantwatch_model_period_seconds
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Model {{ $labels.model }} is scoring records {{ $value | humanizeDuration }} late."
          runbook: docs/alerting.md#plantwatchlagging

      - alert: PlantwatchMessagesRejected
        expr: |
          increase(plantwatch_messages_rejected_total[15m])
          > ignoring (reason) group_left 0.01 * increase(plantwatch_messages_received_total[15m])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of messages are rejected ({{ $labels.reason }})."
          runbook: docs/alerting.md#plantwatchmessagesrejected

      - alert: PlantwatchReadingsDropped
        expr: increase(plantwatch_readings_dropped_total{reason!~"duplicate|retained"}[15m]) > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Readings are being dropped ({{ $labels.reason }})."
          runbook: docs/alerting.md#plantwatchreadingsdropped

      # A lost queue is often found at start-up, before there is an earlier sample to compare with.
      - alert: PlantwatchDataLost
        expr: |
          increase(plantwatch_broker_queues_lost_total[15m]) > 0
          or (plantwatch_broker_queues_lost_total > 0 unless plantwatch_broker_queues_lost_total offset 15m)
          or increase(plantwatch_sequence_gaps_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Messages were lost before they reached the monitor."
          runbook: docs/alerting.md#plantwatchdatalost

      - alert: PlantwatchSettingsRefused
        expr: plantwatch_settings_refused == 1
        labels: {severity: warning}
        annotations:
          summary: "The new settings were refused; the old ones are still in use."
          runbook: docs/alerting.md#plantwatchsettingsrefused

  - name: plantwatch-models
    rules:
      - alert: PlantwatchDrift
        expr: plantwatch_drifting_signals > 0
        for: 10m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.asset }} has drifted from its model's history."
          runbook: docs/alerting.md#plantwatchdrift

      - alert: PlantwatchModelRefused
        expr: plantwatch_model_refused == 1
        labels: {severity: warning}
        annotations:
          summary: "A version of model {{ $labels.model }} was refused; the previous one is still in use."
          runbook: docs/alerting.md#plantwatchmodelrefused

      - alert: PlantwatchRetrainingFailed
        expr: plantwatch_retraining_outcome{outcome="failed"} == 1
        labels: {severity: warning}
        annotations:
          summary: "Retraining of model {{ $labels.model }} failed."
          runbook: docs/alerting.md#plantwatchretrainingfailed

      - alert: PlantwatchRetrainingOverdue
        expr: time() - plantwatch_retraining_due_timestamp_seconds > 2 * 3600
        labels: {severity: warning}
        annotations:
          summary: "Retraining of model {{ $labels.model }} is over two hours overdue."
          runbook: docs/alerting.md#plantwatchretrainingoverdue
