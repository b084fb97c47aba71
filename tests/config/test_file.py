import re

import msgspec
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from monitor import settings as sections
from monitor.config import load_settings
from monitor.errors import PlantwatchError
from tests.support.programs import ROOT

MODEL = "models:\n  m:\n    path: model\n    inputs:\n      - topic: plant/{asset}\n"
REPLICAS = ROOT / "config" / "replicas.yaml"


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("settings") / "plant.yaml"

    def from_text(text, replica=None, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return load_settings(path, replica)

    from_text.folder = path.parent
    return from_text


def test_paths_are_relative_to_the_file_and_durations_have_units(load):
    settings = load(MODEL + "    wait: 1.5min\nretention: 7d\nbroker: {protocol: 5, keepalive: 10}")
    assert (settings.models["m"].path, settings.state) == (
        str(load.folder / "model"),
        str(load.folder / "plantwatch-state"),
    )
    assert (settings.models["m"].wait, settings.retention, settings.broker.protocol) == (90, 7 * 86400, "5")


def test_names_stay_as_typed(load):
    settings = load(MODEL + "        rename: {007: no, 1e3: 12:30}\n    assets: [ON, 01, 1.10]")
    assert settings.models["m"].inputs[0].rename == {"007": "no", "1e3": "12:30"}
    assert settings.models["m"].assets == ("ON", "01", "1.10")


def test_anchors_and_merges(load):
    settings = load(MODEL.replace("  m:", "  m: &base") + "  n: {<<: *base, path: other}")
    assert settings.models["n"].inputs == settings.models["m"].inputs
    assert settings.models["n"].path.endswith("other")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(load, encoding):
    assert load(MODEL.replace("\n", "\r\n"), encoding=encoding) == load(MODEL)


MISTAKES = [
    ("", ":1: models: is required"),
    ("models:", ":1: models: name at least one"),
    (MODEL + "retension: 3d", ":6: retension: unknown key; did you mean retention?"),
    (MODEL + "retention: soon", ":6: retention: 'soon' is not a duration"),
    (MODEL + "    path: again", ":6: models.m.path: already set on line 3"),
    (MODEL + "\twait: 1", ":6: YAML allows no tabs"),
    (MODEL + "        preset: kepwear", "is not one of"),
    (MODEL + "        timezone: CEST+1", "Europe/Berlin"),
    (MODEL + "        asset: a", "already holds {asset}"),
    (MODEL + "        tag: {signal}", "put quotes around"),
    (MODEL + "        paths: {value: '$.a[0]'}", "paths.value: write keys with single dots"),
    (MODEL + "        rebirth: true", "only Sparkplug"),
    (MODEL + "      - topic: $share/group/plant/+", ":6: models.m.inputs[1].topic: a shared subscription"),
    (MODEL + "      - topic: spBv1.0/{asset}", "write a Sparkplug topic like"),
    (MODEL + "      - {topic: 'spBv1.0/#', preset: umh}", "do not apply"),
    (MODEL + "      - topic: plantwatch/alarms/+", "within alarm_topic"),
    (MODEL + "    assets: a\n  n: {path: n, assets: a}", "model m expects 'a' too"),
    (MODEL + "alarm_topic: alarms/#", "cannot hold + or #"),
    (MODEL + "broker: {session_expiry: 0}", "drop our queue"),
    (MODEL + "        replica: a\n      - {topic: 'plant/#', replica: b}", "overlaps plant/+ of replica a"),
    (MODEL + "        replica: a\n      - topic: other", "names no replica"),
    ("[" * 50_000, "nested too deeply"),
    ("#" * 5_000_000, "larger than 4 MiB"),
]


@pytest.mark.parametrize(("text", "message"), MISTAKES, ids=[message for _, message in MISTAKES])
def test_a_mistake_gets_one_line_that_names_it(load, text, message):
    with pytest.raises(PlantwatchError, match=re.escape(message)) as error:
        load(text)
    assert "\n" not in str(error.value)


def test_every_problem_is_listed_at_once(load):
    text = "broker: {url: 'http://x'}\nmodels:\n  m:\n    wait: long\n    inputs:\n"
    text += "      - topc: a\n      - topic: a/#/b"
    with pytest.raises(PlantwatchError, match="6 problems") as error:
        load(text)
    assert re.findall(r"yaml:(\d)", str(error.value)) == list("144667")


@pytest.mark.parametrize(
    "line",
    [
        "password: hunter2",
        "password_env: [hunter2",
        "url: mqtt://op:hunter2",
        "password: *hunter2",
        "password:hunter2\n  url: x",
        "{password:hunter2}",
    ],
)
def test_no_message_shows_a_password(load, line):
    with pytest.raises(PlantwatchError) as error:
        load(f"{MODEL}broker:\n  {line}")
    assert "hunter2" not in str(error.value)


def test_replicas_take_their_own_topics_state_and_client_id(load):
    text = REPLICAS.read_text().replace("broker:", "broker:\n  client_id: site")
    north, south = load(text, "north"), load(text, "south")
    assert north.models["acid"].inputs + south.models["acid"].inputs == load(text).models["acid"].inputs
    assert (north.broker.client_id, south.broker.client_id) == ("site-north", "site-south")
    assert (north.state != south.state, north.listen != south.listen) == (True, True)
    with pytest.raises(PlantwatchError, match="the file names north, south"):
        load(text, "east")


def test_a_replica_does_not_wait_for_anothers_assets(load):
    inputs = "[{topic: a, asset: a, replica: x}, {topic: b, asset: b, replica: y}]"
    assert load(f"models: {{m: {{path: m, assets: [a, b], inputs: {inputs}}}}}", "x").models["m"].assets == (
        "a",
    )


KEYS = sorted(
    {
        key
        for section in vars(sections).values()
        if isinstance(section, type) and issubclass(section, msgspec.Struct)
        for key in section.__struct_fields__
    }
)


def test_the_manual_describes_every_key():
    manual = (ROOT / "docs" / "configuration.md").read_text()
    assert [key for key in KEYS if f"`{key}`" not in manual] == []


values = st.recursive(
    st.none()
    | st.floats()
    | st.integers()
    | st.text(max_size=8)
    | st.sampled_from(["{asset}", "spBv1.0/+", "(", "#"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=2),
    max_leaves=4,
)


def section(kind):
    return st.dictionaries(st.sampled_from(kind.__struct_fields__), values, max_size=2)


@given(section(sections.Settings), section(sections.ModelSettings), section(sections.InputSettings))
def test_any_content_loads_or_is_refused_with_a_line_number(load, top, model, one):
    content = {"models": {"m": {"path": "m", "inputs": [{"topic": "a", **one}], **model}}, **top}
    try:
        outcome = load(yaml.safe_dump(content))
    except PlantwatchError as error:
        outcome = str(error)
    assert isinstance(outcome, sections.Settings) or re.search(r"plant\.yaml:\d+: ", outcome)
