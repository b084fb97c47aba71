"""Recognises messages that were committed, but whose acknowledgement never reached the broker.

Timestamps would tell most of them from new ones. Messages without a time have only this.
"""

import sqlite3
from collections.abc import Sequence
from zlib import crc32

import numpy as np

# More than a broker may have in flight to us, and fewer than there are packet ids, which then repeat.
REMEMBERED = 32_768


def marks(topics: Sequence[bytes], payloads: Sequence[bytes], packet_ids: np.ndarray) -> np.ndarray:
    content = np.fromiter(map(crc32, payloads, map(crc32, topics)), np.int64, len(payloads))
    return np.asarray(packet_ids, np.int64) << 32 | content


def append(connection: sqlite3.Connection, new: np.ndarray) -> None:
    """A row's id is the count of messages up to and including its own."""
    total = connection.execute("SELECT coalesce(max(id), 0) + ? FROM receipts", (len(new),)).fetchone()[0]
    connection.execute("INSERT INTO receipts VALUES (?, ?)", (total, new.tobytes()))
    connection.execute("DELETE FROM receipts WHERE id <= ?", (total - REMEMBERED,))


def are_known(connection: sqlite3.Connection, asked: np.ndarray) -> np.ndarray:
    stored = b"".join(data for (data,) in connection.execute("SELECT data FROM receipts ORDER BY id"))
    return np.isin(asked, np.frombuffer(stored, np.int64)[-REMEMBERED:])
