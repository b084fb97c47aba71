"""Passwords, TLS, WebSockets, and brokers that differ from Mosquitto."""

import logging
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from monitor.errors import PlantwatchError
from monitor.mqtt import make_client, parse_url
from monitor.settings import BrokerSettings
from tests.mqtt.support import collect, drive, opened, packet, payloads, send, subscribed
from tests.support.programs import Broker, free_port, program

SECRET = "s3cret pa:ss"


def assert_round_trip(broker, url, **settings):
    sent = [("plant/a", b"%d" % number * (1 + number % 50 * 99)) for number in range(200)]
    with subscribed(url, **settings) as connection:
        send(broker, sent)
        assert payloads(collect(connection, len(sent))) == [payload for _, payload in sent]
        connection.publish("plant/event", bytes(70_000), "token")
        assert payloads(collect(connection, 1)) == [bytes(70_000)]


def problem_with(url, **settings):
    with opened(url, **settings) as connection:
        problem = drive(connection, lambda: connection.problem)
        assert not connection.subscribed
        return problem


@pytest.fixture
def guarded(tmp_path):
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", tmp_path / "users", "op", SECRET], check=True)
    with Broker(tmp_path, f"password_file {tmp_path}/users") as broker:
        yield broker


@pytest.mark.parametrize("protocol", ["auto", "3.1.1"])
def test_a_password_comes_from_a_file_or_the_environment(guarded, tmp_path, monkeypatch, caplog, protocol):
    caplog.set_level(logging.DEBUG)
    (tmp_path / "secret").write_bytes(SECRET.encode() + b"\r\n")
    monkeypatch.setenv("OWN_NAME", SECRET)
    for source in ({"password_file": str(tmp_path / "secret")}, {"password_env": "OWN_NAME"}, {}):
        with subscribed(guarded.url, username="op", protocol=protocol, **source):
            monkeypatch.setenv("PLANTWATCH_MQTT_PASSWORD", "" if "password_file" in source else SECRET)
    assert "Connected" in caplog.text
    assert "s3cret" not in caplog.text


def test_a_wrong_password_is_explained_and_never_shown(guarded, caplog):
    caplog.set_level(logging.DEBUG)
    problem = problem_with(guarded.url.replace("//", "//op:hunter2@"))
    assert "Not authorized" in problem
    assert "hunter2" not in problem + caplog.text


@pytest.mark.parametrize(
    "url",
    ["mqtt://op:hunter2@", "mqtt://op:hunter2", "http://op:hunter2@host", "mqtt://op:hun/ter2@host", ""],
)
def test_a_mistyped_url_is_not_quoted(url):
    with pytest.raises(PlantwatchError, match=r"broker\.url") as error:
        parse_url(url)
    assert "ter2" not in str(error.value)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("broker", "mqtt://broker:1883"),
        ("tcp://broker:1884/", "mqtt://broker:1884"),
        ("MQTTS://op:x@broker", "mqtts://broker:8883"),
        ("wss://[::1]/mqtt?key=x", "wss://[::1]:443"),
    ],
)
def test_urls(url, shown):
    assert str(parse_url(url)) == shown


@contextmanager
def tls_broker(folder, ca, certificate):
    port = free_port()
    lines = f"cafile {ca}\ncertfile {certificate}\nkeyfile {certificate}\nrequire_certificate true"
    with Broker(folder, f"listener {port} 127.0.0.1\n{lines}") as broker:
        yield broker, f"mqtts://127.0.0.1:{port}"


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_tls_with_a_client_certificate(tmp_path, certificates, protocol):
    files = {"ca_file": certificates.ca, "cert_file": certificates.cert, "key_file": certificates.key}
    with tls_broker(tmp_path, certificates.ca, certificates.server) as (broker, url):
        assert_round_trip(broker, url, protocol=protocol, **files)


