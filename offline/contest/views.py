"""The ways in which a candidate may see the columns. Each is fitted on training rows alone."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace
from sklearn.ensemble import ExtraTreesClassifier

from monitor.core.inputs import IS_CATEGORY, IS_MISSING, Inputs, evaluate
from offline.contest.rows import balanced_sample
from offline.contest.terms import Terms

BEND = 2.0
TAIL = 0.002  # The share of rows at each end that sets no scale, so that a stray 9999 flattens nothing.
NOISE_FLOOR = 0.02  # Whitening would blow up an exact relation between columns.

View = Callable[[Terms, np.ndarray, np.ndarray], Inputs]


def straight(terms: Terms, columns: np.ndarray, labels: np.ndarray) -> Inputs:
    return standardised(terms.every, columns, bend=0.0)


def bent(terms: Terms, columns: np.ndarray, labels: np.ndarray) -> Inputs:
    return standardised(terms.every, columns)


def paired(terms: Terms, columns: np.ndarray, labels: np.ndarray) -> Inputs:
    return standardised(np.vstack([terms.every, terms.pairs]), columns)


def narrowed(terms: Terms, columns: np.ndarray, labels: np.ndarray) -> Inputs:
    return standardised(terms.best, columns)


def whitened(terms: Terms, columns: np.ndarray, labels: np.ndarray) -> Inputs:
    inputs = standardised(terms.best, columns)
    return replace(inputs, mixing=whitening(inputs.of(columns)))


def rotated(terms: Terms, columns: np.ndarray, labels: np.ndarray) -> Inputs:
    """The terms and their principal components, so that a tree can also cut across the columns."""
    inputs = standardised(np.vstack([terms.best, terms.pairs]), columns)
    axes = np.pad(whitening(inputs.of(columns)[:, : len(terms.best)]), ((0, len(terms.pairs)), (0, 0)))
    return replace(inputs, mixing=np.hstack([np.eye(len(axes)), axes]))


def stretched(terms: Terms, columns: np.ndarray, labels: np.ndarray) -> Inputs:
    """Each term scaled by how much a few trees use it, so that idle columns do not swamp a distance."""
    inputs = standardised(np.vstack([terms.best, terms.pairs]), columns)
    rows = balanced_sample(labels, 1500, seed=0)
    trees = ExtraTreesClassifier(
        10, criterion="entropy", min_samples_leaf=3, max_features=0.5, class_weight="balanced", random_state=0
    )
    use = trees.fit(inputs.of(columns[rows]), labels[rows]).feature_importances_
    return replace(inputs, mixing=np.diag(np.sqrt(use.clip(0) + 1e-4)))


def standardised(terms: np.ndarray, columns: np.ndarray, bend: float = BEND) -> Inputs:
    """Flags are centred but keep their scale of 0 to 1."""
    centre, scale = np.zeros(len(terms)), np.ones(len(terms))
    for at, (term, flag) in enumerate(zip(evaluate(terms, columns).T, is_flag(terms), strict=True)):
        if len(term := np.sort(term[np.isfinite(term)])):
            ends = int(TAIL * len(term)) + 1
            low, high = term[min(ends, len(term) - 1)], term[max(len(term) - 1 - ends, 0)]
            term = term.clip(low, high) if low < high else term
            centre[at], scale[at] = term.mean(), 1.0 if flag or term[0] == term[-1] else term.std()
    return Inputs(terms=terms, centre=centre, scale=scale, bend=bend)


def is_flag(terms: np.ndarray) -> np.ndarray:
    return np.isin(terms[:, 0], (IS_CATEGORY, IS_MISSING))


def whitening(values: np.ndarray) -> np.ndarray:
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(values.T)))
    return np.ascontiguousarray(axes / np.sqrt(variances.clip(0) + NOISE_FLOOR))
