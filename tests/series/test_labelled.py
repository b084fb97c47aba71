"""With labels: the classifier, tuning by cost, and the tune command."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import plantwatch
from monitor.core.batches import Records, concatenate, take
from monitor.errors import PlantwatchError
from monitor.models import load_version
from offline.evaluate import Referee
from offline.series.folds import blocked_folds
from offline.series.outcome import Costs, judge, runs
from offline.simulate import Fault, acid
from plantwatch.cli import app
from tests.series.plants import Plant, first_reason, raises, wander


def subtle(rows, seed):
    """Faults that stay inside the normal range: the flow drops a little from wherever it was."""
    random = np.random.default_rng(seed)
    fault = (np.arange(rows) % 400 >= 340).astype(int)
    flow = 50 + 4 * wander(random, rows, 0.9999) + random.normal(size=rows) - 3 * fault
    return pd.DataFrame({"flow": flow, "heat": random.normal(size=rows), "fault": fault})


@pytest.fixture(scope="module")
def classified():
    return Plant(subtle(6000, 0), label="fault", method="boosting")


def test_the_method_is_honoured_and_finds_the_faults_it_was_shown(classified):
    assert [standing.name for standing in classified.trained.standings] == ["plain+boosting"]
    frame = subtle(10_000, 0)[6000:].reset_index(drop=True)
    scored = classified.score(frame)
    assert scored["alarm"][frame["fault"] == 1].mean() > 0.8
    assert scored["alarm"][frame["fault"] == 0].mean() < 0.1
    assert scored["reason"][frame["fault"] == 1].str.startswith("flow").mean() > 0.75


def test_a_labelled_model_catches_a_fault_it_never_saw(classified):
    frame = subtle(6000, 0)[:300].copy()
    frame.loc[200:, "heat"] += 5
    assert classified.score(frame)["reason"][212:].str.startswith("heat").all()


def test_the_estimate_is_the_cost_of_the_held_out_alarms(classified):
    result = Referee(classified.history, classified.settings).judge(classified.trained.held_out.alarm)
    estimate = classified.trained.estimate
    assert estimate.low < estimate.cost < estimate.high < estimate.never_alarm
    assert estimate.cost == pytest.approx(result.cost)


def test_labels_that_mean_nothing_promise_nothing():
    frame = acid(4000, faults=[]).assign(fault=(np.arange(4000) % 200 >= 180).astype(int))
    plant = Plant(frame, label="fault", cost_miss=1)
    estimate = plant.trained.estimate
    assert "no better than never alarming" in plant.said
    assert estimate.cost > 0.9 * estimate.never_alarm


@pytest.mark.parametrize("count", [1, 2, 10])
def test_few_faults_are_enough(count):
    known = [Fault(100 + 130 * at, 115 + 130 * at, "acid", "step", 0.2) for at in range(count)]
    plant = Plant(acid(faults=known), label="fault")
    assert plant.trained.estimate.caught == count
    assert max(plant.trained.importance, key=plant.trained.importance.get) == "acid"
    scored = plant.score(acid(1000, 5, faults=[Fault(500, 520, "catalyst", "step", 0.06)]))
    assert first_reason(scored, 500, 520).startswith("catalyst")
    assert raises(scored) <= 5


def test_rows_of_unknown_label_are_neither_fault_nor_normal():
    frame = acid(faults=[Fault(200, 220, "acid", "step", 0.2), Fault(700, 1100, "slurry", "step", 0.1)])
    frame["fault"] = frame["fault"].mask(frame.index.to_series().between(690, 1110))
    plant = Plant(frame, label="fault")
    assert (plant.trained.estimate.faults, plant.trained.estimate.cost < 10) == (1, True)
    assert plant.score(frame)["alarm"][705:1100].all()


@given(st.lists(st.integers(1, 59), max_size=6), st.randoms(use_true_random=False))
def test_the_detector_gives_the_same_however_records_are_batched(classified, cuts, random):
    detector = classified.model.detector
    asset = np.array([random.randrange(3) for _ in range(60)], np.int32)
    records = take(classified.history.records, slice(320, 380))._replace(asset=asset)
    whole = detector.detect(np.zeros((3, detector.memory_size)), records)
    memory, edges = np.zeros((3, detector.memory_size)), sorted([0, *cuts, 60])
    parts = [detector.detect(memory, take(records, slice(*span))) for span in pairwise(edges)]
    for together, apart in zip(whole, concatenate(parts), strict=True):
        np.testing.assert_array_equal(together, apart)


@given(st.lists(st.tuples(st.integers(1, 80), st.integers(0, 200), st.booleans()), min_size=1, max_size=30))
def test_folds_keep_faults_whole_and_all_hold_normal_records(pieces):
    labels = np.concatenate([[0] * (40 + normal) + [1] * fault for normal, fault, _ in pieces])
    stretch = np.repeat(np.cumsum([new for *_, new in pieces]), [40 + a + b for a, b, _ in pieces])
    fold = blocked_folds(stretch, labels)
    assert all(
        len(set(fold[start:stop])) == 1 for start, stop in zip(*runs(stretch, labels == 1), strict=True)
    )
    assert set(fold[labels == 0]) == set(range(fold.max() + 1))
    assert fold.max() >= 1


def test_neither_silence_nor_chatter_nor_an_alarm_left_on_is_cheap():
    labels = np.array([0] * 40 + [1] * 10 + [0] * 40)
    records = Records(np.zeros(90, np.int32), np.arange(90), np.empty((90, 0)))
    alarms = labels == 1, labels == 2, (labels == 1) & (np.arange(90) % 2 == 0), labels < 2
    assert [judge(records, labels, alarm, 1.0, Costs()).cost for alarm in alarms] == [0, 10, 5 + 4, 8]


def tune(*arguments):
    return CliRunner().invoke(app, ["tune", *map(str, arguments)], catch_exceptions=False).output


def test_tune_adds_a_version_with_the_same_detector(tmp_path):
    plantwatch.train(acid(), tmp_path, label="fault")
    assert "Saved version 2" in tune(tmp_path, "--cost-false-alarm", 200)
    assert "Saved version 3" in tune(tmp_path, "--false-alarms", "1/year")
    first, second, third = (load_version(tmp_path, number) for number in (1, 2, 3))
    assert first.model.detector_key == third.model.detector_key
    assert first.model.policy.threshold < second.model.policy.threshold <= third.model.policy.threshold
    assert third.details["tuned_from"] == 2
    assert third.details["settings"]["cost_false_alarm"] == 200
    assert plantwatch.load(tmp_path).report.read_text().count("Tuned after training") == 1


def test_tune_says_what_it_cannot_do(label_free_model, shift_model):
    for arguments, remedy in (
        ([label_free_model], "say what to change"),
        ([label_free_model, "--cost-miss", 5], "use --false-alarms"),
        ([shift_model, "--cost-miss", 5], "train it again"),
    ):
        with pytest.raises(PlantwatchError, match=remedy):
            tune(*arguments)
