"""Reads JSON payloads and bare values through an input's paths."""

import json
from datetime import UTC
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

import msgspec
import numpy as np

from monitor.core.batches import BAD, concatenate, take
from monitor.core.schema import Schema
from monitor.mqtt.frames import Delivery
from monitor.mqtt.topics import TopicPattern
from monitor.payloads.cache import Cache
from monitor.payloads.found import Found
from monitor.payloads.limits import MAX_DEPTH, Problems, Rejected, quoted
from monitor.payloads.paths import Places, Role
from monitor.payloads.presets import BAD_IF_ALONE, NOT_GOOD, PRESETS, listed_quality
from monitor.payloads.tags import ASSET_SHIFT, FIELD, SIGNAL_SHIFT, UNKNOWN, AssetNames, Tags
from monitor.payloads.times import BAD_TIME, NO_TIME, read_times
from monitor.payloads.values import Values
from monitor.payloads.walk import ITEM, Cells, Tree, walk
from monitor.settings import InputSettings

# What is known of each scope. Zero means that the enclosing scope's holds.
DOCUMENT, RECORD, SIGNAL, ASSET, TIME, QUALITY = range(6)
_TOO_DEEP = ("too_deep", f"the payload is nested more than {MAX_DEPTH} levels deep")
_decode = msgspec.json.Decoder().decode


