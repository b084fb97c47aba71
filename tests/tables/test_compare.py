import json

import numpy as np
import pytest
from typer.testing import CliRunner

from monitor.errors import PlantwatchError
from offline import compare
from offline.contest.candidates import METHODS
from plantwatch.cli import app


@pytest.fixture
def run(make_table, tmp_path, monkeypatch):
    """Only the quick classifiers enter; test_contest.py fits every method."""
    quick = {name: one for name, one in METHODS.items() if name.endswith(("logistic", "tree", "focal"))}
    monkeypatch.setattr(compare, "METHODS", quick)
    monkeypatch.chdir(tmp_path)
    make_table().to_csv("rows.csv", index=False)
    return lambda *options: CliRunner().invoke(app, ["compare", "rows.csv", *options], catch_exceptions=False)


def test_json_holds_every_measure_at_both_thresholds(run, tmp_path):
    results = {one["method"]: one for one in json.loads(run("--label", "fault", "--json").stdout)["methods"]}
    plain, smote = results["plain+logistic"], results["smote+logistic"]
    assert len(results) == 15
    assert list(plain["tuned"]) == ["accuracy", "precision", "recall", "f1", "g_mean", "cost"]
    assert smote["at_half"]["recall"] > plain["at_half"]["recall"]
    assert plain["tuned"]["cost"] < plain["at_half"]["cost"]
    assert smote["roc_auc"] == pytest.approx(plain["roc_auc"], abs=0.02)
    assert (tmp_path / "samplers.png").read_bytes().startswith(b"\x89PNG")


def test_the_table_goes_to_standard_output_and_progress_does_not(run, tmp_path, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    result = run("--label", "fault", "--plot", "where.svg")
    assert result.stdout.count("\nkmeans-smote-lof+tree ") == 2
    assert "Cheapest at the tuned threshold" in result.stdout
    assert "Fitting" in result.stderr
    assert "Fitting" not in result.stdout
    assert "<svg" in (tmp_path / "where.svg").read_text()


def test_it_needs_labels(run):
    with pytest.raises(PlantwatchError, match="--label"):
        run("--ignore", "fault")


def test_a_series_is_tested_on_blocks_that_keep_faults_whole():
    labels = np.tile(np.repeat([0, 1, 0], [20, 6, 4]), 7)
    folds = compare._blocks(labels)
    assert np.array_equal(np.concatenate([test for _, test in folds]), np.arange(len(labels)))
    assert [labels[test].sum() for _, test in folds] == [12, 12, 6, 6, 6]
    with pytest.raises(PlantwatchError, match="too few separate faults"):
        compare._blocks(labels[:60])
