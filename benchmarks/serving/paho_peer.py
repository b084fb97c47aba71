"""What users write today: paho, and one model call per message. It stores nothing.

Usage: python -m benchmarks.serving.paho_peer sklearn|river BROKER_PORT METRICS_PORT
"""

import json
import sys
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from prometheus_client import Counter, start_http_server
from river import anomaly, preprocessing
from sklearn.linear_model import LogisticRegression

from offline.simulate import FLOWS, acid

Scorer = Callable[[str, dict[str, float]], float]


def with_sklearn() -> Scorer:
    """Logistic regression, scikit-learn's quickest to call."""
    history = acid()
    model = LogisticRegression().fit(history[list(FLOWS)].to_numpy(), history["fault"])
    return lambda _, record: model.predict_proba([list(record.values())])[0, 1]


def with_river() -> Scorer:
    models: dict[str, Any] = defaultdict(
        lambda: preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=0)
    )

    def score(topic: str, record: dict[str, float]) -> float:
        found = models[topic].score_one(record)
        models[topic].learn_one(record)
        return found

    return score


def main(library: str, broker_port: str, metrics_port: str) -> None:
    score = {"sklearn": with_sklearn, "river": with_river}[library]()
    received = Counter("received_messages", "Messages scored.")

    def on_message(_client: Client, _data: Any, message: MQTTMessage) -> None:
        record = json.loads(message.payload)
        score(message.topic, {flow: record[flow] for flow in FLOWS})
        received.inc()

    client = Client(CallbackAPIVersion.VERSION2)
    client.on_connect = lambda *_: client.subscribe("plant/+", 1)
    client.on_subscribe = lambda *_: start_http_server(int(metrics_port), "127.0.0.1")
    client.on_message = on_message
    client.connect("127.0.0.1", int(broker_port), keepalive=600)
    client.loop_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
