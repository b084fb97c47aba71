"""The one path from readings to alarms: join, data checks, detector, alarm."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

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


class Waiting(Struct, frozen=True):
    """The readings that are held back for late ones."""

    signals: list[str]
    columns: bytes  # int64 rows of asset, time, signal, the value's bits and place


class Engine:
    def __init__(self, model: Model, wait: float = 0.0) -> None:
        self.model = model
        self.gate = Gate(model.schema, wait)
        self.memory = self.gate.memory
        self._detector = self.memory.declare(
            f"detector {model.detector_key}", model.detector.memory_size, 0.0
        )
        self._alarm = self.memory.declare("alarm", alarm.MEMORY_SIZE, 0)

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

    def save_waiting(self) -> Waiting:
        joiner = self.gate.joiner
        asset, time, signal, value, _ = joiner.waiting
        columns = np.array([asset, time, signal, value.view(np.int64), joiner.places], np.int64)
        return Waiting(self.model.schema.names, columns.tobytes())

    def restore_waiting(self, saved: Waiting, now: int) -> None:
        """Signals are matched by name, so the readings may have waited under another version."""
        asset, time, signal, bits, places = np.frombuffer(saved.columns, np.int64).reshape(5, -1)
        position = {name: index for index, name in enumerate(self.model.schema.names)}
        signal = np.array([position.get(name, -1) for name in saved.signals], np.int32)[signal]
        known = (signal >= 0) & (self.model.schema.period is not None)
        readings = Readings(asset.astype(np.int32), time, signal, bits.view(np.float64), np.zeros_like(known))
        self.memory.make_room(readings.asset)
        self.gate.joiner.resume(take(readings, known), places[known], now)


def _spread(column: np.ndarray, rows: np.ndarray, length: int) -> np.ndarray:
    if len(rows) == length:
        return column
    full = np.full((length, *column.shape[1:]), np.nan, column.dtype)
    full[rows] = column
    return full
