"""Messages on their way to the broker."""

import logging
from collections import deque
from collections.abc import Hashable
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.reasoncodes import ReasonCode

log = logging.getLogger(__name__)


class Outbox:
    """Keeps each message, under the caller's token, until the broker has accepted it."""

    def __init__(self) -> None:
        self._messages: dict[Hashable, tuple[str, bytes]] = {}
        self._waiting: deque[Hashable] = deque()
        self._in_flight: dict[int, Hashable] = {}  # by packet id
        self._refused: list[Hashable] = []
        self._accepted: list[Hashable] = []
        self._hang_ups = 0  # lost connections in a row that took none of our messages
        self._paused = False

    def add(self, token: Hashable, topic: str, payload: bytes) -> None:
        if token not in self._messages:
            self._messages[token] = topic, payload
            self._waiting.append(token)

    def send(self, client: Client, window: int) -> None:
        while self._waiting and not self._paused and len(self._in_flight) < window:
            token = self._waiting.popleft()
            self._in_flight[client.publish(*self._messages[token], qos=1).mid] = token

    def on_answer(self, client: Client, _: Any, packet_id: int, reason: ReasonCode, __: Any) -> None:
        if (token := self._in_flight.pop(packet_id, None)) is None:
            return
        if reason.is_failure:
            if not self._refused:
                topic = self._messages[token][0]
                log.warning("The broker refused a message to %s: %s; check its access rules", topic, reason)
            self._refused.append(token)
        else:
            del self._messages[token]
            self._accepted.append(token)
            self._hang_ups = 0

    def take_accepted(self) -> list[Hashable]:
        accepted, self._accepted = self._accepted, []
        return accepted

    def retry_refused(self) -> None:
        self._waiting.extendleft(reversed(self._refused))
        self._refused.clear()
        self._paused = False

    def start_over(self) -> None:
        """After a lost connection everything is sent again, in its first order."""
        if self._in_flight or self._refused:
            self._hang_ups += 1
            # Some brokers answer a forbidden message by hanging up, which must not keep readings out.
            if self._hang_ups >= 3:
                self._paused = True
                topic = next(iter(self._messages.values()))[0]
                log.warning("The broker hangs up on messages to %s; check its access rules", topic)
        self._waiting = deque(self._messages)
        self._in_flight.clear()
        self._refused.clear()
