"""Hands each message to the inputs whose topics match it."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from monitor.core.batches import Readings, concatenate
from monitor.core.schema import SECOND, Schema
from monitor.mqtt.frames import MAX_PAYLOAD, RETAIN, Delivery
from monitor.mqtt.topics import TopicPattern, disjoint
from monitor.payloads.assemble import Assembler
from monitor.payloads.cache import MAX_ENTRIES, Cache
from monitor.payloads.found import Found
from monitor.payloads.json_input import JsonInput
from monitor.payloads.limits import Problems, check_asset_name
from monitor.payloads.tags import AssetNames
from monitor.settings import Settings
from monitor.status import Rejection

_TOO_LARGE = ("too_large", f"the payload is larger than {MAX_PAYLOAD >> 20} MiB; send smaller messages")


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
        self._schemas, self._asset_number = schemas, asset_number
        self._settings = [(name, one) for name in schemas for one in settings.models[name].inputs]
        self._patterns = [TopicPattern(one.topic) for _, one in self._settings]
        self.filters = disjoint(pattern.filter for pattern in self._patterns)
        self._alarms = TopicPattern(settings.alarm_topic)
        self._assemblers = {name: Assembler(schema, settings.max_future) for name, schema in schemas.items()}
        self._routes: dict[tuple[int, ...], int] = {}  # numbers each set of inputs that share a topic
        self._route_of = Cache(self._route)
        self._forget_names()

    def _forget_names(self) -> None:
        self._assets = AssetNames()
        self._checked_names = Cache(self._checked_name)
        self._inputs = [
            JsonInput(one, name, self._schemas[name], self._assets) for name, one in self._settings
        ]

    def decode(self, delivery: Delivery, now: int) -> Decoded:
        if len(self._assets.names) > MAX_ENTRIES:
            self._forget_names()
        problems: Problems = {}
        found: dict[str, list[Found]] = {}
        for index, rows in self._share_out(delivery, problems):
            whole = len(rows) == len(delivery.topics)
            topics = delivery.topics if whole else [delivery.topics[row] for row in rows.tolist()]
            payloads = delivery.payloads if whole else [delivery.payloads[row] for row in rows.tolist()]
            own: Problems = {}
            part = self._inputs[index].read(topics, payloads, now, own)
            found.setdefault(self._settings[index][0], []).append(part._replace(message=rows[part.message]))
            problems.update((int(rows[message]), problem) for message, problem in own.items())
        _excuse_shared(problems, found)

        readings, dropped, retained = {}, Counter[str](), (delivery.flags & RETAIN) > 0
        for model, parts in found.items():
            assembler = self._assemblers[model]
            timely = assembler.screen(concatenate(parts), retained, now, problems, dropped)
            if len((made := assembler.readings(timely, partial(self._register, model), now, problems)).time):
                readings[model] = made
        rejections = [
            Rejection(
                delivery.topics[message][:300].decode(errors="replace"), *problems[message], now / SECOND
            )
            for message in sorted(problems)
        ]
        return Decoded(readings, rejections, dropped, 0, [])

    def save(self) -> bytes | None:
        return None

    def restore(self, saved: bytes) -> None:
        pass

    def _route(self, topic: bytes) -> int:
        """Of each model's inputs the first that matches, so that nothing is read twice."""
        text = topic.decode(errors="replace")
        first: dict[str, int] = {}
        if text.encode() == topic and self._alarms.match(text) is None:
            for index, pattern in enumerate(self._patterns):
                if pattern.match(text) is not None:
                    first.setdefault(self._settings[index][0], index)
        return self._routes.setdefault(tuple(first.values()), len(self._routes))

    def _share_out(self, delivery: Delivery, problems: Problems) -> Iterator[tuple[int, np.ndarray]]:
        """Each input that has messages, with their places in the delivery."""
        route = self._route_of.integers(delivery.topics)
        fits = True
        if max(map(len, delivery.payloads), default=0) > MAX_PAYLOAD:
            fits = np.array([len(payload) <= MAX_PAYLOAD for payload in delivery.payloads])
            problems.update(dict.fromkeys(np.flatnonzero(~fits).tolist(), _TOO_LARGE))
        routes = list(self._routes)
        present = np.flatnonzero(np.bincount(route)).tolist()
        for index in sorted({index for number in present for index in routes[number]}):
            takes = np.array([index in inputs for inputs in routes])
            if len(rows := np.flatnonzero(takes[route] & fits)):
                yield index, rows

    def _checked_name(self, number: int) -> str:
        check_asset_name(name := self._assets.names[number])
        return name

    def _register(self, model: str, number: int) -> int:
        return self._asset_number(model, self._checked_names[number])


def _excuse_shared(problems: Problems, found: dict[str, list[Found]]) -> None:
    """A message that one model can use is no failure for lacking another's signals."""
    if lacking := [message for message, (reason, _) in problems.items() if reason == "no_signal"]:
        used = np.concatenate([part.message for parts in found.values() for part in parts])
        for message in np.intersect1d(lacking, used).tolist():
            del problems[message]
