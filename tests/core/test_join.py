import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from monitor.core.batches import BAD, NO_READINGS, Readings, Records, State, as_readings, concatenate
from monitor.core.engine import Gate
from monitor.core.join import DUPLICATE, FOREVER, LATE, USED
from monitor.core.schema import SECOND, Running, Schema, Signal

NAN = np.nan


def two_meters(period=1.0, running=None, **level):
    signals = Signal(name="flow", max_age=5), Signal(name="level", **{"max_age": 5, **level})
    return Schema(signals=signals, period=period, running=running)


def separate(*readings):
    """Each is (seconds, signal, value)."""
    seconds, signal, value = np.array(readings, float).T
    count = len(readings)
    time = (seconds * SECOND).round().astype(np.int64)
    return Readings(
        np.zeros(count, np.int32), time, signal.astype(np.int32), value.copy(), np.zeros(count, bool)
    )


def whole(*rows):
    """Each is (seconds, flow, level)."""
    table = np.array(rows, float)
    return as_readings(Records(np.zeros(len(rows)), table[:, 0] * SECOND, table[:, 1:]))


def rows_of(*checked):
    records = concatenate([part.records for part in checked])
    return np.column_stack([records.time / SECOND, records.values]).tolist()


def joined(schema, readings):
    gate = Gate(schema, wait=5)
    first = gate.push(readings)
    return first, gate.push(NO_READINGS, FOREVER)


def test_meters_at_different_rates_are_held_onto_the_period():
    readings = separate((0, 0, 1), (0, 1, 10), (0.4, 0, 2), (0.9, 0, 3), (2.5, 0, 4), (3, 1, 20))
    assert rows_of(*joined(two_meters(), readings)) == [[0, 1, 10], [1, 3, 10], [2, 3, 10], [3, 4, 20]]


@given(st.randoms())
def test_repeats_and_slight_disorder_give_the_records_of_the_sorted_readings(random):
    ordered = sorted([(t / 2, 0, t) for t in range(120)] + [(t * 3 + 0.2, 1, -t) for t in range(20)])
    sent = sorted(ordered + random.sample(ordered, 20), key=lambda reading: reading[0] + random.uniform(0, 5))
    first, rest = joined(two_meters(), separate(*sent))
    np.testing.assert_equal(rows_of(first, rest), rows_of(*joined(two_meters(), separate(*ordered))))
    assert (first.fate == DUPLICATE).sum() == 20


def test_one_meters_backlog_may_come_long_before_anothers():
    flows, levels = ([(t, signal, t + 1) for t in range(500)] for signal in (0, 1))
    assert rows_of(*joined(two_meters(), separate(*flows, *levels))) == [
        [t, t + 1, t + 1] for t in range(500)
    ]


def test_the_wait_for_a_missing_meter_is_bounded():
    gate = Gate(two_meters(), wait=5)
    assert rows_of(gate.push(separate((100, 0, 1)), 100 * SECOND), gate.push(NO_READINGS, 104 * SECOND)) == []
    assert gate.push(NO_READINGS, 105 * SECOND).reason.tolist() == ["level was never seen"]


def test_a_late_reading_is_counted_and_serves_the_next_record():
    gate = Gate(two_meters(), wait=1)
    gate.push(separate((100, 0, 1)), 100 * SECOND)
    gate.push(NO_READINGS, 101 * SECOND)
    assert gate.push(separate((100, 1, 7), (101, 0, 2)), 101 * SECOND).fate.tolist() == [LATE, USED]
    assert rows_of(gate.push(NO_READINGS, FOREVER)) == [[101, 2, 7]]


def test_a_meter_whose_clock_runs_ahead_does_not_make_the_other_late():
    gate = Gate(two_meters(), wait=1)
    for now in range(100, 110):
        assert not gate.push(separate((now + 30, 0, now), (now, 1, now)), now * SECOND).fate.any()


def test_a_long_gap_makes_one_bad_record_and_not_millions():
    first, rest = joined(two_meters(), separate((0, 0, 1), (0, 1, 2), (1e8, 0, 3), (1e8, 1, 4)))
    assert [row[0] for row in rows_of(first, rest)] == [0, 1, 2, 3, 4, 5, 6, 1e8]
    assert [*first.reason, *rest.reason][6] == "flow is silent; level is silent"


def test_only_a_true_repeat_is_a_duplicate():
    checked = Gate(two_meters()).push(whole((1, 1, 1), (1, 2, 2), (1, 1, 1), (2, 1, 1), (1, 2, 2), (1, 3, 3)))
    assert checked.fate[::2].tolist() == [USED, USED, DUPLICATE, USED, DUPLICATE, LATE]


def test_one_misdated_row_does_not_make_the_rest_late():
    checked = Gate(two_meters()).push(whole((1, 1, 1), (2, 2, 2), (9e6, 3, 3), (3, 4, 4), (4, 5, 5)))
    assert not checked.fate.any()
    assert not checked.state.any()


def test_a_partial_message_among_whole_ones_becomes_a_record_in_its_place():
    readings = concatenate([whole((0, 1, 1), (1, 2, 2)), separate((2, 0, 3)), whole((3, 4, 4))])
    assert rows_of(Gate(two_meters(), wait=5).push(readings))[:3] == [[0, 1, 1], [1, 2, 2], [2, 3, 2]]


def test_a_missing_value_is_held_up_to_its_own_maximum_age_and_is_never_zero():
    rows = [(0, 1, 9)] + [(t, t, NAN) for t in range(1, 40)]
    checked = Gate(two_meters(max_age=30)).push(whole(*rows))
    np.testing.assert_equal(checked.records.values[:, 1], [9] * 31 + [NAN] * 9)
    assert checked.reason[30:32].tolist() == ["", "level is silent"]


def test_bad_quality_ends_the_hold():
    checked = Gate(two_meters()).push(whole((0, 1, 1), (1, 2, BAD), (2, 3, NAN), (3, 4, 4)))
    assert checked.reason.tolist() == ["", "level has bad quality", "level has bad quality", ""]


def test_values_outside_the_valid_range_and_error_codes_are_bad_data():
    checked = Gate(two_meters(valid_max=100)).push(whole((0, 1, 100), (1, 2, 101), (2, -3.4e38, 1)))
    assert checked.reason.tolist() == ["", "level is out of range", "flow is out of range"]


def test_a_frozen_signal_is_named_but_zero_is_a_value():
    for value, expected in ((7, "level is frozen"), (0, "")):
        checked = Gate(two_meters(frozen_after=3)).push(whole(*[(t, t, value) for t in range(5)]))
        assert checked.reason.tolist() == ["", "", "", expected, expected]


def test_the_running_condition_stops_and_holds_off():
    schema = two_meters(running=Running(signal="flow", above=5, hold_off=2))
    flows = [9, 0, 0, 9, 9, 9]
    checked = Gate(schema).push(whole(*[(t, flow, BAD if t == 2 else t) for t, flow in enumerate(flows)]))
    assert [State(s).name for s in checked.state] == [
        "NORMAL",
        *["STOPPED"] * 2,
        *["WARMING_UP"] * 2,
        "NORMAL",
    ]


def test_independent_rows_hold_nothing_and_may_come_in_any_order():
    checked = Gate(two_meters(period=None)).push(whole((5, 1, 2), (3, 4, NAN), (4, NAN, BAD), (5, 1, 2)))
    np.testing.assert_equal(checked.records.values, [[1, 2], [4, NAN], [NAN, NAN]])
    assert checked.state.tolist() == [State.NORMAL, State.NORMAL, State.BAD_DATA]
