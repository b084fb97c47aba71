"""Logistic regression on a fixed number of bumps, so that it does not slow down as an SVM does."""

from typing import Self

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression

from offline.contest.rows import balanced_sample

BUMPS = 200
SHARPNESS = 0.7
FREEDOM = 30.0  # scikit-learn's C


class KernelLogistic:
    """The Nyström approximation of a Cauchy kernel, with up to half of its centres on faults."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def fit(self, values: np.ndarray, labels: np.ndarray) -> Self:
        self.centres_ = values[balanced_sample(labels, BUMPS, self.seed)]
        self.gamma_ = SHARPNESS / (float(values.var(axis=0).sum()) or 1.0)
        root = cholesky(self._heights(self.centres_) + 1e-5 * np.eye(len(self.centres_)))
        whitening = solve_triangular(root, np.eye(len(root)))
        line = LogisticRegression(C=FREEDOM, solver="newton-cholesky", tol=1e-3)
        line.fit(self._heights(values) @ whitening, labels)
        self.weights_, self.bias_ = whitening @ line.coef_[0], float(line.intercept_[0])
        return self

    def decision_function(self, values: np.ndarray) -> np.ndarray:
        return self._heights(values) @ self.weights_ + self.bias_

    def _heights(self, values: np.ndarray) -> np.ndarray:
        return 1 / (1 + self.gamma_ * cdist(values, self.centres_, "sqeuclidean"))
