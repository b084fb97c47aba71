"""Timestamps as whole microseconds."""

from datetime import UTC, datetime, timedelta, tzinfo
from itertools import repeat
from operator import itemgetter, sub
from typing import Any

import numpy as np
from numba import njit

from monitor.core.schema import SECOND
from monitor.units import EPOCH

NO_TIME = np.iinfo(np.int64).min
BAD_TIME = NO_TIME + 1
LATEST = 253_402_300_799 * SECOND  # the end of the year 9999
_MICROSECOND = timedelta(microseconds=1)


def read_times(raws: list[Any], zone: tzinfo, now: int) -> np.ndarray:
    """ISO 8601 texts and epochs in any unit. Columns of one kind, as nearly all are, are read at once."""
    kinds = set(map(type, raws))
    try:
        if kinds == {int}:
            return _epochs(np.array(raws, np.int64))
        if kinds == {float}:
            return _epochs(np.array(raws))
        if kinds == {str} and set(map(itemgetter(4), raws)) == {"-"}:
            return _iso_times(raws, zone, now)
    except (ValueError, OverflowError, IndexError):
        if len(raws) == 1 and kinds == {int}:
            return np.array([BAD_TIME])
    if len(kinds) > 1:
        times = np.empty(len(raws), np.int64)
        for kind in kinds:
            rows = [row for row, raw in enumerate(raws) if type(raw) is kind]
            times[rows] = read_times([raws[row] for row in rows], zone, now)
        return times
    return np.array([_time(raw, zone, now) for raw in raws], np.int64)


@njit(cache=True)
def _epochs(epochs: np.ndarray) -> np.ndarray:
    times = np.full(len(epochs), BAD_TIME)
    for i, epoch in enumerate(epochs):
        if 0 <= epoch < 9e18:
            # The unit shows in the size: 1e11 is the year 5138 in seconds and 1973 in milliseconds.
            scale, whole = SECOND if epoch < 1e11 else 1000 if epoch < 1e14 else 1, int(epoch)
            times[i] = whole * scale + round((epoch - whole) * scale) if epoch < 1e17 else whole // 1000
    return times


def _iso_times(texts: list[str], zone: tzinfo, now: int) -> np.ndarray:
    moments = list(map(datetime.fromisoformat, texts))
    if not any(moment.tzinfo for moment in moments[:1]) and zone is UTC:
        origin = EPOCH.replace(tzinfo=None)
    else:
        origin = EPOCH
    try:
        spans = map(timedelta.total_seconds, map(sub, moments, repeat(origin)))
        times = _microseconds(np.fromiter(spans, float, len(moments)))
    except TypeError:
        times = np.array([_moment(moment, zone, now) for moment in moments], np.int64)
    return np.where(times < 0, BAD_TIME, times)


def _microseconds(seconds: np.ndarray) -> np.ndarray:
    """Exact until the year 2242, if the whole seconds are scaled apart from the rest."""
    rest, whole = np.modf(seconds)
    return whole.astype(np.int64) * SECOND + np.rint(rest * SECOND).astype(np.int64)


def _moment(moment: datetime, zone: tzinfo, now: int) -> int:
    if moment.tzinfo:
        return (moment - EPOCH) // _MICROSECOND
    # When the clocks go back an hour comes twice; a live message means the nearer one.
    both = ((moment.replace(tzinfo=zone, fold=fold) - EPOCH) // _MICROSECOND for fold in (0, 1))
    return min(both, key=lambda time: abs(time - now))


def _time(raw: Any, zone: tzinfo, now: int) -> int:
    if raw is None:
        return NO_TIME
    if not isinstance(raw, str):
        return int(read_times([raw], zone, now)[0]) if type(raw) is int else BAD_TIME
    text = raw.strip().upper().replace(" UTC", "Z")
    try:
        if text.replace(".", "", 1).isdecimal():
            return int(read_times([float(text) if "." in text else int(text)], zone, now)[0])
        time = _moment(datetime.fromisoformat(text), zone, now)
    except (ValueError, OverflowError):
        return BAD_TIME
    return time if time >= 0 else BAD_TIME
