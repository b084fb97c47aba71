"""Every shape of payload that the manual names gives the same readings."""

import pytest

from tests.payloads.support import ISO, MIXED, MS, Reader, T, record

BOTH = {"temp": 21.5, "rpm": 900}
TELEGRAF = {"name": "a", "tags": {"host": "edge"}, "fields": BOTH, "timestamp": T}


def each(shape):
    return {name: shape(value) for name, value in BOTH.items()}


def opcua(fields, **header):
    return {"MessageType": "ua-data", "Messages": [{"DataSetWriterId": 1, "Payload": fields, **header}]}


# By name: the input's settings and a payload. Topic `in` leaves the asset to the payload.
SHAPES = {
    "flat": ({}, {"time": ISO, **BOTH, "note": "x", "other": {"temp": 1}}),
    "other case and order": ({}, {"RPM": "900", " Temp": 21.5, "Timestamp": MS}),
    "byte order mark": ({}, b'\xef\xbb\xbf{"ts": %d, "temp": 21.5, "rpm": 900}\r\n' % T),
    "ended like a C string": ({}, b'{"ts": %d, "temp": 21.5, "rpm": 900}\0' % T),
    "list of records": ({}, [{"time": T, **BOTH}]),
    "list of readings": ({}, [{"signal": name, "value": value, "ts": T} for name, value in BOTH.items()]),
    "object per signal": ({}, each(lambda value: {"value": value, "time": T, "quality": "Good"})),
    "wrapped": ({}, {"time": T, "values": BOTH}),
    "wrapped readings": ({}, {"ts": T, "readings": [{"tag": name, "value": v} for name, v in BOTH.items()]}),
    "asset in the payload": ({"topic": "in"}, {"asset": "a", "time": T, **BOTH}),
    "fixed asset": ({"topic": "in", "asset": "a"}, {"time": T, **BOTH}),
    "nested": (
        {"topic": "in", "paths": {"value": ["d.pv.{signal}"], "time": ["head.at"], "asset": ["head.id"]}},
        {"d": {"pv": BOTH}, "head": {"at": ISO, "id": "a"}},
    ),
    "assets as keys": ({"topic": "in", "paths": {"value": ["{asset}.{signal}"]}}, {"a": BOTH, "time": T}),
    "positions": (
        {"paths": {"value": ["row.{signal}"], "time": ["row.0"]}, "rename": {"1": "temp", "2": "rpm"}},
        {"row": [T, 21.5, 900]},
    ),
    "renamed": (
        {"rename": {"TT-101": "temp", "motor.speed": "rpm"}},
        {"time": T, "TT-101": 21.5, "motor": {"speed": 900}},
    ),
    "tag pattern": (
        {"topic": "in", "tag": "{asset}_{signal}.PV"},
        {"ts": T, "a_temp.PV": 21.5, "a_rpm.PV": 900},
    ),
    "siemens": (
        {
            "paths": {
                "value": ["vals.val"],
                "signal": ["vals.id"],
                "time": ["vals.ts"],
                "quality": ["vals.qc"],
            },
            "rename": {"17": "temp", "18": "rpm"},
            "good": ["2", "3"],
        },
        {
            "vals": [
                {"id": "17", "val": 21.5, "ts": "2026-01-01T00:00:00.0000000Z", "qc": 3},
                {"id": 18, "val": 900, "ts": ISO},
            ]
        },
    ),
    "kepware": (
        {"topic": "in", "preset": "kepware"},
        {
            "timestamp": MS + 250,
            "values": [{"id": f"a.{n}", "v": v, "q": True, "t": MS} for n, v in BOTH.items()],
        },
    ),
    "telegraf": ({"topic": "in", "preset": "telegraf"}, TELEGRAF),
    "telegraf batch": ({"topic": "in", "preset": "telegraf"}, {"metrics": [TELEGRAF]}),
    "umh": ({"preset": "umh"}, {"timestamp_ms": MS, **BOTH}),
    "thingsboard device": ({"preset": "thingsboard"}, [{"ts": MS, "values": BOTH}]),
    "thingsboard gateway": ({"topic": "in", "preset": "thingsboard"}, {"a": [{"ts": MS, "values": BOTH}]}),
    "opcua bare": ({"preset": "opcua"}, opcua(BOTH, Timestamp=ISO)),
    "opcua 1.04": ({"preset": "opcua"}, opcua(each(lambda v: {"Type": 11, "Body": v}), Timestamp=ISO)),
    "opcua 1.05": ({"preset": "opcua"}, opcua(each(lambda v: {"UaType": 8, "Value": str(v)}), Timestamp=ISO)),
    "opcua data value": (
        {"preset": "opcua"},
        opcua(
            each(lambda v: {"Value": {"Body": v}, "SourceTimestamp": ISO}), Timestamp="2026-01-01T00:00:09Z"
        ),
    ),
    "opcua without headers": ({"preset": "opcua"}, each(lambda v: {"Value": v, "SourceTimestamp": ISO})),
}


@pytest.mark.parametrize(("options", "payload"), SHAPES.values(), ids=SHAPES)
def test_a_complete_message_is_a_whole_record(options, payload):
    reader = Reader(**options)
    assert reader.read((options.get("topic", "plant/a"), payload)) == record()
    assert (reader.whole, reader.reasons) == ([True, True], [])


