"""Which signal, and which asset, a publisher's name for a value stands for."""

import re
from collections.abc import Mapping

from monitor.core.schema import Schema
from monitor.mqtt.topics import PLACEHOLDER
from monitor.payloads.cache import Cache
from monitor.payloads.limits import MAX_ASSET_NAME, MAX_TAG, quoted

# What a topic, key or tag says is packed into one integer, so that a column of them is one array.
# Signals and assets count from 1 here; 0 is "not said". The bits below the signal are the caller's.
SIGNAL_SHIFT, ASSET_SHIFT = 20, 40
FIELD = (1 << 20) - 1
UNKNOWN = FIELD  # a signal that the model lacks


def name_key(name: str) -> str:
    """Equal for names that differ only in case and spacing."""
    return "".join(name.split()).casefold()


class AssetNames:
    """Numbers the names that messages mention. Only those that yield a reading become assets."""

    def __init__(self) -> None:
        self.names = [""]
        self._numbers: dict[str, int] = {}

    def number(self, name: str) -> int:
        name = name[: MAX_ASSET_NAME + 1]
        if name not in self._numbers:
            self._numbers[name] = len(self.names)
            self.names.append(name)
        return self._numbers[name]


class Tags:
    def __init__(
        self, schema: Schema, rename: Mapping[str, str], pattern: str | None, assets: AssetNames
    ) -> None:
        self.assets = assets
        self.codes = Cache(self._code)
        self.known = [*schema.names, *rename]
        self._names = schema.names
        self._exact = {name: number for number, name in enumerate(schema.names, 1)}
        self._loose = {name_key(name): number for name, number in self._exact.items()}
        renamed = {tag: self.signal(name) for tag, name in rename.items()}
        self._exact |= renamed
        self._loose |= {name_key(tag): number for tag, number in renamed.items()}
        self._pattern = _expression(pattern) if pattern else None

    def signal(self, name: str) -> int:
        return self._exact.get(name) or self._loose.get(name_key(name), 0)

    def _code(self, tag: str) -> int:
        found = self._pattern.fullmatch(tag) if self._pattern and len(tag) <= MAX_TAG else None
        parts = found.groupdict() if found else {}
        if not (signal := self.signal(tag) or (self.signal(parts["signal"]) if "signal" in parts else 0)):
            return 0
        asset = self.assets.number(parts["asset"]) if "asset" in parts else 0
        return signal << SIGNAL_SHIFT | asset << ASSET_SHIFT

    def none_known(self, tags: list[str]) -> str:
        return f"none of {quoted(tags)} is among the signals {quoted(self._names)}; see `rename` and `tag`"


def tag_problem(pattern: str) -> str | None:
    kinds = PLACEHOLDER.findall(pattern)
    if not kinds or len(kinds) > len(set(kinds)) or re.search("[{}]", PLACEHOLDER.sub("", pattern)):
        return "it must hold {signal}, {asset} or both, once each"
    if pattern.count("*") > 1 or re.search(r"[}*][{*]", pattern):
        return "it may hold one *, and needs text between placeholders"
    return None


def _expression(pattern: str) -> re.Pattern[str]:
    """Earlier placeholders take as much as they can, so `{asset}.{signal}` splits at the last dot."""
    parts = {"{asset}": "(?P<asset>.+)", "{signal}": "(?P<signal>.+)", "*": ".*"}
    pieces = re.split(r"(\{asset\}|\{signal\}|\*)", pattern)
    return re.compile("".join(parts.get(piece) or re.escape(piece) for piece in pieces), re.DOTALL | re.I)
