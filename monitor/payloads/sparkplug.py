"""Reads Sparkplug B. One reader serves all inputs, since a node's births and sequence are shared."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from google.protobuf.message import DecodeError

from monitor.core.batches import BAD
from monitor.core.schema import SECOND, Schema
from monitor.mqtt.frames import RETAIN, Delivery
from monitor.mqtt.topics import overlap
from monitor.payloads.cache import Cache
from monitor.payloads.found import Found
from monitor.payloads.limits import MAX_READINGS, MAX_TAG, Problems, Rejected, quoted
from monitor.payloads.presets import GOOD, listed_quality
from monitor.payloads.sparkplug_nodes import Birth, Node, Nodes
from monitor.payloads.sparkplug_schema import (
    Payload,
    flattened,
    members,
    plain_value,
    quality_code,
    rebirth_request,
)
from monitor.payloads.sparkplug_topics import NAMESPACE, SparkplugPattern
from monitor.payloads.tags import ASSET_SHIFT, FIELD, SIGNAL_SHIFT, AssetNames, Tags
from monitor.payloads.times import LATEST, NO_TIME
from monitor.payloads.values import Values
from monitor.settings import InputSettings

REBIRTH_INTERVAL = 30 * SECOND  # for each node
_TYPES = {f"{level}{kind}" for level in "ND" for kind in ("BIRTH", "DATA", "DEATH")}
_UNBORN = Birth()
_ALONE = 1  # in a code: the value shares no record with its message's others


class _Input:
    def __init__(self, model: str, settings: InputSettings, schema: Schema, assets: AssetNames) -> None:
        self.model, self.settings, self.schema = model, settings, schema
        self.pattern = SparkplugPattern(settings.topic)
        self.tags = Tags(schema, settings, assets)
        self.cells: list[Any] = []  # for each value in turn: its message, its code, its milliseconds, itself
        self.is_good = Cache(self._is_good)
        self._values = Values(schema)

    def _is_good(self, properties: bytes) -> bool:
        if (quality := quality_code(properties)) is None:
            return True
        good = self.settings.good
        return listed_quality(good, quality) == GOOD if good else 192 <= quality < 256

    def take(self) -> Found:
        cells, self.cells = self.cells, []
        message, code = np.fromiter(cells[0::4], np.int64), np.fromiter(cells[1::4], np.int64)
        stamp, signal = np.fromiter(cells[2::4], np.uint64), (code >> SIGNAL_SHIFT & FIELD) - 1
        time = np.where(stamp, np.minimum(stamp, LATEST // 1000).astype(np.int64) * 1000, NO_TIME)
        value = self._values.read(np.fromiter(cells[3::4], object), signal)
        return Found(message, (code & _ALONE) * signal, code >> ASSET_SHIFT, time, signal, value)


class _Source(NamedTuple):
    """A node or one of its devices."""

    node: Node
    device: str
    inputs: list[_Input]
    targets: Cache[list[tuple[_Input, int]]]  # by metric name: each input, and its code


class SparkplugReader:
    def __init__(
        self,
        inputs: Iterable[tuple[str, InputSettings]],
        schemas: Mapping[str, Schema],
        assets: AssetNames,
        nodes: Nodes,
    ) -> None:
        self._missed = 0
        self._rebirths: list[tuple[str, bytes]] = []
        self._inputs = [_Input(model, one, schemas[model], assets) for model, one in inputs]
        self._assets, self._nodes = assets, nodes
        self._topics = Cache(self._topic)
        self._sources = Cache(self._source)

    def read(self, delivery: Delivery, now: int, problems: Problems) -> list[tuple[str, Found]]:
        retained = (delivery.flags & RETAIN).tolist()
        for message, (topic, content) in enumerate(zip(delivery.topics, delivery.payloads, strict=True)):
            try:
                if (known := self._topics[topic]) and content:
                    payload = Payload.FromString(content)
                    if len(content) > MAX_READINGS and len(payload.metrics) > MAX_READINGS:
                        raise Rejected("too_large", f"it holds more than {MAX_READINGS:,} metrics")
                    self._message(message, known[0], known[1], payload, retained[message], now)
            except DecodeError:
                problems[message] = "unreadable", f"{quoted(content)} is not a Sparkplug B payload"
            except Rejected as rejected:
                problems[message] = rejected.reason, rejected.cause
        return [(one.model, one.take()) for one in self._inputs if one.cells]

    def take_gaps_and_rebirths(self) -> tuple[int, list[tuple[str, bytes]]]:
        taken, self._missed, self._rebirths = (self._missed, self._rebirths), 0, []
        return taken

    def _topic(self, topic: bytes) -> tuple[str, _Source] | None:
        """None for commands and hosts' states."""
        levels = topic.decode().split("/")
        if len(levels) < 4 or levels[2] not in _TYPES or len(levels) != 4 + levels[2].startswith("D"):
            return None
        return levels[2][1:], self._sources[f"{levels[1]}/{levels[3]}", "".join(levels[4:])]

    def _source(self, key: tuple[str, str]) -> _Source:
        name, device = key
        group, node = name.split("/")
        topic = f"{NAMESPACE}/{group}/DATA/{node}" + (f"/{device}" if device else "")
        readers: dict[str, tuple[_Input, str | None, str]] = {}
        for one in self._inputs:
            if (names := one.pattern.match(topic)) is not None:
                asset = names.get("asset", one.settings.asset)
                readers.setdefault(one.model, (one, asset, one.pattern.default_asset(group, node, device)))
        targets = Cache(partial(self._targets, list(readers.values())))
        return _Source(self._nodes.get(name), device, [one for one, *_ in readers.values()], targets)

    def _targets(
        self, readers: list[tuple[_Input, str | None, str]], name: bytes
    ) -> list[tuple[_Input, int]]:
        targets = []
        for one, asset, default in readers:
            if code := one.tags.codes[name.decode(errors="replace")]:
                if asset or not code >> ASSET_SHIFT:
                    code = code & FIELD << SIGNAL_SHIFT | self._assets.number(asset or default) << ASSET_SHIFT
                targets.append((one, code))
        return targets

    def _message(
        self, message: int, kind: str, source: _Source, payload: Any, retained: int, now: int
    ) -> None:
        node, device = source.node, source.device
        self._nodes.heard.add(node)
        # A retained message is an old one, and says nothing of the present session.
        if not retained:
            if kind == "BIRTH" and not device:
                self._nodes.forget_births(node)
                node.position.session, node.position.sequence = _session(payload), None
            numbered = (device or kind != "DEATH") and (payload.seq or payload.HasField("seq"))
            if numbered and (missed := node.count_missed(payload.seq, payload.timestamp)):
                self._missed += missed
                self._ask_for_births(node, now)
        if kind == "DEATH":
            if not retained:
                self._death(message, source, payload)
            return
        if kind == "BIRTH":
            self._nodes.set_births(node, {device: _birth(payload)})
        if source.inputs:
            if device not in node.births:
                self._ask_for_births(node, now)
            unused = self._take_values(message, source, payload, reborn=kind == "BIRTH" and not retained)
            if unused and (device or kind == "DATA"):
                self._explain(source, unused, len(payload.metrics), now)

    def _take_values(self, message: int, source: _Source, payload: Any, reborn: bool) -> list[bytes | None]:
        """Returns the names of the metrics that are not signals, with None for an unknown alias."""
        device, targets_of, sent_at = source.device, source.targets, payload.timestamp
        birth, read_at = source.node.births.get(device, _UNBORN), source.node.position.read_at
        # A birth repeats values that last changed long ago, to say that they hold now.
        known_until = read_at.get(device, 0) + 1 if reborn else 0
        unused: list[bytes | None] = []
        folders = [(b"", payload.metrics)]
        for folder, metrics in folders:
            # A slice and these shortcuts each save a slow call into protobuf.
            for metric in metrics[:]:
                name = metric.name or birth.aliases.get(metric.alias)
                value = metric.double_value or metric.float_value
                field = None if value else metric.WhichOneof("value")
                if name and field == "template_value":
                    folders.append((folder + name + b"/", members(metric)))
                    continue
                if not name or not (targets := targets_of[name := folder + name]):
                    unused.append(name)
                    continue
                stamp = metric.timestamp
                if not metric.is_historical:
                    read_at[device] = stamp = stamp if stamp > known_until else sent_at or stamp
                elif not stamp:
                    continue  # It would pass for the current value.
                if metric.is_null or not (value or field):
                    value = BAD
                elif field:
                    value = plain_value(metric, field, birth.types.get(name, 0))
                properties = metric.properties
                for one, code in targets:
                    usable = value if not properties or one.is_good[properties] else BAD
                    one.cells += message, code, stamp, usable
        return unused

    def _explain(self, source: _Source, unused: list[Any], metrics: int, now: int) -> None:
        if None in unused:
            self._ask_for_births(source.node, now)
            cause = "it uses an alias that no birth has named; restart the edge node, or set `rebirth: true`"
            raise Rejected("unknown_alias", cause)
        # Nodes send only what changed, so a message without a signal is fine if its birth has one.
        birth = source.node.births.get(source.device, _UNBORN)
        if len(unused) >= metrics and not any(map(source.targets.__getitem__, birth.types)):
            names = [name.decode(errors="replace") for name in unused[:10]]
            raise Rejected("no_signal", source.inputs[0].tags.none_known(names))

    def _death(self, message: int, source: _Source, payload: Any) -> None:
        node, sessions = source.node, {_session(payload), source.node.position.session} - {None}
        if not source.device and len(sessions) > 1:
            return  # The will of an earlier connection.
        for device in [source.device] if source.device else node.births:
            stamp = min(node.position.read_at.get(device, 0), LATEST)
            # A node's will was written when it connected, so only a device's death tells its time.
            stamp = max(stamp and stamp + 1, payload.timestamp if source.device else 0)
            targets = self._sources[node.name, device].targets
            for name in node.births.get(device, _UNBORN).types:
                for one, code in targets[name]:
                    if one.schema.period:
                        # As a whole record it could be dropped for being late.
                        one.cells += message, code | _ALONE, stamp, BAD

    def _ask_for_births(self, node: Node, now: int) -> None:
        if abs(now - node.asked_at) >= REBIRTH_INTERVAL:
            node.asked_at = now
            topic = f"{NAMESPACE}/{node.name.replace('/', '/NCMD/')}"
            if any(one.settings.rebirth and overlap(one.pattern.subscription, topic) for one in self._inputs):
                self._rebirths.append((topic, rebirth_request(now // 1000)))


def _birth(payload: Any) -> Birth:
    metrics = [(name, metric) for name, metric in flattened(payload.metrics) if 0 < len(name) <= MAX_TAG]
    return Birth(
        {name: metric.datatype for name, metric in metrics},
        {metric.alias: name for name, metric in metrics if name == metric.name and metric.HasField("alias")},
    )


def _session(payload: Any) -> int | None:
    return next((m.long_value or m.int_value for m in payload.metrics if m.name == b"bdSeq"), None)
