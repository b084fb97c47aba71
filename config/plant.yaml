# A plant with two models and several kinds of publisher. docs/configuration.md describes every key.
broker:
  url: mqtt://127.0.0.1:1883
  # url: mqtts://broker.plant.example:8883
  # username: plantwatch
  # password_file: mqtt-password
  # ca_file: ca.pem
  # cert_file: plantwatch.pem
  # key_file: plantwatch.key

state: ../plantwatch-state
listen: 127.0.0.1:9464
retention: 30d

models:
  acid:
    path: ../models/acid
    assets: [line1, line2, line3] # One that never reports is noticed.
    inputs:
      # A topic for each meter: plant/line1/FT101 carries 81.4
      - topic: plant/{asset}/{signal}
        rename: {FT101: slurry, FT102: catalyst, FT103: acid}
      # Kepware's IoT Gateway, with tags such as Plant.line2.slurry
      - topic: kepware/acid
        preset: kepware
        tag: "Plant.{asset}.{signal}"
      # The devices of one Sparkplug B edge node, with metrics such as Flows/slurry
      - topic: spBv1.0/acid/+/edge1/{asset}
        tag: "Flows/{signal}"

    history: ../history/acid.csv
    training:
      read:
        label: fault
      cost_miss: 20
      false_alarms: 1/day
      signals:
        slurry: {unit: m³/h, valid_min: 0, valid_max: 200}
      ratios:
        - {numerator: catalyst, denominator: slurry}
      running: {signal: slurry, above: 5}

  shifts:
    path: ../models/shifts
    inputs:
      # {"crew": "B", "ended": "2026-01-01 06:00", "report": {"overtime": 19.6, "noise": 84.5, ...}}
      - topic: hr/shifts
        timezone: Europe/Berlin
        paths:
          value: "report.{signal}"
          time: ended
          asset: crew

    history: ../history/shifts.csv
    training:
      read:
        label: incident
