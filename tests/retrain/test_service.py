"""The whole loop, through the command line, with the real service and a real broker."""

import subprocess
from contextlib import closing

import pandas as pd
import pytest

import plantwatch
from monitor import models
from monitor.errors import PlantwatchError
from monitor.store.database import connect
from offline import simulate
from offline.retrain import experience
from offline.retrain.experience import CONFIRMED, DISMISSED, read_experience, read_verdicts
from tests.retrain import plant
from tests.retrain.site import command
from tests.support.programs import PLANTWATCH, running


def read_back(site):
    with closing(connect(site.service.state)) as store:
        return read_experience(store, "acid", models.load_version(site.model), read_verdicts(store, "acid"))


def test_a_dismissed_recipe_change_is_learned_served_and_rolled_back(site):
    with site.service as service:
        site.stream(150)
        assert site.stream(450, plant.NEW)[1].mean() > 0.9
        assert "too little evidence" in site.run("retrain")
        site.dismiss_all()

        assert site.run("retrain").startswith("acid: promoted. Version 2 replaces version 1.")
        site.wait_for_version(2)
        service.wait_until(lambda: service.metric("retraining_outcome", outcome="promoted"))
        assert site.stream(400, plant.NEW)[1][30:].mean() < 0.05
        assert all(plant.caught(*site.stream(860, plant.NEW, plant.ratio_faults(860))))
        assert "*   2" in command("models", "list", site.model)
        assert "too little evidence" in site.run("retrain")

        command("models", "rollback", site.model)
        site.wait_for_version(1)
        assert site.stream(100, plant.NEW)[1][30:].all()
        assert "version 2 was withdrawn" in site.run("retrain")
        assert len(service.records()) == site.sent

    figures = site.decisions()[1]["figures"]
    assert figures["challenger"]["cost"] < figures["current"]["cost"]

    with closing(connect(service.state)) as store:
        store.execute("DELETE FROM records")
    command("models", "promote", site.model, 2)
    assert (read_back(site).mark == DISMISSED).sum() > 400, "the lessons outlive the store"


def test_dismissing_real_faults_does_not_buy_a_deaf_model(site):
    with site.service as service:
        site.stream(1500, faults=plant.ratio_faults(1500))
        site.dismiss_all()
        assert site.run("retrain").startswith("acid: refused.")
        service.wait_until(lambda: service.metric("retraining_outcome", outcome="refused"))
    assert models.versions(site.model) == [1]


def test_a_reported_fault_is_kept_when_the_store_holds_more_than_is_read(site, monkeypatch):
    with site.service:
        frame, _ = site.stream(2000)
    start, end = (frame["time"][row].isoformat() for row in (200, 219))
    site.run("alarms", "missed", "plant", "--start", start, "--end", end)
    monkeypatch.setattr(experience, "MOST_RECORDS", 500)
    found = read_back(site)
    assert 500 < len(found.time) <= 1000
    assert pd.to_datetime(found.time[found.mark == CONFIRMED], unit="us", utc=True).equals(
        pd.DatetimeIndex(frame["time"][200:220])
    )


def test_a_series_and_independent_rows_retrain_together_on_a_cluster(site, tmp_path):
    distributed = pytest.importorskip("distributed")
    simulate.shifts(1000).to_csv(history := tmp_path / "shifts.csv", index=False)
    plantwatch.train(history, tmp_path / "crews", label="incident", method="plain+forest")
    site.add_model("crews", "crew/{asset}")
    # Overtime is now counted another way, so the model sees danger in most shifts.
    shifts = simulate.shifts(1500, 1).eval("overtime = 3 * overtime + 60").assign(asset="day")
    shifts["time"] = pd.date_range(plant.START, periods=len(shifts), freq="8h")
    with site.service:
        site.stream(400, plant.NEW)
        site.send(shifts.drop(columns="incident"), "crew/{asset}")
    incidents = set(shifts["time"][shifts["incident"] == 1])
    real = [
        alarm["id"]
        for alarm in site.unjudged()
        if alarm["asset"] == "day" and pd.Timestamp(alarm["start"]) in incidents
    ]
    site.run("alarms", "confirm", *real)
    site.dismiss_all()

    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **options) as cluster:
        printed = site.run("retrain", "--dask", cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > 0
    assert [line.split(".")[0] for line in printed.splitlines()] == ["acid: promoted", "crews: promoted"], (
        printed
    )


def test_a_schedule_survives_a_failure_and_a_restart(site):
    site.config.write_text(site.config.read_text() + "    history: [lost.csv]\n")
    scheduled = [*PLANTWATCH, "retrain", "--config", site.config, "--every", "24h"]
    for expected in ("lost.csv: this file of the original history is not there", "The next retraining is in"):
        with running(scheduled, stderr=subprocess.PIPE, text=True) as process:
            assert expected in process.stderr.readline()
        assert process.returncode == 0
    (entry,) = site.decisions()
    assert entry["outcome"] == "failed"
    assert entry["next_due_at"] == entry["finished_at"] + 86400


def test_changed_history_is_refused_until_the_settings_name_it(site, tmp_path):
    plantwatch.train(history := tmp_path / "history.csv", site.model, ignore="fault")
    simulate.acid(seed=1).to_csv(history, index=False)
    with pytest.raises(PlantwatchError, match="the history has changed"):
        site.run("retrain")
    site.config.write_text(site.config.read_text() + "    history: [history.csv]\n")
    assert "too little evidence" in site.run("retrain")


@pytest.mark.parametrize("interval", ["often", "0s", "9999999999999d"])
def test_a_bad_interval_is_refused(interval):
    with pytest.raises(PlantwatchError, match="--every"):
        command("retrain", "--config", "plant.yaml", "--every", interval)
