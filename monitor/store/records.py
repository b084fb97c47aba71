"""Scored records: one row each, in the order they were scored."""

import sqlite3
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np

from monitor.core.batches import Scored
from monitor.core.schema import Schema

# The table has no index by asset, which would cost a page write per asset at every commit.
# Looking for an asset's recent records therefore scans back, and stops after this many rows.
RECENT_ROWS = 1_000_000
CHUNK_ROWS = 20_000
ROWS_PER_INSERT = 100
LAST_ID = 2**63 - 1
_COLUMNS = "id, asset, time, layout, score, alarm, state, reason, data"


class Layout(NamedTuple):
    """The model version that scored a record, which also says how its values are packed."""

    model: str
    version: int
    threshold: float
    schema: Schema


class Stored(NamedTuple):
    layout: Layout
    ids: np.ndarray
    scored: Scored  # `asset` holds ids of the assets table; `change` is not stored


def asset_names(connection: sqlite3.Connection) -> dict[int, str]:
    return dict(connection.execute("SELECT id, name FROM assets"))


def last_id(connection: sqlite3.Connection) -> int:
    return connection.execute("SELECT coalesce(max(id), 0) FROM records").fetchone()[0]


def layout_id(connection: sqlite3.Connection, layout: Layout) -> int:
    row = (*layout[:3], msgspec.json.encode(layout.schema).decode())
    find = "SELECT id FROM layouts WHERE (model, version, threshold, schema) = (?, ?, ?, ?)"
    found = connection.execute(find, row).fetchone()
    return (
        found
        or connection.execute("INSERT INTO layouts VALUES (NULL, ?, ?, ?, ?) RETURNING id", row).fetchone()
    )[0]


def append(connection: sqlite3.Connection, layout: int, scored: Scored) -> int:
    """Store records whose `asset` holds ids of the assets table. Their ids count up from the one returned."""
    count = len(scored.time)
    packed = np.empty(count, _packing(scored.values.shape[1]))
    packed["values"], packed["low"], packed["high"] = scored.values, scored.low, scored.high
    data = packed.view(f"V{packed.itemsize}")
    # SQLite stores NaN as NULL.
    columns = (
        scored.asset,
        scored.time,
        scored.score,
        scored.alarm.view(np.int8),
        scored.state,
        scored.reason,
        data,
    )
    cells: list[Any] = [None] * (count * len(columns))
    for position, column in enumerate(columns):
        cells[position :: len(columns)] = column.tolist()

    first = last_id(connection) + 1
    # Many rows to a statement, as each statement gives up the interpreter lock and waits to get it back.
    done = 0
    for rows in (ROWS_PER_INSERT, 10, 1):
        width = rows * len(columns)
        end = len(cells) - (len(cells) - done) % width
        if end > done:
            insert = "INSERT INTO records VALUES " + ",".join(
                [f"(NULL, ?, ?, {layout:d}, ?, ?, ?, ?, ?)"] * rows
            )
            connection.executemany(
                insert, (cells[start : start + width] for start in range(done, end, width))
            )
        done = end
    return first


def read_records(
    connection: sqlite3.Connection,
    *,
    model: str | None = None,
    asset: int | None = None,
    first: int = 0,
    last: int = LAST_ID,
) -> Iterator[Stored]:
    """Records with ids from `first` to `last`, oldest first, in chunks of one layout each."""
    query = f"""
        SELECT {_COLUMNS} FROM records
        WHERE id BETWEEN :first AND :last AND (:asset IS NULL OR asset = :asset)
            AND (:model IS NULL OR layout IN (SELECT id FROM layouts WHERE model = :model))
        ORDER BY id LIMIT :rows
    """
    bounds = {"last": last, "model": model, "asset": asset, "rows": CHUNK_ROWS}
    # A query per chunk, so that a slow reader does not keep the write-ahead log from being reused.
    while rows := connection.execute(query, {**bounds, "first": first}).fetchall():
        yield from _unpack(connection, rows)
        first = rows[-1][0] + 1


def recent_records(connection: sqlite3.Connection, asset: int, limit: int) -> list[Stored]:
    """An asset's latest records, oldest first, in chunks of one layout each."""
    query = f"""
        SELECT {_COLUMNS} FROM records WHERE id > (SELECT max(id) FROM records) - ? AND asset = ?
        ORDER BY id DESC LIMIT ?
    """
    return list(_unpack(connection, connection.execute(query, (RECENT_ROWS, asset, limit)).fetchall()[::-1]))


def records_around(connection: sqlite3.Connection, asset: int, record: int, limit: int) -> list[Stored]:
    """Like `recent_records`, but with about half of the records before the given one."""
    query = f"SELECT {_COLUMNS} FROM records WHERE asset = ? AND id BETWEEN ? AND ? ORDER BY id {{}} LIMIT ?"
    before = connection.execute(query.format("DESC"), (asset, record - RECENT_ROWS, record - 1, limit // 2))
    after = connection.execute(query.format("ASC"), (asset, record, record + RECENT_ROWS, limit - limit // 2))
    return list(_unpack(connection, before.fetchall()[::-1] + after.fetchall()))


def _packing(signals: int) -> np.dtype:
    return np.dtype([("values", "<f8", (signals,)), ("low", "<f4", (signals,)), ("high", "<f4", (signals,))])


def _unpack(connection: sqlite3.Connection, rows: list[tuple]) -> Iterator[Stored]:
    layouts: dict[int, Layout] = {}
    for number, group in groupby(rows, itemgetter(3)):
        if number not in layouts:
            query = "SELECT model, version, threshold, schema FROM layouts WHERE id = ?"
            model, version, threshold, schema = connection.execute(query, (number,)).fetchone()
            layouts[number] = Layout(model, version, threshold, msgspec.json.decode(schema, type=Schema))
        ids, asset, time, _, score, alarm, state, reason, data = zip(*group, strict=True)
        packed = np.frombuffer(b"".join(data), _packing(len(layouts[number].schema.signals)))
        scored = Scored(
            np.array(asset, np.int32),
            np.array(time, np.int64),
            packed["values"].copy(),
            packed["low"].copy(),
            packed["high"].copy(),
            np.array(score, np.float64),
            np.array(alarm, bool),
            np.array(state, np.int8),
            np.zeros(len(ids), np.int8),
            np.array(reason, object),
        )
        yield Stored(layouts[number], np.array(ids), scored)
