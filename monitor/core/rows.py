"""The detector for independent rows: each is judged alone, by its chance of being a fault."""

import numpy as np
from msgspec import Struct

from monitor.core.batches import Detection, Records
from monitor.core.schema import Schema, Signal
from monitor.core.scorers import Classifier

SUSPECTS = 5  # Each costs one more scoring of an alarming row.
NAMED = 3
MINOR = 0.25  # A column is not named if it adds less than this share of what the leading one adds.


class RowDetector(Struct, frozen=True, kw_only=True, tag="rows"):
    """The arrays have one entry per signal and describe normal rows."""

    classifier: Classifier
    typical: np.ndarray  # the median, or the commonest category
    low: np.ndarray  # the usual range; NaN for a category
    high: np.ndarray
    importance: np.ndarray  # 0 for a signal that the classifier does not read

    @property
    def memory_size(self) -> int:
        return 0

    def detect(self, memory: np.ndarray, records: Records) -> Detection:
        score = self.classifier.probability(records.values)
        low, high = (np.tile(edge.astype(np.float32), (len(score), 1)) for edge in (self.low, self.high))
        return Detection(score, low, high, np.empty((len(score), 0)))

    def explain(self, schema: Schema, records: Records, found: Detection) -> list[str]:
        """Name the columns whose typical value, put in place of the row's own, lowers the risk most."""
        suspects = self._suspects(records.values)
        added = self._added_risk(records.values, suspects)
        order = np.argsort(-added, axis=1, kind="stable")[:, :NAMED]
        columns, added = np.take_along_axis(suspects, order, 1), np.take_along_axis(added, order, 1)
        counts = np.maximum((added > MINOR * np.abs(added[:, :1])).sum(axis=1), 1)
        usual = [self._usual(signal, column) for column, signal in enumerate(schema.signals)]
        return [
            "; ".join(f"{_reading(schema.signals[at], row[at])}, usually {usual[at]}" for at in named[:count])
            for row, named, count in zip(
                records.values.tolist(), columns.tolist(), counts.tolist(), strict=True
            )
        ]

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

    def _usual(self, signal: Signal, column: int) -> str:
        if signal.categories:
            return signal.categories[int(self.typical[column])]
        low, high = _number(self.low[column]), _number(self.high[column])
        return low if low == high else f"{low} to {high}"


def _reading(signal: Signal, value: float) -> str:
    if not -np.inf < value < np.inf:
        return f"{signal.name} missing"
    if signal.categories:
        return f"{signal.name} {signal.categories[int(value)] if value >= 0 else 'of a new kind'}"
    return f"{signal.name} {_number(value)} {signal.unit}".rstrip()


def _number(value: float) -> str:
    return f"{value:.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"
