import pytest

from monitor.core.schema import SECOND, Schema, Signal
from monitor.mqtt import RETAIN
from monitor.payloads import sparkplug_nodes
from tests.payloads.support import MIXED, MS, NOW, Reader, quality, record, sparkplug

TOPIC = "spBv1.0/g/+/n/{asset}"
NAMES = {"temp": (7, 10), "rpm": (8, 3)}  # alias and datatype


def node(kind, seq=None, session=1):
    return f"spBv1.0/g/{kind}/n", sparkplug({"name": "bdSeq", "long_value": session}, timestamp=MS, seq=seq)


def birth(seq=1, device="a", names=NAMES, at=0, **fields):
    values = {"temp": {"double_value": 21.5}, "rpm": {"int_value": 900}}
    metrics = [{"name": n, "alias": a, "datatype": d, **values[n], **fields} for n, (a, d) in names.items()]
    return f"spBv1.0/g/DBIRTH/n/{device}", sparkplug(*metrics, timestamp=MS + at * 1000, seq=seq)


def data(seq=2, at=1, device="a", **metric):
    metric = metric or {"alias": 7, "double_value": 22}
    return f"spBv1.0/g/DDATA/n/{device}", sparkplug(metric, timestamp=MS + at * 1000, seq=seq)


def born(**options):
    reader = Reader(TOPIC, **options)
    assert reader.read(node("NBIRTH", 0), birth()) == record()
    assert (reader.whole, reader.reasons) == ([True, True], [])
    return reader


def test_bytes_from_the_reference_schema():
    reader = Reader(TOPIC, rename={"pos": "rpm"}, rebirth=True)
    first = "0880d0eab6b733121a0a0474656d7010071880d0eab6b733200a69000000000080354012140a03706f7310081880d0eab6b733200250fbff031801"  # noqa: E501
    second = "08e8d7eab6b733120b100718e8d7eab6b73338011221100818e8d7eab6b7334a100a075175616c6974791205080318f40350fbffffff0f1802"  # noqa: E501
    assert reader.read(("spBv1.0/g/DBIRTH/n/a", bytes.fromhex(first))) == record(rpm=-5)
    assert reader.read(("spBv1.0/g/DDATA/n/a", bytes.fromhex(second))) == record(at=1, temp="bad", rpm="bad")
    reader.read(data(seq=9), now=MS * 1000)
    request = "0880d0eab6b733121a0a144e6f646520436f6e74726f6c2f52656269727468200b7001"
    assert reader.decoded.rebirths == [("spBv1.0/g/NCMD/n", bytes.fromhex(request))]


@pytest.mark.parametrize(
    ("datatype", "sent", "value"),
    [
        (1, {"int_value": 251}, -5),
        (2, {"int_value": 65531}, -5),
        (2, {"int_value": 2**32 - 5}, -5),
        (4, {"long_value": 2**64 - 5}, -5),
        (7, {"int_value": 2**32 - 5}, 2**32 - 5),
        (7, {"long_value": 2**32 - 5}, 2**32 - 5),
        (9, {"float_value": 0.5}, 0.5),
        (11, {"boolean_value": False}, 0),
        (12, {"string_value": b"7.5"}, 7.5),
        (10, {"is_null": True, "double_value": 0}, "bad"),
        (3, {"int_value": 1, "properties": quality(192)}, 1),
        (3, {"int_value": 1, "properties": quality(0)}, "bad"),
    ],
)
def test_data_is_read_by_its_births_datatype(datatype, sent, value):
    reader = Reader(TOPIC)
    assert reader.read(birth(names={"rpm": (8, datatype)}), data(alias=8, **sent))[1:] == [
        ("a", 1, "rpm", value)
    ]


def test_aliases_and_the_sequence_survive_a_restart():
    earlier, saved = born(), {}
    saved |= earlier.decoder.save()
    earlier.read(data(seq=2))
    saved |= (changed := earlier.decoder.save())
    assert (list(changed), earlier.decoder.save()) == (["position/g/n"], None)
    later = Reader(TOPIC)
    later.decoder.restore(saved)
    assert later.read(data(seq=6, at=5)) == [("a", 5, "temp", 22)]
    assert later.decoded.sequence_gaps == 3


def test_a_nodes_birth_ends_its_devices_aliases():
    reader = born()
    assert (reader.read(node("NBIRTH", 0), data(seq=1)), reader.reasons) == ([], ["unknown_alias"])
    assert reader.read(birth(2, names={"rpm": (7, 10)}), data(seq=3))[1:] == [("a", 1, "rpm", 22)]


def test_a_retained_birth_does_not_disturb_the_session():
    reader = born()
    reader.read(node("NBIRTH", 0), node("NDEATH"), flags=RETAIN)
    assert (reader.read(data(seq=2)), reader.decoded.sequence_gaps) == ([("a", 1, "temp", 22)], 0)


