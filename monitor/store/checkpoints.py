"""The engines' state: a log of the assets that each commit changed, compacted now and then."""

import sqlite3
from collections.abc import Iterator

from msgspec import Struct, msgpack

from monitor.store.database import read_fact, write_fact


class Checkpoint(Struct, frozen=True):
    assets: bytes  # int32 ids of the assets table
    arrays: dict[str, bytes]  # one row per asset


class Waiting(Struct, frozen=True):
    """The readings that are held back for late ones."""

    signals: list[str]
    columns: bytes  # int64 rows of asset id, time, position in `signals`, the value's bits, and place


def append(connection: sqlite3.Connection, model: str, checkpoint: Checkpoint, *, complete: bool) -> None:
    """A complete checkpoint covers all of the model's assets, and replaces those before it."""
    if complete:
        connection.execute("DELETE FROM engine_state WHERE model = ?", (model,))
    connection.execute("INSERT INTO engine_state VALUES (NULL, ?, ?)", (model, msgpack.encode(checkpoint)))


def read(connection: sqlite3.Connection, model: str) -> Iterator[Checkpoint]:
    for (data,) in connection.execute("SELECT data FROM engine_state WHERE model = ? ORDER BY id", (model,)):
        yield msgpack.decode(data, type=Checkpoint)


def write_waiting(connection: sqlite3.Connection, model: str, waiting: Waiting) -> None:
    write_fact(connection, f"waiting {model}", msgpack.encode(waiting))


def read_waiting(connection: sqlite3.Connection, model: str) -> Waiting:
    data = read_fact(connection, f"waiting {model}")
    return msgpack.decode(data, type=Waiting) if data else Waiting([], b"")
