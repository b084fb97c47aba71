"""Nothing is lost or stored twice, whatever is killed, cut or full."""

import random
import resource
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import msgspec
import pytest
from paho.mqtt import publish as paho_publish

from monitor.store.database import connect, read_fact
from offline.simulate import Fault, shifts
from tests.support.plants import assert_same_scores, count_raises, lines, scored_offline
from tests.support.programs import run_cli, wait_until
from tests.support.service import as_messages, listening, publish


def kill_service(service, broker):
    service.kill()
    service.start()


def restart_broker(service, broker):
    broker.stop()
    broker.start()
    service.wait_until(lambda: service.status("/readyz") == 200)


def drop_connection(service, broker):
    """A broker cuts a client off when another connects under its id."""
    with closing(connect(service.state)) as store:
        client_id = b"plantwatch-" + msgspec.json.decode(read_fact(store, "session"))["installation"].encode()
    hello = b"\x00\x04MQTT\x04\x00\x00\x3c" + len(client_id).to_bytes(2) + client_id
    with socket.create_connection(("127.0.0.1", broker.port)) as twin, suppress(ConnectionError):
        twin.sendall(bytes([0x10, len(hello)]) + hello)
        twin.recv(4)


@pytest.mark.parametrize(
    ("upset", "records", "times"),
    [
        (kill_service, 10_000, 4),
        (restart_broker, 6_000, 2),
        (drop_connection, 6_000, 3),
        *(
            pytest.param(upset, 100_000, 20, marks=pytest.mark.long)
            for upset in (kill_service, restart_broker, drop_connection)
        ),
    ],
)
def test_an_upset_changes_no_record_and_loses_no_event(serve, broker, acid_model, upset, records, times):
    stream, chance = lines(10, records // 10), random.Random(0)
    expected, messages, part = scored_offline(acid_model, stream), as_messages(stream), records // times
    with serve(acid_model) as service, listening(broker) as events, ThreadPoolExecutor(1) as pool:
        for start in range(0, records, part):
            if upset is restart_broker:
                # The publisher's own retries are not under test, so it finishes first, ahead of the service.
                service.pause()
                publish(broker, messages[start : start + part])
                service.resume()
                time.sleep(chance.uniform(0, 0.02))
                upset(service, broker)
            else:
                sending = pool.submit(publish, broker, messages[start : start + part])
                service.wait_for_records(start + chance.randrange(part // 2))
                upset(service, broker)
                sending.result()
        service.wait_for_records(records)
        alarms = service.alarms()
        wait_until(lambda: len({event["id"] for event in events}) >= len(alarms) + alarms["end"].count())
    assert_same_scores(service.records(), expected)
    assert len(alarms) == count_raises(expected) > 10
    first_seen = {event["id"]: event for event in reversed(events)}
    assert all(event == first_seen[event["id"]] for event in events)
    assert {event["alarm"] for event in events if event["event"] == "raise"} == set(alarms["id"])


def test_records_without_a_time_are_not_stored_twice(serve, broker, shift_model):
    messages = as_messages(shifts(6000))
    with serve(shift_model) as service, ThreadPoolExecutor(1) as pool:
        for start in (0, 3000):
            sending = pool.submit(publish, broker, messages[start : start + 3000])
            service.wait_for_records(start + 500)
            kill_service(service, broker)
            sending.result()
        publish(broker, as_messages(shifts(1), "plant/last"))
        service.wait_until(lambda: service.metric("records_scored_total", asset="last"))
    assert service.stored() == 6001


def test_an_active_alarm_and_waiting_readings_outlive_a_kill(serve, broker, acid_model):
    stream = lines(1, 100, faults=[Fault(50, 80, "acid", "step", 0.3)])
    singles = stream.melt(["time", "asset"], var_name="signal").sort_values("time", kind="stable")
    messages = as_messages(
        singles.drop(columns="asset").rename(columns={"signal": "asset"}), "p/line-0/{asset}"
    )
    with serve(acid_model, "p/{asset}/{signal}") as service:
        publish(broker, messages[: 3 * 78])
        service.wait_until(lambda: service.metric("alarm_active"))
        kill_service(service, broker)
        assert (service.metric("alarm_active"), service.metric("alarms_total")) == (1, 0)
        publish(broker, messages[3 * 78 :])
        service.wait_for_records(100)
    assert_same_scores(service.records(), scored_offline(acid_model, stream))
    assert len(service.alarms()) == 1


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux to fill the disk for one process")
def test_a_full_disk_holds_messages_back_until_there_is_room(serve, broker, acid_model):
    stream = lines(2, 1500)
    with serve(acid_model) as service:
        publish(broker, as_messages(stream[:100]))
        service.wait_for_records(100)
        limit = (service.state / "plantwatch.db-wal").stat().st_size
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
        publish(broker, as_messages(stream[100:]))
        service.wait_until(lambda: service.status("/healthz") == 503)
        assert service.stored() < len(stream)
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        service.wait_for_records(len(stream))
        service.wait_until(lambda: service.status("/healthz") == 200)
    assert_same_scores(service.records(), scored_offline(acid_model, stream))


def test_a_broker_that_is_down_is_retried_and_a_lost_queue_is_reported(serve, broker, acid_model):
    with serve(acid_model) as service:
        assert service.stop() == 0
        broker.stop()
        (broker.folder / "mosquitto.db").unlink()
        service.start(ready=False)
        assert (service.status("/healthz"), service.status("/readyz")) == (200, 503)
        broker.start()
        service.wait_until(lambda: service.metric("broker_queues_lost_total") == 1)
        service.wait_until(lambda: service.status("/readyz") == 200)
        publish(broker, as_messages(lines(1, 10)))
        service.wait_for_records(10)


def test_a_retained_value_without_a_time_is_not_stored_at_each_start(serve, broker, shift_model):
    record = '{"overtime": 20, "experience": 50, "consec_days": 3, "maint": 10, "noise": 80}'
    paho_publish.single("plant/old", record, 1, retain=True, hostname="127.0.0.1", port=broker.port)
    with serve(shift_model) as service:
        kill_service(service, broker)
        publish(broker, [("plant/new", record)])
        service.wait_for_records(1)
    assert list(service.records()["asset"]) == ["new"]


def test_a_second_service_is_refused_the_state_folder_or_the_port(serve, broker, acid_model, tmp_path):
    second = ["serve", "--model", acid_model, "--broker", broker.url]
    with serve(acid_model) as service:
        same_state = run_cli(*second, "--state", service.state, "--listen", "127.0.0.1:0", status=2)
        same_port = run_cli(*second, "--state", tmp_path / "b", "--listen", service.url[7:], status=2)
    assert "another service is using this state folder" in same_state.stderr
    assert "cannot listen on" in same_port.stderr
