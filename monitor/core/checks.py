"""Decides which records are fit to score: the data checks and the running condition."""

import numpy as np
from numba import njit

from monitor.core.batches import Records, State
from monitor.core.memory import NEVER, Memory
from monitor.core.schema import SECOND, Schema

FINE, SILENT, NEVER_SEEN, BAD_QUALITY, OUT_OF_RANGE, FROZEN = range(6)
PROBLEMS = ("", "is silent", "was never seen", "has bad quality", "is out of range", "is frozen")
LARGEST = 1e30  # Beyond this lie only controllers' error codes, and sums would overflow.
NAMED = 5  # signals named in one reason
LAST_RECORD, LAST_STOPPED = range(2)


def _or(value: float | None, default: float) -> float:
    return default if value is None else float(value)


def name_problems(problems: list[str]) -> str:
    more = f"; and {len(problems) - NAMED} more" if len(problems) > NAMED else ""
    return "; ".join(problems[:NAMED]) + more


class Checks:
    def __init__(self, schema: Schema, memory: Memory) -> None:
        self._names = schema.names
        self._period = round((schema.period or 0) * SECOND)
        self._limits = np.array(
            [
                [_or(s.valid_min, -LARGEST), _or(s.valid_max, LARGEST), (s.frozen_after or np.inf) * SECOND]
                for s in schema.signals
            ]
        )
        self._running = (-1, 0.0, 0.0, 0)
        if running := schema.running:
            band = _or(running.above, -np.inf), _or(running.below, np.inf)
            self._running = (self._names.index(running.signal), *band, round(running.hold_off * SECOND))
        self._memory = memory
        self._arrays = (
            memory.declare("check times", 2, NEVER),
            memory.declare(f"previous value {schema.key}", len(self._names), np.nan),
            memory.declare(f"unchanged for {schema.key}", len(self._names), 0),
        )

    def apply(self, records: Records) -> tuple[Records, np.ndarray, np.ndarray]:
        """Return the records with NaN for what is absent, each one's state, and its reason."""
        times, previous, unchanged = (self._memory[name] for name in self._arrays)
        running, above, below, hold_off = self._running
        state, problems = _check(
            *records, times, previous, unchanged, self._limits, self._period, running, above, below, hold_off
        )
        reason = np.full(len(state), "", object)
        wording: dict[bytes, str] = {}
        for row in np.flatnonzero(state == State.BAD_DATA).tolist():
            if (pattern := problems[row].tobytes()) not in wording:
                named = [f"{name} {PROBLEMS[p]}" for name, p in zip(self._names, pattern, strict=True) if p]
                wording[pattern] = name_problems(named)
            reason[row] = wording[pattern]
        return (
            records._replace(values=np.where(np.isinf(records.values), np.nan, records.values)),
            state,
            reason,
        )


@njit(cache=True)
def _check(
    asset: np.ndarray,
    time: np.ndarray,
    values: np.ndarray,
    times: np.ndarray,
    previous: np.ndarray,
    unchanged: np.ndarray,
    limits: np.ndarray,
    period: int,
    running: int,
    above: float,
    below: float,
    hold_off: int,
) -> tuple[np.ndarray, np.ndarray]:
    state = np.zeros(len(time), np.int8)
    problems = np.zeros(values.shape, np.int8)
    signals = values.shape[1]
    for row in range(len(time)):
        a = asset[row]
        step = min(max(time[row] - times[a, LAST_RECORD], 0), period)
        times[a, LAST_RECORD] = time[row]
        absent = 0
        for s in range(signals):
            value = values[row, s]
            # A flow may rest at zero for as long as it likes.
            unchanged[a, s] = unchanged[a, s] + step if value == previous[a, s] and value != 0 else 0
            previous[a, s] = value
            if not np.isfinite(value):
                problems[row, s] = SILENT if np.isnan(value) else BAD_QUALITY if value > 0 else NEVER_SEEN
                absent += 1
            elif not limits[s, 0] <= value <= limits[s, 1]:
                problems[row, s], state[row] = OUT_OF_RANGE, State.BAD_DATA.value
            elif unchanged[a, s] >= limits[s, 2]:
                problems[row, s], state[row] = FROZEN, State.BAD_DATA.value
        # An independent row is scored on the cells that it has.
        if absent == signals or (absent and period):
            state[row] = State.BAD_DATA.value
        if (
            running >= 0
            and problems[row, running] in (FINE, FROZEN)
            and not above < values[row, running] < below
        ):
            state[row], times[a, LAST_STOPPED] = State.STOPPED.value, time[row]
            unchanged[a] = 0
        elif period and state[row] == State.NORMAL.value and time[row] - times[a, LAST_STOPPED] <= hold_off:
            state[row] = State.WARMING_UP.value
    return state, problems
