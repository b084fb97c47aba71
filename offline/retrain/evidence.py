"""Turns stored records and verdicts into labels, and sets the latest aside as the test."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from monitor.core.batches import Records, Scored, take
from monitor.core.model import Model
from offline.evaluate import judged_labels
from offline.history import FAULT, NORMAL, UNKNOWN, History
from offline.retrain.experience import DISMISSED, QUIET, UNUSABLE, Experience, stretch_numbers
from offline.retrain.labels import label, ordinary_level
from offline.retrain.lineage import Lineage
from offline.retrain.recipe import Change, find_change
from offline.scoring import backtest
from offline.series.outcome import runs

TEACHING_SHARE = 2 / 3  # of the current model's mistakes; the later ones are the test
MEASURED_ROWS = 300


class Entrant(NamedTuple):
    """A model, and what it makes of the history and of the stored records."""

    model: Model
    history: History
    live: History
    on_history: Scored
    on_live: Scored


class Evidence(NamedTuple):
    """The masks have one entry per stored record."""

    current: Entrant  # Its `live` has the labels.
    later: np.ndarray  # kept out of training, for the test
    wrong: np.ndarray  # the current model's mistakes that no earlier retraining has answered
    vouched: np.ndarray  # normal on an operator's word
    change: Change | None


def enter(model: Model, history: History, live: History) -> Entrant:
    return Entrant(model, history, live, backtest(model, history), backtest(model, live))


def without_history(experience: Experience, history: History) -> Experience:
    """The history may have been replayed to the service. Those records are not new."""
    series = bool(history.schema.period)
    seen, stored = (
        pd.util.hash_pandas_object(pd.DataFrame(part.values, part.time), index=series)
        for part in (history.records, experience)
    )
    # Where independent rows repeat by nature, an equal row is not the same row.
    return take(experience, ~stored.isin(seen).to_numpy()) if series or seen.is_unique else experience


def weigh(model: Model, history: History, experience: Experience, lineage: Lineage) -> Evidence:
    stretch, names = stretch_numbers(experience)
    records, mark = Records(stretch, experience.time, experience.values), experience.mark
    live = replace(history, records=records, assets=names, usable=mark != UNUSABLE, labels=None)
    for earlier in lineage.changes:
        history, live = earlier.apply(history), earlier.apply_to_earlier(live)
    current, period = enter(model, history, live), history.schema.period
    normal = judged_labels(history) == NORMAL
    ordinary = ordinary_level(current.on_history.score[normal])

    fresh, dismissed = records.time > lineage.seen_until, mark == DISMISSED
    if period:
        # Where the model that answered a dismissal still alarms, a fault may have hidden in the alarm.
        mark = np.where(dismissed & ~fresh, QUIET, mark)
    labels = label(mark, current.on_live, period, ordinary)
    mistaken = fresh & (current.on_live.alarm != (labels == FAULT)) & (labels != UNKNOWN)
    later = _later(records, labels, mistaken, series=bool(period))

    change, lessons = None, mistaken & dismissed & ~later
    if period and lessons.any():
        change = _settled_change(history.records.values[normal], live, lessons)
    if change:
        # An alarm that never cleared hides any fault in it. With the change undone, those show.
        undone = backtest(model, change.undo(live))
        if undone.alarm[lessons].mean() < 0.5:
            mark = np.where(dismissed & (records.time >= change.since), QUIET, mark)
            ordinary = max(ordinary, ordinary_level(undone.score[lessons & ~undone.alarm]))
            labels = label(mark, undone, period, ordinary)
            later = _later(records, labels, mistaken & (labels != UNKNOWN), series=True)
        else:
            change = None
    current = current._replace(live=replace(live, labels=labels))
    return Evidence(current, later, mistaken & (labels != UNKNOWN), dismissed & (labels == NORMAL), change)


def _settled_change(usual: np.ndarray, live: History, dismissed: np.ndarray) -> Change | None:
    """Measured again on its first records, so that a slow fault that began later is no part of it."""
    records, usable = take(live.records, dismissed), take(live.records, live.usable)
    if not (rough := find_change(live.schema, usual, records.values, usable)):
        return None
    order = np.argsort(records.time, kind="stable")
    first = order[records.time[order] >= rough.since][:MEASURED_ROWS]
    return find_change(live.schema, usual, records.values[first], usable)


def _later(records: Records, labels: np.ndarray, wrong: np.ndarray, series: bool) -> np.ndarray:
    """The records after most of the mistakes, and the whole of any fault that the cut would split."""
    if not wrong.any():
        return np.zeros_like(wrong)
    later = records.time > np.quantile(records.time[wrong], TEACHING_SHARE, method="lower")
    if series:
        for start, stop in zip(*runs(records.asset, labels == FAULT), strict=True):
            later[start:stop] = later[stop - 1]
    return later
