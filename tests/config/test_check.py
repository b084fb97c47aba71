import shutil

import pytest
from typer.testing import CliRunner

from monitor.errors import PlantwatchError
from plantwatch.cli import app
from tests.payloads.support import sparkplug
from tests.support.programs import ROOT, run_cli


@pytest.fixture(scope="module")
def samples(tmp_path_factory, acid_model, shift_model):
    """The sample files, with the models that they name."""
    folder = tmp_path_factory.mktemp("site")
    shutil.copytree(acid_model, folder / "models" / "acid")
    shutil.copytree(shift_model, folder / "models" / "shifts")
    return shutil.copytree(ROOT / "config", folder / "config")


def check(*arguments, **options):
    return CliRunner().invoke(app, ["check", *map(str, arguments)], catch_exceptions=False, **options).stdout


@pytest.mark.parametrize("name", sorted(path.name for path in (ROOT / "config").glob("*.yaml")))
def test_the_samples_are_valid(samples, name):
    assert "is valid" in check(samples / name)


def test_problems_in_the_file_and_beyond_it_come_at_once(samples):
    text = (samples / "plant.yaml").read_text()
    for old, new in [
        ("30d", "long"),
        ("FT101: slurry", "FT101: slury"),
        ("models/shifts", "none"),
        (":9464", ""),
        ("# ca_", "ca_"),
    ]:
        text = text.replace(old, new)
    (samples / "broken.yml").write_text(text)
    result = run_cli("check", samples / "broken.yml", status=2)
    keys = [line.split(": ")[1] for line in result.stderr.splitlines()[1:]]
    assert keys == [
        "broker.url",
        "listen",
        "retention",
        "models.acid.inputs[0].rename.FT101",
        "models.shifts.path",
    ]


def test_a_record_is_shown_as_it_would_be_read(samples):
    payload = '{"time": 1767225600, "slurry": 81.4, "catalyst": null, "acid": "Bad"}'
    first, *values = check(
        samples / "minimal.yaml", "--topic", "plant/line1", "--payload", payload
    ).splitlines()
    assert first == "Model acid, asset line1, at 2026-01-01T00:00:00Z"
    assert sorted(line.split()[::2][:2] for line in values) == [
        ["acid", "bad"],
        ["catalyst", "missing"],
        ["slurry", "81.4"],
    ]


def test_a_bare_value_and_a_binary_payload(samples):
    shown = check(samples / "plant.yaml", "--topic", "plant/line1/FT101", "--payload", "0")
    assert "on arrival (no time found)\n  slurry = 0\n  joined from other messages: " in shown
    birth = sparkplug({"name": "Flows/acid", "double_value": 28.5})
    shown = check(
        samples / "plant.yaml",
        "--topic",
        "spBv1.0/acid/DBIRTH/edge1/line3",
        "--payload-file",
        "-",
        input=birth,
    )
    assert "asset line3" in shown
    assert "acid = 28.5" in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--topic", "other/a", "--payload", "1"], "no input matches"),
        (["--topic", "plant/a", "--payload", '{"flow": 1}'], "rejected as no_signal: none of .'flow'."),
        (["--topic", "plant/a"], "--payload"),
    ],
)
def test_a_message_that_would_not_be_read_is_an_error(samples, arguments, message):
    with pytest.raises(PlantwatchError, match=message):
        check(samples / "minimal.yaml", *arguments)


def test_a_file_of_training_settings(tmp_path):
    (file := tmp_path / "training.yaml").write_text("cost_miss: 20\nread: {label: fault}")
    assert "valid training settings" in check(file)
    file.write_text("cost_miss: -1")
    with pytest.raises(PlantwatchError, match="cost_miss: must be above 0"):
        check(file)
