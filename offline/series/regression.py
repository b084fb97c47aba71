"""Sparse linear regression from covariances, with the number of terms chosen on held-out time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

MOST_TERMS = 24  # This is what bounds the cost of scoring hundreds of signals.
LEAST_GAIN = 0.01  # A term must remove this share of the held-out error.


class Moments(NamedTuple):
    rows: int
    total: np.ndarray
    products: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> "Moments":
        return cls(len(rows), rows.sum(axis=0), rows.T @ rows)


class Line(NamedTuple):
    """A residual: the weighted sum of these columns, the target first, less the offset."""

    terms: np.ndarray
    weights: np.ndarray
    offset: float


class Regression:
    """Fits on all of the folds but one, for each fold, and last on all of them."""

    def __init__(self, folds: Sequence[Moments], floor: np.ndarray) -> None:
        """`floor` is noise that each column is taken to have, so that no relation is exact."""
        self._folds, self._floor = folds, floor**2
        whole: list[Any] = [sum(parts) for parts in zip(*folds, strict=True)]
        self._fits = []
        for left_out in (*folds, (0, 0.0, 0.0)):
            count, total, products = (every - part for every, part in zip(whole, left_out, strict=True))
            mean = total / count
            self._fits.append((count, mean, products / count - np.outer(mean, mean) + np.diag(self._floor)))

    def fit(self, target: int, allowed: np.ndarray, entry: float = 0.0) -> list[Line]:
        """The terms together must lower the logarithm of the error by `entry`, or there will be none."""
        paths = [_path(target, allowed, *fit) for fit in self._fits]
        errors = [
            sum(
                self._error(path[min(size, len(path) - 1)], fold)
                for path, fold in zip(paths[:-1], self._folds, strict=True)
            )
            for size in range(len(paths[-1]))
        ]
        sizes = np.arange(len(errors))
        size = int(np.argmin(np.log(errors) + LEAST_GAIN * sizes + entry * (sizes > 0)))
        return [path[min(size, len(path) - 1)] for path in paths]

    def _error(self, line: Line, fold: Moments) -> float:
        terms, weights, offset = line
        squares = weights @ fold.products[terms[:, None], terms] @ weights
        steady = offset**2 + weights**2 @ self._floor[terms]
        return float(squares - 2 * offset * weights @ fold.total[terms] + fold.rows * steady)


def _path(
    target: int, allowed: np.ndarray, count: int, mean: np.ndarray, covariance: np.ndarray
) -> list[Line]:
    """Add the most useful term again and again, while it removes more error than chance would."""
    left, shared = covariance.diagonal().copy(), covariance[target].copy()
    basis = np.zeros((MOST_TERMS, len(left)))
    terms, free = [target], allowed.copy()
    chance = 2 * np.log(2 + np.count_nonzero(allowed)) / count
    lines = [Line(np.array(terms), np.ones(1), mean[target])]
    for size in range(MOST_TERMS):
        gain = np.divide(shared**2, left, out=np.zeros(len(left)), where=free)
        best = int(gain.argmax())
        if gain[best] <= chance * shared[target]:
            break
        basis[size] = (covariance[best] - basis[:size, best] @ basis[:size]) / np.sqrt(left[best])
        shared -= basis[size] * basis[size, target]
        left -= basis[size] ** 2
        terms.append(best)
        free[best] = False
        slopes = np.linalg.solve(basis[: size + 1, terms[1:]], basis[: size + 1, target])
        weights = np.append(1.0, -slopes)
        lines.append(Line(np.array(terms), weights, weights @ mean[terms]))
    return lines
