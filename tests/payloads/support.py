"""A decoder with plain Python on both sides."""

import json
from math import isnan

import msgspec
import numpy as np

from monitor.core.batches import BAD
from monitor.core.schema import SECOND, Schema, Signal
from monitor.mqtt import Delivery
from monitor.payloads import Decoder
from monitor.payloads.sparkplug_schema import Payload, PropertySet
from monitor.settings import Settings

T = 1_767_225_600
MS, ISO, NOW = T * 1000, "2026-01-01T00:00:00Z", (T + 1000) * SECOND
SERIES = Schema(signals=(Signal(name="temp"), Signal(name="rpm")), period=1.0)
MIXED = Schema(signals=(Signal(name="temp"), Signal(name="mode", categories=("IDLE", "RUN", "2"))))


def delivery(messages, flags=0):
    topics = [topic if isinstance(topic, bytes) else topic.encode() for topic, _ in messages]
    payloads = [body if isinstance(body, bytes) else json.dumps(body).encode() for _, body in messages]
    return Delivery(topics, payloads, np.ones(len(topics), np.uint16), np.full(len(topics), flags, np.uint8))


def quality(code):
    return PropertySet(keys=[b"Quality"], values=[{"int_value": code}]).SerializeToString()


def sparkplug(*metrics, **fields):
    named = [
        {**metric, "name": metric["name"].encode()} if "name" in metric else metric for metric in metrics
    ]
    return Payload(metrics=named, **fields).SerializeToString()


class Reader:
    """`models` holds each model's inputs; without it the keywords are the one input of model `m`."""

    def __init__(self, topic="plant/{asset}", schema=SERIES, models=None, number=None, **options):
        models = models or {"m": [{"topic": topic, **options}]}
        described = {name: {"path": name, "inputs": inputs} for name, inputs in models.items()}
        self.schemas = schema if isinstance(schema, dict) else dict.fromkeys(models, schema)
        self.assets = {}
        number = number or (lambda _, asset: self.assets.setdefault(asset, len(self.assets)))
        self.decoder = Decoder(msgspec.convert({"models": described}, Settings), self.schemas, number)

    def read(self, *messages, flags=0, now=NOW):
        """Model m's readings as (asset, seconds after T, signal, value or "bad" or None)."""
        self.decoded = self.decoder.decode(delivery(messages, flags), now)
        return self.rows("m")

    def rows(self, model):
        if model not in self.decoded.readings:
            return []
        assets, names = list(self.assets), self.schemas[model].names
        columns = (column.tolist() for column in self.decoded.readings[model][:4])
        return [
            (assets[asset], (at - T * SECOND) / SECOND, names[signal], _plain(value))
            for asset, at, signal, value in zip(*columns, strict=True)
        ]

    @property
    def reasons(self):
        return [rejection.reason for rejection in self.decoded.rejections]

    @property
    def whole(self):
        return self.decoded.readings["m"].whole.tolist()


def _plain(value):
    return None if isnan(value) else "bad" if value == BAD else value


def record(asset="a", at=0, temp=21.5, rpm=900):
    return [(asset, at, "temp", temp), (asset, at, "rpm", rpm)]
