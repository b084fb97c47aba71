"""Training from the command line and from Python."""

import re
import subprocess
import sys

import pandas as pd
import pytest

import plantwatch
from monitor.models import load_version
from offline.simulate import acid, shifts
from tests.support.plants import assert_same_scores
from tests.support.programs import ROOT, run_cli
from tests.support.service import read_scores


def test_the_command_line_and_python_give_the_same_model(acid_model, tmp_path):
    acid(period=1).to_csv(file := tmp_path / "history.csv", index=False)
    trained = run_cli("train", file, "--label", "fault", "--out", tmp_path / "model")
    assert "1,440" in trained.stdout
    assert str(tmp_path / "model/1/report.html") in trained.stdout
    scores = read_scores(run_cli("score", tmp_path / "model", file).stdout)
    assert_same_scores(scores, plantwatch.load(acid_model).score(acid(period=1)))


def test_options_override_a_file_of_training_settings(tmp_path):
    (config := tmp_path / "train.yaml").write_text(
        "read: {ignore: fault}\ncost_miss: 3\nfalse_alarms: 1/week\n"
    )
    plantwatch.train(acid(faults=[]), tmp_path / "model", config=config, false_alarms="2/day")
    settings = load_version(tmp_path / "model").details["settings"]
    assert (settings["read"]["ignore"], settings["cost_miss"], settings["false_alarms"]) == (["fault"], 3, 2)


def test_a_plant_file_trains_each_model_on_its_history(tmp_path):
    for seed, name in enumerate(["east", "west"]):
        acid(600, seed, faults=[]).drop(columns="fault").to_csv(tmp_path / f"{name}.csv", index=False)
    (config := tmp_path / "plant.yaml").write_text(
        """
        models:
          east: {path: east, history: east.csv}
          west: {path: west, history: west.csv, training: {signals: {acid: {unit: t/h}}}}
        """
    )
    run_cli("train", "--config", config)
    assert [load_version(tmp_path / name).model.schema.signals[0].unit for name in ("east", "west")] == [
        "",
        "t/h",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lable": "incident"}, "no option 'lable'"),
        ({"label": "incident", "cost_miss": -1}, "cost_miss"),
        ({"label": "incident", "cost_miss": float("inf")}, "cost_miss"),
        ({"label": "incident", "period": "often"}, "period: 'often' is not a duration"),
        ({"label": "incident", "method": "magic"}, "magic"),
        ({"label": "accident"}, "accident"),
    ],
)
def test_a_wrong_option_is_named_and_writes_nothing(tmp_path, options, message):
    with pytest.raises(plantwatch.PlantwatchError, match=message):
        plantwatch.train(shifts(500), tmp_path / "model", **options)
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        "train absent.csv --out model",
        "train calm.csv --label incident --out model",
        "train one.csv --label incident --out model",
        "train calm.csv",
        "score calm.csv calm.csv",
        "serve --model absent",
        "export records --state absent",
    ],
)
def test_a_mistake_gets_one_line_and_status_2(tmp_path, arguments):
    calm = shifts(200).assign(incident=0)
    calm.to_csv(tmp_path / "calm.csv", index=False)
    pd.concat([calm, calm.tail(1).assign(incident=1)]).to_csv(tmp_path / "one.csv", index=False)
    assert re.fullmatch(r"plantwatch: .+\n", run_cli(*arguments.split(), status=2, cwd=tmp_path).stderr)


@pytest.mark.parametrize("form", [pd.Series, dict, lambda row: row.to_numpy(), lambda _: None])
def test_a_row_that_is_no_dataframe_gets_advice(shift_model, form):
    with pytest.raises(plantwatch.PlantwatchError, match="must be a DataFrame"):
        plantwatch.load(shift_model).score(form(shifts(50).iloc[0]))


def test_a_file_given_as_the_model_is_named_as_one():
    with pytest.raises(plantwatch.PlantwatchError, match="this is a file"):
        plantwatch.load(__file__)


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "plantwatch", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "train" in result.stdout
    assert not re.search(r"\| +(numpy|numba|pandas|sklearn|flask)$", result.stderr, re.MULTILINE)


def test_the_python_pages_examples_run(tmp_path):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    run_cli("simulate", "shifts", "--rows", "1500", "--out", tmp_path / "shifts.csv")
    subprocess.run([sys.executable, "-c", "\n".join(examples)], cwd=tmp_path, check=True)
    assert (tmp_path / "model/1/report.html").exists()
