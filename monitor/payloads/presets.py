"""Well-known payload shapes. Each is only a set of paths and a way to read quality flags."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from monitor.payloads.values import number
from monitor.settings import PathSettings

# A number under `quality` beside several signals may be the product's quality, so by default
# it only condemns a lone value.
GOOD, BAD_IF_ALONE, NOT_GOOD = range(3)
_BAD_WORDS = re.compile("bad|uncertain|stale|error|invalid|fail|false|not[ _]?good", re.IGNORECASE)


def common_quality(raw: Any) -> int:
    """Booleans, words, and OPC DA's codes."""
    if raw is False or (isinstance(raw, str) and _BAD_WORDS.search(raw)):
        return NOT_GOOD
    code = number(raw)
    return GOOD if code == 1 or 192 <= code < 256 or not abs(code) < 2**64 else BAD_IF_ALONE


def opcua_quality(raw: Any) -> int:
    """A status code is good when its top two bits are clear. Telegraf sends it inside a text."""
    if isinstance(raw, str) and (found := re.search(r"0x([0-9a-fA-F]{1,8})\b", raw)):
        raw = int(found[1], 16)
    if type(raw) in (int, float):
        return GOOD if 0 <= raw < 1 << 30 else NOT_GOOD
    return NOT_GOOD if common_quality(raw) == NOT_GOOD else GOOD


def listed_quality(good: tuple[str, ...], raw: Any) -> int:
    code = number(raw)
    matches = (str(raw).casefold() == word.casefold() or code == number(word) < 2**64 for word in good)
    return GOOD if any(matches) else NOT_GOOD


class Preset(NamedTuple):
    paths: PathSettings
    quality: Callable[[Any], int] = common_quality
    tag: str | None = None
    telltales: frozenset[str] = frozenset()  # top-level keys that suggest this preset
    is_chatter: Callable[[dict], bool] = lambda message: False  # whether it is meant to carry no data


def _under(places: tuple[str, ...], *keys: str) -> tuple[str, ...]:
    return tuple(f"{place}.{key}".lstrip(".") for key in keys for place in places)


_TIMES = ("time", "timestamp", "ts", "timestamp_ms", "time_ms", "datetime", "date_time", "_time", "t_stamp")
_RECORDS = ("", "data", "values", "readings", "signals", "fields", "metrics", "payload")
_PLAIN = (*_under(_RECORDS, "{signal}"), *_RECORDS)
_JSON = PathSettings(
    value=("", *_under(_RECORDS, "{signal}"), *_under(_PLAIN, "value")),
    time=_under(_PLAIN, *_TIMES),
    quality=_under(_PLAIN, "quality"),
    asset=_under(_RECORDS, "asset"),
    signal=_under(_RECORDS, "signal", "tag", "name"),
)
_METRICS = ("", "metrics")
_DEVICES = ("", "{asset}")
_DATA_SETS = ("", "Messages")  # Either header may be left out.
_FIELDS = _under((*_under(_DATA_SETS, "Payload"), *_DATA_SETS), "{signal}")
_STATUSES = ("Status", "StatusCode", *_under(("Status", "StatusCode"), "Code", "Symbol"))

PRESETS = {
    "json": Preset(_JSON),
    "umh": Preset(PathSettings(value=("{signal}", "value"), time=("timestamp_ms",))),
    "kepware": Preset(
        PathSettings(
            value=("values.v",), time=("values.t", "timestamp"), quality=("values.q",), signal=("values.id",)
        ),
        tag="{asset}.{signal}",
        telltales=frozenset({"timestamp", "values"}),
        is_chatter=lambda message: message.get("values") == [],
    ),
    "telegraf": Preset(
        PathSettings(
            value=_under(_METRICS, "fields.{signal}"),
            time=_under(_METRICS, "timestamp"),
            quality=_under(_METRICS, "fields.Quality"),
            asset=_under(_METRICS, "tags.asset", "name"),
        ),
        opcua_quality,
        telltales=frozenset({"name", "fields"}),
    ),
    "thingsboard": Preset(
        PathSettings(value=_under(_DEVICES, "values.{signal}", "{signal}"), time=_under(_DEVICES, "ts")),
        telltales=frozenset({"ts", "values"}),
    ),
    "opcua": Preset(
        PathSettings(
            value=(*_FIELDS, *_under(_FIELDS, "Value", "Body", "Value.Body", "Value.Value")),
            time=(*_under(_FIELDS, "SourceTimestamp", "ServerTimestamp"), *_under(_DATA_SETS, "Timestamp")),
            quality=_under((*_FIELDS, *_DATA_SETS), *_STATUSES),
        ),
        opcua_quality,
        telltales=frozenset({"MessageType"}),
        is_chatter=lambda message: (
            message.get("MessageType") not in (None, "ua-data", "ua-keyframe")
            or "ua-keepalive" in str(message.get("Messages"))
        ),
    ),
}
