"""Listening: the socket and the threads that answer on it."""

import ipaddress
import logging
import socket
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from waitress import wasyncore
from waitress.server import create_server

from monitor.errors import PlantwatchError
from monitor.settings import Settings
from monitor.status import Status
from monitor.web.access import find_token
from monitor.web.app import create_app

LARGEST_REQUEST = 64 * 1024
LARGEST_ANSWER = 2**28  # A larger one would go through a temporary file, and fail on a full disk.
STATUS_SHARE = 0.03  # of the interpreter's time
OLDEST_STATUS = 1.0  # seconds


class _SharedStatus:
    """Describing a large fleet takes time from scoring, so requests that come close together share it."""

    def __init__(self, status: Callable[[], Status]) -> None:
        self._read = status
        self._lock = threading.Lock()
        self._latest, self._fresh_until = Status(), 0.0

    def __call__(self) -> Status:
        with self._lock:
            if (now := time.monotonic()) >= self._fresh_until:
                began = time.thread_time()
                self._latest = self._read()
                self._fresh_until = now + min((time.thread_time() - began) / STATUS_SHARE, OLDEST_STATUS)
            return self._latest


class WebServer:
    """Binds at construction, so that a busy port stops the service before it takes any message."""

    def __init__(self, settings: Settings, status: Callable[[], Status]) -> None:
        listener = _bind(settings.listen)
        host, port = listener.getsockname()[:2]
        address = ipaddress.ip_address(host)
        try:
            token = find_token(settings, required=not address.is_loopback)
        except PlantwatchError:
            listener.close()
            raise
        shown = "localhost" if address.is_unspecified else f"[{host}]" if address.version == 6 else host
        self.url = f"http://{shown}:{port}"
        # A few queued requests are normal when a page opens.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self._sockets: dict[int, Any] = {}
        self._server: Any = create_server(
            create_app(Path(settings.state), _SharedStatus(status), token),
            map=self._sockets,
            sockets=[listener],
            ident="plantwatch",
            threads=6,
            connection_limit=500,
            asyncore_use_poll=True,
            outbuf_overflow=LARGEST_ANSWER,
            max_request_header_size=LARGEST_REQUEST,
            max_request_body_size=LARGEST_REQUEST,
        )
        self._thread = threading.Thread(target=self._server.run, name="web", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._server.task_dispatcher.shutdown()
        if self._thread.is_alive():
            # The loop ends when it has no sockets left, and only its own thread may close them.
            self._server.trigger.pull_trigger(lambda: wasyncore.close_all(self._sockets))
            self._thread.join()
        else:
            wasyncore.close_all(self._sockets)


def split_listen(listen: str) -> tuple[str, int]:
    """The host and port in `HOST:PORT`."""
    try:
        parts = urlsplit(f"//{listen}")
        if parts.hostname and parts.port is not None and not parts.path:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise PlantwatchError(f"listen: {listen!r} is not HOST:PORT; write it like 127.0.0.1:9464")


def _bind(listen: str) -> socket.socket:
    host, port = split_listen(listen)
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise PlantwatchError(
            f"cannot listen on {listen}: {error.strerror}; choose another address with --listen or `listen:`"
        ) from None
