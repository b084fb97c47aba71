"""Drift and shelves in a real `plantwatch serve`."""

import json

import pandas as pd

from offline.simulate import acid
from tests.support.programs import run_cli
from tests.support.service import Served, as_messages, listening, publish


def test_a_new_recipe_is_drift_and_changes_of_rate_are_not(broker, label_free_model, tmp_path):
    usual = acid(1000, seed=7, faults=[], period=1).assign(asset="usual")
    changed = acid(1000, seed=7, faults=[], period=1, recipe=(0.075, 0.35)).assign(asset="changed")
    with Served(tmp_path, "--model", label_free_model, "--broker", broker.url) as service:
        publish(broker, as_messages(pd.concat([usual, changed]).drop(columns="fault")))
        service.wait_until(lambda: service.metric("drifting_signals", asset="changed"))
        assert service.metric("drifting_signals", asset="usual") == 0
        (drifting,) = json.loads(service.get("/api/assets?group=drifting"))["assets"]
        assert "catalyst" in drifting["drifting"]


def test_a_shelf_survives_a_kill_and_its_alarm_is_still_recorded(broker, label_free_model, tmp_path):
    flows = acid(200, seed=7, faults=[], period=1).drop(columns="fault")
    flows.loc[150:, "catalyst"] *= 1.3
    service = Served(tmp_path, "--model", label_free_model, "--broker", broker.url)
    with listening(broker) as events, service:
        publish(broker, as_messages(flows[:150]))
        service.wait_for_records(150)
        run_cli("alarms", "shelve", "plant", "--for", "1h", "--reason", "overhaul", "--state", service.state)
        service.kill()
        service.start()
        publish(broker, as_messages(flows[150:]))
        service.wait_until(lambda: events and service.metric("alarm_active"))

        assert (events[-1]["event"], events[-1]["shelved"]) == ("raise", True)
        assert service.metric("alarm_shelved") == 1
        assert service.metric("last_alarm_age_seconds") is None
        assert json.loads(service.get("/api/alarms?active=true"))["alarms"][0]["shelved"]
