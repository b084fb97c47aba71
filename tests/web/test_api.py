import math

import numpy as np
import pytest

from monitor.core.schema import Schema, Signal
from monitor.errors import PlantwatchError
from monitor.status import Rejection
from monitor.store.retrainings import Retraining, record_retraining


def names(answer):
    return [asset["name"] for asset in answer.json["assets"]]


def test_health_and_readiness_say_what_is_wrong(plant):
    assert plant.get("/healthz").code == plant.get("/readyz").code == 200
    plant.report(problem="the disk is full", connected=False, ready=False)
    assert plant.get("/healthz")[::2] == (503, "the disk is full\n")
    assert plant.get("/readyz")[::2] == (503, "not connected to the broker\n")
    plant.report(connected=True)
    assert plant.get("/readyz")[::2] == (503, "the disk is full\n")
    assert "plantwatch_" in plant.get("/metrics").text


def test_an_address_that_cannot_be_used_is_explained(plant):
    with pytest.raises(PlantwatchError, match="cannot listen on"):
        type(plant)(plant.state).serve(plant.url.removeprefix("http://"))
    for listen in ("9464", "localhost", "127.0.0.1:99999", "http://127.0.0.1:9464"):
        with pytest.raises(PlantwatchError, match="is not HOST:PORT"):
            plant.serve(listen)


def test_every_action(plant):
    name = "hall 2/line #1"
    alarm = plant.alarm(name)
    assert plant.post(f"/api/alarms/{alarm}/ack").json["acknowledged_at"]
    assert plant.post(f"/api/alarms/{alarm}/dismiss").json["verdict"] == "dismissed"
    assert plant.post(f"/api/alarms/{alarm}/confirm", {"note": "stuck valve"}).json["verdict"] == "confirmed"
    span = {"start": "2026-03-01T14:30+02:00", "end": "2026-03-01T13:00Z"}
    assert plant.post("/api/missed", {"asset": name, **span}).json["start"] == "2026-03-01T12:30:00Z"

    shelf = plant.post("/api/shelve", {"asset": name, "duration": "8h", "reason": "repair"}).json
    assert plant.get("/api/assets").json["assets"][0]["shelf"] == shelf
    plant.post("/api/unshelve", {"asset": name})
    assert plant.get("/api/assets").json["assets"][0]["shelf"] is None

    entries = plant.get("/api/alarms").json["alarms"]
    assert [(entry["kind"], entry["note"]) for entry in entries] == [("missed", ""), ("alarm", "stuck valve")]


@pytest.mark.parametrize(
    ("path", "body", "code", "message"),
    [
        ("/api/alarms/7/ack", "", 404, "no alarm 7"),
        (f"/api/alarms/{10**30}/confirm", "", 404, "no alarm"),
        ("/api/alarms/1/confirm", '{"notes": "typo"}', 400, "unknown field `notes`"),
        ("/api/alarms/1/confirm", '{"note": 3}', 400, "Expected `str`"),
        ("/api/alarms/1/confirm", '{"note": "\\ud800"}', 400, "body: "),
        ("/api/alarms/1/confirm", b'{"note": "\xff"}', 400, "body: "),
        ("/api/alarms/1/confirm", "[" * 50_000, 400, "body: "),
        ("/api/alarms/1/confirm", f'{{"note": "{"x" * 1001}"}}', 400, "shorten it"),
        ("/api/shelve", '{"asset": "a"}', 400, "missing required field `duration`"),
        ("/api/unshelve", '{"asset": "b"}', 404, "known assets include 'a'"),
    ],
    ids=range(10),
)
def test_a_bad_request_is_explained_and_changes_nothing(plant, path, body, code, message):
    plant.alarm("a")
    before = list(plant.db.iterdump())
    answer = plant.request("POST", path, body, {"Content-Type": "application/json"})
    assert answer.code == code
    assert message in answer.json["error"]
    assert list(plant.db.iterdump()) == before


def test_a_large_body_is_refused_before_it_is_read(plant):
    assert plant.request("POST", "/api/shelve", headers={"Content-Length": "10000000"}).code == 413


@pytest.mark.parametrize("query", ["alarms?limit=0", "alarms?limit=99999", "assets?group=odd", "trend"])
def test_a_bad_query_is_refused(plant, query):
    assert plant.get(f"/api/{query}").code == 400


