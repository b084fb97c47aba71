"""Blocks of time to hold out, with every fault kept whole."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import maximum_filter1d

from monitor.core.batches import Records, take
from monitor.core.series.averages import SPANS
from monitor.core.series.normal import Assessment, NormalModel
from monitor.core.series.slots import fresh_slots
from offline.series.outcome import FAULT, NORMAL, runs

FOLDS = 5
LEAD_IN = 2 * SPANS[-1]
BLOCKS_PER_FOLD = 4  # with faults, so that each fold sees faults from all parts of the history


def blocked_folds(stretch: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each record's fold. Records are sorted by stretch and time."""
    normal, faults = np.flatnonzero(labels == NORMAL), len(runs(stretch, labels == FAULT).start)
    blocks = FOLDS * int(np.clip(faults // FOLDS, 1, BLOCKS_PER_FOLD))
    # Blocks hold about equally many normal records, so a cut never falls inside a fault.
    shares = np.arange(1, blocks) * len(normal) // blocks
    cuts, ends = normal[shares], np.flatnonzero(np.diff(stretch)) + 1
    if len(ends):
        distance = np.abs(np.searchsorted(normal, ends) - shares[:, None])
        near = distance.min(axis=1) < len(normal) // blocks // 2
        cuts = np.where(near, ends[distance.argmin(axis=1)], cuts)
    return np.searchsorted(cuts, np.arange(len(labels)), side="right") % FOLDS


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
