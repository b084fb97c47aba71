"""One model at work: its engine, its assets, and the saving and restoring of their state."""

import sqlite3
from typing import NamedTuple

import msgspec
import numpy as np

from monitor.core.batches import Readings, Scored, take
from monitor.core.engine import Engine
from monitor.drift import DriftBaseline, DriftWatch
from monitor.models import Version
from monitor.settings import ModelSettings
from monitor.store import checkpoints
from monitor.store.checkpoints import Checkpoint, Waiting
from monitor.store.records import Layout

# The log of changes is replaced by one complete checkpoint once it holds this many rows per asset.
COMPACT_AFTER = 20


class Work(NamedTuple):
    """What one push has to make durable. Assets are ids of the assets table."""

    layout: Layout
    scored: Scored
    checkpoint: Checkpoint
    complete: bool
    waiting: Waiting | None  # None if unchanged


class Watch:
    """The engine numbers its own assets from 0, so that many models do not each hold room for all."""

    def __init__(self, name: str, settings: ModelSettings, version: Version) -> None:
        model = version.model
        self.settings = settings
        self.version = version
        self.refused = ""  # why the version that the folder points to is not in use
        self.layout = Layout(name, version.number, model.policy.threshold, model.schema)
        self.engine = Engine(model, settings.wait)
        self.drift = DriftWatch(model.schema, msgspec.convert(version.details["drift"], DriftBaseline))
        self.numbers: dict[int, int] = {}  # by asset id
        self.ids = np.empty(0, np.int32)  # by number, with room to spare
        self._logged = float("inf")  # What is in the log may be another version's.

    @property
    def is_waiting(self) -> bool:
        return len(self.engine.gate.joiner.places) > 0

    def number(self, asset_id: int) -> int:
        number = self.numbers.setdefault(asset_id, len(self.numbers))
        if number == len(self.ids):
            self.ids = np.pad(self.ids, (0, number + 1))
        self.ids[number] = asset_id
        self.engine.memory.make_room(np.array(number))
        return number

    def push(self, readings: Readings, now: int) -> tuple[Work, np.ndarray]:
        """Score readings, and return the work to commit with each reading's fate."""
        was_waiting = self.is_waiting
        scored, fate = self.engine.push(readings, now)
        self.drift.observe(scored)

        changed = np.flatnonzero(np.bincount(np.concatenate([readings.asset, scored.asset])))
        self._logged += len(changed)
        if complete := self._logged > COMPACT_AFTER * len(self.numbers):
            changed, self._logged = np.arange(len(self.numbers)), 0
        checkpoint = Checkpoint(self.ids[changed].tobytes(), self.engine.memory.save(changed))
        waiting = self._save_waiting() if was_waiting or self.is_waiting else None
        return Work(
            self.layout, scored._replace(asset=self.ids[scored.asset]), checkpoint, complete, waiting
        ), fate

    def wait_again(self, now: int) -> None:
        """After a spell without messages, the readings that waiting ones expect may still be queued."""
        joiner = self.engine.gate.joiner
        joiner.resume(joiner.waiting, joiner.places, now)

    def restore(self, connection: sqlite3.Connection, now: int) -> None:
        """Take up the stored state, which an earlier run or another version of the model may have left."""
        for checkpoint in checkpoints.read(connection, self.layout.model):
            self.engine.memory.restore(
                self._numbered(np.frombuffer(checkpoint.assets, np.int32)), checkpoint.arrays
            )
        saved = checkpoints.read_waiting(connection, self.layout.model)
        ids, time, stored, bits, places = np.frombuffer(saved.columns, np.int64).reshape(5, -1)
        position = {name: index for index, name in enumerate(self.layout.schema.names)}
        signal = np.array([position.get(name, -1) for name in saved.signals], np.int32)[stored]
        readings = Readings(
            self._numbered(ids), time, signal, bits.view(np.float64), np.zeros(len(ids), bool)
        )
        known = (signal >= 0) & (self.layout.schema.period is not None)
        self.engine.gate.joiner.resume(take(readings, known), places[known], now)

    def _numbered(self, ids: np.ndarray) -> np.ndarray:
        known = self.numbers
        return np.array([known[id] if id in known else self.number(id) for id in ids.tolist()], np.int32)

    def _save_waiting(self) -> Waiting:
        joiner = self.engine.gate.joiner
        asset, time, signal, value, _ = joiner.waiting
        columns = np.array([self.ids[asset], time, signal, value.view(np.int64), joiner.places], np.int64)
        return Waiting(self.layout.schema.names, columns.tobytes())
