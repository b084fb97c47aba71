import gc
import weakref

import pytest

from monitor.mqtt import MAX_PAYLOAD
from monitor.payloads import REJECTION_REASONS, Rejected, cache
from tests.payloads.support import MS, Reader, T, record

GOOD = "plant/a", {"time": T, "temp": 21.5, "rpm": 900}
FAULTY = {
    "cut short": ("unreadable", "is not JSON", b'{"temp": 2'),
    "empty": ("unreadable", "is empty", b""),
    "binary": ("unreadable", "is not JSON", b"\xff\xfe\x00"),
    "large": ("too_large", "4 MiB", bytes(MAX_PAYLOAD + 1)),
    "many readings": ("too_large", "100,001 readings", [{"temp": 1}] * 100_001),
    "many values": ("too_large", "300,000 values", [1] * 300_001),
    "deep": ("too_deep", "32 levels", b"[" * 40 + b"]" * 40),
    "very deep": ("too_deep", "32 levels", b"[" * 200_000),
    "other keys": ("no_signal", "'pressure'", {"pressure": 1}),
    "bare": ("no_signal", "{signal}", b"21.5"),
    "kepware": ("no_signal", "preset: kepware", {"timestamp": MS, "values": [{"id": "a.temp", "v": 1}]}),
}


@pytest.mark.parametrize(("reason", "cause", "payload"), FAULTY.values(), ids=FAULTY)
def test_a_faulty_message_is_explained_and_spoils_no_other(reason, cause, payload):
    reader = Reader()
    assert reader.read(GOOD, ("plant/b", payload), GOOD) == record() * 2
    (rejection,) = reader.decoded.rejections
    assert (rejection.topic, rejection.reason) == ("plant/b", reason)
    assert reason in REJECTION_REASONS
    assert cause in rejection.cause
    assert list(reader.assets) == ["a"]


@pytest.mark.parametrize("name", ["", " ", "x" * 201, "a%0Ab"])
def test_an_unfit_asset_name(name):
    reader = Reader()
    assert (reader.read((f"plant/{name}", GOOD[1])), reader.reasons) == ([], ["bad_asset"])


def test_an_overlong_topic():
    reader = Reader("plant/{asset}-{signal}/x")
    assert (reader.read(("plant/" + "-" * 60_000, b"1")), reader.reasons) == ([], ["too_large"])


def test_assets_past_the_cap_are_counted_and_the_rest_go_on():
    def number(model, asset):
        if asset != "a":
            raise Rejected("too_many_assets", "no room")
        return reader.assets.setdefault(asset, 0)

    reader = Reader(number=number)
    assert reader.read(*((f"plant/{name}", GOOD[1]) for name in "bac")) == record()
    assert reader.reasons == ["too_many_assets"] * 2


def test_ever_new_keys_and_topics_make_no_assets_and_fill_no_memory(monkeypatch):
    monkeypatch.setattr(cache, "MAX_ENTRIES", 50)
    monkeypatch.setattr("monitor.payloads.decoder.MAX_ENTRIES", 50)
    reader = Reader()
    for start in range(0, 1000, 40):
        noise = [(f"plant/{number}", {f"key{number}": 1}) for number in range(start, start + 40)]
        assert reader.read(*noise, GOOD) == record()
    assert list(reader.assets) == ["a"]
    assert len(reader.decoder._assets.names) < 100
    assert len(reader.decoder._route_of) <= 50


def test_a_decoder_that_a_reload_replaced_is_freed():
    reader = Reader()
    reader.read(GOOD)
    names = weakref.ref(reader.decoder._assets)
    del reader
    gc.collect()
    assert names() is None
