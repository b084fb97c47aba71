import pytest

from monitor.core.schema import SECOND
from monitor.mqtt import RETAIN
from tests.payloads.support import ISO, MS, Reader, T, record


def at(time):
    return "plant/a", {"time": time, "temp": 21.5, "rpm": 900}


SPELLINGS = [
    *(T + 0.25, MS + 250, MS * 1000 + 250_000, T * 10**9 + 250_000_000, f"{T}.25", str(MS + 250)),
    *("2026-01-01T00:00:00.25Z", "2026-01-01 01:00:00.250+01:00", "2026-01-01T00:00:00.2500000"),
    *("2025-12-31t19:00:00,25-0500", "20260101T000000.25Z", "2026-01-01 00:00:00.25 UTC"),
]


def test_every_spelling_alone_and_mixed():
    for time in SPELLINGS:
        assert Reader().read(at(time)) == record(at=0.25), time
    assert Reader().read(*map(at, SPELLINGS)) == record(at=0.25) * len(SPELLINGS)


def test_a_time_without_a_zone_is_in_the_inputs_zone():
    assert Reader(timezone="Europe/Berlin").read(at("2026-01-01T01:00:00"), at(ISO)) == record() * 2


@pytest.mark.parametrize("utc", [1_792_888_200, 1_792_891_800])
def test_the_hour_that_comes_twice_is_the_one_nearer_now(utc):
    rows = Reader(timezone="Europe/Berlin").read(at("2026-10-25T02:30:00"), now=(utc + 1) * SECOND)
    assert rows == record(at=utc - T)


@pytest.mark.parametrize(
    "time", ["01/02/2026 10:00", "yesterday", -5, True, 1e300, 10**30, "0001-01-01", {"s": T}]
)
def test_an_unreadable_time_is_rejected_and_never_replaced_by_ours(time):
    reader = Reader()
    assert reader.read(at(time), at(T)) == record()
    assert reader.reasons == ["bad_time"]


def test_a_backlog_keeps_its_own_times():
    ages = range(-86_400 * 400, 0, 86_400 * 50)
    assert Reader().read(*(at(T + age) for age in ages)) == [row for age in ages for row in record(at=age)]


def test_a_future_message_is_refused_with_its_cause():
    reader = Reader()
    assert reader.read(at(T + 1000 + 7200), at(T + 1030)) == record(at=1030)
    assert (reader.reasons, reader.decoded.dropped) == (["future"], {"future": 2})
    assert "2 h ahead" in reader.decoded.rejections[0].cause


def test_a_retained_value_is_as_old_as_its_time_and_without_one_is_no_reading():
    reader = Reader()
    assert reader.read(at(T - 500), at(None), flags=RETAIN) == record(at=-500)
    assert reader.decoded.dropped == {"retained": 2}


def test_readings_that_share_a_second_all_arrive():
    batch = [{"time": T, "temp": temp, "rpm": 900} for temp in (3, 1, 2)]
    assert Reader().read(("plant/a", batch)) == record(temp=3) + record(temp=1) + record(temp=2)


def test_equal_messages_without_times_stay_apart_even_if_our_clock_steps_back():
    reader = Reader()
    rows = reader.read(at(None), at(None)) + reader.read(at(None), now=T * SECOND)
    times = [time for _, time, signal, _ in rows if signal == "temp"]
    assert times == sorted(set(times))
    assert len(times) == 3
