"""Memory and disk while 1,000 assets each send a record a second, and Prometheus scrapes.

Usage: python -m benchmarks.serving.soak [MINUTES]
"""

import sys
import time
from contextlib import closing

import psutil

from benchmarks.serving import load
from benchmarks.serving.subscribers import served
from tests.support.programs import Broker

ASSETS = 1000
SCRAPE_EVERY = 15
TICKS = 10  # in a second


def main(minutes: int = 30) -> None:
    packets, step = load.frames(load.one_record_each(load.flows(ASSETS, minutes * 60))), ASSETS // TICKS
    memory = []
    with (
        load.workplace() as folder,
        Broker(folder / "broker") as broker,
        served(broker, folder / "model") as service,
        closing(load.Publisher(broker.port)) as publisher,
    ):
        process, began = psutil.Process(service.process.pid), time.monotonic()
        for tick in range(1, len(packets) // step + 1):
            time.sleep(max(began + tick / TICKS - time.monotonic(), 0))
            publisher.send(packets[(tick - 1) * step : tick * step])
            if tick % (SCRAPE_EVERY * TICKS) == 0:
                service.get("/metrics")
            if tick % (60 * TICKS) == 0:
                memory.append(process.memory_info().rss / 1e6)
        service.wait_for_records(len(packets))
        service.stop()
        disk = sum(file.stat().st_size for file in service.state.iterdir())
    shown = sorted({1, *range(5, minutes + 1, 5), minutes})
    print("| Minute |", " | ".join(map(str, shown)), "|\n|---|" + "--:|" * len(shown))
    print("| Memory, MB |", " | ".join(f"{memory[minute - 1]:.0f}" for minute in shown), "|")
    print(f"\nAll {len(packets):,} records were stored, at {disk / len(packets):.0f} bytes of disk each.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
