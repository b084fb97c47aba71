"""Reads PUBLISH packets in bulk. Every other packet is set aside for paho. No I/O happens here."""

from typing import NamedTuple

import numpy as np

DUP, QOS, RETAIN = 0b1000, 0b0110, 0b0001  # the bits of `Delivery.flags`
MAX_PAYLOAD = 4 << 20
_MAX_HEAD = 2 + 0xFFFF + 2  # the longest topic and a packet id
_MAX_PACKET = MAX_PAYLOAD + 2 * _MAX_HEAD
_TOO_LARGE = bytes(MAX_PAYLOAD + 1)  # stands in for a payload that was skipped unread


class MalformedPacket(ConnectionError):
    pass


class Delivery(NamedTuple):
    """Messages in arrival order."""

    topics: list[bytes]
    payloads: list[bytes]
    packet_ids: np.ndarray  # uint16; 0 at QoS 0
    flags: np.ndarray  # uint8
    connection: int = 0  # which connection they came on

    def select(self, keep: np.ndarray) -> "Delivery":
        """The messages that a mask or a list of places picks."""
        rows = (np.flatnonzero(keep) if keep.dtype == bool else keep).tolist()
        topics, payloads = [self.topics[row] for row in rows], [self.payloads[row] for row in rows]
        return Delivery(topics, payloads, self.packet_ids[keep], self.flags[keep], self.connection)

    def acknowledgements(self) -> bytes:
        """PUBACK packets, or PUBREC for QoS 2, which only a session made by another program can hold."""
        owed = (self.flags & QOS) > 0
        kind = np.where(self.flags[owed] & 0b100, 0x5002_0000, 0x4002_0000)
        return (kind | self.packet_ids[owed]).astype(">u4").tobytes()


NO_MESSAGES = Delivery([], [], np.empty(0, np.uint16), np.empty(0, np.uint8))


class FrameReader:
    """Takes a broker's byte stream, cut anywhere."""

    def __init__(self, properties: bool) -> None:
        self.control = bytearray()  # whole packets other than PUBLISH
        self.size = 0  # bytes fed since the last `take`
        self._properties = properties  # MQTT 5 puts them before the payload
        self._partial = bytearray()
        self._needed = 0  # how long the partial packet must grow before another look
        self._skip = 0  # bytes still to come of a packet that is too large
        self._topics: list[bytes] = []
        self._payloads: list[bytes] = []
        self._ids: list[bytes] = []
        self._flags = bytearray()

    def __len__(self) -> int:
        return len(self._topics)

    def take(self, connection: int = 0) -> Delivery:
        packet_ids = np.frombuffer(b"".join(self._ids), ">u2").astype(np.uint16)
        flags = np.frombuffer(self._flags, np.uint8) & 0x0F
        delivery = Delivery(self._topics, self._payloads, packet_ids, flags, connection)
        self._topics, self._payloads, self._ids, self._flags, self.size = [], [], [], bytearray(), 0
        return delivery

    def feed(self, data: bytes) -> None:
        skipped = min(self._skip, len(data))
        self._skip -= skipped
        self._partial += data[skipped:]
        if len(self._partial) >= self._needed:
            data = bytes(self._partial)
            try:
                used = self._split(data)
            except IndexError:
                raise MalformedPacket("the broker sent a packet shorter than its own header") from None
            self.size += min(used, len(data))
            self._skip += max(0, used - len(data))
            del self._partial[:used]

    def _split(self, data: bytes) -> int:
        """Read every whole packet and return where the next starts. One loop, as calls cost too much."""
        topics, payloads, ids, flags = self._topics, self._payloads, self._ids, self._flags
        properties, size, position = self._properties, len(data), 0
        self._needed = 0
        while position + 1 < size:
            first, length, start = data[position], data[position + 1], position + 2
            if length > 127:
                length, start = _variable_integer(data, position + 1)
            end = start + length
            large = length > _MAX_PACKET
            if (needed := start + _MAX_HEAD if large else end) > size:
                self._needed = needed - position
                break
            if not 0x30 <= first < 0x40:
                if large:
                    raise MalformedPacket("the broker sent an oversized control packet")
                self.control += data[position:end]
                position = end
                continue
            topic_end = start + 2 + data[start] * 256 + data[start + 1]
            qos = first & QOS
            body = id_end = topic_end + 2 if qos else topic_end
            if properties and not large:
                body = body + 1 if data[body] == 0 else sum(_variable_integer(data, body))
            if body > end or qos == QOS:
                raise MalformedPacket("the broker sent a malformed PUBLISH packet")
            topics.append(data[start + 2 : topic_end])
            payloads.append(_TOO_LARGE if large else data[body:end])
            ids.append(data[topic_end:id_end] if qos else b"\0\0")
            flags.append(first)
            position = end
        return position


def _variable_integer(data: bytes, start: int) -> tuple[int, int]:
    """A length and the position after it, which lies past the data if the length is cut short."""
    value = 0
    for count, byte in enumerate(data[start : start + 4]):
        value |= (byte & 127) << 7 * count
        if byte < 128:
            return value, start + count + 1
    if start + 4 <= len(data):
        raise MalformedPacket("the broker sent a length of more than four bytes")
    return 0, len(data) + 1
