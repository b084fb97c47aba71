"""How good a set of row-by-row alarms is."""

from typing import NamedTuple

import numpy as np

DRAWS = 4000


class Confusion(NamedTuple):
    """The four counts, and the measures made from them. A measure with nothing to count is 0."""

    caught: int
    false_alarms: int
    missed: int
    quiet: int

    @property
    def faults(self) -> int:
        return self.caught + self.missed

    @property
    def normals(self) -> int:
        return self.false_alarms + self.quiet

    @property
    def accuracy(self) -> float:
        return _share(self.caught + self.quiet, self.faults + self.normals)

    @property
    def precision(self) -> float:
        return _share(self.caught, self.caught + self.false_alarms)

    @property
    def recall(self) -> float:
        return _share(self.caught, self.faults)

    @property
    def false_alarm_rate(self) -> float:
        return _share(self.false_alarms, self.normals)

    @property
    def f1(self) -> float:
        return _share(2 * self.caught, 2 * self.caught + self.false_alarms + self.missed)

    @property
    def g_mean(self) -> float:
        return (self.recall * _share(self.quiet, self.normals)) ** 0.5

    def cost(self, miss: float, false_alarm: float) -> float:
        return miss * self.missed + false_alarm * self.false_alarms

    def relative_cost(self, miss: float, false_alarm: float) -> float:
        """The cost over that of the cheaper of "never alarm" and "always alarm"."""
        return _share(self.cost(miss, false_alarm), min(miss * self.faults, false_alarm * self.normals))


def confusion(labels: np.ndarray, alarm: np.ndarray) -> Confusion:
    """Rows whose label is unknown (-1) are not counted."""
    fault, normal, alarm = labels == 1, labels == 0, np.asarray(alarm, bool)
    cells = fault & alarm, normal & alarm, fault & ~alarm, normal & ~alarm
    return Confusion(*(int(np.count_nonzero(cell)) for cell in cells))


def cost_interval(
    counts: Confusion, miss: float, false_alarm: float, copies: float = 1.0
) -> tuple[float, float]:
    """A 95% interval for the cost, from Jeffreys priors on both error rates.

    Unlike a bootstrap, it does not shrink to nothing when a handful of faults were all caught.
    Rows that each appear `copies` times are that much less evidence.
    """
    random, cost = np.random.default_rng(0), counts.cost(miss, false_alarm)
    caught, false_alarms, missed, quiet = np.array(counts) / copies + 0.5
    costs = miss * counts.faults * random.beta(missed, caught, DRAWS)
    costs += false_alarm * counts.normals * random.beta(false_alarms, quiet, DRAWS)
    low, high = np.quantile(costs, [0.025, 0.975])
    return min(float(low), cost), max(float(high), cost)


def pr_auc(labels: np.ndarray, score: np.ndarray) -> float:
    """Average precision, over the rows that have a label and a score."""
    faults, normals = _counts_by_score(labels, score)
    return _share(float(faults @ (faults.cumsum() / (faults + normals).cumsum())), float(faults.sum()))


def roc_auc(labels: np.ndarray, score: np.ndarray) -> float:
    """The chance that a fault scores above a normal row. A tie counts as half."""
    faults, normals = _counts_by_score(labels, score)
    return _share(float(normals @ (faults.cumsum() - faults / 2)), float(faults.sum() * normals.sum()))


def break_even(miss: float, false_alarm: float) -> float:
    """The chance of a fault at which alarming and staying quiet cost the same."""
    return false_alarm / (false_alarm + miss)


def _counts_by_score(labels: np.ndarray, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Faults and normal rows at each distinct score, highest first."""
    known = (labels >= 0) & np.isfinite(score)
    level = np.unique(-score[known], return_inverse=True)[1]
    return np.bincount(level, labels[known] == 1), np.bincount(level, labels[known] == 0)


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
