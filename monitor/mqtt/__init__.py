"""The connection to the broker."""

from monitor.mqtt.client import make_client, parse_url
from monitor.mqtt.connection import Connection
from monitor.mqtt.frames import DUP, MAX_PAYLOAD, QOS, RETAIN, Delivery
from monitor.mqtt.topics import fill_topic

__all__ = [
    "DUP",
    "MAX_PAYLOAD",
    "QOS",
    "RETAIN",
    "Connection",
    "Delivery",
    "fill_topic",
    "make_client",
    "parse_url",
]
