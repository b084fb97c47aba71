"""From a record's columns to the standardised numbers that a scorer reads."""

import numpy as np
from msgspec import Struct
from numba import njit

VALUE, IS_CATEGORY, IS_MISSING, PRODUCT, RATIO, DIFFERENCE = range(6)
FURTHEST = 1e6  # In scales from the centre. It keeps every later sum finite.


class Inputs(Struct, frozen=True, kw_only=True):
    """Each input is a term less its centre, over its scale. A term that has no value is at its centre."""

    terms: np.ndarray  # int32, inputs × (operation, column, second column or category)
    centre: np.ndarray
    scale: np.ndarray
    bend: float = 0.0  # Beyond this many scales an input grows like a logarithm; 0 leaves it straight.
    mixing: np.ndarray | None = None  # terms × inputs, for a scorer that reads weighted sums of the terms

    def of(self, columns: np.ndarray) -> np.ndarray:
        values = _standardise(evaluate(self.terms, columns), self.centre, self.scale, self.bend)
        if self.mixing is not None:
            values = affine(values, self.mixing, np.zeros(self.mixing.shape[1]))
        # Trees are grown on single precision, and must be served the same numbers.
        return values.astype(np.float32).astype(np.float64)


def evaluate(terms: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Each term's value in each row. It is not finite where a cell is missing or a category unseen."""
    return _evaluate(terms, np.ascontiguousarray(columns, np.float64))


@njit(cache=True, nogil=True)
def affine(inputs: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """Unlike a BLAS product, it gives a row the same bits whatever rows come with it."""
    out = np.empty((len(inputs), len(bias)))
    for row in range(len(inputs)):
        for unit in range(len(bias)):
            out[row, unit] = bias[unit]
        for column in range(len(weights)):
            value = inputs[row, column]
            for unit in range(len(bias)):
                out[row, unit] += value * weights[column, unit]
    return out


@njit(cache=True, nogil=True, error_model="numpy", boundscheck=True)
def _evaluate(terms: np.ndarray, columns: np.ndarray) -> np.ndarray:
    out = np.empty((len(columns), len(terms)))
    for row in range(len(columns)):
        for term in range(len(terms)):
            operation, value, other = terms[term, 0], columns[row, terms[term, 1]], terms[term, 2]
            if operation == IS_CATEGORY:
                value = 1.0 * (value == other) if 0 <= value < np.inf else np.nan
            elif operation == IS_MISSING:
                value = 0.0 if np.isfinite(value) else 1.0
            elif operation == PRODUCT:
                value *= columns[row, other]
            elif operation == RATIO:
                value /= columns[row, other]
            elif operation == DIFFERENCE:
                value -= columns[row, other]
            out[row, term] = value
    return out


@njit(cache=True, nogil=True, error_model="numpy")
def _standardise(values: np.ndarray, centre: np.ndarray, scale: np.ndarray, bend: float) -> np.ndarray:
    for row in range(len(values)):
        for term in range(len(centre)):
            value = values[row, term]
            value = (value - centre[term]) / scale[term] if np.isfinite(value) else 0.0
            size = min(abs(value), FURTHEST)
            if 0 < bend < size:
                size = bend * (1 + np.log(size / bend))
            values[row, term] = np.copysign(size, value)
    return values
