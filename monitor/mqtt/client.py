"""Turns the broker's settings into a paho client."""

import os
import socket
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion

from monitor.errors import PlantwatchError
from monitor.settings import BrokerSettings

PASSWORD_VARIABLE = "PLANTWATCH_MQTT_PASSWORD"
_PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}
_OTHER_NAMES = {"tcp": "mqtt", "ssl": "mqtts", "tls": "mqtts"}


@dataclass(frozen=True)
class Address:
    """A broker's URL. As text it holds no credentials."""

    scheme: str
    host: str
    port: int
    path: str = field(repr=False)
    username: str | None
    password: str | None = field(repr=False)

    @property
    def tls(self) -> bool:
        return self.scheme in ("mqtts", "wss")

    @property
    def websockets(self) -> bool:
        return self.scheme in ("ws", "wss")

    def __str__(self) -> str:
        return f"{self.scheme}://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"


def parse_url(url: str) -> Address:
    # The message never quotes the URL: in a mistyped one a password could be anywhere.
    mistake = PlantwatchError(
        "broker.url: not a broker's address; write it like mqtt://host:1883, mqtts://user@host or "
        f"wss://host/mqtt, and put any password in {PASSWORD_VARIABLE}"
    )
    try:
        parts = urlsplit(url.strip() if "://" in url else f"mqtt://{url.strip()}")
        scheme = _OTHER_NAMES.get(parts.scheme, parts.scheme)
        host, port = parts.hostname or "", _PORTS[scheme] if parts.port is None else parts.port
        host.encode("idna")
    except (ValueError, KeyError):
        raise mistake from None
    path = parts.path + (f"?{parts.query}" if parts.query else "")
    username, password = (unquote(text) if text else None for text in (parts.username, parts.password))
    address = Address(scheme, host, port, path, username, password)
    stray = parts.fragment or "@" in path or (path.strip("/") and not address.websockets)
    if scheme not in _PORTS or not host or " " in host or not port or stray:
        raise mistake
    return address


def make_client(broker: BrokerSettings, client_id: str, *, persistent: bool = False) -> Client:
    """A client that `reconnect()` or `loop_start()` connects. It speaks 3.1.1 unless the settings say 5."""
    address = parse_url(broker.url)
    modern = broker.protocol == "5"
    client = Client(
        CallbackAPIVersion.VERSION2,
        client_id,
        clean_session=None if modern else not persistent,
        protocol=MQTTv5 if modern else MQTTv311,
        transport="websockets" if address.websockets else "tcp",
        reconnect_on_failure=not persistent,
    )
    if address.websockets:
        client.ws_set_options(address.path or "/mqtt")
    if address.tls:
        client.tls_set_context(_tls_context(broker))
    elif broker.ca_file or broker.cert_file or broker.key_file:
        raise PlantwatchError("broker.url: certificates are set but TLS is off; use mqtts:// or wss://")
    username, password = broker.username or address.username, _password(broker, address)
    if username:
        client.username_pw_set(username, password)
    elif broker.password_file or broker.password_env or address.password:
        raise PlantwatchError("broker.username: a password is set but no user name; add one")
    if persistent:
        client.max_inflight_messages = 0  # The outbox keeps the window.
    client.on_socket_open = _send_at_once
    client.reconnect_delay_set(1, 5)
    client.connect_async(address.host, address.port, round(broker.keepalive))
    return client


def _send_at_once(client: Client, userdata: Any, transport: Any) -> None:
    # By descriptor, since paho's WebSocket wrapper has no `setsockopt`.
    with socket.fromfd(transport.fileno(), socket.AF_INET, socket.SOCK_STREAM) as twin:
        twin.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _password(broker: BrokerSettings, address: Address) -> str | None:
    if broker.password_file:
        try:
            return Path(broker.password_file).read_text("utf-8-sig").rstrip("\r\n")
        except (OSError, ValueError):
            raise PlantwatchError(
                f"broker.password_file: cannot read {broker.password_file} as text"
            ) from None
    if broker.password_env:
        if broker.password_env not in os.environ:
            # Not quoted, in case the password itself was written here.
            raise PlantwatchError("broker.password_env: no environment variable of that name is set")
        return os.environ[broker.password_env]
    return address.password or os.environ.get(PASSWORD_VARIABLE)


def _tls_context(broker: BrokerSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=broker.ca_file)
    except OSError as error:
        raise PlantwatchError(
            f"broker.ca_file: cannot load {broker.ca_file} ({error.strerror}); it must be a PEM certificate"
        ) from None
    if broker.key_file and not broker.cert_file:
        raise PlantwatchError("broker.cert_file: key_file is set, so the certificate is needed too")
    if broker.cert_file:
        try:
            context.load_cert_chain(broker.cert_file, broker.key_file, _refuse_passphrase)
        except OSError as error:
            raise PlantwatchError(
                f"broker.cert_file: cannot load {broker.cert_file} with its key ({error.strerror}); "
                "both must be PEM and belong together"
            ) from None
    return context


def _refuse_passphrase() -> NoReturn:
    # OpenSSL would otherwise wait for one on the terminal.
    raise PlantwatchError("broker.key_file: the key is encrypted; decrypt it with `openssl pkey`")
