"""The model of normal behaviour: columns, their residuals, and averages of those."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numba import njit

from monitor.core.batches import Records
from monitor.core.series import averages
from monitor.core.series.columns import Columns
from monitor.core.series.residuals import LARGEST, Residuals, tap, tap_memory_size

BAND = 3.0  # spreads on each side of what is expected
# The evidence for a score: the residual to blame, the span over which it stands out, and by how much.
BLAMED, SPAN, DEPARTURE = range(3)


class Assessment(NamedTuple):
    score: np.ndarray  # the largest departure of any average, in spreads
    low: np.ndarray
    high: np.ndarray
    evidence: np.ndarray
    departures: np.ndarray  # records × residuals × spans


class NormalModel(Struct, frozen=True, kw_only=True):
    period: float  # microseconds
    columns: Columns
    reach: np.ndarray  # per column: how far its lagging averages may trail it
    residuals: Residuals
    spreads: np.ndarray  # residuals × spans
    shown: np.ndarray  # per signal: the residual that its expected band comes from, or -1

    @property
    def memory_sizes(self) -> list[int]:
        averaged = len(self.spreads) * averages.MEMORY_SIZE
        return [len(self.columns.centres), tap_memory_size(len(self.reach)), len(self.shown), averaged, 3]

    def assess(self, memory: list[np.ndarray], records: Records) -> Assessment:
        modes, past, previous, averaged, blame = memory
        asset, time, values = records
        columns = self.columns.centred(modes, asset, values)
        residuals = self.residuals.of(
            previous, asset, *tap(past, asset, time, columns, self.period, self.reach)
        )
        departures = averages.average(averaged, asset, residuals, self.spreads)
        score, evidence = _worst(blame, asset, departures)
        band = _band(values, residuals, self.shown, self.residuals.spread, self.spreads, self.columns.group)
        return Assessment(score, *band, evidence, departures)


@njit(cache=True)
def _worst(blame: np.ndarray, asset: np.ndarray, departures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows, width, spans = departures.shape
    score, evidence = np.zeros(rows), np.empty((rows, 3))
    for row in range(rows):
        a, most = asset[row], 0.0
        for at in range(width):
            # A large fault fills the averages of its neighbours too, so its size must count for the blame.
            excess = max(abs(departures[row, at, 0]) / LARGEST, 1.0)
            for span in range(spans):
                departure = abs(departures[row, at, span])
                score[row] = max(score[row], departure)
                # While an alarm fades, the blame stays where it was.
                if departure * excess > most and (departure > BAND or abs(blame[a, DEPARTURE]) <= BAND):
                    most = departure * excess
                    blame[a, BLAMED], blame[a, SPAN], blame[a, DEPARTURE] = (
                        at,
                        span,
                        departures[row, at, span],
                    )
        for item in range(3):
            evidence[row, item] = blame[a, item]
    return score, evidence


@njit(cache=True)
def _band(
    values: np.ndarray,
    residuals: np.ndarray,
    shown: np.ndarray,
    unit: np.ndarray,
    spreads: np.ndarray,
    group: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    low, high = np.full(values.shape, np.nan, np.float32), np.full(values.shape, np.nan, np.float32)
    for row in range(len(values)):
        for signal, at in enumerate(shown):
            if at >= 0:
                off, half = residuals[row, at] * unit[at], BAND * spreads[at, 0] * unit[at]
                middle = values[row, signal] - off
                if group[signal] >= 0:
                    middle = values[row, signal] * np.exp(-off)
                    half *= middle
                low[row, signal], high[row, signal] = middle - half, middle + half
    return low, high
