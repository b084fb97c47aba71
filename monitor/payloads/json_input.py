"""Reads JSON payloads and bare values through an input's paths."""

import json
from datetime import UTC
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

import msgspec
import numpy as np

from monitor.core.batches import BAD
from monitor.core.schema import Schema
from monitor.mqtt.frames import Delivery
from monitor.mqtt.topics import TopicPattern
from monitor.payloads.cache import Cache
from monitor.payloads.found import Found
from monitor.payloads.limits import MAX_DEPTH, MAX_JSON_VALUES, Problems, Rejected, quoted
from monitor.payloads.paths import ASSET, QUALITY, SIGNAL, TIME, VALUE, Places
from monitor.payloads.presets import PRESETS, listed_quality
from monitor.payloads.scopes import MESSAGE, UNSAID, place_values, settle_scopes
from monitor.payloads.tags import ASSET_SHIFT, FIELD, SIGNAL_SHIFT, UNKNOWN, AssetNames, Tags
from monitor.payloads.times import BAD_TIME, read_times
from monitor.payloads.values import Values
from monitor.payloads.walk import walk
from monitor.settings import InputSettings

_TOO_DEEP = ("too_deep", f"the payload is nested more than {MAX_DEPTH} levels deep")
_TOO_MANY = ("too_large", f"it holds more than {MAX_JSON_VALUES:,} values; send smaller messages")
_BAD_CELL = np.array([BAD], object)
_decode = msgspec.json.Decoder().decode


class JsonInput:
    def __init__(self, settings: InputSettings, model: str, schema: Schema, assets: AssetNames) -> None:
        self._settings, self._model, self._preset = settings, model, PRESETS[settings.preset]
        self._pattern = TopicPattern(settings.topic)
        self._topics = Cache(self._topic_code)
        self._tags = Tags(schema, settings, assets, self._preset.tag)
        self._values = Values(schema)
        self._zone = ZoneInfo(settings.timezone) if settings.timezone else UTC
        self._defaults = assets.number(model), int(len(schema.signals) == 1)  # the asset and the signal
        self._named = bool(settings.signal) or "{signal}" in settings.topic  # whether topics name the signal
        chosen = {role: paths for role, paths in msgspec.structs.asdict(settings.paths).items() if paths}
        paths = msgspec.structs.replace(
            self._preset.paths, **chosen | ({"signal": ()} if self._named else {})
        )
        self._places = Places(paths, self._tags, signals_first=not self._named)
        judge = partial(listed_quality, settings.good) if settings.good else self._preset.quality
        self._qualities = Cache(lambda flag: UNSAID if flag[1] is None else judge(flag[1]))
        self._asset_numbers = Cache(lambda name: UNSAID if name is None else assets.number(_text(name)))
        self._signal_codes = Cache(self._signal_code)

    def read(self, delivery: Delivery, now: int, problems: Problems) -> list[tuple[str, Found]]:
        from_topic = self._topics.integers(delivery.topics)
        documents = self._parse(delivery.payloads, problems)
        tree = walk(documents, from_topic, self._places)
        leaves, place = tree.leaves, tree.leaves.code & FIELD
        role = self._places.role[place]
        said = self._statements(leaves.raw, role, now)
        facts = settle_scopes(tree.parents, tree.codes, leaves.scope, role, self._places.rank[place], said)
        columns = place_values(facts, from_topic, leaves.scope, leaves.code, role, *self._defaults)
        if problems or len(tree.too_deep):
            problems |= dict.fromkeys(facts[tree.too_deep, MESSAGE].tolist(), _TOO_DEEP)
            columns = columns.compress(~np.isin(columns[0], list(problems)), axis=1)
        message, record, asset, time, signal, leaf = columns
        value = self._values.read(np.concatenate([leaves.raw, _BAD_CELL])[leaf], signal)

        if len(unread := (said == BAD_TIME).nonzero()[0]):
            stamps = dict(zip(facts[leaves.scope[unread], MESSAGE].tolist(), leaves.raw[unread], strict=True))
            for row in set(message[time == BAD_TIME].tolist()):
                problems[row] = "bad_time", f"{quoted(stamps[row])} is not ISO 8601 or an epoch, from 1970 on"
        for row in (np.bincount(message, minlength=len(documents)) == 0).nonzero()[0].tolist():
            if row not in problems and (cause := self._why_empty(delivery.topics[row], documents[row])):
                problems[row] = "no_signal", cause
        return [(self._model, Found(message, record, asset, time, signal, value))]

    def _statements(self, raw: np.ndarray, role: np.ndarray, now: int) -> np.ndarray:
        """Each leaf that is a time, quality or name, as an integer."""
        said = np.zeros(len(role), np.int64)
        for kind in np.bincount(role).nonzero()[0].tolist():
            if kind > VALUE:
                raws = raw[rows := (role == kind).nonzero()[0]].tolist()
                if kind == TIME:
                    said[rows] = read_times(raws, self._zone, now)
                elif kind == QUALITY:
                    # With the type, since False and 0 are one key to a dict.
                    said[rows] = self._qualities.integers(zip(map(type, raws), raws, strict=True))
                else:
                    said[rows] = (self._asset_numbers if kind == ASSET else self._signal_codes).integers(raws)
        return said

    def _signal_code(self, tag: Any) -> int:
        return UNSAID if tag is None else self._tags.codes[_text(tag)] or UNKNOWN << SIGNAL_SHIFT

    def _names(self, topic: bytes) -> dict[str, str]:
        return self._pattern.match(topic.decode()) or {}

    def _topic_code(self, topic: bytes) -> int:
        names = self._names(topic)
        signal, asset = names.get("signal", self._settings.signal), names.get("asset", self._settings.asset)
        code = 0 if signal is None else self._signal_code(signal)
        if asset is None:
            return code
        return code & FIELD << SIGNAL_SHIFT | self._tags.assets.number(asset) << ASSET_SHIFT

    def _parse(self, payloads: list[bytes], problems: Problems) -> list[Any]:
        if max(map(len, payloads)) > MAX_JSON_VALUES:
            crowded = {row for row, payload in enumerate(payloads) if payload.count(b",") >= MAX_JSON_VALUES}
            problems |= dict.fromkeys(crowded, _TOO_MANY)
            payloads = [b"{}" if row in crowded else payload for row, payload in enumerate(payloads)]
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
        leaves = walk([document], np.zeros(1, np.int64), self._places).leaves
        return leaves.raw[self._places.role[leaves.code & FIELD] == SIGNAL].tolist()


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
