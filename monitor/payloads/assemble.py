"""Turns the values found in messages into a model's readings."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from monitor.core.batches import MISSING, NO_READINGS, Readings, Records, as_readings, take
from monitor.core.schema import SECOND, Schema
from monitor.mqtt.frames import RETAIN
from monitor.payloads.found import Found
from monitor.payloads.limits import MAX_READINGS, Problems, Rejected
from monitor.payloads.times import BAD_TIME, LATEST, NO_TIME
from monitor.units import format_duration, format_time


class Assembler:
    def __init__(self, schema: Schema, max_future: float) -> None:
        self._signals = len(schema.signals)
        self._independent = schema.period is None
        self._max_future = round(max_future * SECOND)
        self._clock = 0  # the latest time given to a record that came without one

    def screen(
        self, found: Found, flags: np.ndarray, now: int, problems: Problems, dropped: Counter[str]
    ) -> Found:
        """Drop what has no usable time."""
        if len(found.time) and found.time.min() > BAD_TIME and found.time.max() <= now + self._max_future:
            return found
        future = found.time > now + self._max_future
        unusable = {
            "future": future,
            "bad_time": found.time == BAD_TIME,
            "retained": (found.time == NO_TIME) & (flags[found.message] & RETAIN > 0),
        }
        dropped.update({reason: int(chosen.sum()) for reason, chosen in unusable.items() if chosen.any()})
        ahead = dict(zip(found.message[future].tolist(), found.time[future].tolist(), strict=True))
        for message, time in ahead.items():
            lead = f"{format_time(min(time, LATEST))} is {format_duration((time - now) / SECOND)} ahead"
            advice = "check the publisher's clock and `timezone`"
            problems[message] = "future", f"its time {lead} of this machine's clock; {advice}"
        return take(found, ~np.logical_or.reduce(list(unusable.values())))

    def readings(self, found: Found, number: Callable[[int], int], now: int, problems: Problems) -> Readings:
        """`number` registers an asset, so it is called last, and only for messages that are kept."""
        found = _register(self._within_limit(_in_order(found), problems), number, problems)
        if not len(found.time):
            return NO_READINGS
        starts = _record_starts(found)
        sizes = np.diff(starts, append=len(found.time))
        time = found.time[starts]
        if count := int((undated := time == NO_TIME).sum()):
            # Each gets its own microsecond, or equal payloads would be taken for repeats.
            time[undated] = max(now, self._clock + 1) + np.arange(count)
            self._clock = int(time[undated][-1])
        if self._independent:
            values = np.full((len(starts), self._signals), MISSING)
            values[np.arange(len(starts)).repeat(sizes), found.signal] = found.value
            return as_readings(Records(found.asset[starts], time, values))
        in_place = found.signal == np.arange(len(found.signal)) - starts.repeat(sizes)
        whole = (sizes == self._signals) & np.logical_and.reduceat(in_place, starts)
        asset, signal = found.asset.astype(np.int32), found.signal.astype(np.int32)
        return Readings(asset, time.repeat(sizes), signal, found.value, whole.repeat(sizes))

    def _within_limit(self, found: Found, problems: Problems) -> Found:
        width = self._signals if self._independent else 1
        if len(found.message) * width <= MAX_READINGS:
            return found
        counted = found.message[_record_starts(found)] if self._independent else found.message
        counts = np.bincount(counted) * width
        for message in np.flatnonzero(counts > MAX_READINGS).tolist():
            cause = f"it holds {counts[message]:,} readings; send at most {MAX_READINGS:,} in a message"
            problems[message] = "too_large", cause
        return take(found, counts[found.message] <= MAX_READINGS)


def _record_starts(found: Found) -> np.ndarray:
    first = np.zeros(len(found.time), bool)
    first[:1] = True
    for column in (found.message, found.time, found.asset, found.record):
        first[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(first)


def _in_order(found: Found) -> Found:
    """By message, and within one by time, with each record's signals together and in the model's order."""
    keys = found.message, found.time, found.asset, found.record, found.signal
    tied = np.ones(max(len(found.time) - 1, 0), bool)
    for column in keys:
        if (tied & (column[1:] < column[:-1])).any():
            return take(found, np.lexsort(keys[::-1]))
        tied &= column[1:] == column[:-1]
    return found


def _register(found: Found, number: Callable[[int], int], problems: Problems) -> Found:
    names = np.flatnonzero(np.bincount(found.asset))
    numbers, refusals = np.full(found.asset.max(initial=0) + 1, -1), {}
    for name in names.tolist():
        try:
            numbers[name] = number(name)
        except Rejected as rejected:
            refusals[name] = rejected.reason, rejected.cause
    asset = numbers[found.asset]
    if not refusals:
        return found._replace(asset=asset)
    refused = take(found, asset < 0)
    problems.update(
        zip(refused.message.tolist(), map(refusals.__getitem__, refused.asset.tolist()), strict=True)
    )
    return take(found._replace(asset=asset), asset >= 0)
