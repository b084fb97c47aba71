"""The detector for a series: the worst of the normal model, likeness to known faults, and set limits."""

import numpy as np
from msgspec import Struct
from numba import njit

from monitor.core.batches import Detection, Records, concatenate
from monitor.core.rows import Limit
from monitor.core.schema import Schema
from monitor.core.series.averages import DEPARTED
from monitor.core.series.normal import NormalModel
from monitor.core.series.reasons import Reasons
from monitor.core.series.resemblance import Resemblance
from monitor.core.series.slots import Slot, slots

WARM_UP = 2  # records
PAST_LIMIT = 100.0  # The least score of a record past a declared limit. No threshold is this high.


class SeriesDetector(Struct, frozen=True, kw_only=True, tag="series"):
    normal: NormalModel
    resemblance: Resemblance | None = None
    limits: tuple[Limit, ...] = ()

    @property
    def memory_size(self) -> int:
        return sum(self._memory_sizes)

    @property
    def _memory_sizes(self) -> list[int]:
        return [1, self.resemblance.memory_size if self.resemblance else 0, *self.normal.memory_sizes]

    def detect(self, memory: np.ndarray, records: Records) -> Detection:
        _, trends, *normal = slots(memory, self._memory_sizes)
        found = concatenate([self._detect(trends, normal, chunk) for chunk in self.normal.chunks(records)])
        _withhold(memory, records.asset, found.score)
        return found._replace(score=with_limits(found.score, self.limits, records.values))

    def _detect(self, trends: Slot, normal: list[Slot], records: Records) -> Detection:
        assessed = self.normal.assess(normal, records)
        found = Detection(assessed.score, assessed.low, assessed.high, assessed.evidence)
        if not self.resemblance:
            return found
        score, signal, baseline = self.resemblance.judge(trends, records, assessed)
        # Where the normal model has something to say, it says it more exactly.
        signal = np.where(assessed.score < np.minimum(score, DEPARTED), signal, -1)
        evidence = np.column_stack([assessed.evidence, signal, baseline])
        return found._replace(score=np.maximum(score, assessed.score), evidence=evidence)

    def explain(self, schema: Schema, records: Records, found: Detection) -> list[str]:
        return Reasons(schema, self.normal, self.limits).of(records.values, found)


def with_limits(score: np.ndarray, limits: tuple[Limit, ...], values: np.ndarray) -> np.ndarray:
    for limit in limits:
        score = np.where(limit.broken(limit.values(values)), np.fmax(score, PAST_LIMIT), score)
    return score


@njit(cache=True)
def _withhold(seen: np.ndarray, asset: np.ndarray, score: np.ndarray) -> None:
    """The first column of memory counts the records seen."""
    for row in range(len(score)):
        if seen[asset[row], 0] < WARM_UP:
            seen[asset[row], 0] += 1
            score[row] = np.nan
