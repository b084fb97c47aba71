"""Alarm events: into the journal and the outbox with their records, then out to MQTT at least once."""

import logging
import sqlite3
import time
from collections.abc import Callable, Mapping
from typing import Literal

import msgspec
import numpy as np

from monitor.core.batches import CLEARED, RAISED
from monitor.core.schema import SECOND
from monitor.mqtt import Connection, fill_topic
from monitor.store import journal, records
from monitor.units import format_time
from monitor.watch import Work

log = logging.getLogger(__name__)

IN_FLIGHT = 1000  # The rest wait on disk, however long the broker is away.


class Event(msgspec.Struct, frozen=True, kw_only=True):
    id: str  # the same each time this event is published
    event: Literal["raise", "clear"]
    alarm: int  # its number in the journal
    asset: str
    model: str
    time: str
    score: float | None
    reason: str
    shelved: bool


def log_event(event: Event) -> None:
    if event.event == "raise":
        log.warning("alarm %d raised on %r at %s: %s", event.alarm, event.asset, event.time, event.reason)
    else:
        log.info("alarm %d cleared on %r at %s", event.alarm, event.asset, event.time)


class Outbox:
    """`record` and `forget_published` run inside the caller's transaction."""

    def __init__(self, connection: sqlite3.Connection, installation: str, topic: str) -> None:
        self.topic = topic
        self.published: list[int] = []  # accepted by the broker, and still in the table
        self._connection = connection
        self._installation = installation
        self._sent_through = 0
        self._in_flight = 0

    def record(self, work: Work, first_record: int, names: Mapping[int, str]) -> list[Event]:
        """Journal the raises and clears among newly stored records."""
        scored, events, now = work.scored, [], time.time()
        rows = np.flatnonzero(scored.change)
        columns = rows, scored.change[rows], scored.asset[rows], scored.time[rows], scored.score[rows]
        for row, change, asset, at, score in zip(*(column.tolist() for column in columns), strict=True):
            about = names[asset], work.layout.model, at, None if score != score else score
            if change & CLEARED:
                entry = journal.close_alarm(self._connection, asset, end=at, record=first_record + row)
                events.append(self._queue("clear", entry, *about, ""))
            if change & RAISED:
                reason = scored.reason[row]
                entry = journal.open_alarm(
                    self._connection,
                    asset,
                    start=at,
                    record=first_record + row,
                    score=score,
                    reason=reason,
                    now=now,
                )
                events.append(self._queue("raise", entry, *about, reason))
        return events

    def end_unwatched(self, is_watched: Callable[[str], bool]) -> list[Event]:
        """End the alarms of assets that left the settings, as no record will ever clear them."""
        connection, events = self._connection, []
        for alarm in journal.list_alarms(connection, active=True):
            if not is_watched(alarm.asset):
                now = round(time.time() * SECOND)
                last = records.last_id(connection)
                entry = journal.close_alarm(
                    connection, journal.find_asset(connection, alarm.asset), end=now, record=last
                )
                events.append(
                    self._queue("clear", entry, alarm.asset, alarm.model, now, None, "no longer watched")
                )
        return events

    def forget_published(self) -> None:
        self._connection.executemany(
            "DELETE FROM outbox WHERE id = ?", [(token,) for token in self.published]
        )

    def send(self, broker: Connection) -> None:
        accepted = broker.published()
        self.published += accepted
        self._in_flight -= len(accepted)
        if not broker.connected:
            return
        unsent = "SELECT id, topic, payload FROM outbox WHERE id > ? ORDER BY id LIMIT ?"
        rows = self._connection.execute(unsent, (self._sent_through, IN_FLIGHT - self._in_flight)).fetchall()
        for self._sent_through, topic, payload in rows:
            broker.publish(topic, payload, self._sent_through)
        self._in_flight += len(rows)

    def _queue(
        self,
        kind: Literal["raise", "clear"],
        entry: tuple[int, bool],
        asset: str,
        model: str,
        at: int,
        score: float | None,
        reason: str,
    ) -> Event:
        alarm, shelved = entry
        event = Event(
            id=f"{self._installation}-{alarm}-{kind}",
            event=kind,
            alarm=alarm,
            asset=asset,
            model=model,
            time=format_time(at),
            score=score,
            reason=reason,
            shelved=shelved,
        )
        row = fill_topic(self.topic, asset=asset), msgspec.json.encode(event)
        self._connection.execute("INSERT INTO outbox VALUES (NULL, ?, ?)", row)
        return event
