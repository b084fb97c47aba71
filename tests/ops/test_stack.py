"""The whole chain with real programs: broker, monitor, Prometheus, Alertmanager and a webhook."""

import io
import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.request import urlopen

import numpy as np
import pandas as pd
import pytest
import yaml

from offline.simulate import acid
from tests.ops.stack import Stack
from tests.support.programs import ROOT, program, run_cli, stop


@pytest.fixture
def stack(tmp_path):
    with Stack(tmp_path) as stack:
        stack.start("mosquitto")
        stack.start("prometheus")
        yield stack


@pytest.fixture
def notices(stack):
    """Starts Alertmanager with a webhook for the operators, and lists the alerts that reach it."""
    received = []

    class Webhook(BaseHTTPRequestHandler):
        def do_POST(self):
            received.extend(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["alerts"])
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Webhook) as server:
        file = stack.path("/etc/alertmanager/alertmanager.yml")
        settings = yaml.safe_load(file.read_text())
        (operators,) = (receiver for receiver in settings["receivers"] if receiver["name"] == "operators")
        operators["webhook_configs"] = [{"url": f"http://127.0.0.1:{server.server_port}/"}]
        file.write_text(yaml.safe_dump(settings))
        stack.start("alertmanager")
        threading.Thread(target=server.serve_forever).start()
        try:
            yield received
        finally:
            server.shutdown()


def replay(stack, file, asset, *options):
    run_cli("replay", file, "--broker", stack.url("mosquitto"), "--topic", f"plant/{asset}", *options)


def dashboard_queries(asset):
    dashboard = json.loads((ROOT / "config/grafana/dashboards/plantwatch.json").read_text())
    for panel in dashboard["panels"]:
        for target in panel.get("targets", []):
            query = target["expr"].replace("$asset", asset)
            yield query.replace("$__range", "30m").replace("$__rate_interval", "20s")


def test_a_simulated_fault_reaches_a_webhook_and_resolves(stack, notices, tmp_path):
    def statuses(asset):
        alarms = [notice for notice in notices if notice["labels"]["alertname"] == "PlantwatchAlarm"]
        return [alarm["status"] for alarm in alarms if alarm["labels"]["asset"] == asset]

    def send(asset, rows):
        flows[rows].to_csv(tmp_path / "part.csv", index=False)
        replay(stack, tmp_path / "part.csv", asset)

    flows = acid(300, seed=5, faults=[], period=2.0)
    flows.loc[150:199, "catalyst"] *= 1.3
    state = "--state", stack.path("/data/state")
    stack.run("train")
    stack.start("monitor")
    stack.wait_until_healthy("monitor")
    stack.start("retrain")
    stack.start("plant")

    send("shelved", slice(150))
    stack.wait_until(lambda: stack.query('plantwatch_asset_info{asset="shelved"}'))
    run_cli("alarms", "shelve", "shelved", "--for", "1h", "--reason", "pump overhaul", *state)
    send("shelved", slice(150, 200))
    send("line", slice(200))
    stack.wait_until(lambda: "firing" in statuses("line"))
    assert stack.query('plantwatch_alarm_active{asset="shelved"} == 1')
    send("line", slice(200, None))
    stack.wait_until(lambda: statuses("line")[-1] == "resolved")

    send("brief", slice(None))  # Its first alarm comes and goes at once.
    stack.wait_until(lambda: "firing" in statuses("brief"))
    assert statuses("shelved") == []

    with urlopen(f"{stack.url('monitor')}/metrics") as reply:
        lint = subprocess.run(
            [program("promtool"), "check", "metrics"], input=reply.read(), capture_output=True
        )
    assert (lint.returncode, lint.stdout, lint.stderr) == (0, b"", b"")

    run_cli("alarms", "confirm", 1, *state)
    for query in dashboard_queries("plant"):
        stack.wait_until(lambda query=query: stack.query(query))
    assert not stack.query('plantwatch_retraining_outcome{outcome="failed"} == 1')
    assert not stack.query("plantwatch_messages_rejected_total > 0")

    stack.run("train")  # A second `docker compose up` keeps the model.
    assert stack.path("/data/model/current").read_text().split() == ["1"]
    assert [stop(stack.processes[name]) for name in ("retrain", "monitor")] == [0, 0]


def test_a_real_run_is_scored_live_as_from_its_file(public_data, stack):
    *history, run = (public_data / "skab" / "valve1" / f"{number}.csv" for number in range(9))
    model = stack.path("/data/model")
    run_cli("train", *history, "--label", "anomaly", "--ignore", "changepoint", "--out", model)
    expected = pd.read_csv(io.StringIO(run_cli("score", model, run).stdout), dtype=str)
    stack.start("monitor")
    stack.wait_until_healthy("monitor")

    replay(stack, run, "{asset}")
    stack.wait_until(lambda: stack.query(f"plantwatch_records_scored_total >= {len(expected)}"))

    stored = run_cli("export", "records", "--state", stack.path("/data/state")).stdout
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(stored), dtype=str), expected)
    raises = expected["time"][np.diff(expected["alarm"].astype(int), prepend=0) == 1].tolist()
    entries = json.loads(run_cli("alarms", "list", "--json", "--state", stack.path("/data/state")).stdout)
    assert [entry["start"] for entry in reversed(entries)] == raises != []
    assert [value for _, value in stack.query("plantwatch_alarms_total")] == [len(raises)]
    stack.wait_until(lambda: stack.query('max_over_time(ALERTS{alertname="PlantwatchAlarm"}[5m])'))
