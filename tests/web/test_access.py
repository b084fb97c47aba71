import logging
import stat

import pytest

from monitor.errors import PlantwatchError
from monitor.settings import Settings
from monitor.web.access import find_token

TOKEN = "correct-horse-battery"
OPEN = ["/healthz", "/readyz", "/metrics"]
GUARDED = ["/", "/static/main.js", "/api/status", "/api/assets", "/api/alarms", "/report?model=acid"]


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Content-Type": "text/plain"},
        {"Content-Type": "application/x-www-form-urlencoded"},
        {"Host": "rebound.example", "Origin": "http://rebound.example", "Sec-Fetch-Site": "same-origin"},
    ],
)
def test_another_website_cannot_write(plant, headers):
    alarm = plant.alarm("a")
    assert plant.post(f"/api/alarms/{alarm}/dismiss", headers=headers).code in (403, 415)
    assert plant.get("/api/alarms").json["alarms"][0]["verdict"] is None
    assert plant.post(f"/api/alarms/{alarm}/dismiss", headers={"Origin": plant.url}).code == 200


@pytest.mark.parametrize("host", ["rebound.example:9464", "localhost.example", "127.0.0.1.example"])
def test_other_host_names_get_only_health_and_metrics(plant, host):
    assert {plant.get(path, {"Host": host}).code for path in GUARDED} == {403}
    assert {plant.get(path, {"Host": host}).code for path in OPEN} == {200}


def test_another_website_can_link_to_the_page_but_not_frame_or_read_it(plant):
    answer = plant.get("/", {"Sec-Fetch-Site": "cross-site", "Host": "localhost:9464"})
    assert answer.code == 200
    assert "frame-ancestors 'none'" in answer.headers["Content-Security-Policy"]
    assert "unsafe" not in answer.headers["Content-Security-Policy"]
    assert not any(name.startswith("Access-Control") for name in answer.headers)
    assert plant.get("/api/status", {"Sec-Fetch-Site": "cross-site"}).code == 403


def test_off_loopback_everything_but_health_and_metrics_needs_the_token(plant, caplog):
    caplog.set_level(logging.INFO)
    alarm = plant.alarm("a")
    plant.serve("0.0.0.0:0")
    path = plant.state / "token"
    token = path.read_text().strip()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert str(path) in caplog.text
    assert token not in caplog.text

    for headers in ({}, bearer("wrong"), bearer("é"), bearer(token[:-1])):
        assert {plant.get(path, headers).code for path in GUARDED} == {401}
        assert plant.post(f"/api/alarms/{alarm}/ack", headers=headers).code == 401
    assert {plant.get(path, {"Host": "plantwatch:9464"}).code for path in OPEN} == {200}

    plant.serve("0.0.0.0:0")
    assert plant.post(f"/api/alarms/{alarm}/ack", headers=bearer(token) | {"Host": "plant-pc"}).code == 200


def test_a_given_token_also_guards_loopback(plant, tmp_path, monkeypatch):
    monkeypatch.setenv("PLANTWATCH_TOKEN", "from-the-environment")
    plant.serve()
    assert plant.get("/api/status").code == 401
    assert plant.get("/api/status", bearer("from-the-environment")).code == 200

    (tmp_path / "token.txt").write_text(f"{TOKEN}\r\n", encoding="utf-8-sig")
    plant.serve(token_file=str(tmp_path / "token.txt"))
    assert plant.get("/api/status", bearer("from-the-environment")).code == 401
    assert plant.get("/api/status", bearer(TOKEN)).code == 200


@pytest.mark.parametrize(
    ("content", "message"), [(None, "cannot read"), ("", "16 to 500"), ("secret", "16 to 500")]
)
def test_a_missing_or_weak_token_stops_the_start(tmp_path, content, message):
    if content is not None:
        (tmp_path / "token").write_text(content)
    with pytest.raises(PlantwatchError, match=message):
        find_token(Settings(models={}, token_file=str(tmp_path / "token")), required=False)
