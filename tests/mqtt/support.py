"""Packets as a broker writes them, and ways to drive a connection."""

import struct
import time
from contextlib import closing, contextmanager

from paho.mqtt import publish as paho_publish
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties, VariableByteIntegers

from monitor.mqtt import Connection
from monitor.settings import BrokerSettings


def packet(first, body):
    return bytes([first]) + bytes(VariableByteIntegers.encode(len(body))) + body


def publish_packet(topic, payload, qos=1, packet_id=1, dup=False, retain=False, properties=None):
    """`properties` is a dict under MQTT 5, and None under 3.1.1."""
    body = struct.pack(">H", len(topic.encode())) + topic.encode() + struct.pack(">H", packet_id) * bool(qos)
    if properties is not None:
        packed = Properties(PacketTypes.PUBLISH)
        for name, value in properties.items():
            setattr(packed, name, value)
        body += packed.pack()
    return packet(0x30 | dup << 3 | qos << 1 | retain, body + payload)


def send(broker, messages, **options):
    """Pairs of topic and payload at QoS 1, or with their own QoS and retain flag."""
    paho_publish.multiple([(*one, 1)[:4] for one in messages], "127.0.0.1", broker.port, **options)


def drive(connection, condition):
    """Keep the connection going, without taking messages, until the condition holds."""
    deadline = time.monotonic() + 30
    while not (result := condition()):
        assert time.monotonic() < deadline, connection.problem
        connection.idle(0.01)
    return result


def collect(connection, count, acknowledge=True):
    """The next messages, as topic, payload and flags."""
    messages, deadline = [], time.monotonic() + 30
    while len(messages) < count:
        assert time.monotonic() < deadline, (len(messages), connection.problem)
        delivery = connection.receive(0.1)
        messages += zip(delivery.topics, delivery.payloads, delivery.flags.tolist(), strict=True)
        if acknowledge:
            connection.acknowledge(delivery)
    return messages


def payloads(messages):
    return [payload for _, payload, _ in messages]


def opened(url, filters=("plant/#",), stale=(), **settings):
    return closing(Connection(BrokerSettings(url=url, **settings), "under-test", filters, stale))


@contextmanager
def subscribed(url, *arguments, **settings):
    with opened(url, *arguments, **settings) as connection:
        drive(connection, lambda: connection.subscribed)
        yield connection
