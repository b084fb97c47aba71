"""Publishes at QoS 1, and is not done until the broker has acknowledged everything."""

import time
from collections.abc import Callable
from threading import Condition, Event
from typing import Any, Self

from paho.mqtt.client import Client
from paho.mqtt.reasoncodes import ReasonCode

from monitor.errors import PlantwatchError
from monitor.mqtt import make_client, parse_url
from monitor.settings import BrokerSettings

WINDOW = 500  # messages not yet acknowledged
CONNECT_SECONDS = 10.0
PATIENCE_SECONDS = 120.0  # for a broker that has gone away, as when it restarts
STOP_SECONDS = 2.0


class Publisher:
    def __init__(self, broker: BrokerSettings, stop: Event) -> None:
        self.acknowledged = 0
        self._sent = 0
        self._address, self._stop = parse_url(broker.url), stop
        self._changed = Condition()
        self._refusal: ReasonCode | None = None
        self._client = make_client(broker, "")
        self._client.on_connect, self._client.on_publish = self._on_connect, self._on_publish

    def __enter__(self) -> Self:
        self._client.loop_start()
        try:
            self._wait(self._client.is_connected, CONNECT_SECONDS, "does not answer; check --broker")
        except BaseException:
            self._close()
            raise
        return self

    def __exit__(self, error: type[BaseException] | None, *_: Any) -> None:
        try:
            if error is None:
                self._wait_for_all_but(0)
        finally:
            self._close()

    def publish(self, topic: str, payload: bytes) -> None:
        """While the connection is down paho keeps the message, and sends it once it is back."""
        if self._sent - self.acknowledged >= WINDOW:
            self._wait_for_all_but(WINDOW // 2)
        self._sent += 1
        self._client.publish(topic, payload, qos=1)

    def _wait_for_all_but(self, count: int) -> None:
        cause = f"stopped answering after {self.acknowledged:,} messages; check it and replay again"
        self._wait(lambda: self._sent - self.acknowledged <= count, PATIENCE_SECONDS, cause)

    def _wait(self, done: Callable[[], bool], seconds: float, cause: str) -> None:
        start = time.monotonic()
        with self._changed:
            while not self._changed.wait_for(done, 0.1):
                if self._refusal:
                    cause = f"refused us ({self._refusal}); check the user name, password and permissions"
                waited = time.monotonic() - start
                if self._stop.is_set() and waited > STOP_SECONDS:
                    return
                if self._refusal or waited > seconds:
                    raise PlantwatchError(f"the broker at {self._address} {cause}")

    def _close(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def _on_connect(self, client: Client, userdata: Any, flags: Any, reason: ReasonCode, _: Any) -> None:
        self._note(reason, 0)

    def _on_publish(self, client: Client, userdata: Any, mid: int, reason: ReasonCode, _: Any) -> None:
        self._note(reason, 1)

    def _note(self, reason: ReasonCode, messages: int) -> None:
        with self._changed:
            if reason.is_failure:
                self._refusal = reason
            else:
                self.acknowledged += messages
            self._changed.notify()
