"""`plantwatch serve` behind a real Mosquitto, on simulated flows."""
