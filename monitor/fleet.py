"""The models in service, and which asset belongs to which."""

import logging
import sqlite3
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from monitor import models
from monitor.board import Board
from monitor.core.batches import NO_READINGS, Readings
from monitor.core.join import DUPLICATE, LATE, USED
from monitor.core.schema import SECOND
from monitor.errors import PlantwatchError
from monitor.payloads import Rejected
from monitor.settings import Settings
from monitor.status import AssetStatus, ModelStatus
from monitor.store import journal
from monitor.watch import Watch, Work

log = logging.getLogger(__name__)


class Fleet:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        rows = connection.execute("SELECT id, name, model FROM assets").fetchall()
        self.ids: dict[str, int] = {name: asset for asset, name, _ in rows}
        self._owners: dict[int, str] = {asset: model for asset, _, model in rows}
        self._claimed: set[int] = set()  # heard under the present settings, so no other model may take them
        self._max_assets = 0
        self.names: dict[int, str] = {asset: name for asset, name, _ in rows}
        self.unsaved: list[tuple[int, str, str]] = []  # rows for the assets table
        self.watches: dict[str, Watch] = {}
        self.board = Board()

    def configure(self, settings: Settings, versions: Mapping[str, models.Version], now: int) -> None:
        """Put these models in service. State is taken from the store, so all work must be committed."""
        self._max_assets = settings.max_assets
        self._claimed.clear()
        watches = {}
        for name, wanted in settings.models.items():
            watch = self.watches.get(name)
            if not watch or watch.settings != wanted or watch.version is not versions[name]:
                watch = Watch(name, wanted, versions[name])
                watch.restore(self._connection, now)
                log.info("%s: version %d of %s is in service", name, watch.version.number, wanted.path)
            watches[name] = watch
        active = {self.ids[a.asset]: a.reason for a in journal.list_alarms(self._connection, active=True)}
        for asset, owner in self._owners.items():
            if owner in watches:
                self._enrol(asset, watches[owner], active.get(asset), now / SECOND)
        self.watches = watches
        for name, wanted in settings.models.items():
            for expected in wanted.assets:
                try:
                    self.number(name, expected, now)
                except Rejected as error:
                    log.warning("%s: %s", name, error)

    def newer_version(self, name: str) -> models.Version | None:
        """The version that the model's folder now points to, if it is not in service and is sound."""
        watch = self.watches[name]
        folder = Path(watch.settings.path)
        try:
            number = models.current_version(folder)
            newer = None if number == watch.version.number else models.load_version(folder, number)
        except PlantwatchError as error:
            if watch.refused != str(error):
                log.error("%s: version %d stays in service: %s", name, watch.version.number, error)
            watch.refused = str(error)
            return None
        watch.refused = ""
        return newer

    def number(self, model: str, name: str, now: int) -> int:
        """The asset's number in the model's engine. A new asset is taken on, and a moved one taken over."""
        watch = self.watches[model]
        if name in watch.settings.retired:
            raise Rejected("retired_asset", f"asset {name!r} is listed as retired")
        asset = self.ids.get(name)
        if asset is None or self._owners[asset] != model:
            asset = self._take(watch, name, asset, now)
        self._claimed.add(asset)
        return watch.numbers[asset]

    def push(self, readings: Mapping[str, Readings], now: int, dropped: Counter[str]) -> list[Work]:
        """Score each model's readings. Those that wait for late ones move on even when nothing has come."""
        work = []
        for name, watch in self.watches.items():
            batch = readings.get(name, NO_READINGS)
            if not len(batch.time) and not watch.is_waiting:
                continue
            done, fate = watch.push(batch, now)
            first = ~batch.whole | (batch.signal == 0)  # A whole row counts once.
            counts = np.bincount(fate[first], minlength=3).tolist()
            dropped.update(duplicate=counts[DUPLICATE], late=counts[LATE])
            self.board.hear(watch.ids[batch.asset[first & (fate == USED)]], now / SECOND)
            if len(batch.time) or len(done.scored.time):
                work.append(done)
        return work

    def is_watched(self, name: str) -> bool:
        watch = self.watches.get(self._owners[self.ids[name]])
        return watch is not None and name not in watch.settings.retired

    def describe(self, now: float) -> tuple[tuple[ModelStatus, ...], tuple[AssetStatus, ...]]:
        """May be called from any thread."""
        watches = self.watches
        members: dict[str, dict[int, str]] = {name: {} for name in watches}
        for asset, owner in self._owners.copy().items():
            if owner in watches and self.names[asset] not in watches[owner].settings.retired:
                members[owner][asset] = self.names[asset]
        in_service = tuple(
            ModelStatus(
                *(name, Path(watch.settings.path), watch.version.number, watch.layout.schema),
                *(watch.layout.threshold, watch.version.trained_at, watch.refused),
            )
            for name, watch in watches.items()
        )
        assets = (
            status for name in watches for status in self.board.describe(watches[name], members[name], now)
        )
        return in_service, tuple(assets)

    def _take(self, watch: Watch, name: str, asset: int | None, now: int) -> int:
        model, reason = watch.layout.model, None
        if asset is None:
            if len(self.ids) >= self._max_assets:
                raise Rejected("too_many_assets", f"asset {name!r} is past max_assets ({self._max_assets:,})")
            asset = self.ids[name] = len(self.ids) + 1
            self.names[asset] = name
        elif asset in self._claimed:
            cause = f"asset {name!r} already reports to model {self._owners[asset]!r}; give each its own name"
            raise Rejected("asset_conflict", cause)
        else:
            for alarm in journal.list_alarms(self._connection, active=True):
                reason = alarm.reason if alarm.asset == name else reason
        self._enrol(asset, watch, reason, now / SECOND)
        self._owners[asset] = model
        self.unsaved.append((asset, name, model))
        return asset

    def _enrol(self, asset: int, watch: Watch, alarm_reason: str | None, now: float) -> None:
        """The journal has the last word on whether an alarm is active."""
        watch.engine.set_alarm(watch.number(asset), alarm_reason is not None)
        self.board.expect(asset, alarm_reason, now)
