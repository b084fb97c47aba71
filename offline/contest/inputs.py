"""Choose and standardise a candidate's inputs, from its training rows alone."""

from collections.abc import Sequence

import numpy as np

from monitor.core.inputs import IS_CATEGORY, IS_MISSING, VALUE, Inputs, evaluate

MOST_CATEGORIES = 30  # Rarer ones share the code "none of these".


def plain_terms(columns: np.ndarray, categorical: Sequence[int]) -> np.ndarray:
    """Each number, each common category, and whether a cell is missing where some are."""
    terms = []
    for at, column in enumerate(columns.T):
        present = np.isfinite(column)
        if at in categorical:
            counts = np.bincount(column[present & (column >= 0)].astype(int))
            common = np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]
            terms += [(IS_CATEGORY, at, category) for category in common if counts[category]]
        elif present.any():
            terms.append((VALUE, at, 0))
        if not present.all():
            terms.append((IS_MISSING, at, 0))
    return np.array(terms, np.int32)


def standardised(terms: np.ndarray, columns: np.ndarray, bend: float = 0.0) -> Inputs:
    values = np.ma.masked_invalid(evaluate(terms, columns))
    flag = np.isin(terms[:, 0], (IS_CATEGORY, IS_MISSING))
    scale = values.std(axis=0).filled(0)
    return Inputs(
        terms=terms,
        centre=values.mean(axis=0).filled(0),
        scale=np.where(flag | (scale == 0), 1.0, scale),
        bend=bend,
    )
