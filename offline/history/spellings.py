"""Dates and times of day as people and programs spell them."""

import re
from contextlib import suppress
from datetime import UTC, date
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.core.schema import SECOND
from monitor.csv_output import NO_TIME
from monitor.payloads.times import read_times
from offline.history.table import distinct

MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86400 * SECOND
ORDERS = ("dmy", "mdy", "ymd")
SERIALS = (25569, 73051)  # Excel's days for 1970 and 2100
WINCC_SCALE = 1e6  # Its Time_ms is Excel's days times this.
FIRST_EPOCH = 1e8  # Smaller numbers count from the start of a run.
LOCAL, NAMED_ZONE = NO_TIME, NO_TIME + 1  # in place of an offset: none is given, or only a name like CET

_MONTHS = (
    "jan ene gen|feb fév fev|mar mär mrz|apr avr abr|may mai mag mei|jun juin giu|jul juil lug|aug aoû ago"
    "|sep set|oct okt ott out|nov|dec dez déc dic"
)
_MONTH_STARTS = [tuple(starts.split()) for starts in _MONTHS.split("|")]
_FILLER = re.compile(r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*|t|at|of|de|st|nd|rd|th|[年月日년월일]")
_CLOCK = re.compile(r"(\d\d?):(\d\d)(:\d\d([.,]\d+)?)?\s*([ap]\.?m\.?)?", re.IGNORECASE)
_HOUR = re.compile(r"(.*?)(?<!\d)(\d\d?)")
_AFTER_HOUR = re.compile(
    r"(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:[.,:](?P<fraction>\d+))?)?\s*(?:(?P<half>[AaPp])\.?\s?[Mm]\.?)?\s*"
    r"(?:(?:UTC|GMT)?(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?(?:\s*[\[(A-Z].*)?|(?P<name>[A-Z]{1,5}))?"
)
_COMPACT_DATE = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)"
# Rarer forms are first rewritten as a date followed by a clock with colons.
_REWRITES = [
    (_COMPACT_DATE + r"[T _]?(\d\d)(\d\d)(\d\d)(\D.*)?$", r"\1-\2-\3 \4:\5:\6\7"),
    (_COMPACT_DATE + r"[T _]?(\d\d)(\d\d)$", r"\1-\2-\3 \4:\5"),
    (_COMPACT_DATE + "$", r"\1-\2-\3"),
    (r"^(\S+\d)[ T_](\d\d?)[.-](\d\d)[.-](\d\d)", r"\1 \2:\3:\4"),
    (r"^(.*) (\d\d?:.*) (\d{4})$", r"\1 \3 \2"),
    (r"^(\d\d?:[\d:.]+(?: ?[AaPp][Mm])?),? (.*\d.*)$", r"\2 \1"),
    (r"上午 ?(.*)$", r" \1 AM"),
    (r"下午 ?(.*)$", r" \1 PM"),
]
_ANY_REWRITE = "|".join(f"(?:{pattern})" for pattern, _ in _REWRITES)


class Stamps(NamedTuple):
    clock: np.ndarray  # microseconds, as a clock on the wall showed them; NO_TIME if unreadable
    offset: np.ndarray  # that clock's lead on UTC, or LOCAL or NAMED_ZONE


class Split(NamedTuple):
    """Texts cut into a date, which may still be ambiguous, and the rest."""

    dates: list[str]
    date: np.ndarray  # each text's place in `dates`
    of_day: Stamps


@lru_cache(maxsize=4096)
def days_since_1970(text: str, order: str) -> int | None:
    """`order` only matters where neither a month's name nor a leading year settles it."""
    numbers = re.findall(r"\d+", text)
    words = [word for word in re.findall(r"[^\W\d_]+", text.casefold()) if not _FILLER.fullmatch(word)]
    months = [n for word in words for n, starts in enumerate(_MONTH_STARTS, 1) if word.startswith(starts)]
    if len(months) != len(words) or len(months) > 1 or len(numbers) + len(months) != 3 or ":" in text:
        return None
    if len(numbers[0]) == 4:
        order = "ymd"
    elif months:
        order = "dmy"
    if months:
        numbers.insert(1, str(months[0]))
    year, month, day = (numbers[order.index(part)] for part in "ymd")
    if len(year) in (2, 4) and len(month) < 3 and len(day) < 3:
        century = 0 if len(year) == 4 else 2000 if int(year) < 70 else 1900
        with suppress(ValueError):
            return (date(century + int(year), int(month), int(day)) - date(1970, 1, 1)).days
    return None


def is_clock(text: str) -> bool:
    return _CLOCK.fullmatch(text) is not None


