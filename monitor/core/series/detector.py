"""The detector for a series: the model of normal behaviour and the user's own limits."""

from itertools import accumulate, pairwise

import numpy as np
from msgspec import Struct
from numba import njit

from monitor.core.batches import Detection, Records, concatenate, take
from monitor.core.rows import Limit
from monitor.core.schema import Schema
from monitor.core.series.normal import NormalModel
from monitor.core.series.reasons import Reasons

WARM_UP = 2  # records
PAST_LIMIT = 100.0  # The least score of a record past a declared limit. No threshold is this high.
CHUNK = 40_000  # records × residuals; it keeps what passes between the stages in the processor's cache


class SeriesDetector(Struct, frozen=True, kw_only=True, tag="series"):
    normal: NormalModel
    limits: tuple[Limit, ...] = ()

    @property
    def memory_size(self) -> int:
        return 1 + sum(self.normal.memory_sizes)

    def detect(self, memory: np.ndarray, records: Records) -> Detection:
        edges = accumulate([0, 1, *self.normal.memory_sizes])
        seen, *parts = (memory[:, start:stop] for start, stop in pairwise(edges))
        found = concatenate(
            [Detection(*self.normal.assess(parts, chunk)[:4]) for chunk in self.chunks(records)]
        )
        _withhold(seen, records.asset, found.score)
        for limit in self.limits:
            past = limit.broken(limit.values(records.values))
            found.score[past] = np.fmax(found.score[past], PAST_LIMIT)
        return found

    def chunks(self, records: Records) -> list[Records]:
        rows = CHUNK // len(self.normal.spreads) + 1
        return [take(records, slice(at, at + rows)) for at in range(0, max(len(records.time), 1), rows)]

    def explain(self, schema: Schema, records: Records, found: Detection) -> list[str]:
        return Reasons(schema, self.normal, self.limits).of(records.values, found)


@njit(cache=True)
def _withhold(seen: np.ndarray, asset: np.ndarray, score: np.ndarray) -> None:
    for row in range(len(score)):
        if seen[asset[row], 0] < WARM_UP:
            seen[asset[row], 0] += 1
            score[row] = np.nan
