"""The record of retraining decisions. Retraining writes it; the page and the metrics read it."""

import sqlite3
from typing import Any, Literal

from msgspec import Struct, json

Outcome = Literal["promoted", "refused", "too_little_evidence", "failed"]


class Retraining(Struct, frozen=True, kw_only=True):
    model: str
    finished_at: float  # Unix seconds
    next_due_at: float | None  # None after a run without a schedule
    outcome: Outcome
    version: int | None  # the version that was promoted
    summary: str  # the decision and its grounds, in plain words
    figures: dict[str, Any]


_COLUMNS = ", ".join(Retraining.__struct_fields__)


def record_retraining(connection: sqlite3.Connection, entry: Retraining) -> None:
    row = {name: getattr(entry, name) for name in entry.__struct_fields__}
    connection.execute(
        f"INSERT INTO retrainings ({_COLUMNS}) VALUES ({', '.join(f':{name}' for name in row)})",
        row | {"figures": json.encode(entry.figures).decode()},
    )


def newest_promotion(connection: sqlite3.Connection, model: str) -> int:
    """The highest version that retraining has promoted, or 0."""
    query = "SELECT coalesce(max(version), 0) FROM retrainings WHERE model = ?"
    return connection.execute(query, (model,)).fetchone()[0]


def all_retrainings(connection: sqlite3.Connection) -> list[Retraining]:
    """Oldest first."""
    return list(map(_as_retraining, connection.execute(f"SELECT {_COLUMNS} FROM retrainings ORDER BY id")))


def latest_retrainings(connection: sqlite3.Connection) -> dict[str, Retraining]:
    """The newest decision for each model that has one, by model name."""
    rows = connection.execute(
        f"SELECT {_COLUMNS} FROM retrainings WHERE id IN (SELECT max(id) FROM retrainings GROUP BY model)"
    )
    return {entry.model: entry for entry in map(_as_retraining, rows)}


def _as_retraining(row: tuple) -> Retraining:
    fields = dict(zip(Retraining.__struct_fields__, row, strict=True))
    return Retraining(**fields | {"figures": json.decode(fields["figures"])})
