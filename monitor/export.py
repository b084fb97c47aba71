"""The store's records and alarms as CSV."""

import sqlite3
from typing import TextIO

import numpy as np

from monitor import csv_output
from monitor.store import journal, records

ALARM_COLUMNS = (
    *("id", "asset", "model", "kind", "start", "end", "score", "reason"),
    *("shelved", "acknowledged_at", "verdict", "judged_at", "note"),
)


def export_records(connection: sqlite3.Connection, out: TextIO) -> None:
    # Bounded first, so that the export ends and knows every asset while the service goes on writing.
    last = records.last_id(connection)
    known = records.asset_names(connection)
    names = np.array([known.get(asset) for asset in range(max(known, default=0) + 1)], object)
    csv_output.write_row(out, csv_output.COLUMNS)
    for _, _, scored in records.read_records(connection, last=last):
        csv_output.write_records(
            out,
            time=scored.time,
            asset=names[scored.asset],
            score=scored.score,
            alarm=scored.alarm,
            state=scored.state,
            reason=scored.reason,
        )


def export_alarms(connection: sqlite3.Connection, out: TextIO) -> None:
    csv_output.write_row(out, ALARM_COLUMNS)
    for alarm in reversed(journal.list_alarms(connection)):
        shown = journal.describe(alarm) | {"shelved": int(alarm.shelved)}
        csv_output.write_row(out, [shown[column] for column in ALARM_COLUMNS])
