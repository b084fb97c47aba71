"""Whatever arrives, the decoder answers, and each message is read as it would be alone."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.payloads import REJECTION_REASONS
from monitor.payloads.presets import PRESETS
from monitor.units import format_time
from tests.payloads.support import ISO, MIXED, MS, SERIES, Reader, T, record, sparkplug

KEYS = "temp rpm mode a.temp time ts t timestamp value values v q id quality asset signal name fields metrics"
keys = st.sampled_from(f"{KEYS} Messages MessageType Payload Value Status SourceTimestamp 0".split())
scalars = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | keys
    | st.sampled_from([T, MS, ISO, "", "\ud800"])
)
documents = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=12,
)
json_messages = st.tuples(
    st.sampled_from(["p/a/temp", "p/b/mode", "p/a/x"]), documents | st.binary(max_size=8)
)

stamps = st.sampled_from([MS, MS + 1000, 0, 2**64 - 1])
metrics = st.fixed_dictionaries(
    {},
    optional={
        "name": st.sampled_from(["temp", "rpm", "mode", "bdSeq"]),
        "alias": st.integers(0, 2),
        "timestamp": stamps,
        "datatype": st.integers(0, 12),
        "is_historical": st.booleans(),
        "long_value": st.integers(0, 2**64 - 1),
    },
)
sparkplug_messages = st.tuples(
    st.sampled_from(["NBIRTH/n", "NDATA/n", "NDEATH/n", "DBIRTH/n/a", "DDATA/n/a", "DDEATH/n/a"]).map(
        "spBv1.0/g/{}".format
    ),
    st.builds(
        lambda some, at, seq: sparkplug(*some, timestamp=at, seq=seq),
        st.lists(metrics, max_size=3),
        stamps,
        st.integers(0, 255),
    )
    | st.binary(max_size=8),
)
schemas = st.sampled_from([SERIES, MIXED])


def outcome(reader, messages):
    """Times of arrival differ by microseconds, so they are rounded."""
    rows = [(asset, round(at, 2), *rest) for asset, at, *rest in reader.read(*messages)]
    assert set(reader.reasons) <= set(REJECTION_REASONS)
    assert all(at <= 1060 for _, at, *_ in rows)
    return sorted(rows, key=repr), reader.reasons


def joined(outcomes):
    return sorted((row for rows, _ in outcomes for row in rows), key=repr), [
        r for _, some in outcomes for r in some
    ]


@pytest.mark.parametrize("preset", PRESETS)
@settings(max_examples=60)
@given(
    st.sampled_from(["p/#", "p/{asset}/+", "p/{asset}/{signal}"]),
    schemas,
    st.lists(json_messages, max_size=4),
)
def test_a_batch_of_json_reads_like_its_messages_one_by_one(preset, topic, schema, messages):
    alone = [outcome(Reader(topic, schema, preset=preset), [message]) for message in messages]
    assert outcome(Reader(topic, schema, preset=preset), messages) == joined(alone)


@given(schemas, st.lists(sparkplug_messages, max_size=8))
def test_sparkplug_reads_the_same_with_a_restart_after_every_message(schema, messages):
    saved, alone, gaps = {}, [], 0
    for message in messages:
        reader = Reader("spBv1.0/#", schema)
        reader.decoder.restore(saved)
        alone.append(outcome(reader, [message]))
        saved |= reader.decoder.save() or {}
        gaps += reader.decoded.sequence_gaps
    reader = Reader("spBv1.0/#", schema)
    assert (outcome(reader, messages), reader.decoded.sequence_gaps) == (joined(alone), gaps)


finite = st.floats(allow_nan=False, allow_infinity=False)


@given(st.integers(-(10**15), 0), finite, finite, st.sampled_from([int, format_time, lambda us: us / 1e6]))
def test_values_and_times_arrive_exactly(age, temp, rpm, spelled):
    message = "plant/a", {"rpm": rpm, "time": spelled(T * 10**6 + age), "temp": temp}
    assert Reader().read(message) == record(at=age / 10**6, temp=temp, rpm=rpm)
