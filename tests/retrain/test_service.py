"""The whole loop, through the command line, with the real service and a real broker."""

import json
import shutil
import subprocess

import pytest

from monitor import models
from offline import simulate
from tests.retrain import plant
from tests.support.programs import PLANTWATCH, run_cli, running, wait_until


def test_a_dismissed_recipe_change_is_learned_served_and_rolled_back(site):
    with site.service as service:
        site.stream(150)
        assert site.stream(450, plant.NEW)[1].mean() > 0.9
        site.dismiss_all()

        assert site.retrain().stdout.startswith("acid: promoted. Version 2 replaces version 1.")
        site.wait_for_version(2)
        assert service.metric("retraining_outcome", outcome="promoted") == 1
        assert site.stream(400, plant.NEW)[1][30:].mean() < 0.05
        assert all(plant.caught(*site.stream(860, plant.NEW, plant.ratio_faults(860))))
        assert "*   2" in run_cli("models", "list", site.model).stdout

        run_cli("models", "rollback", site.model)
        site.wait_for_version(1)
        assert site.stream(100, plant.NEW)[1][30:].all()
        assert "version 2 was withdrawn" in site.retrain().stdout
        assert len(service.records()) == site.sent

    promoted, declined = map(json.loads, site.retrain("--log").stdout.splitlines())
    assert promoted["figures"]["challenger"]["cost"] < promoted["figures"]["current"]["cost"]
    assert declined["outcome"] == "too_little_evidence"


def test_dismissing_real_faults_does_not_buy_a_deaf_model(site):
    with site.service as service:
        site.stream(1500, faults=plant.ratio_faults(1500))
        site.dismiss_all()
        assert site.retrain().stdout.startswith("acid: refused.")
        service.wait_until(lambda: service.metric("retraining_outcome", outcome="refused"))
    assert models.versions(site.model) == [1]


def test_a_schedule_survives_a_failure_and_a_restart(site):
    shutil.move(site.history, site.history.with_name("elsewhere.csv"))
    command = [*PLANTWATCH, "retrain", "--config", site.config, "--every", "24h"]
    for expected in (
        "history.csv: this file of the original history is not there",
        "The next retraining is in",
    ):
        with running(command, stderr=subprocess.PIPE, text=True) as process:
            assert expected in wait_until(process.stderr.readline)
        assert process.returncode == 0
    (entry,) = map(json.loads, site.retrain("--log").stdout.splitlines())
    assert entry["outcome"] == "failed"
    assert entry["next_due_at"] == entry["finished_at"] + 86400


def test_changed_history_is_refused_until_the_settings_name_it(site):
    simulate.acid(seed=1).to_csv(site.history, index=False)
    assert "the history has changed" in site.retrain(status=2).stderr
    site.config.write_text(site.config.read_text() + "    history: [history.csv]\n")
    assert "too little evidence" in site.retrain().stdout


@pytest.mark.parametrize("interval", ["often", "0s", "9999999999999d"])
def test_a_bad_interval_is_refused(tmp_path, interval):
    assert "--every" in run_cli("retrain", "--config", tmp_path, "--every", interval, status=2).stderr
