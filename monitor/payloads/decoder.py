"""Hands each message to the inputs whose topics match it."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from monitor.core.batches import Readings, concatenate
from monitor.core.schema import SECOND, Schema, Signal
from monitor.mqtt.frames import MAX_PAYLOAD, Delivery
from monitor.mqtt.topics import TopicPattern, disjoint
from monitor.payloads.assemble import Assembler
from monitor.payloads.cache import MAX_ENTRIES, Cache
from monitor.payloads.found import Found
from monitor.payloads.json_input import JsonInput
from monitor.payloads.limits import MAX_TOPIC, Problems
from monitor.payloads.sparkplug import SparkplugReader
from monitor.payloads.sparkplug_nodes import Nodes
from monitor.payloads.sparkplug_topics import input_pattern, is_sparkplug
from monitor.payloads.tags import AssetNames
from monitor.settings import InputSettings, Settings
from monitor.status import Rejection

_TOO_LARGE = ("too_large", f"a payload may hold {MAX_PAYLOAD >> 20} MiB, and a topic {MAX_TOPIC:,} bytes")
_SPARKPLUG = -1  # among the readers, after the JSON inputs


class Decoded(NamedTuple):
    readings: dict[str, Readings]  # by model; one that got none is absent
    rejections: list[Rejection]  # at most one for each message
    dropped: Counter[str]  # readings, by reason
    sequence_gaps: int
    rebirths: list[tuple[str, bytes]]  # topics and payloads to publish without a token


class Decoder:
    def __init__(
        self, settings: Settings, schemas: dict[str, Schema], asset_number: Callable[[str, str], int]
    ) -> None:
        self._schemas = schemas
        inputs = [(name, one) for name in schemas for one in settings.models[name].inputs]
        self._json_inputs = [(name, one) for name, one in inputs if not is_sparkplug(one.topic)]
        self._sparkplug_inputs = [(name, one) for name, one in inputs if is_sparkplug(one.topic)]
        self.filters = disjoint(input_pattern(one.topic).subscription for _, one in inputs)
        # A pattern, whom it claims messages for, and their reader. Sparkplug's reader tells its models apart.
        self._claims = [(TopicPattern(one.topic), name, i) for i, (name, one) in enumerate(self._json_inputs)]
        for _, one in self._sparkplug_inputs:
            self._claims.append((TopicPattern(input_pattern(one.topic).subscription), "", _SPARKPLUG))
        self._alarms = TopicPattern(settings.alarm_topic)
        self._assemblers = {
            name: Assembler(schema, settings.max_future, partial(asset_number, name))
            for name, schema in schemas.items()
        }
        self._routes: list[tuple[int, ...]] = []  # each set of readers that share a topic
        self._route_of = Cache(self._route)
        self._nodes = Nodes()
        self._forget_names()
        _load_compiled_code()

    def decode(self, delivery: Delivery, now: int) -> Decoded:
        if len(self._assets.names) > MAX_ENTRIES:
            self._forget_names()
        problems: Problems = {}
        readings: dict[str, Readings] = {}
        dropped: Counter[str] = Counter()
        for model, parts in self._read(delivery, now, problems).items():
            made = self._assemblers[model].readings(
                concatenate(parts), delivery.flags, now, problems, dropped
            )
            if len(made.time):
                readings[model] = made
        rejections = [
            Rejection(delivery.topics[row][:300].decode(errors="replace"), *problems[row], now / SECOND)
            for row in sorted(problems)
        ]
        return Decoded(readings, rejections, dropped, *self._sparkplug.take_gaps_and_rebirths())

    def save(self) -> dict[str, bytes] | None:
        """The entries of Sparkplug's state that have changed since the last call, by key."""
        return self._nodes.save() or None

    def restore(self, saved: Mapping[str, bytes]) -> None:
        """Takes the latest entry under every key that was saved."""
        self._nodes.restore(saved)

    def _forget_names(self) -> None:
        self._assets = assets = AssetNames()
        for assembler in self._assemblers.values():
            assembler.use_names(assets)
        self._sparkplug = SparkplugReader(self._sparkplug_inputs, self._schemas, assets, self._nodes)
        self._readers: list[JsonInput | SparkplugReader] = [
            *(JsonInput(one, name, self._schemas[name], assets) for name, one in self._json_inputs),
            self._sparkplug,
        ]

    def _read(self, delivery: Delivery, now: int, problems: Problems) -> dict[str, list[Found]]:
        found: dict[str, list[Found]] = {}
        for reader, rows in self._share_out(delivery, problems):
            own: Problems = {}
            whole = len(rows) == len(delivery.topics)
            for model, part in self._readers[reader].read(
                delivery if whole else delivery.select(rows), now, own
            ):
                found.setdefault(model, []).append(
                    part if whole else part._replace(message=rows[part.message])
                )
            problems.update((int(rows[message]), problem) for message, problem in own.items())
        _excuse_shared(problems, found)
        return found

    def _route(self, topic: bytes) -> int:
        """Of each model's inputs the first that matches, so that nothing is read twice."""
        text = topic.decode(errors="replace")
        first: dict[str, int] = {}
        if text.encode() == topic and self._alarms.match(text) is None:
            for pattern, owner, reader in self._claims:
                if pattern.match(text) is not None:
                    first.setdefault(owner, reader)
        if (readers := tuple(first.values())) not in self._routes:
            self._routes.append(readers)
        return self._routes.index(readers)

    def _share_out(self, delivery: Delivery, problems: Problems) -> Iterator[tuple[int, np.ndarray]]:
        """Each reader that has messages, with their places in the delivery."""
        topics, payloads, rows = delivery.topics, delivery.payloads, np.arange(len(delivery.topics))
        if topics and (max(map(len, payloads)) > MAX_PAYLOAD or max(map(len, topics)) > MAX_TOPIC):
            large = [i for i in rows.tolist() if len(payloads[i]) > MAX_PAYLOAD or len(topics[i]) > MAX_TOPIC]
            problems.update(dict.fromkeys(large, _TOO_LARGE))
            topics = delivery.select(rows := np.delete(rows, large)).topics
        route = self._route_of.integers(topics)
        present = np.bincount(route).nonzero()[0].tolist()
        shares: dict[int, list[np.ndarray]] = {}
        for number in present:
            for reader in self._routes[number]:
                shares.setdefault(reader, []).append(rows[route == number] if len(present) > 1 else rows)
        for reader, parts in shares.items():
            yield reader, np.sort(np.concatenate(parts)) if len(parts) > 1 else parts[0]


@cache
def _load_compiled_code() -> None:
    """So that the first message does not wait for it."""
    schema, assets = Schema(signals=(Signal(name="x"),)), AssetNames()
    payloads = [b'{"time": 0, "x": 0}', b'{"time": 0.0, "x": 0}']
    delivery = Delivery([b"", b""], payloads, np.zeros(2, np.uint16), np.zeros(2, np.uint8))
    ((_, found),) = JsonInput(InputSettings(topic="#"), "x", schema, assets).read(delivery, 0, {})
    (assembler := Assembler(schema, 0, len)).use_names(assets)
    assembler.readings(found, delivery.flags, 0, {}, Counter())


def _excuse_shared(problems: Problems, found: dict[str, list[Found]]) -> None:
    """A message that one model can use is no failure for lacking another's signals."""
    if found and (lacking := [message for message, (reason, _) in problems.items() if reason == "no_signal"]):
        used = np.concatenate([part.message for parts in found.values() for part in parts])
        for message in np.intersect1d(lacking, used).tolist():
            del problems[message]
