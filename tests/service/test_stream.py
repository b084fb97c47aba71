"""What comes out of the service, for what goes in."""

import os

import numpy as np
import pandas as pd
import pytest

import plantwatch
from offline import simulate
from tests.support.plants import assert_same_scores, count_raises, lines, scored_offline
from tests.support.programs import run_cli
from tests.support.service import as_messages, listening, publish, read_scores

ROW_COLUMNS = ["asset", "score", "alarm", "state", "reason"]


def roughened(stream, seed):
    """With gaps, empty cells and a stuck meter."""
    random = np.random.default_rng(seed)
    stream = stream[(random.random(len(stream)) > 0.02) & (stream.index % 700 > 60)].copy()
    stream.loc[random.random(len(stream)) < 0.02, "catalyst"] = np.nan
    stream.loc[stream.index[900:1200], "acid"] = 35.0
    return stream


@pytest.mark.parametrize(("model", "seed"), [("acid_model", 10), ("label_free_model", 20)])
def test_a_broker_gives_the_scores_and_alarms_of_a_file(request, serve, broker, model, seed):
    model, stream = request.getfixturevalue(model), roughened(lines(3, 600, seed), seed)
    expected = scored_offline(model, stream)
    assert {"normal", "alarm", "bad_data"} <= set(expected["state"])
    with serve(model) as service:
        publish(broker, as_messages(stream))
        service.wait_for_records(len(stream))
        assert service.metric("records_scored_total") == len(stream)
        assert service.metric("alarms_total") == count_raises(expected)
    assert_same_scores(read_scores(run_cli("export", "records", "--state", service.state).stdout), expected)
    assert len(read_scores(run_cli("export", "alarms", "--state", service.state).stdout)) == count_raises(
        expected
    )


def replayed_equals_scored(service, broker, model, file):
    expected = read_scores(run_cli("score", model, file).stdout)
    assert 0 < expected["alarm"].mean() < 1
    with service:
        run_cli("replay", file, "--broker", broker.url, "--topic", "plant/{asset}")
        service.wait_for_records(len(expected))
    assert_same_scores(service.records(), expected, ROW_COLUMNS)


def test_shift_records_with_empty_cells_and_equal_rows(serve, broker, shift_model, tmp_path):
    shifts = simulate.shifts(500, seed=3)
    shifts.loc[::7, "overtime"] = np.nan
    pd.concat([shifts, shifts.tail(3), shifts.tail(3)]).to_csv(tmp_path / "shifts.csv", index=False)
    replayed_equals_scored(serve(shift_model), broker, shift_model, tmp_path / "shifts.csv")


def test_coal_mine_shifts_with_letter_valued_columns(serve, broker, public_data, tmp_path):
    file = public_data / "tables/seismic-bumps.csv"
    plantwatch.train(file, tmp_path / "mine", label=pd.read_csv(file).columns[-1])
    replayed_equals_scored(serve(tmp_path / "mine"), broker, tmp_path / "mine", file)


def test_three_meters_with_repeats_and_late_readings_equal_their_file(serve, broker, acid_model, tmp_path):
    random, flows = np.random.default_rng(5), simulate.acid(600, seed=5, period=1).set_index("time")
    meters = [
        flows[name][::step].rename("value").shift(freq=f"{offset}ms").reset_index().assign(tag=name)
        for name, step, offset in [("slurry", 1, 100), ("catalyst", 2, 350), ("acid", 3, 800)]
    ]
    readings = pd.concat(meters).sort_values("time", ignore_index=True)
    readings.to_csv(tmp_path / "long.csv", index=False)
    expected = read_scores(run_cli("score", acid_model, tmp_path / "long.csv").stdout)

    sent = pd.concat([readings, readings.sample(50, random_state=0)], ignore_index=True)
    arrival = sent["time"] + pd.to_timedelta(random.uniform(0, 4, len(sent)), "s")
    sent = sent.loc[arrival.sort_values().index].rename(columns={"tag": "asset"})
    with serve(acid_model, "plant/{asset}/{signal}") as service:
        publish(broker, as_messages(sent, "plant/plant/{asset}"))
        service.wait_for_records(len(expected))
        assert service.metric("readings_dropped_total", reason="duplicate") == 50
    assert expected["alarm"].any()
    assert_same_scores(service.records(), expected)


def test_more_bad_messages_than_any_window_holds_do_not_stop_scoring(serve, broker, acid_model):
    junk = [b"", b"\xff\x00", b"{", b"[[[[", b'{"other": 1}', b'{"slurry": 1, "time": "soon"}'] * 2500
    future = '{"time": "2999-01-01T00:00:00Z", "slurry": 100, "catalyst": 6, "acid": 35}'
    stream = lines(1, 100)
    with serve(acid_model) as service:
        publish(broker, [("plant/line-0", payload) for payload in [*junk, future]] + as_messages(stream))
        service.wait_for_records(100)
        assert service.metric("messages_rejected_total") == len(junk) + 1
        assert service.metric("messages_rejected_total", reason="future") == 1
    assert_same_scores(service.records(), scored_offline(acid_model, stream))


def test_alarm_events_are_published_logged_and_never_read_as_input(serve, broker, acid_model):
    stream = lines(1, 120, faults=[simulate.Fault(50, 70, "catalyst", "step", -0.3)])
    with serve(acid_model, "+/+/{asset}") as service, listening(broker) as events:
        publish(broker, as_messages(stream, "site/area/{asset}"))
        service.wait_until(lambda: len(events) >= 2)
        publish(broker, as_messages(lines(1, 1), "site/area/last"))
        service.wait_for_records(121)
        assert service.metric("messages_rejected_total") == 0
    assert [(event["event"], event["asset"]) for event in events[:2]] == [
        ("raise", "line-0"),
        ("clear", "line-0"),
    ]
    assert events[0]["reason"].startswith("catalyst")
    assert events[0]["reason"] in service.log.read_text()


def test_serving_imports_no_training_library(serve, broker, acid_model):
    with serve(acid_model, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}) as service:
        publish(broker, as_messages(lines(1, 300)))
        service.wait_for_records(300)
        service.get("/metrics")
    imported = {line.rpartition("|")[2].strip() for line in service.log.read_text().splitlines()}
    assert "numba" in imported
    assert not imported & {"pandas", "sklearn", "imblearn"}
