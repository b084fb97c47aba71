"""Builds records from ordered readings, holding each value no longer than its maximum age."""

import numpy as np
from numba import njit

from monitor.core.batches import BAD, Readings, Records, concatenate
from monitor.core.memory import NEVER, Memory
from monitor.core.schema import SECOND, Schema

SILENT = np.nan
NEVER_SEEN = -np.inf
# Per asset, while it is joined from separate readings: its next record's time, and when all have expired.
NEXT, EXPIRY = range(2)


class Holder:
    def __init__(self, schema: Schema, memory: Memory) -> None:
        self._period = round((schema.period or 0) * SECOND)
        self._max_age = np.array([round(signal.max_age * SECOND) for signal in schema.signals])
        self._memory = memory
        self._names = (
            memory.declare("grid", 2, NEVER),
            memory.declare(f"held time {schema.key}", len(schema.signals), NEVER),
            memory.declare(f"held value {schema.key}", len(schema.signals), NEVER_SEEN),
        )

    def push(self, readings: Readings, places: np.ndarray) -> Records:
        """A reading of signal -1 only lets out the records through its place."""
        signals = len(self._max_age)
        grid, times, values = (self._memory[name] for name in self._names)
        parts: list[Records] = []
        done = 0
        while not parts or done < len(places):
            room = (len(places) - done) // signals + 1024
            out = Records(np.empty(room, np.int32), np.empty(room, np.int64), np.empty((room, signals)))
            done, made = _hold(
                *readings, places, done, grid, times, values, self._max_age, self._period, *out
            )
            parts.append(Records(*(column[:made] for column in out)))
        return concatenate(parts)


@njit(cache=True)
def _hold(
    asset: np.ndarray,
    time: np.ndarray,
    signal: np.ndarray,
    value: np.ndarray,
    whole: np.ndarray,
    places: np.ndarray,
    i: int,
    grid: np.ndarray,
    held_time: np.ndarray,
    held_value: np.ndarray,
    max_age: np.ndarray,
    period: int,
    out_asset: np.ndarray,
    out_time: np.ndarray,
    out_values: np.ndarray,
) -> tuple[int, int]:
    """Go on from reading `i` until the readings or the room run out; return where both stand."""
    made = 0
    while i < len(asset) and made < len(out_time):
        a = asset[i]
        separate = signal[i] >= 0 and not whole[i]
        if NEVER < grid[a, NEXT] <= (places[i] - 1 if separate else places[i]):
            at = grid[a, NEXT]
            # One record tells that everything has expired; the rest of a gap makes none.
            grid[a, NEXT] = at + period if at <= grid[a, EXPIRY] else NEVER
        elif whole[i]:
            at = time[i]
            for s in range(len(max_age)):
                if not np.isnan(value[i + s]):
                    held_time[a, s], held_value[a, s] = at, BAD if np.isinf(value[i + s]) else value[i + s]
            grid[a, NEXT] = NEVER
            i += len(max_age)
        else:
            s = signal[i]
            if separate and time[i] >= held_time[a, s]:
                held_time[a, s], held_value[a, s] = time[i], BAD if np.isinf(value[i]) else value[i]
                grid[a, NEXT] = places[i] + -places[i] % period
                grid[a, EXPIRY] = max(grid[a, EXPIRY], time[i] + max_age[s])
            i += 1
            continue
        out_asset[made], out_time[made] = a, at
        for s in range(len(max_age)):
            # A reading always counts for its own period, however short its maximum age.
            expired = held_time[a, s] > NEVER and at - held_time[a, s] > max(max_age[s], period - 1)
            out_values[made, s] = SILENT if expired else held_value[a, s]
        made += 1
    return i, made
