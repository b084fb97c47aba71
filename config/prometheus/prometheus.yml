global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files:
  - rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  # The rules and the dashboard expect this job name. List every replica here.
  - job_name: plantwatch
    static_configs:
      - targets: ["monitor:9464"]
