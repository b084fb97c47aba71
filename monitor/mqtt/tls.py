"""TLS over large reads. Brokers send a record per message, and `SSLSocket` makes two system calls each."""

import socket
import ssl
from contextlib import suppress

_CHUNK = 1 << 16
_RECORD = 1 << 14


class TlsSocket:
    """Blocks through the handshake. Then it blocks or not as the socket beneath it does."""

    def __init__(self, context: ssl.SSLContext, host: str, transport: socket.socket) -> None:
        self._transport, self._incoming, self._outgoing = transport, ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_hostname=host)
        self._decrypted, self._unsent = bytearray(), b""
        self.fileno, self.close = transport.fileno, transport.close
        self.setblocking, self.settimeout = transport.setblocking, transport.settimeout
        try:
            while not self._shake_hands():
                if not self._receive():
                    raise ConnectionError("the broker hung up during the TLS handshake; check the port")
        except OSError:
            transport.close()
            raise

    def pending(self) -> int:
        return len(self._decrypted)

    def recv(self, size: int) -> bytes:
        while not self._decrypted and self._receive():
            read, decrypted = self._tls.read, self._decrypted
            with suppress(ssl.SSLWantReadError, ssl.SSLZeroReturnError):
                while record := read(_RECORD):
                    decrypted += record
        data = bytes(self._decrypted[:size])
        del self._decrypted[:size]
        return data

    def send(self, data: bytes) -> int:
        """After a BlockingIOError, call it again with the same data."""
        if not self._unsent:
            self._tls.write(data)
            self._unsent = self._outgoing.read()
        while self._unsent:
            self._unsent = self._unsent[self._transport.send(self._unsent) :]
        return len(data)

    def _shake_hands(self) -> bool:
        try:
            self._tls.do_handshake()
        except ssl.SSLWantReadError:
            return False
        finally:
            self._transport.sendall(self._outgoing.read())
        return True

    def _receive(self) -> bool:
        return self._incoming.write(self._transport.recv(_CHUNK)) > 0
