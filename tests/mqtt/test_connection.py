"""Sessions, subscriptions and outages, against Mosquitto."""

import logging
import signal

import pytest

from monitor.mqtt import DUP, RETAIN
from monitor.mqtt.link import ENOUGH_MESSAGES
from tests.mqtt.support import collect, drive, opened, payloads, send, subscribed
from tests.support.programs import Broker

both_protocols = pytest.mark.parametrize("protocol", ["5", "3.1.1"])


def numbered(count, topic="plant/a"):
    return [(topic, b"%d" % number) for number in range(count)]


@both_protocols
def test_the_backlog_waits_for_us_and_acknowledged_messages_never_return(broker, protocol):
    with subscribed(broker.url, protocol=protocol) as connection:
        assert not connection.session_present
    send(broker, numbered(300))
    with subscribed(broker.url, protocol=protocol) as connection:
        assert connection.session_present
        assert payloads(collect(connection, 300)) == [payload for _, payload in numbered(300)]
    send(broker, [("plant/a", b"last")])
    with subscribed(broker.url, protocol=protocol) as connection:
        assert payloads(collect(connection, 1)) == [b"last"]


@both_protocols
def test_what_was_not_acknowledged_comes_again(broker, protocol):
    with subscribed(broker.url, protocol=protocol) as connection:
        send(broker, numbered(5))
        first = collect(connection, 5, acknowledge=False)
    with subscribed(broker.url, protocol=protocol) as connection:
        again = collect(connection, 5)
    assert payloads(again) == payloads(first)
    assert all(flags & DUP for *_, flags in again)


def test_by_default_far_more_than_twenty_messages_may_be_in_flight(broker):
    with subscribed(broker.url) as connection:
        send(broker, numbered(500))
        assert len(collect(connection, 500, acknowledge=False)) == 500


@both_protocols
def test_a_broker_that_forgot_us_is_noticed_and_subscribed_to_again(broker, protocol):
    with subscribed(broker.url, protocol=protocol) as connection:
        send(broker, [("plant/a", b"old")])
        while not (stale := connection.receive(1)).topics:
            pass
        broker.process.kill()
        broker.process.wait()
        drive(connection, lambda: not connection.connected)
        broker.start()
        drive(connection, lambda: connection.subscribed)
        assert (connection.connections, connection.session_present) == (2, False)
        send(broker, [("plant/a", b"new")])
        assert payloads(collect(connection, 1, acknowledge=False)) == [b"new"]
        # The new message has the old one's packet id.
        connection.acknowledge(stale)
    with subscribed(broker.url, protocol=protocol) as connection:
        assert payloads(collect(connection, 1)) == [b"new"]


def test_a_broker_that_starts_later_is_found(tmp_path):
    late = Broker(tmp_path)
    with opened(late.url) as connection:
        assert "cannot connect" in drive(connection, lambda: connection.problem)
        with late:
            drive(connection, lambda: connection.subscribed)
            assert connection.problem == ""


def test_a_broker_that_hangs_is_given_up(broker):
    with subscribed(broker.url, keepalive=1) as connection:
        broker.process.send_signal(signal.SIGSTOP)
        try:
            drive(connection, lambda: not connection.connected)
        finally:
            broker.process.send_signal(signal.SIGCONT)
        assert "stopped answering" in connection.problem


@both_protocols
def test_the_listed_filters_hold_after_every_start_and_reload(broker, protocol):
    everywhere = [(f"{area}/x", area.encode()) for area in "abc"] + [("end", b"end")]
    with subscribed(broker.url, ["a/+", "end"], protocol=protocol):
        pass
    with subscribed(broker.url, ["b/+", "end"], ["a/+", "end"], protocol=protocol) as connection:
        send(broker, everywhere)
        assert payloads(collect(connection, 2)) == [b"b", b"end"]
        connection.set_filters(["c/+", "end"])
        drive(connection, lambda: connection.subscribed)
        send(broker, everywhere)
        assert payloads(collect(connection, 2)) == [b"c", b"end"]


def test_a_retained_message_is_marked_and_comes_only_at_the_first_start(broker):
    send(broker, [("plant/a", b"kept", 1, True)])
    with subscribed(broker.url) as connection:
        assert collect(connection, 1)[0][2] & RETAIN
    with subscribed(broker.url) as connection:
        send(broker, [("plant/a", b"live")])
        assert payloads(collect(connection, 1)) == [b"live"]


def test_idling_leaves_the_rest_with_the_broker(broker):
    big = [("plant/a", b"%d" % number + bytes(100_000)) for number in range(200)]
    with subscribed(broker.url) as connection:
        send(broker, big)
        connection.idle(0.5)
        first = connection.receive(0)
        assert 0 < len(first.topics) < min(100, ENOUGH_MESSAGES)
        connection.acknowledge(first)
        rest = collect(connection, 200 - len(first.topics))
        assert first.payloads + payloads(rest) == [payload for _, payload in big]
        assert connection.connections == 1


@both_protocols
def test_events_wait_out_an_outage_and_arrive_in_order(broker, protocol):
    with subscribed(broker.url, protocol=protocol) as connection:
        broker.stop()
        drive(connection, lambda: not connection.connected)
        for token in range(50):
            connection.publish("plant/events", b"%d" % token, token)
        assert connection.published() == []
        broker.start()
        assert payloads(collect(connection, 50)) == [b"%d" % token for token in range(50)]
        accepted = []
        drive(connection, lambda: accepted.extend(connection.published()) or len(accepted) == 50)
        assert accepted == list(range(50))


def test_an_event_that_the_broker_refuses_does_not_count_as_published(tmp_path, caplog):
    (tmp_path / "rules").write_text("topic readwrite plant/#\n")
    extra = f"acl_file {tmp_path}/rules\nmax_queued_messages 1000"
    with Broker(tmp_path, extra) as broker, subscribed(broker.url) as connection:
        connection.publish("forbidden", b"", "refused")
        connection.publish("plant/a", b"", "allowed")
        assert drive(connection, connection.published) == ["allowed"]
    assert "refused a message to forbidden" in caplog.text


def test_a_broker_that_hangs_up_on_our_events_still_delivers_readings(tmp_path, caplog):
    with Broker(tmp_path, "max_packet_size 200") as broker, subscribed(broker.url) as connection:
        connection.publish("alarms/a", bytes(1000), "token")
        drive(connection, lambda: connection.connections == 4 and connection.subscribed)
        send(broker, numbered(100))
        collect(connection, 100)
        assert (connection.connections, connection.published()) == (4, [])
    assert "hangs up on messages to alarms/a" in caplog.text


def test_a_subscription_without_delivery_guarantee_is_reported(tmp_path, caplog):
    with Broker(tmp_path, "max_qos 0") as broker, caplog.at_level(logging.WARNING), subscribed(broker.url):
        assert "only QoS 0 for plant/#" in caplog.text
