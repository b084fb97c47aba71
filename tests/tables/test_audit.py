import numpy as np
import pytest

import plantwatch
from monitor.settings import ReadSettings, TrainSettings
from offline import audit
from offline.history import read_history

SETTINGS = TrainSettings(read=ReadSettings(label="fault"))
RANDOM = np.random.default_rng(0)
NOISE, ORDER = RANDOM.random(400), RANDOM.permutation(400)


@pytest.mark.parametrize(
    ("name", "column", "cause"),
    [
        ("ticket", lambda fault: 7000 + ORDER, "identifier"),
        ("entry", lambda fault: np.cumsum(1 + ORDER % 9), "identifier"),
        ("part_id", lambda fault: ORDER * 99_991, "identifier"),
        ("copy", lambda fault: 1 - fault, "gives the label away"),
        ("cause", lambda fault: np.where(fault & (NOISE < 0.5), "wear", "running"), "gives the label away"),
        ("downtime", lambda fault: fault * NOISE, "gives the label away"),
        ("repair", lambda fault: np.where(fault, NOISE, np.nan), "gives the label away"),
    ],
)
def test_identifiers_and_outcomes_are_left_out_by_name(name, column, cause, make_table):
    table = make_table()
    history = audit.screen(read_history([table.assign(**{name: column(table["fault"])})], SETTINGS), SETTINGS)
    assert history.schema.names == ["heat", "noise", "shift"]
    assert history.records.values.shape[1] == 3
    assert name in history.summary[-1]
    assert cause in history.summary[-1]


def test_sound_columns_stay_and_are_not_suspected(make_table):
    table = make_table().assign(energy=(NOISE * 1e7).round(), rare=np.arange(400) == 3)
    history = read_history([table.sort_values("energy")], SETTINGS)
    assert audit.screen(history, SETTINGS) is history
    assert not audit.suspicions(history)


def test_a_column_that_tells_alone_stays_but_is_named(make_table):
    table = make_table()
    history = audit.screen(read_history([table.assign(lab=table["fault"] + NOISE / 2)], SETTINGS), SETTINGS)
    assert "lab" in history.schema.names
    assert [line.split()[0] for line in audit.suspicions(history)] == ["lab"]


def test_scoring_needs_no_column_that_was_left_out_and_keep_overrules(make_table, tmp_path):
    table, options = make_table(), {"label": "fault", "method": "logistic"}
    leaky = table.assign(trip=table["fault"])
    model = plantwatch.train(leaky, tmp_path, **options)
    assert model.score(table).equals(model.score(leaky))
    kept = plantwatch.train(leaky, tmp_path, keep=["trip"], **options)
    assert "trip" in kept.signals
    assert kept.findings[0].startswith("trip alone")
    with pytest.raises(plantwatch.PlantwatchError, match="no signal is called 'trap'"):
        plantwatch.train(leaky, tmp_path, keep=["trap"], **options)


def test_of_the_public_tables_only_the_known_leaks_are_left_out(public_data):
    for path in (public_data / "tables").glob("*.csv"):
        leaks = {"TWF", "HDF", "PWF", "OSF"} if path.stem == "ai4i2020" else set()
        settings = TrainSettings(read=ReadSettings(label="Machine failure" if leaks else "label"))
        history = read_history([path], settings)
        assert {*history.schema.names} - {*audit.screen(history, settings).schema.names} == leaks, path.name
