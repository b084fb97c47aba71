"""Which signal, and which asset, a publisher's name for a value stands for."""

import re

from monitor.core.schema import Schema
from monitor.mqtt.topics import PLACEHOLDER
from monitor.payloads.cache import Cache
from monitor.payloads.limits import MAX_ASSET_NAME, MAX_TAG, quoted
from monitor.settings import InputSettings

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
        self, schema: Schema, settings: InputSettings, assets: AssetNames, usual_pattern: str | None = None
    ) -> None:
        self.assets = assets
        self.codes = Cache(self._code)
        self.known = [*schema.names, *settings.rename]
        self._names = schema.names
        self._exact = {name: number for number, name in enumerate(schema.names, 1)}
        self._loose = {name_key(name): number for name, number in self._exact.items()}
        renamed = {tag: self.signal(name) for tag, name in settings.rename.items()}
        self._exact |= renamed
        self._loose |= {name_key(tag): number for tag, number in renamed.items()}
        pattern = settings.tag or usual_pattern
        self._pattern = _expression(pattern) if pattern else None
        # Tags named in full, one for each signal, are one asset's even if they come from several devices.
        self._splits_full_names = bool(settings.tag) or len(set(renamed.values())) < len(renamed)

    def signal(self, name: str) -> int:
        return self._exact.get(name) or self._loose.get(name_key(name), 0)

    def _code(self, tag: str) -> int:
        signal, parts = self.signal(tag), {}
        if self._pattern and len(tag) <= MAX_TAG and (not signal or self._splits_full_names):
            parts = found.groupdict() if (found := self._pattern.fullmatch(tag)) else {}
        if not (signal := signal or (self.signal(parts["signal"]) if "signal" in parts else 0)):
            return 0
        asset = self.assets.number(parts["asset"]) if "asset" in parts else 0
        return signal << SIGNAL_SHIFT | asset << ASSET_SHIFT

    def none_known(self, tags: list[str]) -> str:
        return f"none of {quoted(tags)} is a signal in {quoted(self._names)}; see `rename`, `tag` and `paths`"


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
