"""Simulated plants after training, and operators who judge their alarms."""

from datetime import UTC, datetime, timedelta

import numpy as np

from monitor.settings import ReadSettings, TrainSettings
from offline import simulate
from offline.history import read_history
from offline.retrain.challenge import Case
from offline.retrain.experience import CONFIRMED, DISMISSED, QUIET, UNJUDGED, UNUSABLE, Experience
from offline.retrain.lineage import Lineage
from offline.scoring import backtest
from offline.series.outcome import runs
from offline.train import fit

OLD, NEW = (0.06, 0.35), (0.069, 0.35)
START = datetime(2025, 2, 1, tzinfo=UTC)
PERIOD = 180
LABELLED = TrainSettings(read=ReadSettings(label="fault"))
LABEL_FREE = TrainSettings(read=ReadSettings(ignore=("fault",)))


def run(first, rows, recipe=OLD, faults=()):
    """Records that start `first` periods after START."""
    start = START + timedelta(seconds=first * PERIOD)
    return simulate.acid(rows, seed=first + 1, faults=faults, recipe=recipe, start=start)


def ratio_faults(rows, seed=7):
    return simulate.plan_faults(rows, seed, size=0.08, kinds=["step"])


class Plant:
    """A trained model, without a model folder or a service."""

    def __init__(self, frame, settings):
        self.settings, self.history = settings, read_history([frame], settings)
        self.model = fit(self.history, settings).model

    def score(self, frame, model=None):
        like = self.history.schema, self.history.layout
        return backtest(model or self.model, read_history([frame], TrainSettings(), like))

    def case(self, frame, verdict):
        """`verdict(rows)` marks each alarm, given as a slice of the frame."""
        scored = self.score(frame)
        mark = np.where(np.isnan(scored.score), UNUSABLE, QUIET).astype(np.int8)
        apart = scored.asset if self.history.schema.period else np.arange(len(frame))
        for start, stop in zip(*runs(apart, scored.alarm), strict=True):
            mark[start:stop] = verdict(frame[start:stop])
        experience = Experience(np.full(len(mark), "plant", object), scored.time, scored.values, mark)
        return Case(self.model, self.settings, self.history, experience, Lineage())


def dismiss(rows):
    return DISMISSED


def ignore(rows):
    return UNJUDGED


def truthful(rows):
    return CONFIRMED if rows.iloc[:, -1].any() else DISMISSED


def caught(frame, alarm):
    """Whether each of the frame's faults met an alarm."""
    start, stop = runs(np.zeros(len(frame)), frame["fault"].to_numpy() == 1)
    return [alarm[first:last].any() for first, last in zip(start, stop, strict=True)]
