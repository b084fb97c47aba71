"""From a delivery to one transaction: decode, score, store."""

import logging
import sqlite3
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from monitor.core.schema import SECOND
from monitor.events import Event, Outbox
from monitor.fleet import Fleet
from monitor.models import Version
from monitor.mqtt import DUP, Delivery
from monitor.payloads import DROP_REASONS, REJECTION_REASONS, Decoder
from monitor.settings import Settings
from monitor.status import Rejection
from monitor.store import checkpoints, receipts, records
from monitor.store.database import transaction, write_fact
from monitor.watch import Work

log = logging.getLogger(__name__)

REJECTION_LOG_INTERVAL = 10.0  # seconds between log lines for one reason


def clock() -> int:
    return time.time_ns() // 1000


@dataclass
class Batch:
    """Scored but not yet durable. It is kept and committed again until the store takes it."""

    work: list[Work]
    receipts: np.ndarray
    decoder_state: dict[str, bytes] | None = None
    rebirths: list[tuple[str, bytes]] = field(default_factory=list)


class Pipeline:
    def __init__(self, connection: sqlite3.Connection, outbox: Outbox) -> None:
        self._connection = connection
        self._outbox = outbox
        self._layouts: dict[tuple[str, int], int] = {}
        self._logged_at: dict[str, float] = {}
        self.fleet = Fleet(connection)
        self.received = 0
        self.sequence_gaps = 0
        self.rejected = Counter(dict.fromkeys(REJECTION_REASONS, 0))
        self.dropped = Counter(dict.fromkeys(DROP_REASONS, 0))
        self.latest_rejection: Rejection | None = None

    def configure(self, settings: Settings, versions: Mapping[str, Version]) -> None:
        schemas = {name: version.model.schema for name, version in versions.items()}
        decoder = Decoder(settings, schemas, lambda model, asset: self.fleet.number(model, asset, clock()))
        saved = "SELECT substr(name, 9), value FROM facts WHERE name GLOB 'decoder/*'"
        decoder.restore(dict(self._connection.execute(saved)))
        self.fleet.configure(settings, versions, clock())
        self.decoder = decoder
        self._layouts.clear()
        self._outbox.topic = settings.alarm_topic

    def score(self, delivery: Delivery) -> Batch:
        now = clock()
        self.received += len(delivery.topics)
        marks = receipts.marks(delivery.topics, delivery.payloads, delivery.packet_ids)
        if (resent := delivery.flags & DUP > 0).any():
            new = ~(resent & receipts.are_known(self._connection, marks))
            self.dropped["duplicate"] += int((~new).sum())
            delivery, marks = delivery.select(new), marks[new]
        decoded = self.decoder.decode(delivery, now)
        self.dropped.update(decoded.dropped)
        self.sequence_gaps += decoded.sequence_gaps
        for rejection in decoded.rejections:
            self._reject(rejection, now / SECOND)
        work = self.fleet.push(decoded.readings, now, self.dropped)
        return Batch(work, marks, self.decoder.save(), decoded.rebirths)

    def commit(self, batch: Batch) -> list[Event]:
        """Make records, engine state, alarms and their events durable together, or raise sqlite3.Error."""
        connection, fleet, events = self._connection, self.fleet, []
        layouts = dict(self._layouts)
        with transaction(connection):
            if fleet.unsaved:
                connection.executemany("REPLACE INTO assets VALUES (?, ?, ?)", fleet.unsaved)
            for work in batch.work:
                model = work.layout.model
                if (key := (model, work.layout.version)) not in layouts:
                    layouts[key] = records.layout_id(connection, work.layout)
                first = records.append(connection, layouts[key], work.scored)
                events += self._outbox.record(work, first, fleet.names)
                checkpoints.append(connection, model, work.checkpoint, complete=work.complete)
                if work.waiting:
                    checkpoints.write_waiting(connection, model, work.waiting)
            if len(batch.receipts):
                receipts.append(connection, batch.receipts)
            for name, value in (batch.decoder_state or {}).items():
                write_fact(connection, f"decoder/{name}", value)
            self._outbox.forget_published()
        self._layouts, fleet.unsaved, self._outbox.published = layouts, [], []
        for work in batch.work:
            fleet.board.post(work.scored, time.time())
        for event in events:
            if event.event == "raise" and not event.shelved:
                fleet.board.note_raise(fleet.ids[event.asset], time.time())
        return events

    def _reject(self, rejection: Rejection, now: float) -> None:
        self.rejected[rejection.reason] += 1
        self.latest_rejection = rejection
        if now - self._logged_at.get(rejection.reason, 0) >= REJECTION_LOG_INTERVAL:
            self._logged_at[rejection.reason] = now
            log.warning("rejected a message on %r: %s", rejection.topic, rejection.cause)