def is_time(text: str) -> bool:
    """Whether this is a date, with or without a time of day. Bare numbers are not."""
    if not 6 <= len(text) <= 80 or not re.search(
        r"\d[^\d]+\d+[^\d]+\d|\d\W*[^\W\d]{3,}\W*\d|\d{8}T|\w{3} \d+\W+\d", text
    ):
        return False
    if re.search(_ANY_REWRITE, text):
        text = _rewritten(pa.array([text]))[0].as_py()
    before, colon, _ = text.partition(":")
    found = _HOUR.fullmatch(before) if colon else None
    return any(days_since_1970(found[1] if found else text, order) is not None for order in ORDERS)


def is_compact(text: str) -> bool:
    return re.fullmatch(_COMPACT_DATE + r"(\d{4}|\d{6})?", text) is not None


def from_iso(cells: pa.Array) -> Stamps | None:
    """The quick way, for timestamps and for texts that are all ISO 8601 with no offset but Z."""
    if pa.types.is_timestamp(cells.type):
        return _from_timestamps(cells)
    zoned = pc.ends_with(cells[:20], "Z").true_count > 0
    if zoned and pc.ends_with(cells, "Z").false_count:
        return None
    kind = pa.timestamp("ns", "UTC" if zoned else None)
    try:
        cells[:20].cast(kind)  # Arrow is slow to fail on a whole column.
        return _from_timestamps(cells.cast(kind))
    except pa.ArrowInvalid:
        return None


def _from_timestamps(cells: pa.Array) -> Stamps:
    clock = cells.cast(pa.timestamp("us", cells.type.tz), safe=False).cast(pa.int64()).fill_null(NO_TIME)
    return Stamps(clock.to_numpy(), np.full(len(cells), 0 if cells.type.tz else LOCAL))


def split(cells: pa.Array) -> Split:
    """Cut at the first colon. Both halves repeat so often that only the different ones need be read."""
    cells = _rewritten(cells.fill_null(""))
    cells = pc.if_else(pc.match_substring(cells, ":"), cells, pc.binary_join_element_wise(cells, "0:00", " "))
    halves = pc.split_pattern(cells, ":", max_splits=1)
    (first, firsts), (second, seconds) = (distinct(pc.list_element(halves, at)) for at in (0, 1))
    found = [_HOUR.fullmatch(text) for text in firsts]
    hour = np.array([int(match[2]) if match else 99 for match in found], np.int64)[first]
    rest, half, offset = np.array([_after_hour(text) for text in seconds], np.int64).reshape(-1, 3)[second].T
    readable = (rest >= 0) & np.where(half < 0, hour * HOUR + rest <= DAY, hour <= 12)
    clock = np.where(half < 0, hour, hour % 12 + half) * HOUR + rest
    date, dates = distinct(pa.array([match[1].strip(" T,") if match else "" for match in found], pa.string()))
    return Split(dates, date[first], Stamps(np.where(readable, clock, NO_TIME), offset))


def _rewritten(cells: pa.Array) -> pa.Array:
    if pc.match_substring_regex(cells, _ANY_REWRITE).true_count:
        for pattern, replacement in _REWRITES:
            cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells


def _after_hour(text: str) -> tuple[int, int, int]:
    """Microseconds past the hour, the hours that AM or PM adds, and the offset. What is absent is -1."""
    if not (found := _AFTER_HOUR.fullmatch(text)):
        return -1, -1, LOCAL
    minute, second, fraction, half, sign, hours, minutes, name = found.groups("")
    past = int(minute) * MINUTE + int(second or 0) * SECOND + int(fraction[:6].ljust(6, "0"))
    if sign:
        offset = int(sign + "1") * (int(hours) * HOUR + int(minutes or 0) * MINUTE)
    else:
        offset = 0 if name in ("Z", "UTC", "GMT") else NAMED_ZONE if name else LOCAL
    return past, 12 * (half in "Pp") if half else -1, offset


def serial_scale(smallest: float) -> float | None:
    """What Excel's days were multiplied by, if these numbers are such days."""
    return next((scale for scale in (1.0, WINCC_SCALE) if SERIALS[0] <= smallest / scale < SERIALS[1]), None)


def from_serials(days: np.ndarray) -> Stamps:
    readable = (days >= SERIALS[0]) & (days < SERIALS[1])
    seconds = np.where(readable, days - SERIALS[0], 0) * (DAY / SECOND)
    # A whole second is meant wherever it would have been written with the same few decimals.
    whole = seconds.round() * (SECOND / DAY) + SERIALS[0]
    meant = np.any([np.abs(whole.round(places) - days) < 1e-10 for places in range(5, 9)], axis=0)
    clock = np.where(meant, seconds.round() * 1000, (seconds * 1000).round()).astype(np.int64) * 1000
    return Stamps(np.where(readable, clock, NO_TIME), np.full(len(days), LOCAL))


def from_epochs(numbers: np.ndarray) -> Stamps:
    readable = (numbers >= FIRST_EPOCH) & (numbers < 9e18)
    clock = read_times(np.where(readable, numbers, 0).tolist(), UTC, 0)
    return Stamps(np.where(readable, clock, NO_TIME), np.zeros(len(numbers), np.int64))
