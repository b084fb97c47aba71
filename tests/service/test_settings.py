"""A running service under changing settings and models."""

import shutil
import signal

import pandas as pd
import pytest
import yaml

import plantwatch
from monitor import models
from offline import simulate
from tests.support.plants import assert_same_scores, lines, scored_offline
from tests.support.service import Served, as_messages, listening, publish

LASTING_FAULT = [simulate.Fault(50, 200, "acid", "step", 0.3)]


@pytest.fixture
def configure(tmp_path, broker):
    def write(models, **settings):
        file = tmp_path / "plant.yaml"
        file.write_text(yaml.safe_dump({"broker": {"url": broker.url}, "models": models, **settings}))
        return file

    return write


def on(path, *topics, **settings):
    return {"path": str(path), "inputs": [{"topic": topic} for topic in topics], **settings}


def reload(service):
    def answers():
        return sum(map(service.log.read_text().count, ["were reloaded", "old settings stay"]))

    before = answers()
    service.process.send_signal(signal.SIGHUP)
    service.wait_until(lambda: answers() > before)


def test_a_reload_takes_a_good_file_and_refuses_a_bad_one(
    configure, broker, acid_model, shift_model, tmp_path
):
    stream, acid = lines(1, 200), on(acid_model, "plant/{asset}")
    file = configure({"acid": acid})
    with Served(tmp_path, "--config", file) as service:
        publish(broker, as_messages(stream[:100]))
        file.write_text("models: [")
        reload(service)
        assert service.metric("settings_refused") == 1
        configure({"acid": acid, "crews": on(shift_model, "shifts/{asset}")})
        reload(service)
        assert service.metric("settings_refused") == 0
        service.wait_until(lambda: service.status("/readyz") == 200)
        publish(broker, as_messages(stream[100:]) + as_messages(simulate.shifts(5), "shifts/night"))
        service.wait_for_records(205)
    assert_same_scores(service.records().query("asset == 'line-0'"), scored_offline(acid_model, stream))


def test_a_retired_asset_leaves_the_metrics_and_its_alarm_ends(configure, broker, acid_model, tmp_path):
    file = configure({"acid": on(acid_model, "plant/{asset}")})
    with Served(tmp_path, "--config", file) as service, listening(broker) as events:
        publish(broker, as_messages(lines(2, 200, faults=LASTING_FAULT)[:200]))
        service.wait_for_records(200)
        configure({"acid": on(acid_model, "plant/{asset}", retired=["line-1"])})
        reload(service)
        service.wait_until(lambda: events and events[-1]["event"] == "clear")
        assert events[-1]["asset"] == "line-1"
        assert service.metric("alarm_active", asset="line-1") is None
        assert service.metric("alarm_active", asset="line-0") == 1


def test_a_new_version_keeps_the_alarm_and_a_damaged_one_is_refused(serve, broker, acid_model, tmp_path):
    folder, stream = shutil.copytree(acid_model, tmp_path / "acid"), lines(1, 300, faults=LASTING_FAULT)
    with serve(folder) as service:
        publish(broker, as_messages(stream[:100]))
        service.wait_for_records(100)
        plantwatch.train(simulate.acid(seed=7, period=1), folder, label="fault")
        service.wait_until(lambda: service.metric("model_version") == 2)
        publish(broker, as_messages(stream[100:150]))

        shutil.copytree(folder / "2", folder / "3")
        (folder / "3" / models.ARRAYS).write_bytes(b"damaged")
        (folder / models.POINTER).write_text("3\n")
        service.wait_until(lambda: "version 2 stays in service" in service.log.read_text())
        publish(broker, as_messages(stream[150:]))
        service.wait_for_records(300)
    alarm = service.records()["alarm"]
    assert alarm[60:200].all()
    assert not alarm[220:].all()


def test_silence_is_bad_data_and_the_alarm_holds(configure, broker, acid_model, tmp_path):
    file = configure({"acid": on(acid_model, "plant/{asset}", wait="100ms", assets=["absent"])})
    with Served(tmp_path, "--config", file) as service:
        publish(broker, as_messages(lines(1, 200, faults=LASTING_FAULT)[:100]))
        service.wait_for_records(100)
        service.wait_until(lambda: service.metric("state", state="bad_data") == 2)
        assert service.metric("score") is None
        assert service.metric("alarm_active", asset="line-0") == 1
        assert "slurry is silent" in service.get("/api/assets")


def test_assets_past_the_limit_are_counted_and_make_no_series(configure, broker, acid_model, tmp_path):
    file = configure({"acid": on(acid_model, "plant/{asset}")}, max_assets=2)
    with Served(tmp_path, "--config", file) as service:
        publish(broker, as_messages(lines(3, 10)))
        service.wait_until(lambda: service.metric("messages_rejected_total", reason="too_many_assets") == 10)
        assert service.metric("state", asset="line-2") is None


def test_retention_keeps_the_records_of_alarms(configure, broker, acid_model, tmp_path):
    stream = lines(1, 300, faults=LASTING_FAULT)
    expected = scored_offline(acid_model, stream).reset_index(drop=True)
    # The record that clears an alarm belongs to it, and the newest always stays.
    kept = expected[(expected["alarm"].rolling(2, 1).max() > 0) | (expected.index == 299)]
    file = configure({"acid": on(acid_model, "plant/{asset}")}, retention="1s")
    with Served(tmp_path, "--config", file) as service:
        publish(broker, as_messages(stream))
        service.wait_until(lambda: service.metric("records_scored_total") == 300)
        service.wait_until(lambda: service.stored() <= len(kept))
    assert_same_scores(service.records(), kept)


def test_two_replicas_together_equal_one_service(configure, broker, acid_model, tmp_path):
    inputs = [{"topic": f"{side}/{{asset}}", "replica": side} for side in ("east", "west")]
    file, stream = configure({"acid": {"path": str(acid_model), "inputs": inputs}}), lines(4, 300)
    is_east = stream["asset"] < "line-2"
    east, west = (Served(tmp_path / side, "--config", file, "--replica", side) for side in ("east", "west"))
    with east, west, Served(tmp_path / "whole", "--config", file) as whole:
        publish(broker, as_messages(stream[is_east], "east/{asset}"))
        publish(broker, as_messages(stream[~is_east], "west/{asset}"))
        for service, count in [(east, 600), (west, 600), (whole, 1200)]:
            service.wait_for_records(count)
    assert_same_scores(pd.concat([east.records(), west.records()]), whole.records())
