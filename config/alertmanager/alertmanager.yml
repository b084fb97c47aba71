route:
  receiver: engineers
  # One notification covers every asset with the same trouble.
  group_by: [alertname]
  # Keep both well under two minutes, which is how long PlantwatchAlarm fires for a short alarm.
  group_wait: 5s
  group_interval: 30s
  repeat_interval: 4h
  routes:
    - matchers: ['severity="critical"']
      receiver: operators
    - matchers: ['severity="info"']
      receiver: nobody

# As shipped, alerts show in Alertmanager's page and go nowhere else. Add your own channels, for example:
#   - name: operators
#     webhook_configs:
#       - url: https://pager.example.com/plantwatch
#         send_resolved: true
receivers:
  - name: operators
  - name: engineers
  - name: nobody

# A monitor that is cut off makes every asset blind and late. Say so once. Process alarms are never inhibited.
inhibit_rules:
  - source_matchers: ['alertname=~"PlantwatchBrokerLost|PlantwatchUnhealthy"']
    target_matchers: ['alertname=~"PlantwatchBadData|PlantwatchLagging"']
    equal: [job, instance]
