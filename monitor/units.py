"""Durations, rates and times as users write and read them."""

import re
from datetime import UTC, datetime, timedelta

SECONDS_IN = {
    "ms": 0.001,
    **dict.fromkeys(["s", "sec", "second"], 1.0),
    **dict.fromkeys(["m", "min", "minute"], 60.0),
    **dict.fromkeys(["h", "hr", "hour"], 3600.0),
    **dict.fromkeys(["d", "day"], 86400.0),
    **dict.fromkeys(["w", "week"], 7 * 86400.0),
    "month": 30 * 86400.0,
    "year": 365 * 86400.0,
}
DAY = SECONDS_IN["day"]
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NUMBER = r"\d+(?:\.\d*)?|\.\d+"


def _seconds_in(unit: str) -> float:
    return SECONDS_IN.get(unit) or SECONDS_IN.get(unit.removesuffix("s"), 0.0)


def parse_duration(text: str) -> float:
    """Seconds in a text such as `3min`. A bare number is seconds."""
    match = re.fullmatch(rf"\s*({_NUMBER})\s*([a-z]*)\s*", text.lower())
    if match and (seconds := _seconds_in(match[2] or "s")):
        return float(match[1]) * seconds
    raise ValueError(f"{text!r} is not a duration; write it like 30s, 3min, 8h or 7d")


def parse_rate(text: str) -> float:
    """Events per day in a text such as `1/day` or `2/8h`."""
    if match := re.fullmatch(rf"\s*({_NUMBER})\s*/\s*({_NUMBER})?\s*([a-z]+)\s*", text.lower()):
        span = float(match[2] or 1) * _seconds_in(match[3])
        if span and float(match[1]):
            return float(match[1]) * DAY / span
    raise ValueError(f"{text!r} is not a rate above zero; write it like 1/day, 2/week or 1/8h")


def format_duration(seconds: float) -> str:
    for unit in ("d", "h", "min"):
        if seconds >= 2 * SECONDS_IN[unit]:
            count = seconds / SECONDS_IN[unit]
            return f"{count:.3g} {unit}" if count < 100 else f"{count:,.0f} {unit}"
    return f"{seconds:.3g} s"


def format_time(microseconds: int) -> str:
    """ISO 8601 in UTC."""
    return (EPOCH + timedelta(microseconds=int(microseconds))).isoformat().replace("+00:00", "Z")