@pytest.mark.parametrize(
    ("steps", "missed"),
    [
        ([(n % 256, n) for n in range(2, 300)], 0),
        ([(2, 2), (2, 2), (3, 3)], 0),
        ([(3, 3), (2, 2), (4, 4)], 1),
        ([(201, 9)], 199),
    ],
    ids=["wraps", "repeat", "overtaken", "long gap"],
)
def test_sequence_gaps(steps, missed):
    reader = born()
    reader.read(*(data(seq, at) for seq, at in steps))
    assert reader.decoded.sequence_gaps == missed


def test_devices_that_we_do_not_score_still_count_in_the_sequence():
    reader = Reader("spBv1.0/g/DDATA/n/a")
    assert reader.decoder.filters == ["spBv1.0/g/+/n/#"]
    rows = reader.read(node("NBIRTH", 0), birth(), birth(2, "b"), data(3, device="b"), data(4))
    assert (rows, reader.reasons, reader.decoded.sequence_gaps) == ([*record(), ("a", 1, "temp", 22)], [], 0)


def test_deaths_end_the_values_of_the_present_session_only():
    reader = born()
    reader.read(birth(2, "b"))
    assert reader.read(node("NDEATH", session=0)) == []
    device_death = "spBv1.0/g/DDEATH/n/b", sparkplug(timestamp=MS + 5000, seq=3)
    assert reader.read(device_death) == record("b", 5, "bad", "bad")
    assert reader.read(node("NDEATH"))[:2] == record("a", 0.001, "bad", "bad")


def test_a_rebirth_revives_values_that_last_changed_before_the_death():
    reader = born()
    assert reader.read(node("NDEATH"), node("NBIRTH", 0, 2), birth(at=60, timestamp=MS))[2:] == record(at=60)


def test_a_historical_value_never_passes_for_the_current_one():
    reader, old = born(), {"alias": 7, "double_value": 5, "is_historical": True}
    assert reader.read(data(2, **old, timestamp=MS - 9000), data(3, **old)) == [("a", -9, "temp", 5)]


def test_rebirths_are_opt_in_and_spaced_out():
    silent, asking = Reader(TOPIC), Reader(TOPIC, rebirth=True)
    silent.read(data())
    assert (silent.reasons, silent.decoded.rebirths) == (["unknown_alias"], [])
    for later, requests in [(0, 1), (10, 0), (31, 1)]:
        asking.read(data(), data(), now=NOW + later * SECOND)
        assert len(asking.decoded.rebirths) == requests


@pytest.mark.parametrize(
    ("topic", "asset"),
    [
        ("spBv1.0/#", "g/n/a"),
        ("spBv1.0/g/#", "n/a"),
        ("spBv1.0/g/+/n/+", "a"),
        ("spBv1.0/g/+/{asset}/#", "n"),
    ],
)
def test_the_asset_is_what_the_pattern_leaves_open(topic, asset):
    assert Reader(topic).read(birth()) == record(asset)


def test_templates_tags_and_categories():
    members = [{"name": b"temp", "float_value": 2}, {"name": b"mode", "string_value": b"RUN"}]
    metrics = [
        {"name": "Type", "template_value": {"metrics": members, "is_definition": True}},
        {"name": "press", "template_value": {"metrics": members}},
    ]
    reader = Reader("spBv1.0/#", MIXED, tag="{asset}/{signal}")
    rows = reader.read(("spBv1.0/g/NBIRTH/n", sparkplug(*metrics, timestamp=MS)))
    assert rows == [("press", 0, "temp", 2), ("press", 0, "mode", 1)]


def test_models_share_a_node_and_its_gaps_count_once():
    schemas = {
        model: Schema(signals=(Signal(name=name),), period=1) for model, name in zip("mn", NAMES, strict=True)
    }
    reader = Reader(models={model: [{"topic": TOPIC, "asset": model}] for model in "mn"}, schema=schemas)
    assert reader.read(birth(), data(seq=4)) == [("a", 0, "temp", 21.5), ("a", 1, "temp", 22)]
    assert (reader.rows("n"), reader.decoded.sequence_gaps) == ([("a", 0, "rpm", 900)], 2)


def test_what_is_rejected_and_what_is_passed_over(monkeypatch):
    reader = born()
    passed_over = [("spBv1.0/STATE/host", {"online": True}), node("NCMD"), data(name="other", int_value=1)]
    assert (reader.read(*passed_over), reader.reasons) == ([], [])
    reader.read(("spBv1.0/g/DDATA/n/a", {"temp": 1}), data(device="b", name="other", int_value=1))
    assert reader.reasons == ["unreadable", "no_signal"]
    reader.read(("spBv1.0/g/DBIRTH/n/a", sparkplug({}) * 100_001))
    assert reader.reasons == ["too_large"]
    monkeypatch.setattr(sparkplug_nodes, "MAX_SPARKPLUG_NAMES", 7)
    reader.read(birth(), birth(device="c"))
    assert reader.reasons == ["too_large"]
