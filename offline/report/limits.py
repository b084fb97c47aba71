"""The yardstick: fixed high and low limits, as a control system would have them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from monitor.core.batches import take
from monitor.settings import TrainSettings
from offline.evaluate import Referee
from offline.history import FAULT, NORMAL, History

FOLDS = 4
SAMPLE_CELLS = 200_000
# In standard deviations from the mean. Ties go to the widest.
WIDTHS = (np.inf, 10, 6, 4, 3, 2.5, 2, 1.5, 1, 0.5)
USUAL_WIDTH = 3.0
MOST_WATCHED = 6
BLOCK_ROWS = 500
TUNING_ROWS = 20_000


class Limits(NamedTuple):
    """One entry per signal; infinite where there is no limit."""

    low: np.ndarray
    high: np.ndarray

    def watched(self) -> np.ndarray:
        return np.flatnonzero(np.isfinite(self.low) | np.isfinite(self.high))

    def broken(self, values: np.ndarray) -> np.ndarray:
        watched = self.watched()
        if len(watched) > MOST_WATCHED:
            return np.asarray(((values < self.low) | (values > self.high)).any(axis=1))
        alarm = np.zeros(len(values), bool)
        for at in watched:
            alarm |= (values[:, at] < self.low[at]) | (values[:, at] > self.high[at])
        return alarm


def held_out_alarms(history: History, labels: np.ndarray, settings: TrainSettings) -> np.ndarray:
    """Each record is judged by limits that were set without it and without the rest of its fault."""
    fold = _folds(history, labels)
    alarm = np.zeros(len(labels), bool)
    for number in range(FOLDS):
        rows = np.flatnonzero(fold == number)
        limits = fit_limits(history, labels, np.flatnonzero(fold != number), settings)
        if len(rows):
            span = slice(rows[0], rows[-1] + 1)
            alarm[span] |= limits.broken(history.records.values[span]) & (fold[span] == number)
    return alarm & history.usable


def fit_limits(history: History, labels: np.ndarray, rows: np.ndarray, settings: TrainSettings) -> Limits:
    """With faults among the rows, limits are added while they cut the cost. Else each signal gets two."""
    normal, faulty = (_sample(history, rows[labels[rows] == label]) for label in (NORMAL, FAULT))
    centre = _mean(normal)
    spread = _mean((normal - centre) ** 2) ** 0.5
    able = (spread > 0) & [not signal.categories for signal in history.schema.signals]
    if not len(faulty):
        reach = np.where(able, USUAL_WIDTH * spread, np.inf)
        return Limits(centre - reach, centre + reach)

    departure = _mean(np.minimum(((faulty - centre)[:, able] / spread[able]) ** 2, 25))
    referee, values = _tuning_set(history, labels, rows, settings)
    limits = Limits(np.full(len(centre), -np.inf), np.full(len(centre), np.inf))
    alarm = np.zeros(len(values), bool)
    for at in np.flatnonzero(able)[np.argsort(-departure)][:MOST_WATCHED]:
        for side, sign in ((limits.high, 1), (limits.low, -1)):
            levels = centre[at] + sign * spread[at] * np.array(WIDTHS)
            options = alarm | (sign * values[:, at] > sign * levels[:, None])
            best = np.argmin([referee.judge(option).cost for option in options])
            side[at], alarm = levels[best], options[best]
    return limits


def _folds(history: History, labels: np.ndarray) -> np.ndarray:
    if history.schema.period is None:
        fold = np.empty(len(labels), np.int8)
        fold[np.argsort(labels, kind="stable")] = np.arange(len(labels)) % FOLDS
        return fold
    cuts = np.flatnonzero(labels != FAULT)
    starts = cuts[
        np.minimum(np.searchsorted(cuts, np.arange(1, FOLDS) * len(labels) // FOLDS), len(cuts) - 1)
    ]
    return np.repeat(np.arange(FOLDS, dtype=np.int8), np.diff([0, *starts, len(labels)]))


def _tuning_set(
    history: History, labels: np.ndarray, rows: np.ndarray, settings: TrainSettings
) -> tuple[Referee, np.ndarray]:
    """A bounded share of the rows, with the costs scaled to make up for what was left out of each class."""
    kept = rows
    if len(rows) > TUNING_ROWS:
        length = BLOCK_ROWS if history.schema.period else 1
        blocks = rows[: len(rows) // length * length].reshape(-1, length)
        faulty = (labels[blocks] == FAULT).any(axis=1)
        chosen = [_thin(np.flatnonzero(kind), TUNING_ROWS // length // 2) for kind in (faulty, ~faulty)]
        kept = blocks[np.sort(np.concatenate(chosen))].ravel()
    part = replace(
        history, records=take(history.records, kept), usable=history.usable[kept], labels=labels[kept]
    )
    miss, false_alarm = (
        cost * np.count_nonzero(labels[rows] == label) / (np.count_nonzero(labels[kept] == label) or 1)
        for cost, label in ((settings.cost_miss, FAULT), (settings.cost_false_alarm, NORMAL))
    )
    referee = Referee(part, TrainSettings(cost_miss=float(miss), cost_false_alarm=float(false_alarm)))
    return referee, np.asfortranarray(part.records.values)


def _thin(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[:: len(rows) // most + 1]


def _sample(history: History, rows: np.ndarray) -> np.ndarray:
    return history.records.values[_thin(rows, max(SAMPLE_CELLS // len(history.schema.signals), 1000))]


def _mean(values: np.ndarray) -> np.ndarray:
    """Per column, of the values that are there; 0 where none is."""
    present = np.isfinite(values)
    return np.where(present, values, 0).sum(axis=0) / np.maximum(present.sum(axis=0), 1)
