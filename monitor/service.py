"""The service's loop: receive, score, commit, and only then acknowledge."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from monitor.errors import PlantwatchError
from monitor.events import Event, Outbox, log_event
from monitor.models import load_version
from monitor.mqtt import Delivery
from monitor.pipeline import Pipeline, clock
from monitor.session import SessionKeeper
from monitor.settings import Settings
from monitor.status import Status
from monitor.store import retention
from monitor.store.database import connect, lock, transaction
from monitor.web import WebServer

log = logging.getLogger(__name__)

POLL = 0.25  # seconds that the loop waits for a message before it looks at anything else
CHORES_EVERY = 1.0
STORE_RETRY = 1.0
NEED_RESTART = ("broker", "state", "listen", "token_file")


class Service:
    """A context manager. `run` belongs to the thread that built it; the rest may be called from any."""

    def __init__(
        self, read_settings: Callable[[], Settings], announce: Callable[[Event], None] = log_event
    ) -> None:
        self._read_settings, self._announce = read_settings, announce
        self._settings = settings = read_settings()
        self._stopping, self._reloading = threading.Event(), threading.Event()
        self._problem = self._settings_problem = ""
        versions = {name: load_version(Path(model.path)) for name, model in settings.models.items()}
        with ExitStack() as stack:
            state = Path(settings.state)
            stack.enter_context(lock(state))
            self._store = stack.enter_context(closing(connect(state, create=True)))
            self.web = WebServer(settings, self.status)
            stack.callback(self.web.stop)
            self._session = SessionKeeper(self._store)
            self._outbox = Outbox(self._store, self._session.installation, settings.alarm_topic)
            self._pipeline = Pipeline(self._store, self._outbox)
            self._pipeline.configure(settings, versions)
            self._broker = self._session.connect(settings.broker, self._pipeline.decoder.filters)
            stack.callback(self._broker.close)
            self.web.start()
            self._cleanup = stack.pop_all()

    def __enter__(self) -> "Service":
        return self

    def __exit__(self, *error: object) -> None:
        self._cleanup.close()

    def stop(self) -> None:
        self._stopping.set()

    def reload(self) -> None:
        self._reloading.set()

    def status(self) -> Status:
        pipeline = self._pipeline
        models, assets = pipeline.fleet.describe(time.time())
        return Status(
            connected=self._broker.connected,
            ready=self._broker.subscribed and not self._problem,
            problem=self._problem,
            settings_problem=self._settings_problem,
            queues_lost=self._session.queues_lost,
            received=pipeline.received,
            rejected=dict(pipeline.rejected),
            dropped=dict(pipeline.dropped),
            sequence_gaps=pipeline.sequence_gaps,
            latest_rejection=pipeline.latest_rejection,
            models=models,
            assets=assets,
        )

    def run(self) -> None:
        """Serve until `stop`. Whatever is then unacknowledged stays with the broker for the next start."""
        log.info("the page and /metrics are at %s", self.web.url)
        self._persist(self._end_unwatched)
        chores_due = 0.0
        while not self._stopping.is_set():
            delivery = self._broker.receive(POLL)
            self._persist(self._note_connection)
            if self._broker.connected or delivery.topics:
                self._handle(delivery)
            if time.monotonic() >= chores_due and not self._stopping.is_set():
                behind = self._do_chores()
                chores_due = 0.0 if behind else time.monotonic() + CHORES_EVERY

    def _handle(self, delivery: Delivery) -> None:
        batch = self._pipeline.score(delivery)
        fleet = self._pipeline.fleet
        if delivery.topics or batch.work or fleet.unsaved or self._outbox.published:
            if not self._persist(lambda: self._pipeline.commit(batch)):
                return
            self._broker.acknowledge(delivery)
        for topic, payload in batch.rebirths:
            self._broker.publish(topic, payload)
        self._outbox.send(self._broker)

    def _persist(self, write: Callable[[], list[Event] | None]) -> bool:
        """Try until the store takes it, or we are told to stop. Meanwhile the broker queues the messages."""
        while True:
            try:
                events = write()
                break
            except sqlite3.OperationalError as error:
                if not self._problem:
                    log.error("cannot write to %s (%s); holding messages back", self._settings.state, error)
                self._problem = f"cannot write to the state folder: {error}"
            if self._stopping.is_set():
                return False
            self._broker.idle(STORE_RETRY)
        if self._problem:
            log.info("the state folder takes writes again")
            self._problem = ""
            self._wait_again()
        for event in events or ():
            self._announce(event)
        return True

    def _note_connection(self) -> None:
        if self._session.has_reconnected(self._broker):
            self._wait_again()

    def _wait_again(self) -> None:
        for watch in self._pipeline.fleet.watches.values():
            watch.wait_again(clock())

    def _end_unwatched(self) -> list[Event]:
        with transaction(self._store):
            return self._outbox.end_unwatched(self._pipeline.fleet.is_watched)

    def _do_chores(self) -> bool:
        """Returns whether old records remain to be removed."""
        if self._reloading.is_set():
            self._reloading.clear()
            self._reload_settings()
        fleet = self._pipeline.fleet
        if newer := {name: found for name in fleet.watches if (found := fleet.newer_version(name))}:
            versions = {name: watch.version for name, watch in fleet.watches.items()}
            self._pipeline.configure(self._settings, versions | newer)
        try:
            retention.mark_arrivals(self._store, self._settings.retention, time.time())
            return retention.remove_expired(self._store, self._settings.retention, time.time())
        except sqlite3.OperationalError:
            return False  # The next commit meets the same trouble, and reports it.

    def _reload_settings(self) -> None:
        in_service = {watch.settings.path: watch.version for watch in self._pipeline.fleet.watches.values()}
        try:
            settings = self._read_settings()
            if fixed := [
                key for key in NEED_RESTART if getattr(settings, key) != getattr(self._settings, key)
            ]:
                raise PlantwatchError(f"a change of {' or '.join(fixed)} needs a restart")
            versions = {
                name: in_service.get(model.path) or load_version(Path(model.path))
                for name, model in settings.models.items()
            }
            self._pipeline.configure(settings, versions)
        except PlantwatchError as error:
            self._settings_problem = str(error)
            log.error("the old settings stay in force: %s", error)
            return
        self._settings, self._settings_problem = settings, ""
        filters = self._pipeline.decoder.filters
        self._persist(lambda: self._session.note_filters(filters))
        self._broker.set_filters(filters)
        self._persist(self._end_unwatched)
        log.info("the settings were reloaded")
