"""How far an average of a residual may stray in normal running."""

import numpy as np

from monitor.core.series.averages import SPANS

PARTS = 8
TAIL_QUANTILE, TAIL_SIZE = 0.998, 3.09  # of a normal variable's size
UNWATCHED = 1e9
FEWEST_SPANS = 5  # An average is watched only if the history is this many times its span.


def wander(values: np.ndarray) -> np.ndarray:
    """The share of the mean square that lies between long parts of the history.

    It is near 0 for what has been through its range many times, and near 1 for what is still on its way.
    """
    between = np.mean([part.mean(axis=0) ** 2 for part in np.array_split(values, PARTS)], axis=0)
    return np.minimum(between / ((values**2).mean(axis=0) + 1e-300), 1.0)


def spreads(means: np.ndarray) -> np.ndarray:
    """From records × residuals × spans, allowing for heavy tails and for wander yet to come."""
    spans = np.array(SPANS)
    variance = (means**2).mean(axis=0)
    # A long average has had few chances to stray, so it is taken to be no calmer than a short one implies.
    variance[:, 2:] = np.maximum(variance[:, 2:], (variance * spans)[:, :2].max(axis=1)[:, None] / spans[2:])
    tail = np.quantile(np.abs(means), TAIL_QUANTILE, axis=0) / TAIL_SIZE
    # The factor is 1.02 at a wander of 0.2, 1.5 at 0.5 and 20 at 1.
    spread = np.maximum(np.sqrt(variance), tail) * np.exp(3 * wander(means) ** 3)
    # Each spread rests on about as many values as its span goes into the history.
    spread *= 1 + 2 * spans / len(means)
    return np.where(spans > max(len(means) / FEWEST_SPANS, SPANS[1]), UNWATCHED, spread)
