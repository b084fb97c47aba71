# One model on one topic. Paths are relative to this file.
broker:
  url: mqtt://127.0.0.1:1883

models:
  acid:
    path: ../models/acid
    inputs:
      - topic: plant/{asset} # {"time": "2026-01-01T00:00:00Z", "slurry": 81.4, "catalyst": 4.85, "acid": 28.3}
