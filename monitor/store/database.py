"""Opening the database, and its transactions."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from monitor.errors import PlantwatchError
from monitor.store.migrations import MIGRATIONS

DATABASE = "plantwatch.db"


def connect(state: Path, create: bool = False) -> sqlite3.Connection:
    """Open the state folder's database, migrated to this release. Statements outside a transaction commit."""
    path = state / DATABASE
    if not create and not path.exists():
        raise PlantwatchError(f"{state}: no plantwatch state here; give the folder that `serve` uses")
    try:
        state.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(path, timeout=30, isolation_level=None)
        connection.execute("PRAGMA journal_mode = WAL")
        # An acknowledged message must survive a power cut too.
        connection.execute("PRAGMA synchronous = FULL")
        # Some builds overwrite every freed page, which doubles the writing of engine state.
        connection.execute("PRAGMA secure_delete = FAST")
        _migrate(connection, path)
    except (OSError, sqlite3.Error) as error:
        raise PlantwatchError(f"{path}: cannot open the database ({error})") from error
    return connection


@contextmanager
def lock(state: Path) -> Iterator[None]:
    """Keep a second service out. The operating system frees the lock when its holder dies."""
    try:
        state.mkdir(parents=True, exist_ok=True)
        holder = sqlite3.connect(state / "lock", timeout=0, isolation_level=None)
    except (OSError, sqlite3.Error) as error:
        raise PlantwatchError(f"{state}: cannot keep state here ({error}); choose another folder") from error
    with closing(holder):
        try:
            holder.execute("PRAGMA journal_mode = OFF")
            holder.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise PlantwatchError(
                f"{state}: another service is using this state folder; stop it or give this one its own"
            ) from None
        yield


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    connection.execute("BEGIN IMMEDIATE")
    try:
        yield
        connection.execute("COMMIT")
    finally:
        if connection.in_transaction:
            connection.execute("ROLLBACK")


def read_fact(connection: sqlite3.Connection, name: str) -> bytes | None:
    row = connection.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
    return row[0] if row else None


def write_fact(connection: sqlite3.Connection, name: str, value: bytes) -> None:
    connection.execute("REPLACE INTO facts VALUES (?, ?)", (name, value))


def _migrate(connection: sqlite3.Connection, path: Path) -> None:
    def applied() -> int:
        return connection.execute("PRAGMA user_version").fetchone()[0]

    if applied() > len(MIGRATIONS):
        raise PlantwatchError(f"{path}: written by a newer release; upgrade plantwatch")
    if applied() < len(MIGRATIONS):
        with transaction(connection):
            # Asked again, as another process may have migrated while we waited for the lock.
            for statement in "".join(MIGRATIONS[applied() :]).split(";"):
                connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
