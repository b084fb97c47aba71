# Two services share one model and divide the plant by topic:
#   plantwatch serve --config config/replicas.yaml --replica north
#   plantwatch serve --config config/replicas.yaml --replica south
broker:
  url: mqtt://127.0.0.1:1883

state: ../plantwatch-state # Each replica gets a folder within it.

replicas:
  north: {listen: "127.0.0.1:9464"}
  south: {listen: "127.0.0.1:9465"}

models:
  acid:
    path: ../models/acid
    inputs:
      - topic: plant/north/{asset}
        replica: north
      - topic: plant/south/{asset}
        replica: south
