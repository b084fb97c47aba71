"""Removes old records, a little at a time. Alarms, verdicts and the records they refer to stay."""

import sqlite3

from monitor.store.database import read_fact, transaction, write_fact

ROWS_AT_A_TIME = 20_000
LONGEST_MARK_INTERVAL = 60.0

_REMOVE = """
    WITH kept AS MATERIALIZED (
        SELECT asset, kind, first_record, coalesce(last_record, :end) AS last_record, start, end FROM alarms
        WHERE kind = 'missed' OR (first_record < :end AND coalesce(last_record, :end) >= :first)
    )
    DELETE FROM records WHERE id >= :first AND id < :end AND NOT EXISTS (
        SELECT 1 FROM kept WHERE kept.asset = records.asset AND CASE kind
            WHEN 'missed' THEN records.time BETWEEN kept.start AND kept.end
            ELSE records.id BETWEEN kept.first_record AND kept.last_record
        END
    )
"""


def mark_arrivals(connection: sqlite3.Connection, retention: float, now: float) -> None:
    """Note how far the records had come by now. Age counts from storing, so a backlog is not born old."""
    latest = "SELECT first_record, stored_at FROM arrivals ORDER BY first_record DESC LIMIT 1"
    marked, marked_at = connection.execute(latest).fetchone() or (0, 0.0)
    if now - marked_at >= min(retention / 10, LONGEST_MARK_INTERVAL):
        connection.execute(
            "INSERT INTO arrivals SELECT id, ? FROM records WHERE id > ? ORDER BY id DESC LIMIT 1",
            (now, marked),
        )


def remove_expired(connection: sqlite3.Connection, retention: float, now: float) -> bool:
    """Take one step, and tell whether there was one to take. The newest record stays, so ids never repeat."""
    oldest = "SELECT first_record, stored_at FROM arrivals ORDER BY first_record LIMIT 1"
    marked, marked_at = connection.execute(oldest).fetchone() or (0, now)
    if now - marked_at <= retention:
        return False
    with transaction(connection):
        first = int(read_fact(connection, "expired before") or 0)
        end = min(marked, first + ROWS_AT_A_TIME)
        connection.execute(_REMOVE, {"first": first, "end": end})
        write_fact(connection, "expired before", b"%d" % end)
        connection.execute("DELETE FROM arrivals WHERE first_record <= ?", (end,))
    return end > first
