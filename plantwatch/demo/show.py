"""Trains on simulated history, then streams the simulated plant through the service."""

import math
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd
from msgspec.structs import replace
from rich.console import Console

from monitor.events import Event
from monitor.service import Service
from monitor.settings import BrokerSettings, InputSettings, ModelSettings, ReadSettings, Settings
from offline import simulate
from offline.replay import replay_files
from plantwatch.api import train
from plantwatch.demo.broker import embedded_broker

TOPIC = "plant/{asset}"
LINES = ("line-1", "line-2", "line-3")
PERIOD = 180  # seconds between a line's records, in plant time
SPEED = 900  # times real time

console = Console(highlight=False, markup=False, soft_wrap=True)


def run_demo(folder: Path, seconds: float, listen: str | None) -> None:
    history = simulate.acid(period=PERIOD)
    console.print(
        f"Simulated {len(history):,} records of an acid plant, {history.fault.sum()} of them faulty."
    )
    console.print("Training. A first run also compiles the engine, which can take half a minute.")
    console.print(*train(history, folder / "model", label="fault").summary, sep="\n")

    with embedded_broker() as url:
        broker = BrokerSettings(url=url, protocol="3.1.1")
        acid = ModelSettings(path=str(folder / "model"), inputs=(InputSettings(topic=TOPIC),))
        settings = Settings(models={"acid": acid}, broker=broker, state=str(folder / "state"))
        settings = replace(settings, listen=listen or _free(settings.listen))
        with Service(lambda: settings, announce=_show) as service:
            console.print(f"\nThe page is at {service.web.url}, and the metrics at /metrics.", style="bold")
            console.print(
                f"Streaming {len(LINES)} lines at {SPEED}× real time for {seconds:g} s. Ctrl-C ends it.\n"
            )
            _watch(service, _plant(seconds), broker)
            assets = service.status().assets
    records, alarms = sum(a.records_scored for a in assets), sum(a.alarms for a in assets)
    console.print(f"\nSimulated records scored: {records:,}. Alarms raised: {alarms:,}.")
    console.print("Next, on your own data: plantwatch train history.csv --out model")


def _free(listen: str) -> str:
    """The usual address, or any port on its host while a real service has that one."""
    host, _, port = listen.rpartition(":")
    with socket.socket() as probe:
        return f"{host}:0" if probe.connect_ex((host, int(port))) == 0 else listen


def _plant(seconds: float) -> pd.DataFrame:
    """New flows for each line, ending now. The first line has a fault at once, so that nobody waits."""
    rows = math.ceil(seconds * SPEED / PERIOD)
    start = datetime.now(UTC).replace(microsecond=0) - timedelta(seconds=rows * PERIOD)
    opening = [simulate.Fault(12, 26, "catalyst", "step", -0.15)] if rows >= 26 else []
    lines = []
    for seed, name in enumerate(LINES, 1):
        faults = [fault for fault in simulate.plan_faults(rows, seed) if fault.start > 40]
        flows = simulate.acid(rows, seed, faults=opening + faults, start=start, period=PERIOD)
        lines.append(flows.drop(columns="fault").assign(asset=name))
        opening = []
    return pd.concat(lines, ignore_index=True)


def _watch(service: Service, plant: pd.DataFrame, broker: BrokerSettings) -> None:
    ending = threading.Event()

    def publish() -> None:
        try:
            while not (service.status().ready or ending.wait(0.05)):
                pass
            sent = replay_files(
                [plant], broker, TOPIC, read=ReadSettings(asset="asset"), speed=SPEED, stop=ending
            )
            while service.status().received < sent and not ending.wait(0.05):
                pass
        finally:
            service.stop()

    with ThreadPoolExecutor(1) as pool:
        published = pool.submit(publish)
        try:
            service.run()
        finally:
            ending.set()
        published.result()


def _show(event: Event) -> None:
    if event.event == "raise":
        console.print(f"{event.time}  {event.asset}  ALARM  {event.reason}", style="red")
    else:
        console.print(f"{event.time}  {event.asset}  cleared", style="dim")
