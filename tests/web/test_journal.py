from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from monitor.errors import PlantwatchError
from monitor.store import journal
from monitor.store.database import connect
from monitor.units import DAY

NOW = 1_800_000_000.0


def raise_at(plant, name, now):
    return journal.open_alarm(plant.db, plant.asset(name), start=1, record=1, score=2.0, reason="", now=now)


def test_actions_are_there_for_the_next_connection(plant):
    first, second = plant.alarm("a"), plant.alarm("b")
    journal.acknowledge(plant.db, first, now=NOW)
    journal.judge(plant.db, second, "dismissed", " recipe change ", now=NOW + 1)
    journal.shelve(plant.db, "a", "1h", "calibration", now=NOW)

    reopened = connect(plant.state)
    newer, older = journal.list_alarms(reopened)
    assert (older.acknowledged_at, older.verdict) == (NOW, None)
    assert (newer.acknowledged_at, newer.verdict, newer.note) == (NOW + 1, "dismissed", "recipe change")
    assert journal.active_shelves(reopened, NOW) == {"a": journal.Shelf(NOW + 3600, "calibration")}


def test_a_changed_verdict_keeps_the_note_and_the_first_acknowledgement(plant):
    alarm = plant.alarm("a")
    journal.judge(plant.db, alarm, "dismissed", "checked the valve", now=NOW)
    journal.acknowledge(plant.db, alarm, now=NOW + 5)
    entry = journal.judge(plant.db, alarm, "confirmed", now=NOW + 9)
    assert (entry.verdict, entry.judged_at) == ("confirmed", NOW + 9)
    assert (entry.note, entry.acknowledged_at) == ("checked the valve", NOW)


def test_alarms_under_a_shelf_are_recorded_and_marked_until_it_ends(plant):
    active, _ = raise_at(plant, "a", NOW)
    journal.shelve(plant.db, "a", "10min", "cleaning", now=NOW)
    assert plant.clear("a") == (active, True)
    assert raise_at(plant, "a", NOW + 599)[1]
    assert not raise_at(plant, "b", NOW + 599)[1]
    plant.clear("a")
    assert not raise_at(plant, "a", NOW + 600)[1]
    assert journal.active_shelves(plant.db, NOW + 600) == {}
    assert [entry.shelved for entry in journal.list_alarms(plant.db, asset="a")] == [False, True, True]


def test_unshelving_ends_a_shelf_early(plant):
    plant.asset("a")
    journal.shelve(plant.db, "a", "7d", "outage", now=NOW)
    journal.unshelve(plant.db, "a")
    assert not raise_at(plant, "a", NOW)[1]


@pytest.mark.parametrize(
    ("duration", "reason", "message"),
    [
        ("0s", "why", "more than 0"),
        ("31d", "why", "at most 30 d"),
        ("9" * 400, "why", "at most 30 d"),
        ("soon", "why", "not a duration"),
        ("1h", "  ", "needs a reason"),
        ("1h", "x" * 1001, "shorten it to 1,000"),
    ],
    ids=range(6),
)
def test_a_shelf_needs_an_end_and_a_reason(plant, duration, reason, message):
    plant.asset("a")
    with pytest.raises(PlantwatchError, match=message):
        journal.shelve(plant.db, "a", duration, reason, now=NOW)
    assert journal.active_shelves(plant.db, NOW) == {}


@pytest.mark.parametrize(
    ("start", "end", "message"),
    [
        ("2026-03-01 14:30", "2026-03-01 15:00Z", "start: .* with its zone"),
        ("2026-03-01 14:30Z", "yesterday", "end: .* with its zone"),
        ("0001-01-01 00:00+05:00", "2026-03-01 15:00Z", "start: .* before 1970"),
        ("2026-03-01 14:30Z", "2026-03-01 14:00Z", "before it starts"),
        ("2026-03-01 14:30Z", "2062-03-01 15:00Z", "in the future"),
    ],
)
def test_a_missed_fault_needs_a_definite_span_in_the_past(plant, start, end, message):
    plant.asset("a")
    with pytest.raises(PlantwatchError, match=message):
        journal.report_missed(plant.db, "a", start, end, now=NOW)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(
    st.datetimes(datetime(1971, 1, 1), datetime(2026, 1, 1), timezones=st.just(UTC)), st.integers(-720, 840)
)
def test_the_same_span_in_any_zone_is_one_missed_fault(plant, moment, minutes):
    plant.asset("a")
    elsewhere = moment.astimezone(timezone(timedelta(minutes=minutes))).isoformat()
    first = journal.report_missed(plant.db, "a", elsewhere, elsewhere, now=NOW)
    again = journal.report_missed(plant.db, "a", moment.isoformat(), moment.isoformat(), now=NOW)
    assert again == first
    assert datetime.fromisoformat(journal.describe(first)["start"]) == moment


def test_precision_counts_recent_verdicts_only(plant):
    verdicts = [("confirmed", 0), ("confirmed", 1), ("confirmed", 29), ("dismissed", 2), ("dismissed", 31)]
    for number, (verdict, age) in enumerate(verdicts):
        journal.judge(plant.db, plant.alarm(f"line-{number}"), verdict, now=NOW - age * DAY)
    plant.alarm("unjudged")
    journal.report_missed(plant.db, "line-0", "2026-01-01T00:00Z", "2026-01-01T01:00Z", now=NOW)
    mistake = journal.report_missed(plant.db, "line-1", "2026-01-01T00:00Z", "2026-01-01T01:00Z", now=NOW)
    journal.judge(plant.db, mistake.id, "dismissed", now=NOW)

    precision = journal.recent_precision(plant.db, NOW)["acid"]
    assert (precision, precision.share) == (journal.Precision(confirmed=3, dismissed=1, missed=1), 0.75)
    assert journal.recent_precision(plant.db, NOW + 31 * DAY) == {}


def test_the_list_is_filtered_and_paged(plant):
    cleared = plant.alarm("a")
    plant.clear("a")
    judged, other = plant.alarm("a"), plant.alarm("b")
    journal.judge(plant.db, judged, "confirmed", now=NOW)

    def ids(**filters):
        return [entry.id for entry in journal.list_alarms(plant.db, **filters)]

    assert ids(asset="a") == [judged, cleared]
    assert ids(active=True) == [other, judged]
    assert ids(unjudged=True) == [other, cleared]
    assert ids(before=other, limit=1) == [judged]
    assert ids(model="other") == []