def test_assets_come_most_urgent_first_and_bounded(plant):
    for name in ("line-10", "line-2"):
        plant.asset(name)
    plant.asset("drifts", drifting=("acid",))
    plant.asset("blind", state="bad_data", score=None)
    plant.alarm("a-shelved")
    plant.post("/api/shelve", {"asset": "a-shelved", "duration": "1h", "reason": "repair"})
    plant.post(f"/api/alarms/{plant.alarm('seen')}/ack")
    plant.alarm("unseen")

    assert names(plant.get("/api/assets")) == [
        "unseen",
        "seen",
        "blind",
        "drifts",
        "a-shelved",
        "line-2",
        "line-10",
    ]
    assert names(plant.get("/api/assets?search=LINE")) == ["line-2", "line-10"]
    answer = plant.get("/api/assets?group=alarm&limit=1&selected=line-10")
    assert (names(answer), answer.json["matching"]) == (["unseen"], 2)
    assert answer.json["selected"]["name"] == "line-10"
    counts = answer.json["counts"]
    assert [counts[group] for group in ("all", "unacknowledged", "alarm", "shelved", "normal")] == [
        7,
        1,
        2,
        1,
        3,
    ]


def test_status_has_the_rejection_the_precision_and_the_retraining(plant):
    plant.report(latest_rejection=Rejection("plant/a", "not_json", "cut short", 60.0))
    plant.post(f"/api/alarms/{plant.alarm('a')}/confirm")
    plant.post(f"/api/alarms/{plant.alarm('b')}/dismiss")
    decision = {"outcome": "refused", "version": None, "summary": "It did worse.", "figures": {}}
    record_retraining(plant.db, Retraining(model="acid", finished_at=0.0, next_due_at=None, **decision))

    status = plant.get("/api/status").json
    assert status["latest_rejection"]["at"] == "1970-01-01T00:01:00Z"
    assert status["models"][0]["precision"] == 0.5
    assert status["models"][0]["retraining"]["summary"] == "It did worse."


def test_the_report_is_that_of_the_running_version_and_runs_no_script(plant):
    assert plant.get("/report?model=acid").code == 404
    for version in "12":
        (folder := plant.status.models[0].path / version).mkdir(parents=True)
        (folder / "report.html").write_text(f"version {version}")
    answer = plant.get("/report?model=acid")
    assert answer.text == "version 1"
    assert answer.headers["Content-Security-Policy"].startswith("sandbox;")


def test_a_trend_is_one_assets_latest_records_with_gaps_as_null(plant):
    plant.records("a", [[0, 0], [0.5, math.nan], [-math.inf, 2]])
    plant.records("b", [[9, 9]])
    trend = plant.get("/api/trend?asset=a&limit=2").json["trend"]
    assert [signal["values"] for signal in trend["signals"]] == [[0.5, None], [None, 2]]
    assert (trend["score"], trend["alarm"], trend["threshold"]) == ([None, 2], [False, True], [1, 1])


def test_a_trend_can_stand_around_an_old_alarm(plant):
    first = plant.records("a", [[row / 100, 0] for row in range(100)])
    alarm = plant.alarm("a", record=first + 20)
    trend = plant.get(f"/api/trend?asset=a&alarm={alarm}&limit=4").json["trend"]
    assert (trend["signals"][0]["values"], trend["raised"]) == ([0.18, 0.19, 0.2, 0.21], 2)
    plant.db.execute("DELETE FROM records WHERE id <= ?", (first + 20,))
    assert plant.get(f"/api/trend?asset=a&alarm={alarm}").json["trend"] is None


def test_a_trend_leaves_out_records_of_other_signals(plant):
    plant.records("a", [[0, 0]] * 3)
    plant.records("a", [[0.5]], Schema(signals=(Signal(name="flow"),)))
    assert plant.get("/api/trend?asset=a").json["trend"]["signals"][0]["values"] == [0.5]


def test_of_many_signals_those_behind_the_alarm_are_shown(plant):
    values = np.zeros((5, 300))
    values[-1, 250] = 3
    schema = Schema(signals=tuple(Signal(name=f"s{column}") for column in range(300)), period=60.0)
    plant.records("a", values, schema, reason="s199 is off")

    def shown(search):
        trend = plant.get(f"/api/trend?asset=a&search={search}").json["trend"]
        return [signal["name"] for signal in trend["signals"]]

    assert shown("") == ["s0", "s1", "s2", "s3", "s199", "s250"]
    assert shown("S123") == ["s123"]
    plant.records("a", values, schema, reason="s77 is off")
    assert shown("") == ["s0", "s1", "s2", "s77", "s199", "s250"]
