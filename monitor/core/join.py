"""Puts readings in event-time order: drops repeats, and holds separate readings back for late ones."""

import numpy as np
from numba import njit

from monitor.core.batches import NO_READINGS, Readings, Records, concatenate, take
from monitor.core.hold import Holder
from monitor.core.memory import NEVER, Memory
from monitor.core.schema import SECOND, Schema

USED, DUPLICATE, LATE = range(3)
FOREVER = -NEVER

# Per asset: records are final through CLOSED; LAST is its latest whole row's time; NEWEST the highest time.
CLOSED, LAST, NEWEST, SEEN = range(4)
REMEMBERED = 32  # recent rows or readings that a repeat is recognised among
REMEMBERED_INDEPENDENT = 256  # Their time may run backwards, so nothing else tells a repeat.
SLACK_PERIODS = 10  # how far out of order a backlog may be, beyond the wait


class Joiner:
    """A period closes once every signal is well past it, or its readings have waited long enough."""

    def __init__(self, schema: Schema, memory: Memory, wait: float) -> None:
        self._signals = len(schema.signals)
        self._period = round((schema.period or 0) * SECOND)
        self._wait = round(wait * SECOND)
        self._memory = memory
        remembered = REMEMBERED if self._period else REMEMBERED_INDEPENDENT
        self._clock = memory.declare("clock", 4, NEVER)
        self._recent = memory.declare(f"recent {remembered}", remembered, 0)
        self._latest = memory.declare(f"latest {schema.key}", self._signals, NEVER)
        self._holder = Holder(schema, memory)
        self.waiting = NO_READINGS
        self.places = np.empty(0, np.int64)  # each waiting reading's place in its asset's event time
        self._arrivals = np.empty(0, np.int64)

    def push(self, readings: Readings, now: int) -> tuple[Records, np.ndarray]:
        """Return the records that are now final, and each reading's fate."""
        memory = self._memory
        memory.make_room(readings.asset)
        slack = self._wait + SLACK_PERIODS * self._period
        fate, places, kept = _admit(
            *readings,
            readings.value.view(np.int64),
            memory[self._clock],
            memory[self._recent],
            memory[self._latest],
            self._period,
            slack,
        )
        if not kept.all():
            readings, places = take(readings, kept), places[kept]
        if not self._period:
            first = slice(None, None, self._signals)
            values = readings.value.reshape(-1, self._signals)
            return Records(readings.asset[first].copy(), readings.time[first].copy(), values), fate
        if len(self.places) or not readings.whole.all():
            readings, places = self._release(readings, places, now)
        return self._holder.push(readings, places), fate

    def resume(self, waiting: Readings, places: np.ndarray, now: int) -> None:
        """Take over readings that were waiting. Their wait starts again, as their peers may be queued."""
        self.waiting, self.places, self._arrivals = waiting, places, np.full(len(places), now)

    def _release(self, readings: Readings, places: np.ndarray, now: int) -> tuple[Readings, np.ndarray]:
        arrivals = np.concatenate([self._arrivals, np.full(len(places), now)])
        readings, places = concatenate([self.waiting, readings]), np.concatenate([self.places, places])
        clock = self._memory[self._clock]
        final = _settle(readings.asset, places, arrivals, clock, now - self._wait, self._period)
        self.waiting, self.places, self._arrivals = take(readings, ~final), places[~final], arrivals[~final]

        # A closing mark after each asset's readings lets out its last periods.
        assets = np.flatnonzero(np.bincount(readings.asset)).astype(np.int32)
        closed, count = clock[assets, CLOSED], len(assets)
        marks = Readings(assets, closed, np.full(count, -1, np.int32), np.zeros(count), np.zeros(count, bool))
        readings, places = (
            concatenate([take(readings, final), marks]),
            np.concatenate([places[final], closed]),
        )
        order = np.argsort(places, kind="stable")
        return take(readings, order), places[order]


@njit(cache=True)
def _settle(
    asset: np.ndarray, places: np.ndarray, arrivals: np.ndarray, clock: np.ndarray, due: int, period: int
) -> np.ndarray:
    """Close the periods of readings that arrived by `due`, and tell which readings are final."""
    for i in range(len(asset)):
        if arrivals[i] <= due:
            rest = -places[i] % period
            through = places[i] + rest if arrivals[i] + rest <= due else places[i]
            # A clock that runs ahead must not close periods that others have yet to reach.
            clock[asset[i], CLOSED] = max(clock[asset[i], CLOSED], min(through, due) // period * period)
    final = np.empty(len(asset), np.bool_)
    for i in range(len(asset)):
        final[i] = places[i] <= clock[asset[i], CLOSED]
    return final


@njit(inline="always")
def _is_repeat(clock: np.ndarray, recent: np.ndarray, time: int, signal: int, bits: np.ndarray) -> bool:
    """Whether this very content came lately. If not, it is remembered."""
    mark = time * 1_000_003 + signal
    for cell in bits:
        mark = (mark ^ (mark >> 29) ^ cell) * 6364136223846793005 + 1
    if time <= clock[NEWEST]:
        for earlier in recent:
            if earlier == mark:
                return True
    recent[clock[SEEN] % len(recent)] = mark
    clock[SEEN] += 1
    clock[NEWEST] = max(clock[NEWEST], time)
    return False


@njit(cache=True)
def _admit(
    asset: np.ndarray,
    time: np.ndarray,
    signal: np.ndarray,
    value: np.ndarray,
    whole: np.ndarray,
    bits: np.ndarray,
    clocks: np.ndarray,
    recent: np.ndarray,
    latest: np.ndarray,
    period: int,
    slack: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    fate = np.zeros(len(asset), np.int8)
    places = time.copy()
    kept = np.ones(len(asset), np.bool_)
    i = 0
    while i < len(asset):
        a, t, clock = asset[i], time[i], clocks[asset[i]]
        end = i + latest.shape[1] if whole[i] else i + 1
        if _is_repeat(clock, recent[a], t, signal[i], bits[i:end]):
            fate[i:end], kept[i:end] = DUPLICATE, False
        elif not period:
            pass
        elif whole[i]:
            if t < clock[CLOSED]:
                fate[i:end], kept[i:end] = LATE, False
            else:
                # A leap ahead moves the clock only once another row follows it, so that one
                # misdated row cannot make the rest late.
                leaps = t > clock[LAST] + slack
                clock[CLOSED] = max(clock[CLOSED], clock[LAST]) if leaps else t
                clock[LAST] = t
                places[i:end] = clock[CLOSED]
        elif np.isnan(value[i]):
            kept[i] = False
        else:
            before = latest[a, signal[i]]
            if t <= clock[CLOSED]:
                # Too late for its own record; if it is the signal's newest, it still serves the next.
                fate[i], kept[i], places[i] = LATE, t > before, clock[CLOSED] + 1
            if t > before:
                latest[a, signal[i]] = t
                if (before - slack) // period * period <= clock[CLOSED]:
                    slowest = latest[a].min()
                    if slowest > NEVER:
                        clock[CLOSED] = max(clock[CLOSED], (slowest - slack) // period * period)
        i = end
    return fate, places, kept
