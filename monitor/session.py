"""What the state folder remembers about its session with the broker."""

import logging
import secrets
import sqlite3
from collections.abc import Iterable

import msgspec

from monitor.mqtt import Connection
from monitor.settings import BrokerSettings
from monitor.store.database import read_fact, write_fact

log = logging.getLogger(__name__)


class Session(msgspec.Struct):
    installation: str  # random, so that no other installation's client id or event ids are the same
    filters: set[str] = set()  # every one ever subscribed, as the broker keeps them until told otherwise
    established: bool = False


class SessionKeeper:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        stored = read_fact(connection, "session")
        self._session = msgspec.json.decode(stored, type=Session) if stored else Session(secrets.token_hex(6))
        self._connections = 0
        self.installation = self._session.installation
        self.queues_lost = 0

    def connect(self, broker: BrokerSettings, filters: Iterable[str]) -> Connection:
        client_id = broker.client_id or f"plantwatch-{self.installation}"
        opened = Connection(broker, client_id, filters, self._session.filters)
        self.note_filters(filters)
        return opened

    def note_filters(self, filters: Iterable[str]) -> None:
        if not self._session.filters.issuperset(filters):
            self._update(filters=self._session.filters.union(filters))

    def has_reconnected(self, broker: Connection) -> bool:
        """Whether there is a new connection since the last call. Reports one that found its queue gone."""
        if broker.connections == self._connections:
            return False
        if not self._session.established:
            self._update(established=True)
        elif not broker.session_present:
            self.queues_lost += 1
            log.error("the broker had lost our session: what was published while we were away is missing")
        self._connections = broker.connections
        return True

    def _update(self, **changes: object) -> None:
        session = msgspec.structs.replace(self._session, **changes)
        write_fact(self._connection, "session", msgspec.json.encode(session))
        self._session = session
