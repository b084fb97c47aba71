"""The bulk reader sees what stock paho sees, wherever the stream is cut."""

import socket
import threading
from contextlib import contextmanager, suppress
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from paho.mqtt.client import CallbackAPIVersion, Client, MQTTv5, MQTTv311

from monitor.mqtt import DUP, MAX_PAYLOAD, QOS, RETAIN
from monitor.mqtt.frames import FrameReader, MalformedPacket
from tests.mqtt.support import collect, opened, publish_packet

PINGRESP = b"\xd0\x00"
words = st.text("abzäß水/ $.-", min_size=1, max_size=200)
properties = st.fixed_dictionaries(
    {},
    optional={
        "PayloadFormatIndicator": st.just(0),
        "MessageExpiryInterval": st.integers(0, 2**32 - 1),
        "ContentType": words,
        "ResponseTopic": words,
        "CorrelationData": st.binary(max_size=200),
        "SubscriptionIdentifier": st.integers(1, 2**28 - 1),
        "UserProperty": st.lists(st.tuples(words, words), min_size=1, max_size=3),
    },
)
contents = st.binary(max_size=40) | st.sampled_from([100, 127, 16_370, 16_384, 70_000]).map(bytes)


@st.composite
def streams(draw):
    """Whether it is MQTT 5, the stream in pieces, and its count of messages."""
    modern = draw(st.booleans())
    fields = words, contents, st.integers(0, 1), st.integers(1, 65535), st.booleans(), st.booleans()
    message = st.builds(publish_packet, *fields, properties if modern else st.none())
    packets = draw(st.lists(message | st.just(PINGRESP), min_size=1, max_size=8))
    stream = b"".join(packets)
    cuts = sorted(draw(st.sets(st.integers(0, len(stream)), max_size=8)) | {0, len(stream)})
    return modern, [stream[a:b] for a, b in pairwise(cuts)], len(packets) - packets.count(PINGRESP)


class Recording:
    """Stands in for paho's socket."""

    def __init__(self, stream):
        self.stream, self.sent = bytearray(stream), b""

    def recv(self, size):
        if not (data := bytes(self.stream[:size])):
            raise BlockingIOError
        del self.stream[:size]
        return data

    def send(self, data):
        self.sent += data
        return len(data)

    def close(self):
        pass


def read_by_paho(stream, modern):
    """The messages, and the acknowledgements that paho sends for them."""
    client, messages = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5 if modern else MQTTv311), []
    client.on_message = lambda _client, _data, m: messages.append(
        (m.topic.encode(), m.payload, DUP * m.dup | m.qos << 1 | RETAIN * m.retain)
    )
    client._sock = recording = Recording(stream)
    while recording.stream:
        assert client.loop_read() == 0
    return messages, recording.sent


def read_in_bulk(pieces, modern):
    reader, messages, acknowledgements = FrameReader(modern), [], b""
    for piece in pieces:
        reader.feed(piece)
        delivery = reader.take()
        messages += zip(delivery.topics, delivery.payloads, delivery.flags.tolist(), strict=True)
        acknowledgements += delivery.acknowledgements()
    return messages, acknowledgements


@given(streams())
def test_messages_and_acknowledgements_are_those_of_paho(generated):
    modern, pieces, count = generated
    expected = read_by_paho(b"".join(pieces), modern)
    assert len(expected[0]) == count
    assert read_in_bulk(pieces, modern) == expected


@pytest.mark.parametrize("modern", [False, True])
def test_a_cut_at_every_byte(modern):
    extra = {"UserProperty": [("key", "v" * 150)], "ContentType": "json"} if modern else None
    stream = b"".join(
        publish_packet("a/ä", b"x" * size, qos=size % 2, packet_id=300, properties=extra) + PINGRESP
        for size in (0, 1, 201)
    )
    expected = read_by_paho(stream, modern)
    for cut in range(len(stream)):
        assert read_in_bulk([stream[:cut], stream[cut:]], modern) == expected
    assert read_in_bulk([bytes([byte]) for byte in stream], modern) == expected


@contextmanager
def scripted_broker(context, pieces):
    """Sends each piece as a TLS record of its own."""

    def serve():
        with suppress(OSError), context.wrap_socket(listener.accept()[0], server_side=True) as peer:
            peer.recv(1000)
            for piece in pieces:
                peer.sendall(piece)
            while peer.recv(1000):
                pass

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"mqtts://127.0.0.1:{listener.getsockname()[1]}"


@settings(max_examples=20)
@given(generated=streams())
def test_the_same_over_tls(certificates, generated):
    modern, pieces, count = generated
    connack, protocol = (b"\x20\x03\0\0\0", "5") if modern else (b"\x20\x02\0\0", "3.1.1")
    with (
        scripted_broker(certificates.server_context, [connack, *pieces]) as url,
        opened(url, protocol=protocol, ca_file=certificates.ca) as connection,
    ):
        assert collect(connection, count) == read_by_paho(b"".join(pieces), modern)[0]


def test_other_packets_are_left_for_paho():
    reader, puback = FrameReader(False), b"\x40\x02\x00\x07"
    reader.feed(PINGRESP + publish_packet("a", b"1") + puback)
    assert (reader.control, reader.take().payloads) == (PINGRESP + puback, [b"1"])


@pytest.mark.parametrize("modern", [False, True])
def test_an_oversized_message_is_skipped_but_acknowledged(modern):
    extra = {} if modern else None
    stream = publish_packet("big", bytes(3 * MAX_PAYLOAD), packet_id=7, properties=extra)
    stream += publish_packet("next", b"1", packet_id=8, properties=extra)
    (big, following), sent = read_in_bulk(
        [stream[at : at + 50_000] for at in range(0, len(stream), 50_000)], modern
    )
    assert (big[0], len(big[1]), following[:2]) == (b"big", MAX_PAYLOAD + 1, (b"next", b"1"))
    assert sent == b"\x40\x02\x00\x07\x40\x02\x00\x08"


@pytest.mark.parametrize(
    "stream", [b"\x30\xff\xff\xff\xff\x01", b"\x30\x03\x00\x09a", b"\x30\x00", b"\x36\x05\x00\x01a\x00\x01"]
)
def test_a_malformed_packet_ends_the_connection(stream):
    with pytest.raises(MalformedPacket):
        FrameReader(False).feed(stream)


def test_selecting_messages_keeps_their_ids_and_flags():
    reader = FrameReader(False)
    reader.feed(publish_packet("a", b"1", qos=0) + publish_packet("b", b"2", packet_id=9))
    chosen = reader.take(3).select(np.array([False, True]))
    assert (chosen.topics, chosen.packet_ids[0], chosen.flags[0] & QOS, chosen.connection) == (
        [b"b"],
        9,
        2,
        3,
    )
