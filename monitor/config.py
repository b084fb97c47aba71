"""Loads the settings file, and finds what its types alone cannot."""

import re
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from zoneinfo import ZoneInfo

from msgspec.structs import asdict, replace

from monitor.errors import PlantwatchError
from monitor.mqtt.client import parse_url
from monitor.mqtt.topics import TopicPattern, cover, overlap, pattern_problem
from monitor.payloads.limits import Rejected, check_asset_name
from monitor.payloads.paths import path_problem
from monitor.payloads.sparkplug_topics import input_pattern, is_sparkplug, sparkplug_problem
from monitor.payloads.tags import tag_problem
from monitor.settings import InputSettings, ModelSettings, PathSettings, Settings
from monitor.yaml_file import YamlFile


def load_settings(path: Path, replica: str | None = None) -> Settings:
    """With `replica`, only that replica's share: its inputs, and its own state folder and client id."""
    file = YamlFile(Path(path))
    settings = read_settings(file)
    raise_problems(file.problems)
    assert settings is not None
    return settings if replica is None else _share(settings, replica)


def read_settings(file: YamlFile) -> Settings | None:
    """As much as could be read. The problems stay with the file."""
    if settings := file.read(Settings):
        if not settings.models:
            file.note("models: name at least one model")
        if not Path(settings.state).is_absolute():
            settings = replace(settings, state=str(file.path.absolute().parent / settings.state))
        for problem in _problems(settings):
            file.note(problem)
    return settings


def check_settings(settings: Settings) -> None:
    raise_problems(list(_problems(settings)))


def raise_problems(problems: list[str]) -> None:
    if len(problems) > 1:
        raise PlantwatchError("\n  ".join([f"{len(problems)} problems in the settings", *problems]))
    if problems:
        raise PlantwatchError(problems[0])


def all_inputs(settings: Settings) -> Iterator[tuple[str, str, InputSettings]]:
    """Each input with its key in the file and its model."""
    for name, model in settings.models.items():
        for index, one in enumerate(model.inputs):
            yield f"models.{name}.inputs[{index}]", name, one


def _share(settings: Settings, replica: str) -> Settings:
    models = {
        name: replace(model, inputs=inputs, assets=_expected(model, inputs))
        for name, model in settings.models.items()
        if (inputs := tuple(one for one in model.inputs if one.replica == replica))
    }
    if not models:
        known = ", ".join(sorted({one.replica for *_, one in all_inputs(settings) if one.replica}))
        raise PlantwatchError(
            f"--replica: no input has `replica: {replica}`; the file names {known or 'none'}"
        )
    own, broker = settings.replicas.get(replica), settings.broker
    return replace(
        settings,
        models=models,
        broker=replace(broker, client_id=broker.client_id and f"{broker.client_id}-{replica}"),
        state=(own and own.state) or str(Path(settings.state, replica)),
        listen=(own and own.listen) or settings.listen,
    )


def _expected(model: ModelSettings, own: tuple[InputSettings, ...]) -> tuple[str, ...]:
    """Of a model that replicas share, each can expect only the assets that its inputs name."""
    if own == model.inputs:
        return model.assets
    return tuple(asset for asset in model.assets if any(one.asset == asset for one in own))


def _problems(settings: Settings) -> Iterator[str]:
    try:
        parse_url(settings.broker.url)
    except PlantwatchError as error:
        yield str(error)
    if not 1 <= settings.broker.keepalive <= 0xFFFF:
        yield "broker.keepalive: must lie between 1s and 18h"
    if settings.broker.session_expiry < 1:
        yield "broker.session_expiry: at 0 the broker would drop our queue at every outage; set it like 30d"
    if settings.broker.password_env and settings.broker.password_file:
        yield "broker.password_env: password_file is set too; keep one"
    if problem := _alarm_topic_problem(settings.alarm_topic):
        yield f"alarm_topic: {problem}"
    for name, model in settings.models.items():
        yield from _model_problems(name, model)
    for key, _, one in all_inputs(settings):
        yield from (f"{key}.{problem}" for problem in _input_problems(one, settings.alarm_topic))
    yield from _replica_problems(settings)
    expecting: dict[str, str] = {}
    for name, model in settings.models.items():
        for asset in model.assets:
            if (first := expecting.setdefault(asset, name)) != name:
                yield f"models.{name}.assets: model {first} expects {asset!r} too; an asset has one model"


