"""The programs under test, each started, subscribed, and able to say how much it has done."""

import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.request import urlopen

import psutil
import yaml

from monitor.store import records
from monitor.store.database import connect
from offline.simulate import FLOWS
from tests.support.programs import Broker, free_port, is_listening, program, running, wait_until
from tests.support.service import Served


class Subscriber(NamedTuple):
    process: psutil.Process
    done: Callable[[], float]  # records so far


def served(broker: Broker, model: Path, topic: str = "plant/{asset}", **connection: str) -> Served:
    models = {"acid": {"path": str(model), "inputs": [{"topic": topic}]}}
    config = broker.folder / "plant.yaml"
    config.write_text(yaml.safe_dump({"broker": {"url": broker.url} | connection, "models": models}))
    return Served(broker.folder, "--config", config)


@contextmanager
def plantwatch(broker: Broker, **options: Any) -> Iterator[Subscriber]:
    """A record counts once it is committed."""
    with served(broker, **options) as service, closing(connect(service.state)) as store:
        yield Subscriber(psutil.Process(service.process.pid), lambda: records.last_id(store))


@contextmanager
def paho(broker: Broker, library: str) -> Iterator[Subscriber]:
    port = free_port()
    with _exporter(
        [sys.executable, "-m", "benchmarks.serving.paho_peer", library, broker.port, port], port
    ) as peer:
        yield peer


@contextmanager
def mqtt2prometheus(broker: Broker) -> Iterator[Subscriber]:
    port, config = free_port(), broker.folder / "exporter.yaml"
    mqtt = {"server": f"tcp://127.0.0.1:{broker.port}", "topic_path": "plant/+", "qos": 1}
    metrics = [{"prom_name": flow, "mqtt_name": flow, "help": flow, "type": "gauge"} for flow in FLOWS]
    config.write_text(yaml.safe_dump({"mqtt": mqtt, "metrics": metrics}))
    command = [program("prometheus-mqtt-exporter", "mqtt2prometheus"), "-config", config]
    with _exporter([*command, "-listen-address", "127.0.0.1", "-listen-port", port], port) as peer:
        yield peer


@contextmanager
def _exporter(command: list[Any], port: int) -> Iterator[Subscriber]:
    def done() -> float:
        time.sleep(0.1)  # Frequent scrapes would slow it down.
        with urlopen(f"http://127.0.0.1:{port}/metrics") as answer:
            counts = re.findall(rb"^received_messages(?:_total)?(?:{.*})? (.+)$", answer.read(), re.MULTILINE)
        return sum(map(float, counts))

    with running(command, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: is_listening(port))
        yield Subscriber(psutil.Process(process.pid), done)
