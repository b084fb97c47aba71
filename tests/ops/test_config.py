"""The deployment files, each checked by its own program and against the docs."""

import json
import re
import subprocess

import pytest
import yaml

from monitor.metrics import HELP, PREFIX
from tests.support.programs import ROOT, program

CONFIG = ROOT / "config"
RULES = [
    rule
    for group in yaml.safe_load((CONFIG / "prometheus/rules.yml").read_text())["groups"]
    for rule in group["rules"]
]


def output_of(*argv):
    result = subprocess.run(argv, capture_output=True, text=True, cwd=ROOT)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def services():
    return json.loads(output_of(program("docker-compose"), "config", "--format", "json"))["services"]


def test_the_rules_pass_their_promtool_tests():
    assert "SUCCESS" in output_of(program("promtool"), "test", "rules", CONFIG / "prometheus/rules.test.yml")


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule["alert"])
def test_each_alert_is_tested_and_has_an_action(rule):
    cases = yaml.safe_load((CONFIG / "prometheus/rules.test.yml").read_text())["tests"]
    checks = [check for case in cases for check in case["alert_rule_test"]]
    assert {bool(check["exp_alerts"]) for check in checks if check["alertname"] == rule["alert"]} == {
        True,
        False,
    }
    page, anchor = rule["annotations"]["runbook"].split("#")
    assert anchor == rule["alert"].lower()
    assert re.search(rf"### {rule['alert']}\n[^#]+\*\*Action:\*\*", (ROOT / page).read_text())


def test_the_reference_lists_exactly_the_exported_metrics_and_the_rules_use_no_other():
    exported = {PREFIX + name for name in HELP}
    assert (
        set(re.findall(r"^\| `(plantwatch_\w+)`", (ROOT / "docs/metrics.md").read_text(), re.M)) == exported
    )
    assert {name for rule in RULES for name in re.findall(r"plantwatch_\w+", rule["expr"])} <= exported


@pytest.mark.parametrize(
    ("alert", "receiver"),
    [("PlantwatchAlarm", "operators"), ("PlantwatchBadData", "engineers"), ("PlantwatchDrift", "nobody")],
)
def test_alerts_are_routed_by_severity(alert, receiver):
    (severity,) = (rule["labels"]["severity"] for rule in RULES if rule["alert"] == alert)
    file = f"--config.file={CONFIG / 'alertmanager/alertmanager.yml'}"
    routed = output_of(program("amtool"), "config", "routes", "test", file, f"severity={severity}")
    assert routed.strip() == receiver


def test_ports_are_published_on_loopback_only(services):
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {
        "127.0.0.1"
    }


def test_mounted_settings_exist_and_are_read_only(services):
    binds = [
        mount for service in services.values() for mount in service["volumes"] if mount["type"] == "bind"
    ]
    assert binds
    assert all(mount["read_only"] and (ROOT / mount["source"]).is_dir() for mount in binds)


def test_the_dashboard_uses_the_provisioned_data_source():
    (source,) = yaml.safe_load((CONFIG / "grafana/provisioning/datasources/prometheus.yml").read_text())[
        "datasources"
    ]
    dashboard = json.loads((CONFIG / "grafana/dashboards/plantwatch.json").read_text())
    users = [panel for panel in dashboard["panels"] if "targets" in panel] + dashboard["templating"]["list"]
    assert {user["datasource"]["uid"] for user in users} == {source["uid"]}


def test_the_image_has_its_sources_and_does_not_run_as_root():
    steps = [line.split() for line in (ROOT / "Dockerfile").read_text().splitlines() if line[:1].isupper()]
    sources = {source for step in steps if step[0] == "COPY" for source in step[1:-1]}
    assert sources == set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.M))
    assert [source for source in sources if not (ROOT / source).exists()] == []
    assert int([step[1] for step in steps if step[0] == "USER"][-1]) > 0
