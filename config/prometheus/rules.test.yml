# Run with `promtool test rules rules.test.yml`. Each alert is checked just before it fires, and when it does.
rule_files: [rules.yml]
evaluation_interval: 1m
tests:
  - name: an alarm fires while it is active
    interval: 1m
    input_series:
      - {series: 'plantwatch_alarm_active{asset="a"}', values: 0 1 1 1 1 0}
      - {series: 'plantwatch_last_alarm_age_seconds{asset="a"}', values: _ 5+60x4}
    alert_rule_test:
      - {alertname: PlantwatchAlarm, eval_time: 0m, exp_alerts: []}
      - alertname: PlantwatchAlarm
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, asset: a}
            exp_annotations:
              summary: a raised a process alarm.
              runbook: docs/alerting.md#plantwatchalarm
      - alertname: PlantwatchAlarm
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, asset: a}
            exp_annotations:
              summary: a raised a process alarm.
              runbook: docs/alerting.md#plantwatchalarm
      - {alertname: PlantwatchAlarm, eval_time: 5m, exp_alerts: []}

  - name: a new asset's alarm that ended before its first scrape still fires
    interval: 1m
    input_series:
      - {series: 'plantwatch_alarm_active{asset="a"}', values: _ 0 0 0}
      - {series: 'plantwatch_last_alarm_age_seconds{asset="a"}', values: _ 50+60x2}
    alert_rule_test:
      - {alertname: PlantwatchAlarm, eval_time: 0m, exp_alerts: []}
      - alertname: PlantwatchAlarm
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, asset: a}
            exp_annotations:
              summary: a raised a process alarm.
              runbook: docs/alerting.md#plantwatchalarm
      - {alertname: PlantwatchAlarm, eval_time: 3m, exp_alerts: []}

  - name: a shelved alarm is quiet until its shelf ends
    interval: 1m
    input_series:
      - {series: 'plantwatch_alarm_active{asset="a"}', values: 1 1 1}
      - {series: 'plantwatch_last_alarm_age_seconds{asset="a"}', values: 5+60x2}
      - {series: 'plantwatch_alarm_shelved{asset="a"}', values: 1 1 0}
    alert_rule_test:
      - {alertname: PlantwatchAlarm, eval_time: 1m, exp_alerts: []}
      - alertname: PlantwatchAlarm
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, asset: a}
            exp_annotations:
              summary: a raised a process alarm.
              runbook: docs/alerting.md#plantwatchalarm

  - name: losing the monitor does not resolve an alarm
    interval: 1m
    input_series:
      - {series: 'plantwatch_alarm_active{job="plantwatch",asset="a"}', values: 1 stale _x8 0}
      - {series: 'plantwatch_alarm_active{job="plantwatch",asset="quiet"}', values: 0 stale}
      - {series: 'up{job="plantwatch"}', values: 1 0x8 1}
    alert_rule_test:
      - alertname: PlantwatchAlarm
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical, job: plantwatch, asset: a}
            exp_annotations:
              summary: a raised a process alarm.
              runbook: docs/alerting.md#plantwatchalarm
      - {alertname: PlantwatchAlarm, eval_time: 10m, exp_alerts: []}
      - {alertname: PlantwatchDown, eval_time: 1m, exp_alerts: []}
      - alertname: PlantwatchDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, job: plantwatch}
            exp_annotations:
              summary: Prometheus cannot reach the monitor.
              runbook: docs/alerting.md#plantwatchdown
      - {alertname: PlantwatchDown, eval_time: 10m, exp_alerts: []}

  - name: a monitor that is not scraped at all is down
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1 1}
    alert_rule_test:
      - {alertname: PlantwatchDown, eval_time: 0m, exp_alerts: []}
      - alertname: PlantwatchDown
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, job: plantwatch}
            exp_annotations:
              summary: Prometheus cannot reach the monitor.
              runbook: docs/alerting.md#plantwatchdown

  - name: a flood counts every asset that is not shelved
    interval: 1m
    input_series:
      - {series: 'plantwatch_alarms_total{asset="a"}', values: 0x10 5 6}
      - {series: 'plantwatch_alarms_total{asset="b"}', values: 0x10 4 6}
      - {series: 'plantwatch_alarms_total{asset="c"}', values: 0+50x12}
      - {series: 'plantwatch_alarm_shelved{asset="c"}', values: 1x12}
    alert_rule_test:
      - {alertname: PlantwatchAlarmFlood, eval_time: 11m, exp_alerts: []}
      - alertname: PlantwatchAlarmFlood
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: More than 10 alarms were raised in 10 minutes.
              runbook: docs/alerting.md#plantwatchalarmflood

  - name: bad data fires beside an alarm that holds
    interval: 1m
    input_series:
      - {series: 'plantwatch_state{asset="a",state="bad_data"}', values: 0 1 1 1}
      - {series: 'plantwatch_state{asset="b",state="stopped"}', values: 1 1 1 1}
      - {series: 'plantwatch_alarm_active{asset="a"}', values: 1 1 1 1}
    alert_rule_test:
      - {alertname: PlantwatchBadData, eval_time: 2m, exp_alerts: []}
      - alertname: PlantwatchBadData
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, asset: a, state: bad_data}
            exp_annotations:
              summary: a cannot be scored, because its data is missing or bad.
              runbook: docs/alerting.md#plantwatchbaddata
      - alertname: PlantwatchAlarm
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, asset: a}
            exp_annotations:
              summary: a raised a process alarm.
              runbook: docs/alerting.md#plantwatchalarm

  - name: an unhealthy monitor
    interval: 1m
    input_series:
      - {series: 'plantwatch_healthy', values: 1 0 0}
    alert_rule_test:
      - {alertname: PlantwatchUnhealthy, eval_time: 1m, exp_alerts: []}
      - alertname: PlantwatchUnhealthy
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The monitor is up but cannot do its work.
              runbook: docs/alerting.md#plantwatchunhealthy

  - name: a lost connection, then a refused subscription
    interval: 1m
    input_series:
      - {series: 'plantwatch_broker_connected', values: 1 0 0 1 1}
      - {series: 'plantwatch_ready', values: 1 0 0 0 1}
    alert_rule_test:
      - {alertname: PlantwatchBrokerLost, eval_time: 1m, exp_alerts: []}
      - alertname: PlantwatchBrokerLost
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The monitor is not subscribed at the broker.
              runbook: docs/alerting.md#plantwatchbrokerlost
      - alertname: PlantwatchBrokerLost
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The monitor is not subscribed at the broker.
              runbook: docs/alerting.md#plantwatchbrokerlost
      - {alertname: PlantwatchBrokerLost, eval_time: 4m, exp_alerts: []}

  - name: a full disk is not blamed on the broker
    interval: 1m
    input_series:
      - {series: 'plantwatch_broker_connected', values: 1x3}
      - {series: 'plantwatch_ready', values: 0x3}
      - {series: 'plantwatch_healthy', values: 0x3}
    alert_rule_test:
      - {alertname: PlantwatchBrokerLost, eval_time: 3m, exp_alerts: []}

  - name: a subscription that brings nothing
    interval: 1m
    input_series:
      - {series: 'plantwatch_ready', values: 1x16}
      - {series: 'plantwatch_asset_info{asset="a",model="m"}', values: _x16 1}
    alert_rule_test:
      - {alertname: PlantwatchNoAssets, eval_time: 14m, exp_alerts: []}
      - alertname: PlantwatchNoAssets
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The monitor is subscribed, but no asset has ever reported.
              runbook: docs/alerting.md#plantwatchnoassets
      - {alertname: PlantwatchNoAssets, eval_time: 16m, exp_alerts: []}

  - name: lag is judged against the period, and not for silent assets
    interval: 1m
    input_series:
      - {series: 'plantwatch_lag_seconds{asset="a"}', values: 1 600x5}
      - {series: 'plantwatch_lag_seconds{asset="silent"}', values: 9000x6}
      - {series: 'plantwatch_lag_seconds{asset="b"}', values: 3700x6}
      - {series: 'plantwatch_state{asset="silent",state="bad_data"}', values: 1x6}
      - {series: 'plantwatch_asset_info{asset="a",model="m"}', values: 1x6}
      - {series: 'plantwatch_asset_info{asset="silent",model="m"}', values: 1x6}
      - {series: 'plantwatch_asset_info{asset="b",model="hourly"}', values: 1x6}
      - {series: 'plantwatch_model_period_seconds{model="m"}', values: 1x6}
      - {series: 'plantwatch_model_period_seconds{model="hourly"}', values: 3600x6}
    alert_rule_test:
      - {alertname: PlantwatchLagging, eval_time: 5m, exp_alerts: []}
      - alertname: PlantwatchLagging
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, model: m}
            exp_annotations:
              summary: Model m is scoring records 10m 0s late.
              runbook: docs/alerting.md#plantwatchlagging

  - name: many rejections fire and a stray one does not
    interval: 1m
    input_series:
      - {series: 'plantwatch_messages_received_total', values: 0+1000x6}
      - {series: 'plantwatch_messages_rejected_total{reason="many"}', values: 0+20x6}
      - {series: 'plantwatch_messages_rejected_total{reason="stray"}', values: 0 1x5}
    alert_rule_test:
      - {alertname: PlantwatchMessagesRejected, eval_time: 5m, exp_alerts: []}
      - alertname: PlantwatchMessagesRejected
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, reason: many}
            exp_annotations:
              summary: Over 1% of messages are rejected (many).
              runbook: docs/alerting.md#plantwatchmessagesrejected

  - name: late readings fire, and duplicate or retained ones do not
    interval: 1m
    input_series:
      - {series: 'plantwatch_readings_dropped_total{reason="late"}', values: 0+20x6}
      - {series: 'plantwatch_readings_dropped_total{reason="duplicate"}', values: 0+20x6}
      - {series: 'plantwatch_readings_dropped_total{reason="retained"}', values: 0+20x6}
    alert_rule_test:
      - {alertname: PlantwatchReadingsDropped, eval_time: 5m, exp_alerts: []}
      - alertname: PlantwatchReadingsDropped
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, reason: late}
            exp_annotations:
              summary: Readings are being dropped (late).
              runbook: docs/alerting.md#plantwatchreadingsdropped

  - name: a queue found lost at start-up, and again later
    interval: 1m
    input_series:
      - {series: 'plantwatch_broker_queues_lost_total', values: _ 1x19 2}
    alert_rule_test:
      - {alertname: PlantwatchDataLost, eval_time: 0m, exp_alerts: []}
      - alertname: PlantwatchDataLost
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Messages were lost before they reached the monitor.
              runbook: docs/alerting.md#plantwatchdatalost
      - {alertname: PlantwatchDataLost, eval_time: 20m, exp_alerts: []}
      - alertname: PlantwatchDataLost
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Messages were lost before they reached the monitor.
              runbook: docs/alerting.md#plantwatchdatalost

  - name: a gap in a Sparkplug sequence
    interval: 1m
    input_series:
      - {series: 'plantwatch_sequence_gaps_total', values: 0 0 3}
    alert_rule_test:
      - {alertname: PlantwatchDataLost, eval_time: 1m, exp_alerts: []}
      - alertname: PlantwatchDataLost
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Messages were lost before they reached the monitor.
              runbook: docs/alerting.md#plantwatchdatalost

  - name: refused settings and a refused model
    interval: 1m
    input_series:
      - {series: 'plantwatch_settings_refused', values: 0 1}
      - {series: 'plantwatch_model_refused{model="m"}', values: 0 1}
    alert_rule_test:
      - {alertname: PlantwatchSettingsRefused, eval_time: 0m, exp_alerts: []}
      - alertname: PlantwatchSettingsRefused
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The new settings were refused; the old ones are still in use.
              runbook: docs/alerting.md#plantwatchsettingsrefused
      - {alertname: PlantwatchModelRefused, eval_time: 0m, exp_alerts: []}
      - alertname: PlantwatchModelRefused
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, model: m}
            exp_annotations:
              summary: A version of model m was refused; the previous one is still in use.
              runbook: docs/alerting.md#plantwatchmodelrefused

  - name: lasting drift
    interval: 1m
    input_series:
      - {series: 'plantwatch_drifting_signals{asset="a"}', values: 0 2x10}
    alert_rule_test:
      - {alertname: PlantwatchDrift, eval_time: 10m, exp_alerts: []}
      - alertname: PlantwatchDrift
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: info, asset: a}
            exp_annotations:
              summary: a has drifted from its model's history.
              runbook: docs/alerting.md#plantwatchdrift

  - name: a failed retraining fires and a refused challenger does not
    interval: 1m
    input_series:
      - {series: 'plantwatch_retraining_outcome{model="m",outcome="refused"}', values: 1 0}
      - {series: 'plantwatch_retraining_outcome{model="m",outcome="failed"}', values: 0 1}
    alert_rule_test:
      - {alertname: PlantwatchRetrainingFailed, eval_time: 0m, exp_alerts: []}
      - alertname: PlantwatchRetrainingFailed
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, model: m, outcome: failed}
            exp_annotations:
              summary: Retraining of model m failed.
              runbook: docs/alerting.md#plantwatchretrainingfailed

  - name: overdue retraining
    interval: 1m
    input_series:
      - {series: 'plantwatch_retraining_due_timestamp_seconds{model="m"}', values: 60x122}
    alert_rule_test:
      - {alertname: PlantwatchRetrainingOverdue, eval_time: 121m, exp_alerts: []}
      - alertname: PlantwatchRetrainingOverdue
        eval_time: 122m
        exp_alerts:
          - exp_labels: {severity: warning, model: m}
            exp_annotations:
              summary: Retraining of model m is over two hours overdue.
              runbook: docs/alerting.md#plantwatchretrainingoverdue
