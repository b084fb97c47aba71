"""Coverage-guided fuzzing, after `pip install atheris`:

python -m tests.payloads.fuzz json|sparkplug|frames CORPUS_FOLDER -max_total_time=120
"""

import os
import sys
from contextlib import suppress
from pathlib import Path

import atheris

os.environ["NUMBA_DISABLE_JIT"] = "1"  # As plain Python the compiled loops give coverage and check bounds.

with atheris.instrument_imports(include=["monitor.payloads", "monitor.mqtt"]):
    from monitor.mqtt.frames import FrameReader, MalformedPacket
    from monitor.payloads import REJECTION_REASONS
    from tests.mqtt.support import publish_packet
    from tests.payloads import test_sparkplug
    from tests.payloads.support import MIXED, NOW, SERIES, Reader, delivery
    from tests.payloads.test_shapes import SHAPES

SEPARATOR = b"\n--\n"
JSON_INPUTS = [
    *(options for options, _ in SHAPES.values()),
    {"topic": "plant/{signal}", "timezone": "Asia/Tokyo"},
]
SPARKPLUG_KINDS = ["NBIRTH/n", "DBIRTH/n/a", "DDATA/n/a", "NDEATH/n", "DDEATH/n/a", "NDATA/n"]


def decode(reader, messages):
    rows = reader.read(*messages)
    assert set(reader.reasons) <= set(REJECTION_REASONS)
    assert all(
        0 <= part.time.min() <= part.time.max() <= NOW + 60_000_000
        for part in reader.decoded.readings.values()
    )
    assert all(rejection.cause.encode() for rejection in reader.decoded.rejections)
    return rows


def json_target(choice, data):
    options = JSON_INPUTS[choice % 64 % len(JSON_INPUTS)]
    topic = "in" if options.get("topic") == "in" else "plant/temp"
    decode(
        Reader(schema=MIXED if choice > 127 else SERIES, **options),
        [(topic, one) for one in data.split(SEPARATOR)],
    )


def sparkplug_target(choice, data):
    reader = Reader("spBv1.0/#", MIXED if choice > 127 else SERIES, rebirth=True)
    parts = [part for part in data.split(SEPARATOR) if part]
    decode(reader, [(f"spBv1.0/g/{SPARKPLUG_KINDS[part[0] % 6]}", part[1:]) for part in parts])
    Reader("spBv1.0/#").decoder.restore(reader.decoder.save() or {})


def frames_target(choice, data):
    """However the stream is cut, the same messages come out."""
    results = []
    for size in (len(data) or 1, choice // 2 + 1):
        reader, sound = FrameReader(bool(choice % 2)), False
        with suppress(MalformedPacket):
            for start in range(0, len(data), size):
                reader.feed(data[start : start + size])
            sound = True
        taken = reader.take()
        results.append((sound, taken.topics, taken.payloads, taken.acknowledgements(), reader.control))
    assert results[0] == results[1]


def seeds(name):
    if name == "json":
        return [
            bytes([n]) + delivery([("", body)]).payloads[0] for n, (_, body) in enumerate(SHAPES.values())
        ]
    if name == "frames":
        return [
            b"\0" + publish_packet("a", b"1") * 2,
            b"\1" + publish_packet("a", b"1", properties={"ContentType": "x"}),
        ]
    node, birth, data = test_sparkplug.node, test_sparkplug.birth, test_sparkplug.data
    session = [node("NBIRTH", 0), birth(), data(), node("NDEATH")]
    return [b"\0" + SEPARATOR.join(bytes([kind]) + body for kind, (_, body) in enumerate(session))]


if __name__ == "__main__":
    name, corpus = sys.argv.pop(1), Path(sys.argv[1])
    target = {"json": json_target, "sparkplug": sparkplug_target, "frames": frames_target}[name]
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds(name)):
        (corpus / f"seed-{number}").write_bytes(seed)
    atheris.Setup(sys.argv, lambda data: data and target(data[0], data[1:]))
    atheris.Fuzz()
