"""Blocks of time to hold out, with every fault kept whole."""

import numpy as np

from offline.series.outcome import FAULT, runs

FOLDS = 5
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
