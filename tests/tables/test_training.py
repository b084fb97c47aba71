import numpy as np
import pytest

import plantwatch
from monitor.models import load_version
from offline.metrics import confusion


@pytest.fixture(scope="module")
def model(make_table, tmp_path_factory):
    return plantwatch.train(make_table(800), tmp_path_factory.mktemp("rows"), label="fault")


def quick(table, folder, **options):
    return plantwatch.train(table, folder, **{"label": "fault", "method": "logistic", **options})


def test_the_printed_cost_holds_on_new_rows(model, make_table):
    new, printed = make_table(8000, seed=1), model.estimate
    cost = confusion(new["fault"].to_numpy(), model.score(new)["alarm"]).cost(10, 1) / 10
    assert printed["low"] < cost < printed["high"] < printed["never_alarm"] / 2
    assert f"of {printed['faults']} faults" in " ".join(model.summary)
    assert "Resampling did not help" in " ".join(model.summary)
    assert not model.findings


def test_the_same_seed_gives_the_same_model_on_any_number_of_cores(model, make_table, tmp_path, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    plantwatch.train(make_table(800), tmp_path, label="fault")
    first, second = (load_version(folder).model for folder in (model.report.parents[1], tmp_path))
    assert first.detector_key == second.detector_key


def test_a_score_does_not_depend_on_the_batch(model):
    classifier = load_version(model.report.parents[1]).model.detector.classifier
    values = np.random.default_rng(0).normal([60, 0, 1], [5, 1, 0], (2500, 3))
    pieces = [classifier.probability(piece) for piece in np.split(values, [1, 2, 9, 140])]
    assert np.array_equal(np.concatenate(pieces), classifier.probability(values))


def test_the_reason_names_the_column_at_fault(model, make_table):
    scored = model.score(make_table(2).assign(heat=[75.0, 55.0], noise=0.0))
    assert scored["alarm"].tolist() == [1, 0]
    assert scored["reason"][0].startswith("heat 75, usually 5")
    assert "noise" not in scored["reason"][0]


def test_missing_cells_and_unseen_categories_are_scored(model, make_table):
    rows = make_table(4).assign(
        heat=[75, 52, 75, np.nan], noise=[np.nan, np.nan, 1e20, 0], shift=["weekend", None, "day", "day"]
    )
    scored = model.score(rows)
    assert scored["score"].between(0, 1).all()
    assert scored["alarm"].tolist()[:2] == [1, 0]


def test_training_copes_with_gaps_constants_and_a_wild_value(make_table, tmp_path):
    table = make_table().assign(constant=1.0)
    table.loc[::7, "heat"], table.loc[::5, "shift"], table.loc[3, "heat"] = np.nan, None, -9999
    printed = plantwatch.train(table, tmp_path, label="fault").estimate
    assert printed["cost"] < 0.6 * printed["never_alarm"]


@pytest.mark.parametrize("method", ["adasyn+svm", "weighted+naive-bayes", "smote+tree", "focal"])
def test_each_kind_of_scorer_survives_the_model_folder(method, make_table, tmp_path):
    quick(make_table(), tmp_path, method=method)
    assert plantwatch.load(tmp_path).score(make_table(2).assign(heat=[72, 55]))["alarm"].tolist() == [1, 0]


def test_shuffled_labels_do_no_better_than_the_trivial_policy(make_table, tmp_path):
    table = make_table(600)
    table["fault"] = np.random.default_rng(0).permutation(table["fault"])
    model = plantwatch.train(table.iloc[np.tile(np.arange(600), 2)], tmp_path, label="fault")
    assert model.estimate["high"] >= min(model.estimate["never_alarm"], model.estimate["always_alarm"])
    assert "no better than" in model.findings[-1]


def test_a_dearer_miss_catches_more(make_table, tmp_path):
    cheap, dear = (quick(make_table(), tmp_path, cost_miss=cost).estimate for cost in (1, 50))
    assert dear["caught"] > cheap["caught"]
    assert dear["false_alarms"] > cheap["false_alarms"]


@pytest.mark.parametrize(
    ("faults", "message"), [(0, "class|no fault"), (400, "class"), (4, "too few faults")]
)
def test_labels_that_cannot_be_learned_are_refused(faults, message, make_table, tmp_path):
    with pytest.raises(plantwatch.PlantwatchError, match=message):
        quick(make_table().assign(fault=(np.arange(400) < faults).astype(int)), tmp_path)


def test_constant_signals_are_refused(make_table, tmp_path):
    with pytest.raises(plantwatch.PlantwatchError, match="constant"):
        quick(make_table().assign(heat=1.0, noise=0.0, shift="day"), tmp_path)


def test_five_faults_train_with_a_caution(make_table, tmp_path):
    table = make_table(60)
    table["fault"] = (table["heat"].rank() > 55).astype(int)
    assert "only 5 faults" in " ".join(plantwatch.train(table, tmp_path, label="fault").findings)


def test_alarm_limits_hold_whatever_the_classifier_thinks(make_table, tmp_path):
    model = quick(make_table(), tmp_path, signals={"heat": {"alarm_below": 40}})
    scored = model.score(make_table(2).assign(heat=[39, 41]))
    assert scored["alarm"].tolist() == [1, 0]
    assert scored["reason"][0] == "heat 39, past its alarm limit"


def test_without_labels_the_unusual_rows_alarm(make_table, tmp_path):
    model = plantwatch.train(make_table(2000).drop(columns="fault"), tmp_path)
    assert 0.003 < model.score(make_table(4000, seed=1))["alarm"].mean() < 0.02
    assert model.score(make_table(1).assign(heat=30))["reason"][0].startswith("heat 30")
