"""Weigh candidates' out-of-fold scores into one calibrated chance of a fault."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from offline.contest.rows import Fold, balanced_sample

MOST_ROWS = 60_000
# With a few dozen faults, free weights fit noise. These pull them towards equal shares of a usual total.
TOWARDS_EQUAL = 1.0
TOWARDS_TOTAL = 1.0
USUAL_SPREAD = 2.0  # of log odds
LEAST_SPREAD = 0.5  # A candidate that learned next to nothing must not have its noise magnified.


class Blend(NamedTuple):
    weights: np.ndarray
    bias: float
    shares: np.ndarray  # the weights for scores of equal spread, adding up to 1

    def probability(self, scores: np.ndarray) -> np.ndarray:
        return expit(scores @ self.weights + self.bias)


def fit_blend(scores: np.ndarray, labels: np.ndarray) -> Blend:
    """Logistic regression with no negative weight. Rows without a label or a score are passed over."""
    labels = np.where(np.isfinite(scores[:, 0]), labels, -1)
    rows, count = balanced_sample(labels, MOST_ROWS, seed=0), scores.shape[1]
    fault = labels[rows]
    if len(np.unique(fault)) < 2:
        return Blend(np.full(count, 1 / count), 0.0, np.full(count, 1 / count))
    stands_for = (np.bincount(labels[labels >= 0]) / np.bincount(fault))[fault]
    centre = scores[rows].mean(axis=0)
    scale = USUAL_SPREAD / np.maximum(scores[rows].std(axis=0), LEAST_SPREAD)
    design = np.column_stack([(scores[rows] - centre) * scale, np.ones(len(rows))])

    def objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds, weights = design @ parameters, parameters[:-1]
        uneven, excess = weights - weights.mean(), weights.sum() - 1
        loss = stands_for @ (np.logaddexp(0, log_odds) - fault * log_odds)
        slope = (stands_for * (expit(log_odds) - fault)) @ design
        slope[:-1] += TOWARDS_EQUAL * uneven + TOWARDS_TOTAL * excess
        return loss + (TOWARDS_EQUAL * uneven @ uneven + TOWARDS_TOTAL * excess**2) / 2, slope

    start, bounds = np.append(np.full(count, 1 / count), 0.0), [(0, None)] * count + [(None, None)]
    found = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    weights = found[:-1] * scale
    return Blend(weights, float(found[-1] - centre @ weights), found[:-1] / (found[:-1].sum() or 1.0))


def held_out_chances(scores: np.ndarray, labels: np.ndarray, folds: Sequence[Fold]) -> np.ndarray:
    """Each fold is blended and calibrated by weights that were fitted without it."""
    chances = np.full(len(labels), np.nan)
    for train, test in folds:
        chances[test] = fit_blend(scores[train], labels[train]).probability(scores[test])
    return chances