def test_tls_is_verified_both_ways(tmp_path, certificates):
    own = {"cert_file": certificates.cert, "key_file": certificates.key}
    with tls_broker(tmp_path / "a", certificates.ca, certificates.server) as (_, url):
        assert "certificate verify failed" in problem_with(url, **own)
        assert "certificate verify failed" in problem_with(url, ca_file=certificates.other_ca, **own)
        assert "cannot connect" in problem_with(url, ca_file=certificates.ca)
        assert "whether it needs TLS" in problem_with(url.replace("mqtts", "mqtt"))
    with tls_broker(tmp_path / "b", certificates.ca, certificates.misnamed) as (_, url):
        assert "mismatch" in problem_with(url, ca_file=certificates.ca, **own)


def test_mistakes_in_the_settings_name_their_key(certificates):
    for key, url, settings in [
        ("url", "mqtt://h", {"ca_file": certificates.ca}),
        ("ca_file", "mqtts://h", {"ca_file": certificates.key}),
        ("cert_file", "mqtts://h", {"key_file": certificates.key}),
        ("cert_file", "mqtts://h", {"cert_file": certificates.cert, "key_file": certificates.server}),
        ("password_env", "mqtt://op@h", {"password_env": "NOT_SET_ANYWHERE"}),
        ("username", "mqtt://h", {"password_file": certificates.key}),
    ]:
        with pytest.raises(PlantwatchError, match=f"^broker.{key}: "):
            make_client(BrokerSettings(url=url, **settings), "id")


@contextmanager
def websocket_gateway(broker, context):
    """Relays to the broker, as a reverse proxy does. Not every build of Mosquitto has WebSockets."""

    def relay(websocket):
        def downstream():
            with suppress(OSError, ConnectionClosed):
                while data := upstream.recv(100_000):
                    websocket.send(data)

        with (
            socket.create_connection(("127.0.0.1", broker.port)) as upstream,
            suppress(OSError, ConnectionClosed),
        ):
            threading.Thread(target=downstream, daemon=True).start()
            for data in websocket:
                upstream.sendall(data)

    with serve(relay, "127.0.0.1", 0, ssl=context, subprotocols=["mqtt"]) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.socket.getsockname()[1]


@pytest.mark.parametrize("scheme", ["ws", "wss"])
def test_websockets_through_a_gateway(broker, certificates, scheme):
    context, ca = (certificates.server_context, certificates.ca) if scheme == "wss" else (None, None)
    with websocket_gateway(broker, context) as port:
        assert_round_trip(broker, f"{scheme}://127.0.0.1:{port}/mqtt", ca_file=ca)


def test_mosquittos_own_websockets(tmp_path):
    port = free_port()
    listener = f"listener {port} 127.0.0.1\nprotocol websockets\nsocket_domain ipv4"
    # The distribution's build, as conda-forge's has no WebSockets.
    with Broker(tmp_path, listener, executable="/usr/sbin/mosquitto") as broker:
        assert_round_trip(broker, f"ws://127.0.0.1:{port}")


@contextmanager
def old_broker(refusal, suback=1):
    """Speaks only MQTT 3.1.1, and only as far as subscribing."""

    def answer():
        with suppress(OSError):  # The listener closes when the test ends.
            while True:
                talk(listener.accept()[0])

    def talk(peer):
        with peer, suppress(ConnectionError):
            if b"MQTT\x05" in peer.recv(1000):
                peer.sendall(refusal)
                return
            peer.sendall(packet(0x20, b"\0\0"))
            while request := peer.recv(1000):
                if request[0] == 0x82:
                    peer.sendall(packet(0x90, request[2:4] + bytes([suback])))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, daemon=True).start()
        yield f"mqtt://127.0.0.1:{listener.getsockname()[1]}"


@pytest.mark.parametrize("refusal", [packet(0x20, b"\0\x01"), b""], ids=["says so", "hangs up"])
def test_a_broker_without_mqtt_5_gets_the_older_protocol(refusal, caplog):
    caplog.set_level(logging.INFO)
    with old_broker(refusal) as url, subscribed(url):
        assert "with MQTT 3.1.1" in caplog.text


def test_a_refused_subscription_is_never_taken_for_ready():
    with old_broker(b"", suback=0x80) as url:
        assert "refused the subscription to plant/#" in problem_with(url, protocol="3.1.1")
