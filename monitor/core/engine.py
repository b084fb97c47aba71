"""The one path from readings to alarms: join, data checks, detector, alarm."""

from typing import NamedTuple

import numpy as np

from monitor.core import alarm
from monitor.core.batches import Readings, Records, Scored, State, take
from monitor.core.checks import Checks
from monitor.core.join import Joiner
from monitor.core.memory import Memory
from monitor.core.model import Model
from monitor.core.schema import Schema


class Checked(NamedTuple):
    records: Records
    state: np.ndarray  # NORMAL where a record is fit to score
    reason: np.ndarray
    fate: np.ndarray  # per reading pushed: USED, DUPLICATE or LATE


class Gate:
    """The stages that need no trained model, so that training reads history through them too."""

    def __init__(self, schema: Schema, wait: float = 0.0) -> None:
        self.memory = Memory()
        self.joiner = Joiner(schema, self.memory, wait)
        self._checks = Checks(schema, self.memory)

    def push(self, readings: Readings, now: int = 0) -> Checked:
        """`now` is the caller's clock. It only ends the wait for late readings."""
        records, fate = self.joiner.push(readings, now)
        return Checked(*self._checks.apply(records), fate)


class Engine:
    def __init__(self, model: Model, wait: float = 0.0) -> None:
        self.model = model
        self.gate = Gate(model.schema, wait)
        self.memory = self.gate.memory
        self._detector = self.memory.declare(
            f"detector {model.detector_key}", model.detector.memory_size, 0.0
        )
        self._alarm = self.memory.declare("alarm", alarm.MEMORY_SIZE, 0)

    def set_alarm(self, asset: int, active: bool) -> None:
        """For an asset whose alarm was last evaluated by another engine."""
        self.memory[self._alarm][asset, alarm.ACTIVE] = active

    def push(self, readings: Readings, now: int = 0) -> tuple[Scored, np.ndarray]:
        """Return the records that these readings complete, scored, and each reading's fate."""
        records, state, reason, fate = self.gate.push(readings, now)
        model = self.model
        fit = np.flatnonzero(state == State.NORMAL)
        usable = records if len(fit) == len(state) else take(records, fit)
        found = model.detector.detect(self.memory[self._detector], usable)
        score, low, high = (_spread(column, fit, len(state)) for column in found[:3])
        independent = model.schema.period is None
        active, change = alarm.apply_policy(
            model.policy, self.memory[self._alarm], records.asset, score, state, independent
        )
        if len(alarming := np.flatnonzero(active[fit] & ~np.isnan(found.score))):
            explained = model.detector.explain(model.schema, take(usable, alarming), take(found, alarming))
            reason[fit[alarming]] = explained
        return Scored(*records, low, high, score, active, state, change, reason), fate


def _spread(column: np.ndarray, rows: np.ndarray, length: int) -> np.ndarray:
    if len(rows) == length:
        return column
    full = np.full((length, *column.shape[1:]), np.nan, column.dtype)
    full[rows] = column
    return full