class JsonInput:
    def __init__(self, settings: InputSettings, model: str, schema: Schema, assets: AssetNames) -> None:
        self._settings, self._model, self._preset = settings, model, PRESETS[settings.preset]
        self._pattern = TopicPattern(settings.topic)
        self._topics = Cache(self._topic_code)
        self._tags = Tags(schema, settings.rename, settings.tag or self._preset.tag, assets)
        self._values = Values(schema)
        self._zone = ZoneInfo(settings.timezone) if settings.timezone else UTC
        self._default_asset = assets.number(model)
        self._only_signal = int(len(schema.signals) == 1)
        self._named = bool(settings.signal) or "{signal}" in settings.topic  # whether topics name the signal
        chosen = {role: paths for role, paths in msgspec.structs.asdict(settings.paths).items() if paths}
        paths = msgspec.structs.replace(
            self._preset.paths, **chosen | ({"signal": ()} if self._named else {})
        )
        self._places = Places(paths, self._tags, signals_first=not self._named)
        judge = partial(listed_quality, settings.good) if settings.good else self._preset.quality
        self._qualities = Cache(lambda flag: judge(flag[1]))
        self._asset_numbers = Cache(lambda name: assets.number(_text(name)))

    def read(self, delivery: Delivery, now: int, problems: Problems) -> list[tuple[str, Found]]:
        topics, payloads = delivery.topics, delivery.payloads
        from_topic = self._topics.integers(topics)
        documents = self._parse(payloads, problems)
        tree = walk(documents, self._places)
        role = self._places.role[tree.leaves.code & FIELD]
        facts, stamps = self._scope_facts(tree, role, from_topic)
        cells = take(tree.leaves, role == Role.VALUE)
        if tree.levels or facts[QUALITY].any():
            cells = concatenate([cells, _valueless(tree, facts, cells)])
        _inherit(facts, tree)
        problems.update(dict.fromkeys((facts[DOCUMENT, tree.too_deep] - 1).tolist(), _TOO_DEEP))

        times = np.append(NO_TIME, read_times(stamps, self._zone, now))
        found = self._readings(cells, facts, times, from_topic, problems)
        if (unread := np.flatnonzero(times[facts[TIME]] == BAD_TIME)).size:
            for message, stamp in facts[[DOCUMENT, TIME]][:, unread].T.tolist():
                if message - 1 not in problems:
                    cause = f"{quoted(stamps[stamp - 1])} is not ISO 8601 or an epoch, from 1970 on"
                    problems[message - 1] = "bad_time", cause
        for message in np.flatnonzero(np.bincount(found.message, minlength=len(topics)) == 0).tolist():
            if message not in problems and (cause := self._why_empty(topics[message], documents[message])):
                problems[message] = "no_signal", cause
        return [(self._model, found)]

    def _names(self, topic: bytes) -> dict[str, str]:
        return self._pattern.match(topic.decode()) or {}

    def _topic_code(self, topic: bytes) -> int:
        names = self._names(topic)
        signal, asset = names.get("signal", self._settings.signal), names.get("asset", self._settings.asset)
        code = 0 if signal is None else self._tags.codes[signal] or UNKNOWN << SIGNAL_SHIFT
        if asset is None:
            return code
        return code & FIELD << SIGNAL_SHIFT | self._tags.assets.number(asset) << ASSET_SHIFT

    def _parse(self, payloads: list[bytes], problems: Problems) -> list[Any]:
        documents: list[Any] = []
        rest = map(_decode, payloads)
        while len(documents) < len(payloads):
            try:
                documents.extend(rest)
            except (ValueError, RecursionError):
                try:
                    documents.append(_parse_leniently(payloads[len(documents)], self._named))
                except Rejected as rejected:
                    problems[len(documents)] = rejected.reason, rejected.cause
                    documents.append({})
        return documents

    def _scope_facts(self, tree: Tree, role: np.ndarray, from_topic: np.ndarray) -> tuple[np.ndarray, list]:
        """What each scope says itself, and the timestamps that the TIME row counts into."""
        codes = np.concatenate([from_topic, *(codes for _, codes in tree.levels)])
        facts = np.zeros((QUALITY + 1, len(codes)), np.int64)
        facts[DOCUMENT, : len(from_topic)] = np.arange(1, len(from_topic) + 1)
        present = np.bincount(role, minlength=len(Role)).tolist()
        if present[Role.SIGNAL]:
            scope, tags = self._stated(tree.leaves, role == Role.SIGNAL)
            texts = tags if set(map(type, tags)) == {str} else map(_text, tags)
            named = self._tags.codes.integers(texts)
            named[named == 0] = UNKNOWN << SIGNAL_SHIFT
            # A signal's key says more than a name within its object.
            codes[scope] = np.where(codes[scope] >> SIGNAL_SHIFT & FIELD, codes[scope], codes[scope] | named)
        facts[SIGNAL], facts[ASSET] = codes >> SIGNAL_SHIFT & FIELD, (codes & ~ITEM) >> ASSET_SHIFT
        is_reading = (facts[SIGNAL] > 0) & (facts[SIGNAL] < UNKNOWN)
        facts[RECORD] = np.where(is_reading, 0, np.arange(1, len(codes) + 1))
        if present[Role.ASSET]:
            scope, names = self._stated(tree.leaves, role == Role.ASSET)
            facts[ASSET, scope] = self._asset_numbers.integers(names)
        if present[Role.QUALITY]:
            scope, flags = self._stated(tree.leaves, role == Role.QUALITY)
            # With the type, since False and 0 are one key to a dict.
            facts[QUALITY, scope] = self._qualities.integers(zip(map(type, flags), flags, strict=True))
        scope, stamps = self._stated(tree.leaves, role == Role.TIME)
        facts[TIME, scope] = np.arange(1, len(scope) + 1)
        return facts, stamps

    def _stated(self, leaves: Cells, chosen: np.ndarray) -> tuple[np.ndarray, list]:
        """For each scope, the first of a role's paths that holds anything."""
        cells = take(leaves, np.flatnonzero(chosen))
        raws = cells.raw.tolist()
        if type(None) in set(map(type, raws)):
            cells = take(cells, np.not_equal(cells.raw, None))
        elif (cells.scope[1:] > cells.scope[:-1]).all():
            return cells.scope, raws
        cells = take(cells, np.argsort(self._places.rank[cells.code & FIELD], kind="stable"))
        scope, first = np.unique(cells.scope, return_index=True)
        return scope, cells.raw[first].tolist()

    def _readings(
        self, cells: Cells, facts: np.ndarray, times: np.ndarray, from_topic: np.ndarray, problems: Problems
    ) -> Found:
        message = facts[DOCUMENT][cells.scope] - 1
        keyed = cells.code >> SIGNAL_SHIFT & FIELD
        signal = _first(keyed, facts[SIGNAL], cells.scope, self._only_signal)
        usable = (signal > 0) & (signal < UNKNOWN)
        if self._named:
            usable &= signal == (from_topic >> SIGNAL_SHIFT & FIELD)[message]
        if problems:
            usable &= ~np.isin(message, list(problems))
        if not usable.all():
            cells, message, keyed, signal = (
                take(cells, usable),
                message[usable],
                keyed[usable],
                signal[usable],
            )
        asset = (from_topic >> ASSET_SHIFT)[message]
        if not asset.all():
            in_payload = _first(
                (cells.code & ~ITEM) >> ASSET_SHIFT, facts[ASSET], cells.scope, self._default_asset
            )
            asset = np.where(asset, asset, in_payload)
        value = self._values.read(cells.raw, signal - 1)
        if facts[QUALITY].any():
            quality = facts[QUALITY][cells.scope]
            value[(quality == NOT_GOOD) | ((quality == BAD_IF_ALONE) & (keyed == 0))] = BAD
        time = times[facts[TIME]][cells.scope]
        return Found(message, facts[RECORD][cells.scope], asset, time, signal - 1, value)

    def _why_empty(self, topic: bytes, document: Any) -> str | None:
        if self._topics[topic] >> SIGNAL_SHIFT & FIELD == UNKNOWN:
            return self._tags.none_known([self._names(topic).get("signal", "")])
        if document == [] or (isinstance(document, dict) and self._preset.is_chatter(document)):
            return None
        first = document[0] if isinstance(document, list) else document
        if not isinstance(first, dict):
            return f"nothing names the signal of {quoted(document)}; add {{signal}} to the topic"
        for name, preset in PRESETS.items():
            if name != self._settings.preset and preset.telltales and preset.telltales <= first.keys():
                return f"no signal was found; the payload looks like `preset: {name}`"
        if self._named:
            return f"no value is under the keys {quoted(list(first))}; set `paths.value`"
        return self._tags.none_known(
            (self._settings.preset != "json" and self._tags_in(document)) or list(first)
        )

    def _tags_in(self, document: Any) -> list[str]:
        leaves = walk([document], self._places).leaves
        return leaves.raw[self._places.role[leaves.code & FIELD] == Role.SIGNAL].tolist()


