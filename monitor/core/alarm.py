"""Every transition of an alarm."""

import numpy as np
from msgspec import Struct
from numba import njit

from monitor.core.batches import CLEARED, RAISED, State

ACTIVE, STREAK = range(2)
MEMORY_SIZE = 2


class AlarmPolicy(Struct, frozen=True, kw_only=True):
    """Raise at `threshold` or above, clear below `clear_below`. A delay is further records in a row."""

    threshold: float
    clear_below: float
    on_delay: int = 0
    off_delay: int = 0


def apply_policy(
    policy: AlarmPolicy,
    memory: np.ndarray,
    asset: np.ndarray,
    score: np.ndarray,
    state: np.ndarray,
    independent: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each record's alarm flag and change. `state` holds the data checks' verdicts and is updated."""
    levels = float(policy.threshold), float(policy.clear_below)
    return _step(memory, asset, score, state, *levels, policy.on_delay, policy.off_delay, independent)


@njit(cache=True)
def _step(
    memory: np.ndarray,
    asset: np.ndarray,
    score: np.ndarray,
    state: np.ndarray,
    threshold: float,
    clear_below: float,
    on_delay: int,
    off_delay: int,
    independent: bool,
) -> tuple[np.ndarray, np.ndarray]:
    alarm = np.zeros(len(score), np.bool_)
    change = np.zeros(len(score), np.int8)
    for row in range(len(score)):
        active, streak = memory[asset[row], ACTIVE], memory[asset[row], STREAK]
        if state[row] == State.STOPPED.value:
            change[row], active, streak = CLEARED * active, 0, 0
        elif np.isnan(score[row]):
            # Without a score an active alarm holds, and the asset is never called normal.
            if state[row] != State.BAD_DATA.value:
                state[row] = State.ALARM.value if active else State.WARMING_UP.value
        else:
            if independent:
                change[row], active = CLEARED * active, 0
            pressing = score[row] < clear_below if active else score[row] >= threshold
            streak = streak + 1 if pressing else 0
            if streak > (off_delay if active else on_delay):
                change[row] |= CLEARED if active else RAISED
                active, streak = 1 - active, 0
            state[row] = State.ALARM.value if active else State.NORMAL.value
        alarm[row] = active
        memory[asset[row], ACTIVE], memory[asset[row], STREAK] = active, streak
    return alarm, change
