"""The detector for a series."""

import numpy as np
from msgspec import Struct
from numba import njit

from monitor.core.batches import Detection, Records
from monitor.core.schema import Schema


class SeriesDetector(Struct, frozen=True, kw_only=True, tag="series"):
    """Each signal against what the others lead us to expect."""

    centre: np.ndarray
    weights: np.ndarray
    spread: np.ndarray

    @property
    def memory_size(self) -> int:
        return len(self.centre)

    def detect(self, memory: np.ndarray, records: Records) -> Detection:
        return Detection(
            *_detect(memory, records.asset, records.values, self.centre, self.weights, self.spread)
        )

    def explain(self, schema: Schema, records: Records, found: Detection) -> list[str]:
        return [
            f"{schema.signals[at].name} {values[at]:.4g}, expected {low[at]:.4g} to {high[at]:.4g}"
            for at, values, low, high in zip(
                found.evidence, records.values, found.low, found.high, strict=True
            )
        ]


@njit(cache=True)
def _detect(
    memory: np.ndarray,
    asset: np.ndarray,
    values: np.ndarray,
    centre: np.ndarray,
    weights: np.ndarray,
    spread: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    rows, signals = values.shape
    score, worst = np.zeros(rows), np.zeros(rows, np.int64)
    low, high = np.empty((rows, signals), np.float32), np.empty((rows, signals), np.float32)
    for row in range(rows):
        for at in range(signals):
            residual = 0.0
            for other in range(signals):
                residual += weights[at, other] * (values[row, other] - centre[other])
            low[row, at] = values[row, at] - residual - 3 * spread[at]
            high[row, at] = values[row, at] - residual + 3 * spread[at]
            memory[asset[row], at] += 0.3 * (residual / spread[at] - memory[asset[row], at])
            if abs(memory[asset[row], at]) > score[row]:
                score[row], worst[row] = abs(memory[asset[row], at]), at
    return score, low, high, worst
