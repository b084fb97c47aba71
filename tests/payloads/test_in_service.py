"""Payloads through a real broker into a running service."""

import json
import time

from tests.mqtt.support import send
from tests.payloads.support import sparkplug
from tests.support.service import Served

VALUES = {"slurry": 81.4, "catalyst": 4.85, "acid": 28.3}


def served(folder, broker, model, topic, **settings):
    models = {"acid": {"path": str(model), "inputs": [{"topic": topic}]}}
    (file := folder / "plant.yaml").write_text(
        json.dumps({"broker": {"url": broker.url, **settings}, "models": models})
    )
    return Served(folder, "--config", file)


def test_more_bad_messages_than_the_window_holds_block_nothing(tmp_path, broker, acid_model):
    with served(tmp_path, broker, acid_model, "plant/{asset}", protocol="3.1.1") as service:
        send(broker, [("plant/a", b"{oops")] * 100 + [("plant/a", json.dumps(VALUES))])
        service.wait_for_records(1)
        service.wait_until(lambda: service.metric("records_scored_total") is not None)
        assert service.metric("messages_received_total") == 101
        assert service.metric("messages_rejected_total", reason="unreadable") == 100
        assert "'plant/a': '{oops' is not JSON" in service.log.read_text()


def test_sparkplug_aliases_survive_a_crash_and_a_death_is_bad_data(tmp_path, broker, acid_model):
    start = int(time.time() - 100) * 1000

    def message(kind, seq):
        metrics = [
            {"alias": alias, "double_value": value, **({"name": name} if kind == "NBIRTH" else {})}
            for alias, (name, value) in enumerate(VALUES.items())
        ]
        return f"spBv1.0/g/{kind}/line1", sparkplug(*metrics, timestamp=start + seq * 1000, seq=seq)

    with served(tmp_path, broker, acid_model, "spBv1.0/g/+/{asset}") as service:
        send(broker, [message("NBIRTH", 0), message("NDATA", 1)])
        service.wait_for_records(2)
        service.kill()
        send(broker, [message("NDATA", 4), ("spBv1.0/g/NDEATH/line1", sparkplug(timestamp=start))])
        service.start()
        service.wait_for_records(4)
        records = service.records()
        assert "bad_data" not in records.state[:3].tolist()
        assert (records.state[3], "slurry has bad quality" in records.reason[3]) == ("bad_data", True)
        assert service.metric("sequence_gaps_total") == 2
