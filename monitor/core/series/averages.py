"""Averages of each residual over short and long spans: large faults show at once, small ones in time.

A long average would keep an alarm on well after its fault. So the residual that is to blame is followed by a
sequential test of "back at zero" against "still that far off", and when it is back the averages are emptied.
"""

import numpy as np
from numba import njit

from monitor.core.series.residuals import LARGEST, PRECEDENCE
from monitor.core.series.slots import Slot

SPANS = (1, 6, 36, 216)  # records
SPEEDS = tuple(2 / (span + 1) for span in SPANS)
DEPARTED = 3.0  # spreads
SPILLS = 5.0  # spreads; a departure this large has reached other residuals too
RECOVERED = 7.0  # log-likelihood

# The evidence for a score: the residual to blame, the span over which it stands out, and by how much.
BLAMED, SPAN, DEPARTURE = range(3)
# Kept beside those: how far off that residual is, its claim to the blame, and the evidence that it is back.
SIZE, CLAIM, RECOVERY = range(3, 6)
HEAD = 6


def memory_size(residuals: int) -> int:
    return HEAD + residuals * (len(SPANS) - 1)


@njit(cache=True, error_model="numpy")
def average(
    slot: Slot, asset: np.ndarray, residuals: np.ndarray, spreads: np.ndarray, kind: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the score, its evidence, and every departure: records × residuals × spans, in `spreads`."""
    memory = slot[0][:, slot[1] :]
    rows, width = residuals.shape
    score, evidence, out = np.empty(rows), np.empty((rows, SIZE)), np.empty((rows, width, len(SPANS)))
    per_spread = 1 / spreads
    for row in range(rows):
        a = asset[row]
        blamed, size = int(memory[a, BLAMED]), memory[a, SIZE]
        noise = min(SPANS[1] * spreads[blamed, 1] ** 2, SPANS[2] * spreads[blamed, 2] ** 2)
        gain = size * (size / 2 - residuals[row, blamed]) / noise
        recovery = max(memory[a, RECOVERY] + min(gain, 0.6 * RECOVERED), 0.0)
        recovered = recovery > RECOVERED
        spilt = memory[a, CLAIM] > SPILLS
        worst, claim, suspect, its_span = 0.0, 0.0, 0, 0
        for at in range(width):
            kept = HEAD + at * (len(SPANS) - 1) - 1
            now = out[row, at, 0] = residuals[row, at] * per_spread[at, 0]
            bound = LARGEST * spreads[at, 0]
            value = min(max(residuals[row, at], -bound), bound)
            # What is plainly still off keeps its averages.
            emptied = recovered and (at == blamed or (spilt and abs(now) < DEPARTED))
            strongest, strongest_span = abs(now), 0
            for span in range(1, len(SPANS)):
                mean = 0.0 if emptied else memory[a, kept + span]
                mean += SPEEDS[span] * (value - mean)
                memory[a, kept + span], out[row, at, span] = mean, mean * per_spread[at, span]
                if abs(out[row, at, span]) > strongest:
                    strongest, strongest_span = abs(out[row, at, span]), span
            worst = max(worst, strongest)
            # A large fault fills its neighbours' averages too, so its full size counts for the blame.
            own_claim = PRECEDENCE[kind[at]] * strongest * max(abs(now) / LARGEST, 1.0)
            if own_claim > claim:
                claim, suspect, its_span = own_claim, at, strongest_span
        if recovered or worst < DEPARTED:
            memory[a, SIZE] = memory[a, CLAIM] = recovery = 0.0
        # While an alarm fades, the blame stays where it was.
        if (worst >= DEPARTED or abs(memory[a, DEPARTURE]) < DEPARTED) and (
            not recovery or claim > memory[a, CLAIM]
        ):
            memory[a, BLAMED], memory[a, SPAN], memory[a, DEPARTURE] = (
                suspect,
                its_span,
                out[row, suspect, its_span],
            )
            # The shortest average that stands out says best how far off the residual is now.
            span = 1
            while span < its_span and abs(out[row, suspect, span]) < DEPARTED:
                span += 1
            memory[a, SIZE], recovery = out[row, suspect, span] * spreads[suspect, span], 0.0
            memory[a, CLAIM] = claim
        score[row], memory[a, RECOVERY] = worst, recovery
        for item in range(SIZE):
            evidence[row, item] = memory[a, item]
    return score, evidence, out
