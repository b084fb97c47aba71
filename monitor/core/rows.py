"""The detector for independent rows: each is judged alone, by its chance of being a fault."""

import numpy as np
from msgspec import Struct

from monitor.core.batches import Detection, Records
from monitor.core.schema import Schema, Signal
from monitor.core.scorers import Classifier

SUSPECTS = 5  # Each costs one more scoring of an alarming row.
NAMED = 3
MINOR = 0.25  # A column is not named if it adds less than this share of what the leading one adds.


class Limit(Struct, frozen=True, kw_only=True):
    """The user's own alarm limits on a signal, or on the ratio of two."""

    name: str
    column: int
    denominator: int | None = None
    below: float | None = None
    above: float | None = None

    def values(self, columns: np.ndarray) -> np.ndarray:
        if self.denominator is None:
            return columns[:, self.column]
        with np.errstate(all="ignore"):
            return columns[:, self.column] / columns[:, self.denominator]

    def broken(self, values: np.ndarray) -> np.ndarray:
        below, above = (np.nan if edge is None else edge for edge in (self.below, self.above))
        return (values < below) | (values > above)


def with_limits(score: np.ndarray, limits: tuple[Limit, ...], columns: np.ndarray) -> np.ndarray:
    """A row past a limit is a fault by definition."""
    for limit in limits:
        score = np.where(limit.broken(limit.values(columns)), 1.0, score)
    return score


class RowDetector(Struct, frozen=True, kw_only=True, tag="rows"):
    """The arrays have one entry per signal and describe normal rows."""

    classifier: Classifier
    typical: np.ndarray  # the median, or the commonest category
    low: np.ndarray  # the usual range; NaN for a category
    high: np.ndarray
    importance: np.ndarray  # 0 for a signal that the classifier does not read
    limits: tuple[Limit, ...] = ()

    @property
    def memory_size(self) -> int:
        return 0

    def detect(self, memory: np.ndarray, records: Records) -> Detection:
        score = with_limits(self.classifier.probability(records.values), self.limits, records.values)
        low, high = (np.tile(edge.astype(np.float32), (len(score), 1)) for edge in (self.low, self.high))
        return Detection(score, low, high, np.empty((len(score), 0)))

    def explain(self, schema: Schema, records: Records, found: Detection) -> list[str]:
        """Name the columns whose typical value, put in place of the row's own, lowers the risk most."""
        suspects = self._suspects(records.values)
        added = self._added_risk(records.values, suspects)
        order = np.argsort(-added, axis=1, kind="stable")[:, :NAMED]
        columns, added = np.take_along_axis(suspects, order, 1), np.take_along_axis(added, order, 1)
        counts = np.maximum((added > MINOR * np.abs(added[:, :1])).sum(axis=1), 1)
        reasons = [
            "; ".join([self._describe(schema.signals[at], at, row[at]) for at in named[:count]])
            for row, named, count in zip(
                records.values.tolist(), columns.tolist(), counts.tolist(), strict=True
            )
        ]
        for limit in self.limits:
            values = limit.values(records.values)
            for row in np.flatnonzero(limit.broken(values)):
                reasons[row] = f"{limit.name} {format_number(values[row])}, past its alarm limit"
        return reasons

    def _suspects(self, values: np.ndarray) -> np.ndarray:
        """In each row, the columns that both matter to the model and are far from typical."""
        width = self.high - self.low
        with np.errstate(all="ignore"):
            distance = np.abs(values - self.typical) / width
        distance = np.where(np.isfinite(distance), np.minimum(distance, 2.0), (values != self.typical) / 2)
        suspicion = np.where(self.importance > 0, distance * np.sqrt(self.importance), -1.0)
        count = np.clip(np.count_nonzero(self.importance), 1, SUSPECTS)
        return np.argsort(-suspicion, axis=1, kind="stable")[:, :count]

    def _added_risk(self, values: np.ndarray, suspects: np.ndarray) -> np.ndarray:
        rows, count = suspects.shape
        trials = np.repeat(values[:, None, :], count + 1, axis=1)
        trials[np.arange(rows)[:, None], np.arange(count), suspects] = self.typical[suspects]
        risk = self.classifier.log_odds(trials.reshape(-1, values.shape[1])).reshape(rows, count + 1)
        return risk[:, -1:] - risk[:, :-1]

    def _describe(self, signal: Signal, column: int, value: float) -> str:
        if not -np.inf < value < np.inf:
            return f"{signal.name} missing"
        typical = self.typical.item(column)
        if signal.categories:
            kind = signal.categories[int(value)] if value >= 0 else "of a new kind"
            usual = "" if value == typical else f", usually {signal.categories[int(typical)]}"
            return f"{signal.name} {kind}{usual}"
        reading = f"{signal.name} {format_number(value)}{signal.suffix}"
        low, high = self.low.item(column), self.high.item(column)
        if low < high and not low <= value <= high:
            return f"{reading}, usually {format_number(low)} to {format_number(high)}"
        return reading if value == typical else f"{reading}, typically {format_number(typical)}"


def format_number(value: float) -> str:
    return f"{value:.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"
