"""Blocks of time to hold out, with every fault kept whole."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import maximum_filter1d

from monitor.core.batches import Records, take
from monitor.core.series.averages import SPANS
from monitor.core.series.normal import Assessment, NormalModel
from monitor.core.series.slots import fresh_slots
from offline.series.outcome import FAULT, runs

FOLDS = 5
LEAD_IN = 2 * SPANS[-1]
BLOCKS_PER_FOLD = 4  # with faults, so that each fold sees faults from all parts of the history


def blocked_folds(stretch: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each record's fold. Records are sorted by stretch and time."""
    rows, faults = len(labels), runs(stretch, labels == FAULT)
    blocks = FOLDS * int(np.clip(len(faults.start) // FOLDS, 1, BLOCKS_PER_FOLD))
    cuts = np.arange(1, blocks) * rows // blocks
    ends = np.flatnonzero(np.diff(stretch)) + 1
    for at, cut in enumerate(cuts):
        if len(ends) and abs((end := ends[np.abs(ends - cut).argmin()]) - cut) < rows / blocks / 2:
            cuts[at] = end
        for start, stop in zip(*faults, strict=True) if labels[cuts[at]] == FAULT else ():
            if start < cuts[at] < stop:
                cuts[at] = stop
    fold = np.searchsorted(np.unique(cuts), np.arange(rows), side="right") % FOLDS
    # Every fold must hold normal records. One that does not joins its neighbour.
    present = np.unique(fold[labels != FAULT])
    return np.searchsorted(present, fold).clip(max=len(present) - 1)


Part = Callable[[Assessment], np.ndarray]


def replay(model: NormalModel, records: Records, part: Part) -> np.ndarray:
    """One part of what a model makes of the records, starting with no memory."""
    memory = fresh_slots(records.asset, *model.memory_sizes)
    return np.concatenate([part(model.assess(memory, chunk)) for chunk in model.chunks(records)])


def held_out(models: list[NormalModel], records: Records, fold: np.ndarray, part: Part) -> np.ndarray:
    """The same for each record from the model that was fitted without its fold."""
    parts = []
    for k, model in enumerate(models[:-1]):
        rows = maximum_filter1d(fold == k, 2 * LEAD_IN + 1)
        parts.append(replay(model, take(records, rows), part)[fold[rows] == k])
    return np.concatenate(parts)[np.argsort(np.argsort(fold, kind="stable"))]
