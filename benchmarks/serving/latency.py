"""How soon an alarm event follows its record, what idling costs, and how the page answers at full load."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import psutil
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from benchmarks.serving import load
from benchmarks.serving.subscribers import served
from tests.support.programs import Broker
from tests.support.service import Served

RATE = 1000  # messages a second
SECONDS = 60
IDLE_SECONDS = 20
PAGES = ("/metrics", "/api/assets", "/api/trend?asset=line-0-0")


def alarm_delays(broker: Broker, messages: list[load.Message]) -> list[float]:
    """Seconds from publishing the record that raises or clears an alarm to hearing of it."""
    heard: list[tuple[float, bytes]] = []
    listener = Client(CallbackAPIVersion.VERSION2)
    listener.on_message = lambda _client, _data, message: heard.append((time.perf_counter(), message.payload))
    listener.connect("127.0.0.1", broker.port)
    listener.subscribe("plantwatch/alarms/#")
    listener.loop_start()
    sent, packets = [], load.frames(messages)
    with closing(load.Publisher(broker.port)) as publisher:
        began = time.perf_counter()
        for number, packet in enumerate(packets):
            time.sleep(max(began + number / RATE - time.perf_counter(), 0))
            sent.append(time.perf_counter())
            publisher.send([packet])
    time.sleep(1)
    listener.disconnect()
    listener.loop_stop()
    sent_at = {
        (topic, json.loads(text)["time"]): at for (topic, text), at in zip(messages, sent, strict=True)
    }
    events = [(at, json.loads(payload)) for at, payload in heard]
    return [at - sent_at[f"plant/{event['asset']}", event["time"]] for at, event in events]


def answer_times(broker: Broker, service: Served, messages: list[load.Message]) -> dict[str, list[float]]:
    """Seconds for each page, asked for in turn while the messages come as fast as they can."""
    times: dict[str, list[float]] = {page: [] for page in PAGES}
    packets, total = load.frames(messages), service.metric("records_scored_total") + len(messages)
    with closing(load.Publisher(broker.port)) as publisher, ThreadPoolExecutor(1) as pool:
        pool.submit(publisher.send, packets)
        while service.metric("records_scored_total") < total:
            for page in PAGES:
                time.sleep(0.1)
                began = time.perf_counter()
                service.get(page)
                times[page].append(time.perf_counter() - began)
    return times


def main() -> None:
    messages, paced = load.one_record_each(load.flows(100, 10_000)), RATE * SECONDS
    with (
        load.workplace() as folder,
        Broker(folder / "broker") as broker,
        served(broker, folder / "model") as service,
    ):
        process = psutil.Process(service.process.pid)
        process.cpu_percent()
        times = {f"Record to alarm event, at {RATE:,} messages/s": alarm_delays(broker, messages[:paced])}
        busy, idle = process.cpu_percent(), process.cpu_percent(IDLE_SECONDS)
        for page, found in answer_times(broker, service, messages[paced:]).items():
            times[f"`{page.partition('?')[0]}` at full load"] = found
    print("| Time in ms | Samples | Median | p99 | Worst |\n|---|--:|--:|--:|--:|")
    for name, found in times.items():
        cells = " | ".join(f"{seconds * 1000:.1f}" for seconds in np.percentile(found, [50, 99, 100]))
        print(f"| {name} | {len(found):,} | {cells} |")
    print(f"\nThe service uses {busy:.0f}% of a core at {RATE:,} messages/s, and {idle:.1f}% when idle.")


if __name__ == "__main__":
    main()
