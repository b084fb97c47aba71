"""The alarm journal and the shelves. The page, the API and the command line all act through this file."""

import sqlite3
from datetime import datetime, timedelta
from typing import Any, Literal

from msgspec import Struct, json, structs

from monitor.core.schema import SECOND
from monitor.errors import PlantwatchError
from monitor.store.database import transaction
from monitor.units import DAY, EPOCH, format_duration, format_time, parse_duration

Verdict = Literal["confirmed", "dismissed"]

LONGEST_TEXT = 1000
LONGEST_SHELF = 30 * DAY
PRECISION_WINDOW = 30 * DAY
CLOCK_SLACK = 300.0  # The operator's clock may be this far ahead of ours.
LARGEST_ID = 2**63 - 1  # SQLite's limit


class NotFound(PlantwatchError):
    """No such alarm or asset."""


class Alarm(Struct, frozen=True):
    """A journal entry: an alarm that the monitor raised, or a fault that an operator says it missed."""

    id: int
    asset: str
    model: str
    kind: Literal["alarm", "missed"]
    start: int  # event time, in microseconds
    end: int | None  # None while active
    score: float | None
    reason: str
    shelved: bool  # Its asset was shelved at some time while it was active.
    acknowledged_at: float | None  # Unix seconds on our clock
    verdict: Verdict | None  # A missed fault starts as confirmed; dismissing it withdraws the report.
    judged_at: float | None
    note: str
    first_record: int | None
    last_record: int | None


class Shelf(Struct, frozen=True):
    ends_at: float
    reason: str


class Precision(Struct, frozen=True):
    """One model's recent verdicts."""

    confirmed: int
    dismissed: int
    missed: int

    @property
    def share(self) -> float | None:
        """The share of judged alarms that were real; None without verdicts."""
        judged = self.confirmed + self.dismissed
        return self.confirmed / judged if judged else None


_SELECT = """
    SELECT alarms.id, name, model, kind, start, end, score, reason, shelved, acknowledged_at, verdict,
           judged_at, note, first_record, last_record
    FROM alarms JOIN assets ON assets.id = alarms.asset
"""


def open_alarm(
    connection: sqlite3.Connection,
    asset_id: int,
    *,
    start: int,
    record: int,
    score: float | None,
    reason: str,
    now: float,
) -> tuple[int, bool]:
    """Record a raise, inside the caller's transaction. Return its id and whether it is shelved."""
    ((alarm_id, shelved),) = connection.execute(
        """INSERT INTO alarms (asset, start, first_record, score, reason, shelved)
           VALUES (?1, ?2, ?3, ?4, ?5, EXISTS (SELECT 1 FROM shelves WHERE asset = ?1 AND ends_at > ?6))
           RETURNING id, shelved""",
        (asset_id, start, record, score, reason, now),
    )
    return alarm_id, bool(shelved)


def close_alarm(connection: sqlite3.Connection, asset_id: int, *, end: int, record: int) -> tuple[int, bool]:
    """End the asset's active alarm, inside the caller's transaction. Return the same as `open_alarm`."""
    ((alarm_id, shelved),) = connection.execute(
        "UPDATE alarms SET end = ?, last_record = ? WHERE asset = ? AND end IS NULL RETURNING id, shelved",
        (end, record, asset_id),
    )
    return alarm_id, bool(shelved)


def list_alarms(
    connection: sqlite3.Connection,
    *,
    asset: str | None = None,
    model: str | None = None,
    active: bool = False,
    unjudged: bool = False,
    before: int | None = None,
    limit: int | None = None,
) -> list[Alarm]:
    """Entries, newest first. `before` is an id, for paging."""
    asset_id = None if asset is None else find_asset(connection, asset)
    filters = {
        "alarms.asset = :asset": asset is not None,
        "model = :model": model is not None,
        "end IS NULL": active,
        "verdict IS NULL": unjudged,
        "alarms.id < :before": before is not None,
    }
    where = " AND ".join(clause for clause, wanted in filters.items() if wanted) or "TRUE"
    # The plus keeps SQLite on the small index of active alarms instead of walking the journal in order.
    order = "+alarms.id" if active else "alarms.id"
    rows = connection.execute(
        f"{_SELECT} WHERE {where} ORDER BY {order} DESC LIMIT :limit",
        {"asset": asset_id, "model": model, "before": before, "limit": -1 if limit is None else limit},
    )
    return [_as_alarm(row) for row in rows]


