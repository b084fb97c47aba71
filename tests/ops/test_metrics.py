import dataclasses
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from prometheus_client.parser import text_string_to_metric_families

from monitor.core.schema import Schema
from monitor.metrics import HELP, PREFIX, render_metrics
from monitor.status import AssetStatus, ModelStatus, Status
from monitor.store import journal
from monitor.store.database import connect
from monitor.store.retrainings import Retraining, record_retraining
from tests.support.programs import program

MODEL = ModelStatus("acid", Path("model"), 3, Schema(signals=(), period=180.0), 0.7, 1.7e9)
UNHEARD = AssetStatus("line", "acid", "bad_data", "never seen", False, None, None, None, None, 0, 0)


@pytest.fixture
def database(tmp_path):
    with closing(connect(tmp_path, create=True)) as connection:
        connection.execute("INSERT INTO assets VALUES (1, 'line', 'acid')")
        yield connection


def scrape(status, database):
    """Values by metric name, followed by the label values in the labels' alphabetical order."""
    families = text_string_to_metric_families(render_metrics(status, database).decode())
    return {
        (
            sample.name.removeprefix(PREFIX),
            *(value for _, value in sorted(sample.labels.items())),
        ): sample.value
        for family in families
        for sample in family.samples
        if sample.name.startswith(PREFIX)
    }


def busy_status(database):
    now = time.time()
    for verdict in "confirmed", "confirmed", "confirmed", "dismissed":
        alarm, _ = journal.open_alarm(database, 1, start=0, record=1, score=1.0, reason="", now=now)
        journal.close_alarm(database, 1, end=1, record=2)
        journal.judge(database, alarm, verdict, now=now)
    journal.shelve(database, "line", "1h", "overhaul", now=now)
    times = {"finished_at": 5.0, "next_due_at": 9.0}
    run = Retraining(model="acid", outcome="failed", version=None, summary="", figures={}, **times)
    record_retraining(database, run)
    asset = replace(UNHEARD, state="alarm", alarm=True, score=0.9, lag=2.5, alarms=4, drifting=("a", "b"))
    asset = replace(asset, heard_at=now, alarmed_at=now - 1000)
    return Status(rejected={"bad_json": 2}, dropped={"late": 1}, models=(MODEL,), assets=(asset,))


def test_every_metric_is_exported_once_it_is_known(database):
    values = scrape(busy_status(database), database)
    assert {name for name, *_ in values} == set(HELP)
    expected = {
        ("score", "line"): 0.9,
        ("alarm_active", "line"): 1,
        ("alarm_shelved", "line"): 1,
        ("alarms_total", "line"): 4,
        ("state", "line", "alarm"): 1,
        ("state", "line", "normal"): 0,
        ("drifting_signals", "line"): 2,
        ("precision_ratio", "acid"): 0.75,
        ("retraining_outcome", "acid", "failed"): 1,
        ("retraining_due_timestamp_seconds", "acid"): 9,
        ("messages_rejected_total", "bad_json"): 2,
    }
    assert {key: values[key] for key in expected} == expected
    assert values["last_alarm_age_seconds", "line"] >= 1000


def test_what_is_unknown_is_absent_and_counters_start_at_zero(database):
    values = scrape(Status(models=(MODEL,), assets=(UNHEARD,)), database)
    unknown = {"score", "lag_seconds", "last_alarm_age_seconds", "precision_ratio", "retraining_outcome"}
    assert not unknown & {name for name, *_ in values}
    assert values["alarms_total", "line"] == values["records_scored_total", "line"] == 0


def test_a_removed_model_and_its_assets_leave_no_series(database):
    busy_status(database)
    assert not [key for key in scrape(Status(), database) if len(key) > 1]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(name=st.text(st.characters(codec="utf-8"), min_size=1))
@example(name='a"} 1\nplantwatch_ready{b="\\')
def test_any_name_stays_a_label_value(database, name):
    values = scrape(Status(assets=(replace(UNHEARD, name=name, model=name),)), database)
    assert values["asset_info", name, name] == 1
    assert len(values) == len(scrape(Status(assets=(UNHEARD,)), database))


def test_promtool_finds_nothing_to_complain_of(database):
    status = busy_status(database)
    odd = replace(status.assets[0], name='Süd "2"\\\n', score=float("inf"))
    text = render_metrics(dataclasses.replace(status, assets=(*status.assets, odd)), database)
    lint = subprocess.run([program("promtool"), "check", "metrics"], input=text, capture_output=True)
    assert (lint.returncode, lint.stdout, lint.stderr) == (0, b"", b"")
