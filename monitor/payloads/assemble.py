"""Turns the values found in messages into a model's readings."""

from collections import Counter
from collections.abc import Callable

import numpy as np
from numba import njit

from monitor.core.batches import MISSING, Readings, Records, as_readings, take
from monitor.core.schema import SECOND, Schema
from monitor.mqtt.frames import RETAIN
from monitor.payloads.found import Found
from monitor.payloads.limits import MAX_READINGS, Problems, Rejected, check_asset_name
from monitor.payloads.tags import AssetNames
from monitor.payloads.times import BAD_TIME, LATEST, NO_TIME
from monitor.units import format_duration, format_time


class Assembler:
    def __init__(self, schema: Schema, max_future: float, number: Callable[[str], int]) -> None:
        self._signals = len(schema.signals)
        self._independent = schema.period is None
        self._max_future = round(max_future * SECOND)
        self._clock = 0  # the latest time given to a record that came without one
        self._number = number  # registers an asset, so it is asked only about messages that are kept
        self.use_names(AssetNames())

    def use_names(self, assets: AssetNames) -> None:
        self._names = assets.names
        self._numbers = np.empty(0, np.int32)  # the model's, by a name's; -1 until asked

    def readings(
        self, found: Found, flags: np.ndarray, now: int, problems: Problems, dropped: Counter[str]
    ) -> Readings:
        earliest, latest = _span(found.time)
        if earliest <= BAD_TIME or latest > now + self._max_future:
            found = self._timely(found, flags, now, problems, dropped)
        in_order, first, whole = _cut_into_records(*found[:5], self._signals)
        if not in_order:
            found = take(
                found, np.lexsort((found.signal, found.record, found.asset, found.time, found.message))
            )
            _, first, whole = _cut_into_records(*found[:5], self._signals)
        if len(first) * self._signals > MAX_READINGS and (large := self._over_limit(found, first, problems)):
            kept = ~np.isin(found.message, large)
            found, first, whole = take(found, kept), first[kept], whole[kept]
        if len(self._numbers) < len(self._names):
            self._numbers = np.pad(self._numbers, (0, len(self._names)), constant_values=-1)
        if -1 in (asset := self._numbers[found.asset]):
            kept = self._register(found, problems)
            found, first, whole = take(found, kept), first[kept], whole[kept]
            asset = self._numbers[found.asset]
        if earliest == NO_TIME and (undated := found.time == NO_TIME).any():
            # Each record gets its own microsecond, or equal payloads would be taken for repeats.
            times = found.time[undated] = max(now - 1, self._clock) + first[undated].cumsum()
            self._clock = int(times[-1])
        if self._independent:
            values = np.full((np.count_nonzero(first), self._signals), MISSING)
            values[first.cumsum() - 1, found.signal] = found.value
            return as_readings(Records(asset[first], found.time[first], values))
        return Readings(asset, found.time, found.signal.astype(np.int32), found.value, whole)

    def _timely(
        self, found: Found, flags: np.ndarray, now: int, problems: Problems, dropped: Counter[str]
    ) -> Found:
        future, unread = found.time > now + self._max_future, found.time == BAD_TIME
        retained = (found.time == NO_TIME) & (flags & RETAIN > 0)[found.message]
        if not (unusable := future | unread | retained).any():
            return found
        dropped += Counter(future=int(future.sum()), bad_time=int(unread.sum()), retained=int(retained.sum()))
        ahead = dict(zip(found.message[future].tolist(), found.time[future].tolist(), strict=True))
        for message, time in ahead.items():
            lead = f"{format_time(min(time, LATEST))} is {format_duration((time - now) / SECOND)} ahead"
            advice = "check the publisher's clock and `timezone`"
            problems[message] = "future", f"its time {lead} of this machine's clock; {advice}"
        return take(found, ~unusable)

    def _over_limit(self, found: Found, first: np.ndarray, problems: Problems) -> list[int]:
        """The messages with too many readings. An independent record is filled up to every signal."""
        if self._independent:
            counts = np.bincount(found.message[first]) * self._signals
        else:
            counts = np.bincount(found.message)
        messages = np.flatnonzero(counts > MAX_READINGS).tolist()
        for message in messages:
            cause = f"it holds {counts[message]:,} readings; send at most {MAX_READINGS:,} in a message"
            problems[message] = "too_large", cause
        return messages

    def _register(self, found: Found, problems: Problems) -> np.ndarray:
        """Ask for the numbers of new assets. Returns which readings have one."""
        refusals = {}
        for name in np.unique(found.asset[self._numbers[found.asset] < 0]).tolist():
            try:
                check_asset_name(self._names[name])
                self._numbers[name] = self._number(self._names[name])
            except Rejected as rejected:
                refusals[name] = rejected.reason, rejected.cause
        refused = self._numbers[found.asset] < 0
        for message, name in zip(found.message[refused].tolist(), found.asset[refused].tolist(), strict=True):
            problems[message] = refusals[name]
        return ~refused


@njit(cache=True)
def _span(time: np.ndarray) -> tuple[int, int]:
    return (time.min(), time.max()) if len(time) else (0, 0)


@njit(cache=True)
def _cut_into_records(
    message: np.ndarray,
    record: np.ndarray,
    asset: np.ndarray,
    time: np.ndarray,
    signal: np.ndarray,
    signals: int,
) -> tuple[bool, np.ndarray, np.ndarray]:
    """Whether the values are in order; if so, which start a record, and which are part of a complete one."""
    first, whole = np.ones(len(time), np.bool_), np.zeros(len(time), np.bool_)
    in_place = 0  # how many of this record's values are its signals in turn, or -1
    for i in range(len(time)):
        if i:
            before = message[i - 1], time[i - 1], asset[i - 1], record[i - 1]
            own = message[i], time[i], asset[i], record[i]
            first[i] = own != before
            if own < before or (own == before and signal[i] < signal[i - 1]):
                return False, first, whole
        if first[i]:
            in_place = 0
        elif in_place == signals:
            whole[i - signals : i] = False  # A signal comes twice.
        in_place = in_place + 1 if signal[i] == in_place else -1
        if in_place == signals:
            whole[i + 1 - signals : i + 1] = True
    return True, first, whole
