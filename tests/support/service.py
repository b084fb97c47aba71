"""A real `plantwatch serve` process, and ways to talk to it."""

import io
import json
import signal
import subprocess
import threading
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import pandas as pd
from paho.mqtt import publish as paho_publish
from paho.mqtt.client import CallbackAPIVersion, Client
from prometheus_client.parser import text_string_to_metric_families

from monitor.export import export_alarms, export_records
from monitor.store.database import connect
from tests.support.programs import PLANTWATCH, free_port, stop, wait_until


class Served:
    """`arguments` follow `serve`; the state folder, the log and the port are this object's own."""

    def __init__(self, folder, *arguments, **popen):
        Path(folder).mkdir(parents=True, exist_ok=True)
        self.state, self.log = Path(folder, "state"), Path(folder, "serve.log")
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        own = ["--state", self.state, "--listen", f"127.0.0.1:{self.port}"]
        self._command, self._popen = [*PLANTWATCH, "serve", *map(str, [*arguments, *own])], popen

    def start(self, ready=True):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log, **self._popen)
        self.wait_until(lambda: self.status("/readyz") == 200 or (not ready and self.status("/healthz")))

    def stop(self):
        return stop(self.process)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def pause(self):
        self.process.send_signal(signal.SIGSTOP)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()

    def wait_until(self, condition):
        def while_alive():
            assert self.process.poll() is None, self.log.read_text()
            return condition()

        return wait_until(while_alive)

    def get(self, path):
        with urlopen(self.url + path, timeout=60) as answer:
            return answer.read().decode()

    def status(self, path):
        """None while nothing listens."""
        try:
            self.get(path)
        except HTTPError as error:
            return error.code
        except OSError:
            return None
        return 200

    def metric(self, name, **labels):
        """The sum over the samples of plantwatch_NAME that have these labels; None if there are none."""
        values = [
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics"))
            for sample in family.samples
            if sample.name == f"plantwatch_{name}" and labels.items() <= sample.labels.items()
        ]
        return sum(values) if values else None

    def stored(self):
        with closing(connect(self.state)) as store:
            return store.execute("SELECT count(*) FROM records").fetchone()[0]

    def wait_for_records(self, count):
        self.wait_until(lambda: self.stored() >= count)

    def records(self):
        return self._exported(export_records)

    def alarms(self):
        return self._exported(export_alarms)

    def _exported(self, export):
        with closing(connect(self.state)) as store:
            export(store, text := io.StringIO())
        return read_scores(text.getvalue())


def read_scores(text):
    """What `score` or `export` wrote, with exact numbers."""
    return pd.read_csv(io.StringIO(text), dtype={"reason": str})


def as_messages(frame, topic="plant/{asset}"):
    """One JSON record per row. An `asset` column fills the topic; without one the asset is `plant`."""
    rows = json.loads(frame.to_json(orient="records", date_format="iso", date_unit="us", double_precision=15))
    return [(topic.format(asset=row.pop("asset", "plant")), json.dumps(row)) for row in rows]


def publish(broker, messages):
    """Pairs of topic and payload, in order, at QoS 1. Returns once the broker has them all."""
    paho_publish.multiple([(topic, payload, 1) for topic, payload in messages], "127.0.0.1", broker.port)


@contextmanager
def listening(broker, topic="plantwatch/alarms/#"):
    """Yields a list that collects the JSON messages on a topic, also across a broker restart."""
    heard, subscribed = [], threading.Event()
    client = Client(CallbackAPIVersion.VERSION2, "test-listener", clean_session=False)
    client.on_connect = lambda *_: client.subscribe(topic, 1)
    client.on_subscribe = lambda *_: subscribed.set()
    client.on_message = lambda _client, _data, message: heard.append(json.loads(message.payload))
    client.connect("127.0.0.1", broker.port)
    client.loop_start()
    try:
        wait_until(subscribed.is_set)
        yield heard
    finally:
        client.disconnect()
        client.loop_stop()
