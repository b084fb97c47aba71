"""The model of normal behaviour: columns, their residuals, and averages of those."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numba import njit

from monitor.core.batches import Records, take
from monitor.core.series import averages
from monitor.core.series.columns import Columns
from monitor.core.series.residuals import NOISE, Residuals, tap, tap_memory_size
from monitor.core.series.slots import Slot

CHUNK = 40_000  # records × residuals; it keeps what passes between the stages in the processor's cache
BAND = 3.0  # spreads on each side of what is expected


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
        modes, past = len(self.columns.centres), tap_memory_size(len(self.reach))
        smoothed = int(np.count_nonzero(self.residuals.kind == NOISE))
        return [modes, past, smoothed, averages.memory_size(len(self.spreads))]

    def chunks(self, records: Records) -> list[Records]:
        rows = CHUNK // len(self.spreads) + 1
        return [take(records, slice(at, at + rows)) for at in range(0, max(len(records.time), 1), rows)]

    def assess(self, memory: list[Slot], records: Records) -> Assessment:
        modes, past, smoothed, averaged = memory
        asset, time, values = records
        columns, gain = self.columns.centred(modes, asset, values)
        residuals = self.residuals.of(
            smoothed, asset, *tap(past, asset, time, columns, self.period, self.reach)
        )
        score, evidence, departures = averages.average(
            averaged, asset, residuals, self.spreads, self.residuals.kind
        )
        band = _band(
            values, residuals, gain, self.shown, self.residuals.spread, self.spreads, self.columns.group
        )
        return Assessment(score, *band, evidence, departures)


@njit(cache=True)
def _band(
    values: np.ndarray,
    residuals: np.ndarray,
    gain: np.ndarray,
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
                    middle = values[row, signal] * np.exp(-off / gain[row, group[signal]])
                    half *= middle / gain[row, group[signal]]
                low[row, signal], high[row, signal] = middle - half, middle + half
    return low, high
