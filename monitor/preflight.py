"""Looks beyond the settings file, at what it refers to, and tries a message on it. Nothing is connected."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from monitor.config import all_inputs, raise_problems, read_settings
from monitor.core.batches import BAD, UNSEEN
from monitor.core.schema import Schema, Signal
from monitor.errors import PlantwatchError
from monitor.models import load_version
from monitor.mqtt import Delivery, make_client
from monitor.payloads import Decoder
from monitor.payloads.sparkplug_topics import input_pattern
from monitor.payloads.tags import name_key
from monitor.settings import Settings
from monitor.units import format_time
from monitor.web.access import find_token
from monitor.web.server import split_listen
from monitor.yaml_file import YamlFile


def inspect(file: YamlFile) -> tuple[Settings, dict[str, Schema]]:
    """The settings and their models' signals, or one error that lists every problem."""
    schemas: dict[str, Schema] = {}
    if settings := read_settings(file):
        _attempt(file, "", partial(make_client, settings.broker, "check"))
        _attempt(file, "", partial(split_listen, settings.listen))
        _attempt(file, "", partial(find_token, settings, required=False))
        for name, replica in settings.replicas.items():
            _attempt(file, f"replicas.{name}.", partial(split_listen, replica.listen or settings.listen))
        for name, model in settings.models.items():
            try:
                schemas[name] = load_version(Path(model.path)).model.schema
            except PlantwatchError as error:
                file.note(f"models.{name}.path: {error}")
            if not model.inputs:
                file.note(f"models.{name}.inputs: none is given, so nothing would be scored; add a `topic`")
        for problem in _unknown_signals(settings, schemas):
            file.note(problem)
    raise_problems(file.problems)
    assert settings is not None
    return settings, schemas


def _attempt(file: YamlFile, prefix: str, step: Callable[[], object]) -> None:
    try:
        step()
    except PlantwatchError as error:
        file.note(f"{prefix}{error}")


def _unknown_signals(settings: Settings, schemas: dict[str, Schema]) -> Iterator[str]:
    for key, model, one in all_inputs(settings):
        if model in schemas:
            names = schemas[model].names
            wanted = {f"rename.{tag}": signal for tag, signal in one.rename.items()}
            if one.signal and one.signal not in one.rename:
                wanted["signal"] = one.signal
            known = set(map(name_key, names))
            for place, signal in wanted.items():
                if name_key(signal) not in known:
                    yield f"{key}.{place}: the model has no signal {signal!r}; it has {', '.join(names)}"


def read_message(settings: Settings, schemas: dict[str, Schema], topic: str, payload: bytes) -> Iterator[str]:
    """Lines that say how the service would read this message. What it would reject is an error."""
    patterns = [one.topic for *_, one in all_inputs(settings)]
    if all(input_pattern(pattern).match(topic) is None for pattern in patterns):
        raise PlantwatchError(f"no input matches the topic {topic!r}; the inputs are {', '.join(patterns)}")
    assets: dict[str, int] = {}
    decoder = Decoder(settings, schemas, lambda _, asset: assets.setdefault(asset, len(assets)))
    message = Delivery(
        [topic.encode(errors="replace")], [payload], np.zeros(1, np.uint16), np.zeros(1, np.uint8)
    )
    decoded = decoder.decode(message, now := time.time_ns() // 1000)
    for model, readings in decoded.readings.items():
        records: dict[tuple[int, int], list[tuple[int, float]]] = {}
        for asset, at, signal, value, _ in zip(*(column.tolist() for column in readings), strict=True):
            records.setdefault((asset, at), []).append((signal, value))
        names, signals = list(assets), schemas[model].signals
        for (asset, at), values in records.items():
            when = "on arrival (no time found)" if at == now else f"at {format_time(at)}"
            yield f"Model {model}, asset {names[asset]}, {when}"
            yield from (
                f"  {signals[signal].name} = {_shown(signals[signal], value)}" for signal, value in values
            )
            if absent := sorted(set(range(len(signals))) - {signal for signal, _ in values}):
                yield f"  joined from other messages: {', '.join(signals[index].name for index in absent)}"
    for rejection in decoded.rejections:
        raise PlantwatchError(f"the message would be rejected as {rejection.reason}: {rejection.cause}")
    if not decoded.readings:
        yield "The message carries no readings, and would be passed over."


def _shown(signal: Signal, value: float) -> str:
    if np.isnan(value):
        return "missing"
    if value == BAD:
        return "bad (its quality is not good, or it is not a number)"
    if signal.categories:
        return "a category that training never saw" if value == UNSEEN else signal.categories[int(value)]
    return f"{value:.15g} {signal.unit}".rstrip()
