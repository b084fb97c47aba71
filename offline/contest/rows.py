"""Choose which rows to learn from and which to test on."""

import numpy as np
import pandas as pd

FOLDS = 5

Fold = tuple[np.ndarray, np.ndarray]  # positions of the training rows and of the test rows


def balanced_sample(labels: np.ndarray, most: int, seed: int) -> np.ndarray:
    """Positions of at most `most` labelled rows. The rarer class keeps all of its own, up to half of that."""
    rare, common = sorted((np.flatnonzero(labels == label) for label in (1, 0)), key=len)
    if len(rare) + len(common) > most:
        random = np.random.default_rng(seed)
        rare = random.choice(rare, min(len(rare), most // 2), replace=False)
        common = random.choice(common, most - len(rare), replace=False)
    return np.sort(np.concatenate([rare, common]))


def originals(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A number from 0 for each row, which its copies share.

    Where nine rows in ten are repeats, the columns simply have few values, and no row counts as a copy.
    """
    group, distinct = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(values), index=False).to_numpy())
    fewest = min(np.count_nonzero(np.bincount(group[labels == label])) for label in (0, 1))
    return np.arange(len(labels)) if len(distinct) < len(labels) / 10 or fewest < FOLDS else group


def stratified_folds(values: np.ndarray, labels: np.ndarray, seed: int) -> list[Fold]:
    """Copies of a row share a fold, so that none is tested on a fit that has seen it."""
    group = originals(values, labels)
    kind = np.full(group.max() + 1, -1)
    for label in (0, 1):
        kind[group[labels == label]] = label
    shuffled = np.random.default_rng(seed).permutation(len(kind))
    fold = np.empty(len(kind), int)
    fold[shuffled[np.argsort(kind[shuffled], kind="stable")]] = np.arange(len(kind)) % FOLDS
    return [(np.flatnonzero(fold[group] != at), np.flatnonzero(fold[group] == at)) for at in range(FOLDS)]
