"""Averages of each residual over short and long spans: large faults show at once, small ones in time."""

import numpy as np
from numba import njit

from monitor.core.series.residuals import LARGEST

SPANS = (1, 5, 25, 125)  # records
# Beside its averages, each residual keeps the size of a departure in progress and the evidence that it is over.
SIZE, RECOVERY = 0, len(SPANS)
MEMORY_SIZE = len(SPANS) + 1
SPEEDS = tuple(2 / (span + 1) for span in SPANS)
DEPARTED = 3.5  # spreads
RECOVERED = 5.0  # log-likelihood


@njit(cache=True, error_model="numpy")
def average(memory: np.ndarray, asset: np.ndarray, residuals: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """Return records × residuals × spans, in units of `spreads`, which is residuals × spans.

    A long average would keep an alarm on well after its fault. So once a residual has departed, a
    sequential test weighs "back at zero" against "still that far off", and empties the averages if it is back.
    """
    rows, width = residuals.shape
    out = np.empty((rows, width, len(SPANS)))
    for row in range(rows):
        a = asset[row]
        for at in range(width):
            kept = at * MEMORY_SIZE
            value = min(max(residuals[row, at], -LARGEST * spreads[at, 0]), LARGEST * spreads[at, 0])
            size, recovery = memory[a, kept + SIZE], 0.0
            if size:
                noise = SPANS[1] * spreads[at, 1] ** 2
                recovery = max(memory[a, kept + RECOVERY] + size * (size / 2 - value) / noise, 0.0)
            keep = 1.0
            if recovery > RECOVERED:
                keep = size = recovery = 0.0
            out[row, at, 0] = residuals[row, at] / spreads[at, 0]
            strongest, estimate = DEPARTED, 0.0
            for span in range(1, len(SPANS)):
                mean = keep * memory[a, kept + span]
                mean += SPEEDS[span] * (value - mean)
                memory[a, kept + span], out[row, at, span] = mean, mean / spreads[at, span]
                if abs(out[row, at, span]) > strongest:
                    strongest, estimate = abs(out[row, at, span]), mean
            if not recovery or not estimate:
                size = estimate
            memory[a, kept + SIZE], memory[a, kept + RECOVERY] = size, recovery
    return out
