"""Choose the terms that candidates read, from training rows alone."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from monitor.core.inputs import DIFFERENCE, IS_CATEGORY, IS_MISSING, PRODUCT, RATIO, VALUE, evaluate
from offline.contest.rows import balanced_sample

MOST_CATEGORIES = 30  # Rarer ones share the code "none of these".
MOST_TERMS = 40  # for the candidates that slow down, or lose their way, among many
SEARCH_ROWS = 2500
PAIRED_COLUMNS = 12
CORRELATED_PAIRS = 60
ROUNDS = 8
PAIR_HANDICAP = 4.0  # There are many more pairs than columns, so the best of them gains more by chance.
LEAST_GAIN = 8.0


class Terms(NamedTuple):
    every: np.ndarray
    best: np.ndarray  # those of `every` that say most about the label
    pairs: np.ndarray  # products, ratios and differences that say more than any one column


def choose_terms(
    columns: np.ndarray, labels: np.ndarray, categorical: Sequence[int], *, pairs: bool, seed: int
) -> Terms:
    every = plain_terms(columns, categorical)
    rows = balanced_sample(labels, SEARCH_ROWS, seed)
    columns, labels = columns[rows], labels[rows]
    gain = _Cuts(evaluate(every, columns)).gains(labels, np.full(len(labels), labels.mean())).max(axis=1)
    ranked = np.argsort(-gain, kind="stable")
    best = every[np.sort(ranked[:MOST_TERMS])]
    numbers = every[ranked][every[ranked, 0] == VALUE, 1]
    if not pairs or len(numbers) < 2:
        return Terms(every, best, every[:0])
    return Terms(every, best, _useful(best, _pair_terms(columns, numbers), columns, labels))


def plain_terms(columns: np.ndarray, categorical: Sequence[int]) -> np.ndarray:
    """Each number that varies, each common category, and whether a cell is missing where some are."""
    terms = []
    for at, column in enumerate(columns.T):
        present = column[np.isfinite(column)]
        if 0 < len(present) < len(column):
            terms.append((IS_MISSING, at, 0))
        if not len(present) or present.min() == present.max():
            continue
        if at in categorical:
            counts = np.bincount(present[present >= 0].astype(int))
            common = np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]
            terms += [(IS_CATEGORY, at, category) for category in common if counts[category]]
        else:
            terms.append((VALUE, at, 0))
    return np.array(terms or [(IS_MISSING, 0, 0)], np.int32)


def _pair_terms(columns: np.ndarray, ranked: np.ndarray) -> np.ndarray:
    """Pairs of telling columns, and pairs that move together, whose ratio may fail while both look right."""
    first, second = np.triu_indices(len(ranked), 1)
    ranks = columns[:, ranked].argsort(axis=0, kind="stable").argsort(axis=0)
    closest = np.argsort(-np.abs(np.asarray(np.corrcoef(ranks.T))[first, second]), kind="stable")[
        :CORRELATED_PAIRS
    ]
    pairs = {
        *combinations(ranked[:PAIRED_COLUMNS], 2),
        *zip(ranked[first[closest]], ranked[second[closest]], strict=True),
    }
    operations = PRODUCT, RATIO, DIFFERENCE
    return np.array(
        [(operation, *sorted(pair)) for pair in sorted(pairs) for operation in operations], np.int32
    )


def _useful(plain: np.ndarray, pairs: np.ndarray, columns: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Boost a few single cuts over all the terms, and keep the pairs that get cut."""
    terms = np.vstack([plain, pairs])
    cuts, chosen = _Cuts(evaluate(terms, columns)), set()
    log_odds = np.full(len(labels), logit(labels.mean()))
    for _ in range(ROUNDS):
        gains = cuts.gains(labels, expit(log_odds))
        gains[len(plain) :] -= PAIR_HANDICAP
        term, cut = np.unravel_index(gains.argmax(), gains.shape)
        if term >= len(plain) and gains[term, cut] > LEAST_GAIN:
            chosen.add(int(term))
        for side in np.split(cuts.order[term], [cut + 1]) * 3:
            chance = expit(log_odds[side])
            log_odds[side] += np.clip((labels[side] - chance).sum() / (chance @ (1 - chance) + 1), -2, 2)
    return terms[sorted(chosen)]


class _Cuts:
    """Every way of cutting the rows in two by one term."""

    def __init__(self, values: np.ndarray) -> None:
        values = np.ascontiguousarray(values.T)
        self.order = np.argsort(values, axis=1)
        ordered = np.take_along_axis(values, self.order, 1)
        self.possible = ordered[:, 1:] > ordered[:, :-1]

    def gains(self, labels: np.ndarray, chance: np.ndarray) -> np.ndarray:
        """Terms × cuts: about twice the log-likelihood gained by shifting the two sides apart."""
        slope, curve = (labels - chance).astype(np.float32), (chance * (1 - chance)).astype(np.float32)
        below, weight = (part[self.order[:, :-1]].cumsum(axis=1) for part in (slope, curve))
        above = (slope.sum() - below) ** 2 / (curve.sum() - weight + 1)
        return (below**2 / (weight + 1) + above) * self.possible
