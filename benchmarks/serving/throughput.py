"""Messages a second, beside the peers and for each payload shape."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil
import trustme

from benchmarks.serving import load, subscribers
from benchmarks.serving.subscribers import Subscriber
from tests.support.programs import Broker, free_port, wait_until

REPEATS = 3
ROWS = 4000  # for each of 100 assets
WARM_UP = 0.1  # the share of a run that is not timed
# Separate readings leave each asset's last seconds waiting for late ones, so the clock stops a little early.
TIMED_THROUGH = 0.99


class Case(NamedTuple):
    name: str
    start: Callable[[Broker], AbstractContextManager[Subscriber]]
    packets: list[bytes]
    records: int
    broker_lines: str = ""


class Result(NamedTuple):
    records_per_second: float
    cpu_per_record: float
    memory: int
    broker_busy: float  # as a share of one core, which is all that Mosquitto can use


def run(case: Case, *, backlog: bool) -> Result:
    """A backlog is queued while the subscriber is suspended. Otherwise both share the cores."""
    split = round(len(case.packets) * WARM_UP)
    with (
        TemporaryDirectory() as folder,
        Broker(folder, f"{load.WIDE_WINDOW}\n{case.broker_lines}") as broker,
        case.start(broker) as (process, done),
        closing(load.Publisher(broker.port)) as publisher,
    ):
        time.sleep(1)  # mqtt2prometheus does not tell when it has subscribed.
        publisher.send(case.packets[:split])
        wait_until(lambda: done() >= case.records * WARM_UP * 0.9)
        time.sleep(0.5)
        before, cpu = done(), sum(process.cpu_times()[:2])
        if backlog:
            process.suspend()
            publisher.send(case.packets[split:])
            process.resume()
        began, mosquitto = time.perf_counter(), psutil.Process(broker.process.pid)
        mosquitto.cpu_percent()
        if not backlog:
            publisher.send(case.packets[split:])
        count = wait_until(lambda: (now := done()) >= case.records * TIMED_THROUGH and now) - before
        elapsed = time.perf_counter() - began
        cpu = sum(process.cpu_times()[:2]) - cpu
        return Result(count / elapsed, cpu / count, process.memory_info().rss, mosquitto.cpu_percent() / 100)


def tls_listener(folder: Path) -> tuple[str, dict[str, str]]:
    """Mosquitto's lines for it, and the client's settings."""
    authority, port = trustme.CA(), free_port()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        pem := folder / "broker.pem"
    )
    lines = f"listener {port} 127.0.0.1\ncertfile {pem}\nkeyfile {pem}"
    return lines, {"url": f"mqtts://127.0.0.1:{port}", "ca_file": str(folder / "ca.pem")}


def cases(folder: Path) -> list[Case]:
    stream = load.flows(100, ROWS)
    plain, count = load.frames(load.one_record_each(stream)), len(stream)
    serve = partial(subscribers.plantwatch, model=folder / "model")
    listener, over_tls = tls_listener(folder)
    signals, batches, sparkplug = (
        load.frames(shape(stream))
        for shape in (load.one_signal_each, load.fifty_records_each, load.sparkplug)
    )
    crowd = load.frames(load.one_record_each(load.flows(10_000, ROWS // 100)))
    old_protocol, narrow = partial(serve, protocol="3.1.1"), "max_inflight_messages 20"
    few = count // 15  # The slow peers get a shorter run of the same messages.
    return [
        Case("paho + scikit-learn", partial(subscribers.paho, library="sklearn"), plain[:few], few),
        Case("paho + River", partial(subscribers.paho, library="river"), plain[:few], few),
        Case("mqtt2prometheus", subscribers.mqtt2prometheus, plain, count),
        Case("**plantwatch**", serve, plain, count),
        Case("plantwatch over TLS", partial(serve, **over_tls), plain, count, listener),
        Case(
            "plantwatch, a topic per signal", partial(serve, topic="plant/{asset}/{signal}"), signals, count
        ),
        Case("plantwatch, 50 records a message", serve, batches, count),
        Case("plantwatch, Sparkplug B", partial(serve, topic="spBv1.0/plant/+/{asset}"), sparkplug, count),
        Case("plantwatch, 10,000 assets", serve, crowd, count),
        Case("plantwatch, MQTT 3.1.1, window of 20", old_protocol, plain[:few], few, narrow),
    ]


def main() -> None:
    print("| Subscriber | Backlog, messages/s | Records/s | CPU µs/record | MB ", end="")
    print("| Live, messages/s | Broker busy |\n|---|" + "--:|" * 6)
    with load.workplace() as folder:
        for case in cases(folder):
            backlog, live = (
                Result(*map(median, zip(*(run(case, backlog=queued) for _ in range(REPEATS)), strict=True)))
                for queued in (True, False)
            )
            each = len(case.packets) / case.records
            cells = (
                f"{round(backlog.records_per_second * each, -2):,.0f}",
                f"{round(backlog.records_per_second, -2):,.0f}",
                f"{backlog.cpu_per_record * 1e6:.1f}",
                f"{backlog.memory / 1e6:.0f}",
                f"{round(live.records_per_second * each, -2):,.0f}",
                f"{live.broker_busy:.0%}",
            )
            print(f"| {case.name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
