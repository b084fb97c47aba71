"""How small a fault a series model notices, found by adding steps to normal history.

It needs no labels, so it also tells a model that is quiet from one that is deaf.
"""

from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace

from monitor.core.alarm import MEMORY_SIZE, apply_policy
from monitor.core.batches import Records, State, take
from monitor.core.model import Model
from offline.series.outcome import runs

LEAD_ROWS = 60  # for the model to settle before a step
STEP_ROWS = 15
TRIALS = 6
NOTICED_SHARE = 0.8
SIZES = 0.5 * 1.2 ** np.arange(40)  # in units of the signal's usual change from one record to the next


def pick_trials(records: Records, normal: np.ndarray) -> np.ndarray:
    """Row numbers, trials × rows, of evenly spread runs of normal records. There may be none."""
    length = LEAD_ROWS + STEP_ROWS
    start, stop = runs(records.asset, normal)
    fits = (stop - start) // length
    slots = np.unique(np.linspace(0, fits.sum() - 1, min(TRIALS, fits.sum())).astype(int))
    run = np.searchsorted(np.cumsum(fits), slots, side="right")
    first = start[run] + (slots - (np.cumsum(fits) - fits)[run]) * length
    return first[:, None] + np.arange(length)


def steppable(records: Records, trials: np.ndarray, model: Model) -> list[int]:
    """The signals that a step can be added to: numbers that vary, so neither categories nor switches."""
    ordered = np.sort(records.values[trials.ravel()], axis=0)
    levels = 1 + np.count_nonzero(np.diff(ordered, axis=0), axis=0)
    return [at for at, signal in enumerate(model.schema.signals) if levels[at] > 2 and not signal.categories]


def smallest_steps(model: Model, records: Records, trials: np.ndarray, signals: Iterable[int]) -> np.ndarray:
    """Per signal, the smallest step, up or down, that alarms within STEP_ROWS in most trials, or infinity."""
    # A long on-delay would outlast a simulated step, though a real fault would go on until it had passed.
    on_delay = min(model.policy.on_delay, STEP_ROWS // 3)
    model = replace(model, policy=replace(model.policy, on_delay=on_delay))
    count = len(trials)
    detector_memory = np.zeros((count, model.detector.memory_size))
    alarm_memory = np.zeros((count, MEMORY_SIZE), np.int64)
    _alarms(model, detector_memory, alarm_memory, _side_by_side(records, trials[:, :LEAD_ROWS]))
    trial = np.tile(np.arange(count), 2)
    direction = np.repeat([1.0, -1.0], count * STEP_ROWS)

    def noticed(signal: int, size: float) -> bool:
        stepped = _side_by_side(records, trials[trial, LEAD_ROWS:])
        stepped.values[:, signal] += size * direction
        alarm = _alarms(model, detector_memory[trial], alarm_memory[trial], stepped)
        return alarm.reshape(-1, STEP_ROWS).any(axis=1).mean() >= NOTICED_SHARE

    def smallest(signal: int) -> float:
        sizes = SIZES * np.abs(np.diff(records.values[trials, signal], axis=1)).mean()
        # Upwards in strides, not by halving: a large step may land in another normal mode.
        coarse = next((at for at in range(3, len(sizes), 4) if noticed(signal, sizes[at])), None)
        if coarse is None:
            return np.inf
        return next((size for size in sizes[coarse - 3 : coarse] if noticed(signal, size)), sizes[coarse])

    return np.array([smallest(signal) for signal in signals])


def _side_by_side(records: Records, rows: np.ndarray) -> Records:
    """A copy in which each line of row numbers is an asset of its own."""
    asset = np.repeat(np.arange(len(rows), dtype=np.int32), rows.shape[1])
    return take(records, rows.ravel())._replace(asset=asset)


def _alarms(
    model: Model, detector_memory: np.ndarray, alarm_memory: np.ndarray, records: Records
) -> np.ndarray:
    score = model.detector.detect(detector_memory, records).score
    state = np.full(len(score), State.NORMAL, np.int8)
    return apply_policy(model.policy, alarm_memory, records.asset, score, state)[0]
