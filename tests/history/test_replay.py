import threading

import numpy as np
import pandas as pd
import pytest

from monitor.errors import PlantwatchError
from monitor.settings import BrokerSettings, ReadSettings
from offline import simulate
from offline.replay import replay_files
from tests.history.forms import csv, long, write
from tests.support.programs import Broker, run_cli, wait_until
from tests.support.service import Served, listening, read_scores


def replay(broker, sources, topic="plant/{asset}", **options):
    return replay_files(sources, BrokerSettings(url=broker.url), topic, **options)


def heard_from(broker, sources, topic="plant/{asset}", subscription="#", **options):
    with listening(broker, subscription) as heard:
        sent = replay(broker, sources, topic, **options)
        wait_until(lambda: len(heard) >= sent)
    return heard


def served_and_scored(broker, model, path, topic="plant/{asset}", *options):
    expected = read_scores(run_cli("score", model, path).stdout)
    with Served(
        path.parent / "service", "--model", model, "--broker", broker.url, "--topic", topic
    ) as service:
        run_cli("replay", path, "--broker", broker.url, "--topic", topic, *options)
        service.wait_for_records(len(expected))
        return service.records()[: len(expected)], expected


def test_a_messy_series_is_served_as_it_is_scored(broker, acid_model, tmp_path):
    flows = simulate.acid(400, seed=4, period=1).astype({"acid": object})
    flows.loc[[50, 51, 90], "acid"] = ["I/O Timeout", None, None]
    path = write(tmp_path / "a.csv", "Acid plant\n" + csv(flows, sep=";"))
    served, scored = served_and_scored(broker, acid_model, path)
    pd.testing.assert_frame_equal(served, scored)
    assert {"alarm", "bad_data", "normal"} <= set(scored["state"])


def test_separate_readings_are_served_as_they_are_scored(broker, acid_model, tmp_path):
    rows = long(simulate.acid(400, seed=4, period=1)).sample(frac=0.8, random_state=0)
    served, scored = served_and_scored(
        broker, acid_model, write(tmp_path / "a.csv", csv(rows)), "p/{asset}/{signal}"
    )
    pd.testing.assert_frame_equal(served, scored)


def test_independent_rows_are_served_as_they_are_scored(broker, shift_model, tmp_path):
    shifts = simulate.shifts(300, seed=4).astype(object)
    shifts = shifts.mask(np.random.default_rng(0).random(shifts.shape) < 0.05)
    shifts.iloc[5], shifts.iloc[6, :3] = shifts.iloc[4], "new"
    served, scored = served_and_scored(broker, shift_model, write(tmp_path / "a.csv", csv(shifts)))
    pd.testing.assert_frame_equal(served.drop(columns="time"), scored.drop(columns="time"))


def test_rows_with_a_period_get_the_times_that_score_gives_them(broker):
    rows = pd.DataFrame({"flow": [1.5, None], "crew": ["a", "b"]})
    assert heard_from(broker, [rows, rows[:1]], read=ReadSettings(period=180.0)) == [
        {"time": "1970-01-01T00:00:00Z", "flow": 1.5, "crew": "a"},
        {"time": "1970-01-01T00:03:00Z", "flow": None, "crew": "b"},
        {"time": "1970-01-01T00:06:00Z", "flow": 1.5, "crew": "a"},
    ]


def test_a_name_stays_one_level_of_the_topic(broker, frame):
    with listening(broker, "p/a%2F%23/acid") as heard:
        assert replay(broker, [frame[:2]], "p/{asset}/{signal}", asset_name="a/#") == 8
        wait_until(lambda: len(heard) == 2)
    assert [message["value"] for message in heard] == frame["acid"][:2].tolist()


def test_files_that_overlap_are_merged_by_time(broker, frame):
    heard = heard_from(broker, [frame[:3].assign(asset="A"), frame[2::-1].assign(asset="B")], "plant")
    assert [message["asset"] for message in heard] == list("ABABAB")


def test_live_times_keep_their_spacing_and_end_now(broker, frame):
    before = pd.Timestamp.now("UTC")
    times = pd.to_datetime([m["time"] for m in heard_from(broker, [frame[:5]], live=True, speed=3600)])
    assert (times.diff()[1:] == pd.Timedelta("3min")).all()
    assert before - pd.Timedelta("1s") <= times[-1] <= pd.Timestamp.now("UTC")


def test_it_keeps_pace_until_it_is_stopped(broker, frame):
    stop = threading.Event()
    with listening(broker, "#") as heard:
        threading.Thread(target=lambda: wait_until(lambda: heard) and stop.set()).start()
        assert replay(broker, [frame], speed=1, stop=stop) == 1


def test_nothing_is_lost_when_the_broker_restarts(tmp_path):
    rows = pd.DataFrame({"a": np.arange(3000) + 0.5})
    with Broker(tmp_path / "broker") as broker, listening(broker, "plant/#") as heard:
        sender = threading.Thread(target=replay, args=(broker, [rows]), kwargs={"speed": 2000})
        sender.start()
        wait_until(lambda: len(heard) > 200)
        broker.stop()
        broker.start()
        sender.join()
        wait_until(lambda: len({message["a"] for message in heard}) == len(rows))


def test_a_mistake_late_in_a_file_is_found_before_anything_is_sent(broker, frame, tmp_path, small_chunks):
    with listening(broker, "#") as heard:
        with pytest.raises(PlantwatchError, match="row 602"):
            replay(broker, [write(tmp_path / "a.csv", csv(frame) + "1,2,3,4,5,6\n")])
        replay(broker, [frame[-1:]])
        assert len(wait_until(lambda: heard)) == 1
        assert heard[0]["acid"] == frame["acid"].iloc[-1]


def test_refusals(frame, tmp_path, monkeypatch):
    closed = Broker(tmp_path / "closed", "allow_anonymous false")
    with pytest.raises(PlantwatchError, match=r"--topic: .* cannot hold \+ or #"):
        replay(closed, [frame], "plant/#")
    with pytest.raises(PlantwatchError, match=r"leave out \{signal\}"):
        replay(closed, [frame.drop(columns="time")], "plant/{signal}")
    with closed, pytest.raises(PlantwatchError, match=r"refused us .* password"):
        replay(closed, [frame])
    monkeypatch.setattr("offline.publisher.CONNECT_SECONDS", 0.2)
    with pytest.raises(PlantwatchError, match="does not answer"):
        replay(closed, [frame])
