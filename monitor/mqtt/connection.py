"""A lasting session with the broker, across as many connections as it takes."""

import logging
import random
import threading
import time
from collections.abc import Hashable, Iterable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from monitor.errors import PlantwatchError
from monitor.mqtt.client import make_client, parse_url
from monitor.mqtt.frames import NO_MESSAGES, Delivery
from monitor.mqtt.link import Link, dial
from monitor.mqtt.outbox import Outbox
from monitor.settings import BrokerSettings

log = logging.getLogger(__name__)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 2.0  # between connection attempts; the broker's queue grows meanwhile
RETRY_REFUSED = 30.0  # seconds until a refused subscription or event is offered again
GATHER = 0.008  # seconds
_COMMIT_COST = 100  # in messages
_NARROWEST_WINDOW = 10  # unacknowledged messages; no usual broker allows fewer


class Connection:
    """Driven by one loop. Only connection attempts run on a thread, so that no call outlasts its timeout."""

    def __init__(
        self,
        broker: BrokerSettings,
        client_id: str,
        filters: Iterable[str],
        stale_filters: Iterable[str] = (),
    ) -> None:
        make_client(broker, client_id)  # Mistakes in the settings surface now.
        self.address = parse_url(broker.url)
        self.connections = 0
        self.session_present = False
        self.problem = ""  # why we are not connected and subscribed
        self._broker, self._client_id = broker, client_id
        self._filters = set(filters)
        self._stale = set(stale_filters) - self._filters
        self._requests: dict[int | None, str] = {}  # unanswered (un)subscriptions, by packet id
        self._refused: set[str] = set()
        self._outbox = Outbox()
        self._link: Link | None = None
        self._attempt: Future[Link] | None = None
        self._window = _NARROWEST_WINDOW  # the most messages that the broker has sent unacknowledged
        self._pause = _FIRST_PAUSE
        self._next_attempt = self._next_retry = self._connected_at = self._taken_at = 0.0

    @property
    def connected(self) -> bool:
        return self._link is not None

    @property
    def subscribed(self) -> bool:
        """Whether the broker has granted every filter and dropped the stale ones."""
        return self.connected and not self._requests and not self._refused

    def receive(self, timeout: float) -> Delivery:
        """All that is waiting. Returns early, and maybe empty, when anything else has happened."""
        self._step(0 if self._link and len(self._link.reader) else timeout)
        self._gather()
        if self._link and len(self._link.reader):
            self._taken_at, self._window = time.monotonic(), max(self._window, len(self._link.reader))
            return self._link.reader.take(self.connections)
        return NO_MESSAGES

    def idle(self, timeout: float) -> None:
        """Stay connected for this long without taking messages. The broker queues them."""
        deadline = time.monotonic() + timeout
        self._step(timeout)
        while (left := deadline - time.monotonic()) > 0:
            self._step(left)

    def acknowledge(self, delivery: Delivery) -> None:
        # On a later connection the same packet ids may mean other messages.
        if self._link and delivery.connection == self.connections:
            self._link.socket.send(delivery.acknowledgements())
            self._send()

    def publish(self, topic: str, payload: bytes, token: Hashable | None = None) -> None:
        """Send at QoS 1 until accepted. Without a token: once, at QoS 0, and only if connected."""
        if token is not None:
            self._outbox.add(token, topic, payload)
        elif self._link:
            self._link.client.publish(topic, payload)
        self._send()

    def published(self) -> list[Any]:
        """The tokens that the broker has accepted since the last call."""
        return self._outbox.take_accepted()

    def set_filters(self, filters: Iterable[str]) -> None:
        old, self._filters = self._filters, set(filters)
        self._stale = (self._stale | old) - self._filters
        self._refused &= self._filters
        if self._link:
            self._subscribe(self._link, self._filters - old)

    def close(self) -> None:
        if self._attempt:
            self._attempt.add_done_callback(lambda done: None if done.exception() else done.result().close())
        if self._link:
            self._link.close()
        self._link = self._attempt = None

    def _gather(self) -> None:
        """Commits are dear, so a steady stream is taken only once in GATHER.

        A delivery as large as any before goes at once, since the broker may be waiting for acknowledgements.
        """
        while self._link and len(self._link.reader) and not self._link.socket.full:
            room, left = self._window - len(self._link.reader), self._taken_at + GATHER - time.monotonic()
            if room <= 0 or left <= 0:
                return
            if room > _COMMIT_COST:
                time.sleep(left)  # Waking for each message would cost more than it saves.
                left = 0
            self._step(left)

    def _step(self, timeout: float) -> None:
        if not (link := self._link):
            self._connect(timeout)
            return
        if time.monotonic() >= self._next_retry:
            self._next_retry = time.monotonic() + RETRY_REFUSED
            self._subscribe(link, set(self._refused))
            self._outbox.retry_refused()
        self._send()
        try:
            link.exchange(timeout)
        except OSError as error:
            self._lose(link, error)

    def _send(self) -> None:
        if self._link:
            self._outbox.send(self._link.client, self._link.send_window)
            with suppress(OSError):  # The next exchange meets it again, and reconnects.
                self._link.socket.flush()

    def _connect(self, timeout: float) -> None:
        if not self._attempt:
            if (early := self._next_attempt - time.monotonic()) > 0:
                time.sleep(min(early, timeout))
                return
            self._attempt = Future()
            threading.Thread(target=self._dial, args=[self._attempt], name="connect", daemon=True).start()
        if wait([self._attempt], timeout).done:
            attempt, self._attempt = self._attempt, None
            try:
                self._adopt(attempt.result())
            except (OSError, PlantwatchError) as error:
                self._retry_later(f"cannot connect to {self.address}: {error}")

    def _dial(self, attempt: Future[Link]) -> None:
        try:
            attempt.set_result(dial(self._broker, self._client_id))
        except Exception as error:
            attempt.set_exception(error)

    def _adopt(self, link: Link) -> None:
        self._link, self.session_present, self.problem = link, link.session_present, ""
        self.connections += 1
        self._connected_at = time.monotonic()
        self._next_retry = self._connected_at + RETRY_REFUSED
        self._window = _NARROWEST_WINDOW
        self._requests.clear()
        self._refused.clear()
        link.client.on_subscribe, link.client.on_unsubscribe = self._on_subscribe, self._on_unsubscribe
        link.client.on_publish = self._outbox.on_answer
        log.info("Connected to %s with MQTT %s", self.address, link.protocol)
        self._subscribe(link, self._filters)

    def _lose(self, link: Link, error: OSError) -> None:
        link.socket.close()
        self._link = None
        self._outbox.start_over()
        brief = time.monotonic() - self._connected_at < 2 * _LONGEST_PAUSE
        hint = "; is another client using the same client id?" if brief and self._pause >= 1 else ""
        if not brief:
            self._pause = _FIRST_PAUSE
        self._retry_later(f"lost {self.address}: {error}{hint}")

    def _retry_later(self, problem: str) -> None:
        self._report(problem)
        self._next_attempt = time.monotonic() + self._pause * random.uniform(0.5, 1)
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)

    def _report(self, problem: str) -> None:
        if problem != self.problem:
            log.warning("%s", problem)
        self.problem = problem

    def _subscribe(self, link: Link, filters: set[str]) -> None:
        # New before stale, so that a topic under both is never left uncovered.
        for new in sorted(filters):
            if link.protocol == "5":
                options = SubscribeOptions(qos=1, retainHandling=SubscribeOptions.RETAIN_SEND_IF_NEW_SUB)
                self._requests[link.client.subscribe(new, options=options)[1]] = new
            else:
                self._requests[link.client.subscribe(new, qos=1)[1]] = new
        for stale in sorted(self._stale):
            self._requests[link.client.unsubscribe(stale)[1]] = stale

    def _on_subscribe(
        self, client: Client, _: Any, packet_id: int, reasons: list[ReasonCode], __: Any
    ) -> None:
        if (name := self._requests.pop(packet_id, None)) not in self._filters or not name:
            return
        if not reasons or reasons[0].is_failure:
            self._refused.add(name)
            why = "".join(map(str, reasons))
            self._report(f"the broker refused the subscription to {name}: {why}; check its access rules")
            return
        self._refused.discard(name)
        if not self._refused:
            self.problem = ""
        if reasons[0].value == 0:
            log.warning("The broker grants only QoS 0 for %s, so messages are lost during an outage", name)

    def _on_unsubscribe(self, client: Client, _: Any, packet_id: int, reasons: Any, __: Any) -> None:
        self._stale.discard(self._requests.pop(packet_id, ""))