def _parse_leniently(payload: bytes, text_is_a_value: bool) -> Any:
    """Python's own parser also takes NaN, which Python publishers send."""
    try:
        text = payload.decode("utf-8-sig").rstrip("\0").strip()
        if text_is_a_value and text and not text.startswith(("{", "[", '"')):
            return text
        return json.loads(text)
    except RecursionError:
        raise Rejected(*_TOO_DEEP) from None
    except ValueError as error:
        cause = f"{quoted(payload)} is not JSON: {error}" if payload else "the payload is empty"
        raise Rejected("unreadable", cause) from None


def _text(raw: Any) -> str:
    """A name that came as a number: 7 and 7.0 are both `7`."""
    return raw if isinstance(raw, str) else str(raw + 0).removesuffix(".0")


def _first(own: np.ndarray, of_scope: np.ndarray, scope: np.ndarray, default: int) -> np.ndarray:
    return own if own.all() else np.where(own, own, np.where(of_scope, of_scope, default)[scope])


def _valueless(tree: Tree, facts: np.ndarray, values: Cells) -> Cells:
    """A reading with no usable value is bad data. OPC UA sends a bad status that way."""
    empty = (facts[SIGNAL] > 0) & ((facts[DOCUMENT] == 0) | (facts[QUALITY] > 0))
    for scopes in (values.scope, *(parents for parents, _ in tree.levels)):
        empty[scopes] = False
    scope = np.flatnonzero(empty)
    return Cells(np.full(len(scope), BAD, object), np.zeros(len(scope), np.int64), scope)


def _inherit(facts: np.ndarray, tree: Tree) -> None:
    start = facts.shape[1] - sum(len(parents) for parents, _ in tree.levels)
    for parents, _ in tree.levels:
        own = facts[:, start : start + len(parents)]
        np.copyto(own, facts[:, parents], where=own == 0)
        start += len(parents)
