"""Publishes history to a broker, as the plant would have."""

import time
from collections.abc import Sequence
from threading import Event

import msgspec
import numpy as np

from monitor.core.schema import SECOND
from monitor.mqtt import fill_topic, make_client
from monitor.settings import BrokerSettings, ReadSettings, TrainSettings
from monitor.units import format_time
from offline.history import Source, read_history


def replay_files(
    sources: Sequence[Source],
    broker: BrokerSettings,
    topic: str,
    *,
    read: ReadSettings | None = None,
    speed: float | None = None,
    live: bool = False,
    stop: Event | None = None,
) -> int:
    """Publish until the files end or `stop` is set, and return the number of messages."""
    history = read_history(sources, TrainSettings(read=read or ReadSettings()))
    stop, speed, records = stop or Event(), speed or float(live), history.records
    timed = history.layout.read.time or history.schema.period
    client = make_client(broker, "")
    client.reconnect()
    client.loop_start()
    start, first, sent = time.time(), records.time.min(), []
    for row in np.argsort(records.time, kind="stable"):
        due = start + (records.time[row] - first) / SECOND / speed if speed else 0
        if stop.wait(max(due - time.time(), 0)):
            break
        cells = zip(history.schema.signals, records.values[row].tolist(), strict=True)
        payload = {s.name: s.categories[int(v)] if s.categories else v for s, v in cells}
        if timed:
            payload["time"] = format_time(int(due * SECOND) if live else records.time[row])
        asset = history.assets[records.asset[row]]
        sent.append(client.publish(fill_topic(topic, asset), msgspec.json.encode(payload), 1))
        if len(sent) > 1000:
            sent[-1000].wait_for_publish()
    for message in sent:
        message.wait_for_publish()
    client.disconnect()
    client.loop_stop()
    return len(sent)