def find_alarm(connection: sqlite3.Connection, alarm_id: int) -> Alarm:
    if 0 < alarm_id <= LARGEST_ID:
        for row in connection.execute(f"{_SELECT} WHERE alarms.id = ?", (alarm_id,)):
            return _as_alarm(row)
    raise NotFound(f"there is no alarm {alarm_id}; `plantwatch alarms list` shows their numbers")


def find_asset(connection: sqlite3.Connection, name: str) -> int:
    for (asset_id,) in connection.execute("SELECT id FROM assets WHERE name = ?", (name,)):
        return asset_id
    known = [repr(other) for (other,) in connection.execute("SELECT name FROM assets ORDER BY name LIMIT 5")]
    hint = f"known assets include {', '.join(known)}" if known else "no asset has reported yet"
    raise NotFound(f"there is no asset {name[:100]!r}; {hint}")


def acknowledge(connection: sqlite3.Connection, alarm_id: int, *, now: float) -> Alarm:
    """Mark an alarm as seen. The first acknowledgement stands."""
    with transaction(connection):
        find_alarm(connection, alarm_id)
        connection.execute(
            "UPDATE alarms SET acknowledged_at = coalesce(acknowledged_at, ?) WHERE id = ?", (now, alarm_id)
        )
        return find_alarm(connection, alarm_id)


def judge(
    connection: sqlite3.Connection, alarm_id: int, verdict: Verdict, note: str = "", *, now: float
) -> Alarm:
    """Give or change a verdict, which also acknowledges. Without a new note the old one stays."""
    with transaction(connection):
        old_note = find_alarm(connection, alarm_id).note
        connection.execute(
            """UPDATE alarms SET verdict = ?1, note = ?2, judged_at = ?3,
               acknowledged_at = coalesce(acknowledged_at, ?3) WHERE id = ?4""",
            (verdict, _bounded("note", note) or old_note, now, alarm_id),
        )
        return find_alarm(connection, alarm_id)


def report_missed(
    connection: sqlite3.Connection, asset: str, since: str, until: str, note: str = "", *, now: float
) -> Alarm:
    """Record a fault that raised no alarm. Reporting the same span again updates the entry."""
    start, end = _parse_moment("start", since), _parse_moment("end", until)
    if end < start:
        raise PlantwatchError("the fault ends before it starts; check both times")
    if end > (now + CLOCK_SLACK) * SECOND:
        raise PlantwatchError(f"the fault's end, {until}, is in the future; check the time zone")
    with transaction(connection):
        asset_id = find_asset(connection, asset)
        same = connection.execute(
            "SELECT max(id) FROM alarms WHERE asset = ? AND kind = 'missed' AND start = ? AND end = ?",
            (asset_id, start, end),
        ).fetchone()[0]
        ((alarm_id,),) = connection.execute(
            """REPLACE INTO alarms
               (id, asset, kind, start, end, reason, note, verdict, judged_at, acknowledged_at)
               VALUES (?1, ?2, 'missed', ?3, ?4, '', ?5, 'confirmed', ?6, ?6) RETURNING id""",
            (same, asset_id, start, end, _bounded("note", note), now),
        )
        return find_alarm(connection, alarm_id)


