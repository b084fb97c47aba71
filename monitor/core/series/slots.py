"""Each stage's part of the detector's memory."""

from itertools import accumulate

import numpy as np

# The whole memory and the column where a stage's part begins. Numba would compile a slice made here twice
# over, for one asset and for several, and the second time would stall the service.
Slot = tuple[np.ndarray, int]


def slots(memory: np.ndarray, sizes: list[int]) -> list[Slot]:
    return [(memory, start) for start in accumulate(sizes[:-1], initial=0)]


def fresh_slots(asset: np.ndarray, *sizes: int) -> list[Slot]:
    """For assets that have no past."""
    return slots(np.zeros((asset.max() + 1, sum(sizes))), list(sizes))
