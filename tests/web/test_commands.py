import json

import pytest
from typer.testing import CliRunner

from monitor.errors import PlantwatchError
from plantwatch.commands.alarms import app
from tests.support.programs import run_cli


@pytest.fixture
def alarms(plant):
    def run(*words):
        result = CliRunner().invoke(
            app, [*map(str, words), "--state", str(plant.state)], catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        return result

    return run


def test_commands_work_without_the_service_and_agree_with_the_api(plant, alarms):
    seen, real, false, also_false = (plant.alarm(name) for name in "abcd")
    plant.stop()
    assert alarms("ack", seen).stdout == "1 on a: acknowledged\n"
    alarms("confirm", real, "--note", "nozzle")
    alarms("dismiss", false, also_false)
    alarms("missed", "a", "--start", "2026-03-01 14:30+02:00", "--end", "2026-03-01 15:00+02:00")
    alarms("shelve", "b", "--for", "8h", "--reason", "repair")

    listed = alarms("list")
    assert listed.stdout.splitlines() == [
        "ID  ASSET  START                 END                   STATUS              REASON AND NOTE",
        "5   a      2026-03-01T12:30:00Z  2026-03-01T13:00:00Z  missed fault",
        "4   d      2023-11-14T22:13:20Z  active                dismissed           acid is high",
        "3   c      2023-11-14T22:13:20Z  active                dismissed           acid is high",
        "2   b      2023-11-14T22:13:20Z  active                confirmed, shelved  acid is high | nozzle",
        "1   a      2023-11-14T22:13:20Z  active                acknowledged        acid is high",
    ]
    assert "b is shelved until" in listed.stderr
    alarms("unshelve", "b")
    assert alarms("list").stderr == ""
    plant.serve()
    assert json.loads(alarms("list", "--json").stdout) == plant.get("/api/alarms").json["alarms"]


def test_one_wrong_number_changes_nothing(plant, alarms):
    with pytest.raises(PlantwatchError, match="no alarm 99"):
        alarms("dismiss", plant.alarm("a"), 99)
    assert len(json.loads(alarms("list", "--unjudged", "--json").stdout)) == 1


def test_names_cannot_steer_the_terminal(plant, alarms):
    plant.alarm("Süd\x1b[2J\n")
    assert r"Süd\x1b[2J\n" in alarms("list").stdout


def test_the_state_folder_can_come_from_the_config_file(plant, tmp_path):
    plant.alarm("line-1")
    config = tmp_path / "plant.yaml"
    config.write_text("state: state\nmodels: {acid: {path: model, inputs: [{topic: 'plant/{asset}'}]}}\n")
    assert "line-1" in run_cli("alarms", "list", "--config", config).stdout
    assert "line-1" in run_cli("export", "alarms", "--config", config).stdout


def test_a_wrong_folder_is_named_and_not_created(tmp_path):
    assert (
        "no plantwatch state here" in run_cli("alarms", "list", "--state", tmp_path / "typo", status=2).stderr
    )
    assert not (tmp_path / "typo").exists()
