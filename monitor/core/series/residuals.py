"""How far each column is from what the other columns, and the recent past, lead us to expect."""

import numpy as np
from msgspec import Struct
from numba import njit

from monitor.core.series.slots import Slot

# Each column is tapped now, one and two records ago, and as two lagging averages.
NOW, PREVIOUS, BEFORE_PREVIOUS, SHORT_LAG, LONG_LAG = range(5)
TAPS = 5
LAG_SPEEDS = (0.25, 0.06)
LONGEST_GAP = 10  # periods; after a longer one the past says nothing
SEEN, LAST_TIME, DOUBT = range(3)
CLOCK_SIZE = 3

# What a residual takes as given: nothing, the other columns, or those and the column's own past.
# A noise residual is the square of another residual, lightly smoothed so that oscillation counts most.
LEVEL, RELATION, MOVEMENT, NOISE = range(4)
PRECEDENCE = (1.0, 1.0, 0.9, 0.5)  # when blame is given: a shift also shows as movement and as noise
NOISE_SPEED = 0.35
LARGEST = 4.0  # spreads; no single record counts for more in an average


class Residuals(Struct, frozen=True, kw_only=True):
    """Each residual is a sparse weighted sum of taps, in units of its usual spread."""

    column: np.ndarray
    kind: np.ndarray
    terms: np.ndarray  # where each residual's terms begin, and where the last one's end
    tap: np.ndarray  # per term: column × TAPS + tap, or for noise the residual that it follows
    weight: np.ndarray
    offset: np.ndarray
    spread: np.ndarray
    reliance: np.ndarray  # the error, in spreads, that comes of not knowing the past

    def of(self, slot: Slot, asset: np.ndarray, taps: np.ndarray, doubt: np.ndarray) -> np.ndarray:
        """`slot` holds one number for each noise residual. Those come last."""
        sums = self.kind, self.terms, self.tap, self.weight, self.offset
        return _residuals(slot, asset, taps, doubt, *sums, self.spread, self.reliance)


@njit(cache=True)
def tap(
    slot: Slot,
    asset: np.ndarray,
    time: np.ndarray,
    columns: np.ndarray,
    period: float,
    reach: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each record's taps, and how much of its past is in doubt: from 0 to 1, where there is none.

    A lagging average stays within `reach` of its column, so that a large fault leaves no long echo.
    """
    memory = slot[0][:, slot[1] :]
    rows, width = columns.shape
    taps, doubt = np.empty((rows, width * TAPS)), np.empty(rows)
    for row in range(rows):
        a = asset[row]
        steps = max((time[row] - memory[a, LAST_TIME]) / period, 1.0)
        fresh = steps > LONGEST_GAP or not memory[a, SEEN]
        lingering = memory[a, DOUBT] * (1 - LAG_SPEEDS[1]) ** 2
        doubt[row] = 1.0 if fresh else max(lingering, (steps - 1) / LONGEST_GAP)
        memory[a, SEEN], memory[a, LAST_TIME], memory[a, DOUBT] = 1.0, time[row], doubt[row]
        for column in range(width):
            value, out, kept = columns[row, column], column * TAPS, CLOCK_SIZE + column * (TAPS - 1) - 1
            taps[row, out + NOW] = value
            for past in range(PREVIOUS, TAPS):
                taps[row, out + past] = value if fresh else memory[a, kept + past]
            memory[a, kept + PREVIOUS], memory[a, kept + BEFORE_PREVIOUS] = value, taps[row, out + PREVIOUS]
            for past in (SHORT_LAG, LONG_LAG):
                behind = min(max(taps[row, out + past] - value, -reach[column]), reach[column])
                memory[a, kept + past] = value + behind * (1 - LAG_SPEEDS[past - SHORT_LAG])
    return taps, doubt


def tap_memory_size(columns: int) -> int:
    return CLOCK_SIZE + columns * (TAPS - 1)


@njit(cache=True, error_model="numpy")
def _residuals(
    slot: Slot,
    asset: np.ndarray,
    taps: np.ndarray,
    doubt: np.ndarray,
    kind: np.ndarray,
    terms: np.ndarray,
    tap: np.ndarray,
    weight: np.ndarray,
    offset: np.ndarray,
    spread: np.ndarray,
    reliance: np.ndarray,
) -> np.ndarray:
    memory = slot[0][:, slot[1] :]
    out = np.empty((len(taps), len(kind)))
    for row in range(len(taps)):
        for at in range(len(kind)):
            total = -offset[at]
            if kind[at] == NOISE:
                kept, value = len(kind) - 1 - at, min(max(out[row, tap[terms[at]]], -LARGEST), LARGEST)
                memory[asset[row], kept] += NOISE_SPEED * (value - memory[asset[row], kept])
                total += min((weight[terms[at]] * memory[asset[row], kept]) ** 2, LARGEST**2)
            else:
                for term in range(terms[at], terms[at + 1]):
                    total += weight[term] * taps[row, tap[term]]
            out[row, at] = total / (spread[at] * np.sqrt(1 + doubt[row] * reliance[at] ** 2))
    return out
