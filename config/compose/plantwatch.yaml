# The settings of the stack in docker-compose.yml. Paths and host names are those inside its containers.
broker:
  url: mqtt://mosquitto:1883
state: /data/state
listen: 0.0.0.0:9464

models:
  acid:
    path: /data/model
    inputs:
      - topic: plant/{asset}
