# A simulated plant, the monitor, and its alerting. Start it with `docker compose up`; see docs/deploying.md.
name: plantwatch

x-plantwatch: &plantwatch
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes:
    - data:/data
    - ./config/compose:/etc/plantwatch:ro

services:
  mosquitto:
    image: eclipse-mosquitto:2.0.22
    restart: unless-stopped
    command: mosquitto -c /etc/mosquitto/mosquitto.conf
    ports: ["127.0.0.1:1883:1883"]
    volumes:
      - mosquitto:/mosquitto/data
      - ./config/mosquitto:/etc/mosquitto:ro

  # Trains on the first start only, so that a later start never displaces a retrained model.
  train:
    <<: *plantwatch
    restart: "no"
    command:
      - sh
      - -ec
      - |
        if [ -e /data/model/current ]; then exit; fi
        plantwatch simulate acid --period 2s --rows 43200 --seed 1 --out /data/live.csv
        plantwatch simulate acid --period 2s --rows 3600 --out /data/history.csv
        plantwatch train /data/history.csv --label fault --out /data/model

  monitor:
    <<: *plantwatch
    command: plantwatch serve --config /etc/plantwatch/plantwatch.yaml
    environment:
      PLANTWATCH_TOKEN: ${PLANTWATCH_TOKEN:-}  # If empty, one is generated as /data/state/token.
    ports: ["127.0.0.1:9464:9464"]
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:9464/readyz')"]
      interval: 5s
      start_period: 2m
    depends_on:
      train: {condition: service_completed_successfully}
      mosquitto: {condition: service_started}

  retrain:
    <<: *plantwatch
    command: plantwatch retrain --config /etc/plantwatch/plantwatch.yaml --every 24h
    depends_on:
      monitor: {condition: service_healthy}

  # A day of simulated flows, in real time. When it ends, the restart policy plays it again.
  plant:
    <<: *plantwatch
    command: plantwatch replay /data/live.csv --live --broker mqtt://mosquitto:1883 --topic plant/{asset}
    depends_on:
      monitor: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v3.13.1
    restart: unless-stopped
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=0.0.0.0:9090
      - --web.external-url=http://127.0.0.1:9090
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - prometheus:/prometheus
      - ./config/prometheus:/etc/prometheus:ro

  alertmanager:
    image: prom/alertmanager:v0.34.1
    restart: unless-stopped
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --web.listen-address=0.0.0.0:9093
      - --web.external-url=http://127.0.0.1:9093
      - --cluster.listen-address=
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - alertmanager:/alertmanager
      - ./config/alertmanager:/etc/alertmanager:ro

  # Anyone who reaches it may look. There is no account, and so no default password.
  grafana:
    image: grafana/grafana:13.3.1
    restart: unless-stopped
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/plantwatch.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./config/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./config/grafana/dashboards:/etc/grafana/dashboards:ro

volumes:
  data:
  mosquitto:
  prometheus:
  alertmanager:
