"""The arrays that pass between the engine's stages. Every batch may span assets."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple, TypeVar

import numpy as np

MISSING = np.nan  # Nothing was reported: the last value is held up to its maximum age.
BAD = np.inf  # Reported as unusable: it ends the hold.
UNSEEN = -1.0  # A category that training never saw.

RAISED = 1
CLEARED = 2


class State(IntEnum):
    NORMAL = 0
    ALARM = 1
    WARMING_UP = 2
    STOPPED = 3
    BAD_DATA = 4


STATE_NAMES = tuple(state.name.lower() for state in State)


class Records(NamedTuple):
    """All of an asset's signals at one time."""

    asset: np.ndarray  # int32, numbered from 0
    time: np.ndarray  # int64 microseconds
    values: np.ndarray  # float64, records × signals


class Readings(NamedTuple):
    """One value each, in arrival order.

    A complete row or message is a run of one reading per signal, in schema order, all marked `whole`.
    """

    asset: np.ndarray  # int32
    time: np.ndarray  # int64 microseconds
    signal: np.ndarray  # int32
    value: np.ndarray  # float64
    whole: np.ndarray  # bool


class Detection(NamedTuple):
    """What a detector makes of usable records."""

    score: np.ndarray  # float64, higher is worse; NaN while warming up
    low: np.ndarray  # float32, records × signals: the expected band, NaN where there is none
    high: np.ndarray
    evidence: np.ndarray  # one row per record: whatever the detector needs to explain its score


class Scored(NamedTuple):
    """The engine's output, in time order for each asset."""

    asset: np.ndarray
    time: np.ndarray
    values: np.ndarray  # as joined and held
    low: np.ndarray
    high: np.ndarray
    score: np.ndarray  # NaN when withdrawn
    alarm: np.ndarray  # bool
    state: np.ndarray  # int8, a State
    change: np.ndarray  # int8: RAISED, CLEARED, or both when one alarm follows another
    reason: np.ndarray  # str objects, empty unless in alarm or without good data


Batch = TypeVar("Batch", bound=tuple[np.ndarray, ...])


def take(batch: Batch, rows: Any) -> Batch:
    """Select the same rows of every column."""
    return type(batch)(*(column[rows] for column in batch))


def concatenate(batches: Sequence[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    return type(batches[0])(*(np.concatenate(columns) for columns in zip(*batches, strict=True)))


def as_readings(records: Records) -> Readings:
    """Present complete rows to the engine."""
    rows, signals = records.values.shape
    return Readings(
        np.repeat(records.asset.astype(np.int32), signals),
        np.repeat(records.time.astype(np.int64), signals),
        np.tile(np.arange(signals, dtype=np.int32), rows),
        records.values.astype(np.float64).ravel(),
        np.ones(rows * signals, bool),
    )


NO_READINGS = as_readings(Records(np.empty(0), np.empty(0), np.empty((0, 1))))