def _alarm_topic_problem(pattern: str) -> str | None:
    if "{signal}" in pattern:
        return "an alarm belongs to an asset, so only {asset} may stand in braces"
    return pattern_problem(pattern, wildcards=False)


def _name_problem(name: str) -> str | None:
    try:
        check_asset_name(name)
    except Rejected as rejected:
        return rejected.cause
    return None


def _model_problems(name: str, model: ModelSettings) -> Iterator[str]:
    for asset in (name, *model.assets, *model.retired):
        if problem := _name_problem(asset):
            yield f"models.{name}: {problem}"
    for asset in sorted(set(model.assets) & set(model.retired)):
        yield f"models.{name}.retired: {asset!r} is also among the expected assets; keep one"


def _input_problems(one: InputSettings, alarm_topic: str) -> Iterator[str]:
    own, alarms = TopicPattern(one.topic).filter, TopicPattern(alarm_topic).filter
    sparkplug = is_sparkplug(one.topic)
    if problem := pattern_problem(one.topic) or (sparkplug and sparkplug_problem(one.topic)):
        yield f"topic: {problem}"
    elif cover(own, alarms) == alarms:
        yield "topic: all of it lies within alarm_topic, which is never read; change either"
    if sparkplug and (one.preset != "json" or one.paths != PathSettings() or one.signal or one.timezone):
        yield "topic: it is Sparkplug B, so preset, paths, signal and timezone do not apply; remove them"
    if one.rebirth and not sparkplug:
        yield "rebirth: only Sparkplug nodes, under spBv1.0/, have births; remove it"
    for kind, fixed in (("asset", one.asset), ("signal", one.signal)):
        if fixed and f"{{{kind}}}" in one.topic:
            yield f"{kind}: the topic already holds {{{kind}}}; keep one"
    if one.asset and (problem := _name_problem(one.asset)):
        yield f"asset: {problem}"
    if one.tag and (problem := tag_problem(one.tag)):
        yield f"tag: {problem}"
    for role, paths in asdict(one.paths).items():
        yield from (f"paths.{role}: {problem}" for path in paths if (problem := path_problem(path)))
    if one.timezone:
        try:
            ZoneInfo(one.timezone)
        except (KeyError, ValueError, OSError):
            yield f"timezone: {one.timezone!r} is unknown; write it like Europe/Berlin"
    if one.replica and not re.fullmatch(r"[\w-]{1,40}", one.replica):
        yield "replica: the name becomes a folder's, so use up to 40 letters, digits, - and _"


def _replica_problems(settings: Settings) -> Iterator[str]:
    inputs = list(all_inputs(settings))
    named = {one.replica for *_, one in inputs} - {None}
    for name in settings.replicas.keys() - named:
        yield f"replicas.{name}: no input has `replica: {name}`; give it one, or remove it"
    if not named:
        return
    yield from (
        f"{key}: names no replica, so none would read it" for key, _, one in inputs if not one.replica
    )
    shares = [(key, one.replica, input_pattern(one.topic).filter) for key, _, one in inputs if one.replica]
    for (key, replica, topics), (other_key, other_replica, other_topics) in combinations(shares, 2):
        if replica != other_replica and overlap(topics, other_topics):
            yield (
                f"{other_key}.topic: overlaps {topics} of replica {replica} ({key}), so both would score "
                "the same messages; give each replica its own topics"
            )
