"""One network connection: paho speaks the protocol, over a socket that keeps the messages from it."""

import selectors
import ssl
import time
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec.structs import replace
from paho.mqtt.client import Client, ConnectFlags
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from monitor.mqtt.client import make_client
from monitor.mqtt.frames import FrameReader
from monitor.mqtt.tls import TlsSocket
from monitor.settings import BrokerSettings

RECEIVE_MAXIMUM = 20_000  # unacknowledged messages that an MQTT 5 broker may send
ENOUGH_MESSAGES = 8192  # Reading pauses once this many messages or bytes wait to be taken.
ENOUGH_BYTES = 4 << 20
_CHUNK = 1 << 16
_ANSWER_WITHIN = 10.0
_PINGREQ = b"\xc0\x00"


class Refused(ConnectionError):
    """The broker answered, and said no."""

    def __init__(self, reason: ReasonCode) -> None:
        super().__init__(f"the broker refused the connection: {reason}")
        self.protocol = reason in ("Unsupported protocol version", "Malformed packet", "Protocol error")


class Unanswered(ConnectionError):
    """Something accepted the connection, but no broker answered."""


class BulkSocket:
    """What paho takes for its socket. It reads control packets only, and its writes queue with the acks."""

    def __init__(self, transport: Any, reader: FrameReader) -> None:
        self.outgoing = bytearray()
        self._transport = transport
        self._reader = reader
        self._sending = b""  # TLS and WebSockets need an unfinished write repeated unchanged.
        self._selector = selectors.DefaultSelector()
        self._selector.register(transport, selectors.EVENT_READ)
        self.fileno, self.setblocking = transport.fileno, transport.setblocking

    def recv(self, size: int) -> bytes:
        if not (data := bytes(self._reader.control[:size])):
            raise BlockingIOError
        del self._reader.control[:size]
        return data

    def send(self, data: bytes) -> int:
        self.outgoing += data
        return len(data)

    def close(self) -> None:
        with suppress(OSError):
            self.flush()
        self._selector.close()
        self._transport.close()

    @property
    def full(self) -> bool:
        return len(self._reader) >= ENOUGH_MESSAGES or self._reader.size >= ENOUGH_BYTES

    def flush(self) -> None:
        with suppress(BlockingIOError):
            while self._sending or self.outgoing:
                if not self._sending:
                    self._sending = bytes(self.outgoing)
                    self.outgoing.clear()
                self._sending = self._sending[self._transport.send(self._sending) :]

    def wait(self, timeout: float) -> None:
        """Until there may be something to read, or room for an unfinished write."""
        if not (hasattr(self._transport, "pending") and self._transport.pending()):
            events = selectors.EVENT_READ | (selectors.EVENT_WRITE if self._sending else 0)
            self._selector.modify(self._transport, events)
            self._selector.select(timeout)

    def fill(self) -> bool:
        """Read what has arrived, until full. Returns whether anything had."""
        for count in range(ENOUGH_BYTES // _CHUNK):
            if self.full or not (data := self._read()):
                return count > 0
            self._reader.feed(data)
        return True

    def _read(self) -> bytes:
        # WebSockets hand over one small frame a call.
        pieces, size, recv = [], 0, self._transport.recv
        try:
            while size < _CHUNK and (piece := recv(_CHUNK)):
                pieces.append(piece)
                size += len(piece)
        except BlockingIOError:
            return b"".join(pieces)
        if not pieces:
            raise ConnectionError("the broker closed the connection")
        return b"".join(pieces)


class Link:
    """Connects, and blocks until the broker has accepted. Every failure, then or later, is an OSError."""

    def __init__(self, broker: BrokerSettings, client_id: str) -> None:
        self.protocol = broker.protocol
        self.session_present = False
        self.send_window = 20  # unacknowledged messages that we may send
        self.reader = FrameReader(properties=broker.protocol == "5")
        self.client = make_client(broker, client_id, persistent=True)
        self.client.on_connect, self.client.on_disconnect = self._on_connect, self._on_disconnect
        self._failure: OSError | None = None
        self._heard_at = self._pinged_at = time.monotonic()
        self._unanswered = 0  # pings in a row
        self._open(broker)
        try:
            self._await_answer()
        except OSError:
            self.socket.close()
            raise

    def _open(self, broker: BrokerSettings) -> None:
        client, create_socket = self.client, self.client._create_socket

        def create_bulk_socket() -> Any:
            self.socket = BulkSocket(create_socket(), self.reader)
            return self.socket

        client._create_socket = create_bulk_socket  # type: ignore[method-assign]
        if context := client._ssl_context:
            client._ssl_wrap_socket = partial(TlsSocket, context, client.host)  # type: ignore[method-assign, assignment]
        if self.protocol == "5":
            wishes = Properties(PacketTypes.CONNECT)
            wishes.SessionExpiryInterval = min(round(broker.session_expiry), 0xFFFF_FFFF)
            # No MaximumPacketSize: the broker would drop larger messages without telling us.
            wishes.ReceiveMaximum = RECEIVE_MAXIMUM
            client.connect(client.host, client.port, client.keepalive, clean_start=False, properties=wishes)
        else:
            client.reconnect()

    def _await_answer(self) -> None:
        deadline = time.monotonic() + _ANSWER_WITHIN
        try:
            while not self.client.is_connected():
                if time.monotonic() > deadline:
                    raise TimeoutError("timed out")
                self.exchange(0.5)
        except (Refused, ssl.SSLError):
            raise
        except OSError as error:
            raise Unanswered(f"no MQTT answer ({error}); check the port, and whether it needs TLS") from None

    def _on_connect(
        self, client: Client, _: Any, flags: ConnectFlags, reason: ReasonCode, offer: Any
    ) -> None:
        if reason.is_failure:
            self._failure = Refused(reason)
        self.session_present = flags.session_present
        self.send_window = min(getattr(offer, "ReceiveMaximum", self.send_window), 1000)

    def _on_disconnect(self, client: Client, _: Any, flags: Any, reason: ReasonCode, details: Any) -> None:
        self._failure = self._failure or ConnectionError(f"the connection was ended: {reason}")

    def exchange(self, timeout: float) -> None:
        """Send what is queued, wait up to `timeout` for bytes, and let paho handle its packets."""
        self._keep_alive()
        self.client.loop_write()
        self.socket.flush()
        timeout = min(timeout, self.client.keepalive / 4 or timeout)
        if self.socket.full:
            time.sleep(timeout)
        elif timeout > 0:
            self.socket.wait(timeout)
        try:
            if self.socket.fill() or self.socket.full:
                self._heard_at = time.monotonic()
        finally:
            # A refusal that came before the hang-up is the better explanation.
            while self.reader.control and not self._failure:
                if self.client.loop_read():
                    self._failure = self._failure or ConnectionError("the broker broke the protocol")
            if self._failure:
                raise self._failure

    def _keep_alive(self) -> None:
        # Not paho's, which would give up while back-pressure keeps the broker's answer unread.
        now, keepalive = time.monotonic(), self.client.keepalive
        if keepalive and now - self._pinged_at >= keepalive / 2:
            self._unanswered = self._unanswered + 1 if self._heard_at < self._pinged_at else 0
            if self._unanswered >= 2:
                raise TimeoutError("the broker stopped answering")
            self._pinged_at = now
            self.socket.send(_PINGREQ)

    def close(self) -> None:
        self.client.disconnect()
        self.socket.close()


def dial(broker: BrokerSettings, client_id: str) -> Link:
    """Connect with the protocol that is set, or with the newest that the broker speaks."""
    if broker.protocol != "auto":
        return Link(broker, client_id)
    new, old = replace(broker, protocol="5"), replace(broker, protocol="3.1.1")
    try:
        return Link(new, client_id)
    except Refused as refusal:
        if not refusal.protocol:
            raise
        return Link(old, client_id)
    except Unanswered:
        pass
    # Some brokers refuse MQTT 5 by hanging up, but so does a proxy whose broker is down.
    # So see that the broker is up, then ask once more.
    probe = Link(old, client_id)
    probe.close()
    try:
        link = Link(new, client_id)
    except Unanswered:
        link = Link(old, client_id)
    link.session_present = probe.session_present
    return link
