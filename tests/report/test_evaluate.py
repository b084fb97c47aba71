import json
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

import plantwatch
from monitor.errors import PlantwatchError
from monitor.models import load_version
from monitor.settings import ReadSettings, TrainSettings
from offline import simulate
from offline.evaluate import Referee, describe, evaluate_files
from offline.history import read_history
from tests.support.programs import run_cli


def flags(text):
    return np.array([mark == "#" for mark in text])


def referee(truth, **read):
    frame = pd.DataFrame({"flow": np.arange(len(truth)) % 7 * 1.5, "fault": flags(truth).astype(int)})
    settings = TrainSettings(read=ReadSettings(label="fault", **read))
    return Referee(read_history([frame], settings), settings)


def test_a_series_is_judged_by_fault_and_is_not_point_adjusted():
    truth = "....####........####........"
    alarm = "......##..#................."
    result = referee(truth, period=60.0).judge(flags(alarm))
    assert (result.faults, result.caught, result.false_alarms) == (2, 1, 1)
    assert result.series.median_delay == 120
    assert result.rows.recall == 2 / 8
    assert result.cost == 10 * (0.5 + 1) + 1 + 1 / 4


def test_independent_rows_are_judged_one_by_one():
    result = referee("....####........####........").judge(flags("......##..#................."))
    assert (result.faults, result.caught, result.false_alarms) == (8, 2, 1)
    assert (result.cost, result.never_alarm, result.always_alarm) == (61, 80, 20)


def test_the_command_counts_the_alarms_that_score_writes(acid_model, tmp_path):
    frame = simulate.acid(seed=1, period=1)
    frame.to_csv(file := tmp_path / "later.csv", index=False)
    figures = json.loads(run_cli("evaluate", acid_model, file, "--json").stdout)
    alarm = plantwatch.load(acid_model).score(file)["alarm"]
    assert figures["faults"] == len(simulate.plan_faults(seed=1))
    assert figures["rows"]["caught"] == (alarm & frame["fault"]).sum()
    assert figures["raises"] == (np.diff(alarm, prepend=0) == 1).sum()
    assert dict(describe(figures))["Faults caught"] == f"{figures['caught']} of 10"


def test_figures_on_the_training_file_are_said_to_flatter(tmp_path):
    seen, unseen = tmp_path / "seen.csv", tmp_path / "unseen.csv"
    for seed, path in enumerate((seen, unseen)):
        simulate.acid(400, seed).to_csv(path, index=False)
    plantwatch.train(seen, tmp_path / "model", label="fault")
    version = load_version(tmp_path / "model")
    assert "flatter" in evaluate_files(version, [seen], ReadSettings())["reading"][-1]
    assert "flatter" not in evaluate_files(version, [unseen], ReadSettings())["reading"][-1]


def test_a_label_free_model_is_judged_once_faults_are_named(label_free_model):
    version, frame = load_version(label_free_model), simulate.acid(seed=1, period=1)
    unjudged = evaluate_files(version, [frame], ReadSettings())
    assert unjudged["alarms"] > 0
    assert "--label" in dict(describe(unjudged))["Faults caught"]
    assert evaluate_files(version, [frame], ReadSettings(label="fault"))["faults"] == 10


@pytest.mark.parametrize("incident", [0, 1])
def test_one_class_alone_gives_valid_json(shift_model, incident):
    frame = simulate.shifts(50, seed=1).assign(incident=incident)
    figures = evaluate_files(load_version(shift_model), [frame], ReadSettings())
    assert json.loads(json.dumps(figures, allow_nan=False))["rows"]["roc_auc"] is None
    assert dict(describe(figures))["Faults caught"].endswith(f"of {50 * incident}")


def test_a_missing_label_column_is_named(shift_model):
    with pytest.raises(PlantwatchError, match="incident"):
        evaluate_files(
            load_version(shift_model), [simulate.shifts(50).drop(columns="incident")], ReadSettings()
        )


def test_blank_labels_are_not_judged_flawless(shift_model):
    with pytest.raises(PlantwatchError, match="every label is blank"):
        evaluate_files(load_version(shift_model), [simulate.shifts(50).assign(incident=None)], ReadSettings())


def test_the_command_says_whose_events_it_used_and_which_it_could_not(acid_model, tmp_path):
    simulate.acid(200, period=1, start=datetime(2025, 2, 1, tzinfo=UTC)).to_csv(
        tmp_path / "a.csv", index=False
    )
    events = tmp_path / "events.csv"
    events.write_text("start,end\n2025-02-01T00:01Z,2025-02-01T00:02Z\n2052-02-01T00:01Z,2052-02-01T00:02Z\n")
    said = run_cli("evaluate", acid_model, tmp_path / "a.csv", "--events", events).stderr
    assert f"1 fault over 61 records, from the events in {events}" in said
    assert "cover no record: 1 of 2" in said