def shelve(connection: sqlite3.Connection, asset: str, duration: str, reason: str, *, now: float) -> Shelf:
    """Silence an asset's alarms for a duration such as `8h`. They are still evaluated and recorded."""
    try:
        seconds = parse_duration(duration)
    except ValueError as error:
        raise PlantwatchError(str(error)) from None
    if not 0 < seconds <= LONGEST_SHELF:
        raise PlantwatchError(f"a shelf must last more than 0 s and at most {format_duration(LONGEST_SHELF)}")
    shelf = Shelf(now + seconds, _bounded("reason", reason))
    if not shelf.reason:
        raise PlantwatchError("a shelf needs a reason, so that the next shift knows why it is there")
    with transaction(connection):
        asset_id = find_asset(connection, asset)
        connection.execute("REPLACE INTO shelves VALUES (?, ?, ?)", (asset_id, shelf.ends_at, shelf.reason))
        connection.execute("UPDATE alarms SET shelved = 1 WHERE asset = ? AND end IS NULL", (asset_id,))
    return shelf


def unshelve(connection: sqlite3.Connection, asset: str) -> None:
    with transaction(connection):
        connection.execute("DELETE FROM shelves WHERE asset = ?", (find_asset(connection, asset),))


def active_shelves(connection: sqlite3.Connection, now: float) -> dict[str, Shelf]:
    """By asset name."""
    rows = connection.execute(
        "SELECT name, ends_at, reason FROM shelves JOIN assets ON id = asset WHERE ends_at > ?", (now,)
    )
    return {name: Shelf(ends_at, reason) for name, ends_at, reason in rows}


def unacknowledged_assets(connection: sqlite3.Connection) -> set[str]:
    """The assets with an active alarm that nobody has acknowledged."""
    # As one row: in a flood there are thousands, and each row waits its turn with the scoring loop.
    ((names,),) = connection.execute(
        """SELECT json_group_array(name) FROM alarms JOIN assets ON assets.id = asset
           WHERE end IS NULL AND acknowledged_at IS NULL"""
    )
    return json.decode(names, type=set[str])


def recent_precision(connection: sqlite3.Connection, now: float) -> dict[str, Precision]:
    """By model name, from the verdicts given within PRECISION_WINDOW."""
    rows = connection.execute(
        """SELECT model, sum(kind = 'alarm' AND verdict = 'confirmed'),
                  sum(kind = 'alarm' AND verdict = 'dismissed'),
                  sum(kind = 'missed' AND verdict = 'confirmed')
           FROM alarms JOIN assets ON assets.id = asset
           WHERE verdict IS NOT NULL AND judged_at > ? GROUP BY model""",
        (now - PRECISION_WINDOW,),
    )
    return {model: Precision(*counts) for model, *counts in rows}


def describe(alarm: Alarm) -> dict[str, Any]:
    """An entry as users see it, with every time in ISO 8601."""
    shown = structs.asdict(alarm) | {
        "start": format_time(alarm.start),
        "end": None if alarm.end is None else format_time(alarm.end),
        "acknowledged_at": format_clock(alarm.acknowledged_at),
        "judged_at": format_clock(alarm.judged_at),
    }
    del shown["first_record"], shown["last_record"]
    return shown


def format_clock(seconds: float | None) -> str | None:
    """A time on our clock, to the second."""
    return None if seconds is None else format_time(int(seconds) * SECOND)


def _parse_moment(field: str, text: str) -> int:
    """Microseconds. A guessed time zone would teach retraining the wrong hours, so the text must give it."""
    try:
        moment = (datetime.fromisoformat(text.strip()) - EPOCH) // timedelta(microseconds=1)
    except (ValueError, TypeError):
        raise PlantwatchError(
            f"{field}: {text[:40]!r} is not a time with its zone; "
            "write it like 2026-03-01T14:30Z or 2026-03-01T16:30+02:00"
        ) from None
    if moment < 0:
        raise PlantwatchError(f"{field}: {text!r} is before 1970; check the year")
    return moment


def _as_alarm(row: tuple) -> Alarm:
    alarm = Alarm(*row)
    return structs.replace(alarm, shelved=bool(alarm.shelved))


def _bounded(field: str, text: str) -> str:
    if len(text) > LONGEST_TEXT:
        raise PlantwatchError(f"the {field} has {len(text):,} characters; shorten it to {LONGEST_TEXT:,}")
    return text.strip()