@pytest.mark.parametrize(
    ("payload", "value"),
    [(b"21.5", 21.5), (b" +2e1\n", 20), (b'"21.5"', 21.5), (b"True", 1), (b"0", 0), (b"I/O Timeout", "bad")],
)
def test_a_bare_value_takes_its_time_of_arrival(payload, value):
    reader = Reader("plant/{asset}/{signal}")
    assert reader.read(("plant/a/temp", payload)) == [("a", 1000, "temp", value)]
    assert reader.whole == [False]


@pytest.mark.parametrize("preset", ["json", "umh"])
@pytest.mark.parametrize("key", ["value", "temp"])
def test_a_topic_per_signal_with_times(preset, key):
    reader = Reader("plant/{asset}/{signal}", preset=preset)
    assert reader.read(("plant/a/temp", {"timestamp_ms": MS, key: 21.5})) == record()[:1]


@pytest.mark.parametrize(
    ("rename", "assets"),
    [
        ({"A.x": "temp", "B.x": "rpm"}, ["m", "m"]),
        ({"A.x": "temp", "B.x": "temp"}, ["A", "B"]),
        ({"x": "temp"}, ["A", "B"]),
    ],
)
def test_whether_kepwares_devices_are_one_asset(rename, assets):
    message = "in", {"values": [{"id": tag, "v": 1, "t": MS} for tag in ("A.x", "B.x")]}
    assert [asset for asset, *_ in Reader("in", preset="kepware", rename=rename).read(message)] == assets


def test_a_batch_is_put_in_time_order():
    batch = [{"time": T + at, "temp": at, "rpm": 900} for at in (2, 0, 1)]
    assert Reader().read(("plant/a", batch)) == [row for at in range(3) for row in record(at=at, temp=at)]


def test_null_is_missing_and_zero_is_a_value():
    reader = Reader()
    assert reader.read(("plant/a", {"time": T, "temp": None, "rpm": 0})) == record(temp=None, rpm=0)
    assert reader.whole == [True, True]
    assert reader.read(("plant/a", b'{"time":%d,"temp":NaN,"rpm":-Infinity}' % T)) == record(
        temp=None, rpm="bad"
    )


@pytest.mark.parametrize(
    ("mode", "position"), [("RUN", 1), (2.0, 2), ("NEW", -1), (None, None), ("I/O Timeout", "bad")]
)
def test_categories(mode, position):
    rows = Reader(schema=MIXED).read(("plant/a", {"time": T, "mode": mode}))
    assert rows == [("a", 0, "temp", None), ("a", 0, "mode", position)]


@pytest.mark.parametrize(
    ("quality", "value"),
    [(flag, 21.5) for flag in (True, "Good", 192, None)]
    + [(flag, "bad") for flag in (False, "Uncertain", 0, 64)],
)
def test_common_quality_flags(quality, value):
    message = "plant/a/temp", {"time": T, "value": 21.5, "quality": quality}
    assert Reader("plant/{asset}/{signal}").read(message) == record(temp=value)[:1]


@pytest.mark.parametrize(
    ("preset", "payload"),
    [
        ("kepware", {"values": [{"id": "Line.PLC.temp", "v": 0, "q": False, "t": MS}]}),
        ("telegraf", {"fields": {"temp": 1, "Quality": "The node is unknown (0x80340000)"}, "timestamp": T}),
        ("opcua", opcua({"temp": {"Value": 1, "Status": 0x4000_0000}}, Timestamp=ISO)),
        ("opcua", opcua({"temp": {"Status": {"Code": 0x8000_0000, "Symbol": "Bad"}}}, Timestamp=ISO)),
        ("opcua", opcua({"temp": {"Value": 1, "StatusCode": {"Symbol": "BadNoData"}}}, Timestamp=ISO)),
    ],
)
def test_each_presets_bad_quality(preset, payload):
    assert Reader(preset=preset).read(("plant/a", payload)) == [("a", 0, "temp", "bad")]


@pytest.mark.parametrize(
    ("preset", "payload"),
    [
        ("opcua", {"MessageType": "ua-metadata", "MetaData": {"Fields": [{"Name": "temp"}]}}),
        ("opcua", {"MessageType": "ua-data", "Messages": [{"MessageType": "ua-keepalive"}]}),
        ("kepware", {"timestamp": MS, "values": []}),
    ],
)
def test_messages_that_are_meant_to_be_empty_are_not_rejected(preset, payload):
    reader = Reader(preset=preset)
    assert (reader.read(("plant/a", payload)), reader.reasons) == ([], [])


def test_models_may_share_a_topic_but_none_reads_a_message_twice():
    inputs = {"m": [{"topic": "plant/{asset}"}, {"topic": "plant/#"}], "n": [{"topic": "+/a", "asset": "b"}]}
    reader = Reader(models=inputs)
    assert reader.read(("plant/a", {"time": T, **BOTH})) == record()
    assert reader.rows("n") == record("b")
    assert reader.decoder.filters == ["+/#"]


def test_our_own_alarm_events_are_not_read():
    reader = Reader("#")
    assert (reader.read(("plantwatch/alarms/a", {"time": T, **BOTH})), reader.reasons) == ([], [])
