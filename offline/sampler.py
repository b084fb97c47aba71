"""K-means SMOTE-LOF, after Li, Chen, Wu and Zong (2022), as docs/methods.md reads it."""

from collections.abc import Sequence
from math import isqrt
from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple

import numpy as np
from imblearn.over_sampling.base import BaseOverSampler
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval

from offline.neighbours import MOST_DISTANCES, k_means, nearest


class Resampling(NamedTuple):
    """What became of one class. `made - removed` rows were added."""

    asked: int
    made: int
    removed: int
    fallback: str = ""


class KMeansSMOTELOF(BaseOverSampler):
    """Oversample inside the clusters where a class is at home, then drop new rows that are local outliers.

    Distances are Euclidean, so scale the columns first. Real rows all stay, ahead of the new ones.

    Parameters
    ----------
    sampling_strategy : as in imbalanced-learn. By default each smaller class is asked to match the largest.
    random_state : seeds the new rows. The clusters do not depend on it.
    n_clusters : by default the square root of the number of rows.
    imbalance_threshold : a cluster with more other rows than this for each row of the class is not used.
        By default the whole set's ratio.
    k_neighbors : neighbours that a new row may lean towards.
    lof_neighbors, lof_threshold : a new row is dropped if its local outlier factor is above the threshold.
    categorical_features : positions of columns that are copied from the parent row, never interpolated.

    Attributes
    ----------
    report_ : for each resampled class, the rows `asked` for, `made` and `removed`, and any `fallback` taken.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **BaseOverSampler._parameter_constraints,
        "n_clusters": [Interval(Integral, 1, None, closed="left"), None],
        "imbalance_threshold": [Interval(Real, 0, None, closed="left"), None],
        "k_neighbors": [Interval(Integral, 1, None, closed="left")],
        "lof_neighbors": [Interval(Integral, 1, None, closed="left")],
        "lof_threshold": [Interval(Real, 0, None, closed="neither")],
        "categorical_features": ["array-like", None],
    }

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        n_clusters: int | None = None,
        imbalance_threshold: float | None = None,
        k_neighbors: int = 5,
        lof_neighbors: int = 5,
        lof_threshold: float = 1.5,
        categorical_features: Sequence[int] | None = None,
    ) -> None:
        super().__init__(sampling_strategy=sampling_strategy)
        self.random_state = random_state
        self.n_clusters = n_clusters
        self.imbalance_threshold = imbalance_threshold
        self.k_neighbors = k_neighbors
        self.lof_neighbors = lof_neighbors
        self.lof_threshold = lof_threshold
        self.categorical_features = categorical_features

    def _fit_resample(self, X: Any, y: np.ndarray) -> tuple[Any, np.ndarray]:
        rows = np.asarray(X.toarray() if sparse.issparse(X) else X, np.float64)
        random = check_random_state(self.random_state)
        cluster, centres = _cluster(rows, min(self.n_clusters or isqrt(len(rows)), len(rows)))
        self.report_: dict[Any, Resampling] = {}
        parts, labels = [X], [y]
        for label, asked in self.sampling_strategy_.items():
            if asked:
                new, self.report_[label] = self._grow(rows, y == label, cluster, centres, int(asked), random)
                parts.append((new if X.dtype.kind == "f" else new.round()).astype(X.dtype))
                labels.append(np.full(len(new), label, y.dtype))
        stacked = type(X)(sparse.vstack(parts)) if sparse.issparse(X) else np.vstack(parts)
        return stacked, np.concatenate(labels)

    def _grow(
        self,
        rows: np.ndarray,
        minority: np.ndarray,
        cluster: np.ndarray,
        centres: np.ndarray,
        asked: int,
        random: np.random.RandomState,
    ) -> tuple[np.ndarray, Resampling]:
        real, fallback = rows[minority], ""
        homes = [(real[cluster[minority] == at], centres[at]) for at in self._homes(minority, cluster)]
        sparsity = np.array([_summed_distance(members) for members, _ in homes])
        if not sparsity.any():
            homes, sparsity = [(real, real.mean(axis=0))], np.ones(1)
            fallback = "no cluster qualified, so the class was treated as one cluster"
            if not np.ptp(real, axis=0).any():
                fallback = "the class has one distinct row, which was copied"
        counts = _share_out(asked, sparsity)
        new = np.vstack([self._breed(*home, n, random) for home, n in zip(homes, counts, strict=True) if n])
        kept = outlier_factors(np.vstack([real, new]), self.lof_neighbors)[len(real) :] <= self.lof_threshold
        return new[kept], Resampling(asked, len(new), int((~kept).sum()), fallback)

    def _homes(self, minority: np.ndarray, cluster: np.ndarray) -> np.ndarray:
        """The clusters that are not too imbalanced, and hold a pair of rows to interpolate between."""
        limit = self.imbalance_threshold
        if limit is None:
            limit = (~minority).sum() / minority.sum()
        own = np.bincount(cluster, minority)
        return np.flatnonzero((own >= 2) & (np.bincount(cluster, ~minority) / np.maximum(own, 1) <= limit))

    def _breed(
        self, members: np.ndarray, centre: np.ndarray, count: int, random: np.random.RandomState
    ) -> np.ndarray:
        offspring = _share_out(count, _closeness(np.linalg.norm(members - centre, axis=1)))
        parents = np.repeat(np.arange(len(members)), offspring)
        new = members[parents]
        if len(members) == 1:
            return new
        distance, neighbours = nearest(members, self.k_neighbors)
        wheel = _closeness(distance).cumsum(axis=1)[parents]
        copied = [] if self.categorical_features is None else self.categorical_features
        for column in np.delete(np.arange(new.shape[1]), copied):
            drawn = (random.uniform(size=(count, 1)) * wheel[:, -1:] > wheel).sum(axis=1)
            step = expit(random.uniform(-3, 3, count))
            new[:, column] += step * (members[neighbours[parents, drawn], column] - new[:, column])
        return new


def outlier_factors(rows: np.ndarray, neighbours: int) -> np.ndarray:
    """Each row's local outlier factor (Breunig et al. 2000)."""
    distance, others = nearest(rows, neighbours)
    density = 1 / (np.maximum(distance, distance[others, -1]).mean(axis=1) + 1e-10)
    return density[others].mean(axis=1) / density


def _cluster(rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    farthest_first = np.argsort(-np.linalg.norm(rows - rows.mean(axis=0), axis=1), kind="stable")
    start = rows[farthest_first[np.arange(count) * len(rows) // count]]
    return k_means(rows, start, tolerance=0.01, most=200)


def _summed_distance(rows: np.ndarray) -> float:
    step = max(MOST_DISTANCES // len(rows), 1)
    return sum(cdist(rows[start : start + step], rows).sum() for start in range(0, len(rows), step)) / 2


def _closeness(distance: np.ndarray) -> np.ndarray:
    """Inverse distances. A distance of zero counts as the next smallest, or it would take everything."""
    smallest = np.where(distance > 0, distance, np.inf).min(axis=-1, keepdims=True)
    return 1 / np.maximum(distance, np.where(np.isfinite(smallest), smallest, 1.0))


def _share_out(total: int, weights: np.ndarray) -> np.ndarray:
    """Whole numbers in proportion to the weights that add up to the total."""
    running = np.cumsum(weights)
    return np.diff(np.round(running / running[-1] * total).astype(int), prepend=0)
