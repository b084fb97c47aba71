"""Simulated traffic, and a publisher that costs the machine next to nothing."""

import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
import pandas as pd

import plantwatch
from monitor.payloads.sparkplug_schema import Payload
from offline.simulate import FLOWS, acid
from tests.support.plants import lines

Message = tuple[str, bytes]
# Mosquitto's default of 20 would throttle the peers, which speak MQTT 3.1.1 and cannot ask for more.
WIDE_WINDOW = "max_inflight_messages 10000"
_DOUBLE = 10  # Sparkplug's datatype


@contextmanager
def workplace() -> Iterator[Path]:
    """A scratch folder that holds `model`, the default model of the labelled acid plant."""
    with TemporaryDirectory(prefix="plantwatch-benchmark-") as folder:
        plantwatch.train(acid(period=1), Path(folder, "model"), label="fault")
        yield Path(folder)


def flows(assets: int, rows: int) -> pd.DataFrame:
    """About a tenth of it is faulty. Past 100 assets, the same flows are reused under other names."""
    distinct = lines(min(assets, 100), rows, seed=1)
    copies = [distinct.assign(asset=distinct["asset"] + f"-{n}") for n in range(max(assets // 100, 1))]
    return pd.concat(copies).sort_values("time", kind="stable", ignore_index=True)


def _records(stream: pd.DataFrame) -> Iterator[tuple[str, dict[str, Any]]]:
    stamps = stream["time"].to_numpy("datetime64[s]").astype(str).tolist()
    for asset, stamp, values in zip(
        stream["asset"], stamps, stream[list(FLOWS)].to_numpy().tolist(), strict=True
    ):
        yield asset, {"time": stamp + "Z", **dict(zip(FLOWS, values, strict=True))}


def one_record_each(stream: pd.DataFrame) -> list[Message]:
    return [(f"plant/{asset}", msgspec.json.encode(record)) for asset, record in _records(stream)]


def one_signal_each(stream: pd.DataFrame) -> list[Message]:
    return [
        (f"plant/{asset}/{flow}", msgspec.json.encode({"time": record["time"], "value": record[flow]}))
        for asset, record in _records(stream)
        for flow in FLOWS
    ]


def fifty_records_each(stream: pd.DataFrame) -> list[Message]:
    waiting: dict[str, list[dict[str, Any]]] = {}
    messages = []
    for asset, record in _records(stream):
        waiting.setdefault(asset, []).append(record)
        if len(waiting[asset]) == 50:
            messages.append((f"plant/{asset}", msgspec.json.encode(waiting.pop(asset))))
    return messages


def sparkplug(stream: pd.DataFrame) -> list[Message]:
    """Each asset is an edge node. Its first record is its birth; the rest use aliases."""
    sent: dict[str, int] = {}
    messages = []
    stamps = stream["time"].to_numpy("datetime64[ms]").astype(int).tolist()
    for (asset, record), stamp in zip(_records(stream), stamps, strict=True):
        number = sent[asset] = sent.get(asset, -1) + 1
        metrics = [
            {"alias": alias, "timestamp": stamp, "double_value": record[flow]}
            | ({} if number else {"name": flow.encode(), "datatype": _DOUBLE})
            for alias, flow in enumerate(FLOWS, 1)
        ]
        payload = Payload(timestamp=stamp, seq=number % 256, metrics=metrics).SerializeToString()
        messages.append((f"spBv1.0/plant/{'NDATA' if number else 'NBIRTH'}/{asset}", payload))
    return messages


def _packet(kind: int, body: bytes) -> bytes:
    header, length = [kind], len(body)
    while length > 127:
        header.append(length & 127 | 128)
        length >>= 7
    return bytes([*header, length]) + body


def frames(messages: Iterable[Message]) -> list[bytes]:
    """MQTT 3.1.1 PUBLISH packets at QoS 1."""
    return [
        _packet(0x32, len(topic).to_bytes(2) + topic.encode() + packet_id.to_bytes(2) + payload)
        for (topic, payload), packet_id in zip(messages, cycle(range(1, 65_536)))
    ]


class Publisher:
    """Writes ready-made packets straight to the socket."""

    def __init__(self, port: int) -> None:
        self._socket = socket.create_connection(("127.0.0.1", port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket.sendall(_packet(0x10, b"\x00\x04MQTT\x04\x02\x00\x00\x00\x00"))
        self._socket.recv(4)

    def send(self, packets: list[bytes]) -> None:
        """Returns once the broker has acknowledged them all."""
        writer = threading.Thread(target=self._socket.sendall, args=[b"".join(packets)])
        writer.start()
        owed = 4 * len(packets)
        while owed:
            if not (answers := self._socket.recv(owed)):
                raise ConnectionError("the broker closed the connection")
            owed -= len(answers)
        writer.join()

    def close(self) -> None:
        self._socket.close()
