"""Faults given as a file of periods."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from monitor.csv_output import NO_TIME
from offline.history import names
from offline.history.clock import Clock
from offline.history.formats import open_tables
from offline.history.parser import Shared
from offline.history.spellings import DAY
from offline.history.table import Chunk, Table, as_text
from offline.history.time_columns import TimeColumns
from offline.history.types import DEFAULT_ASSET, FAULT, NORMAL, UNKNOWN

_EDGES = {"start": "start|begin|from|von|开始", "end": "end|stop|finish|until|to$|bis|结束"}
_ASSETS = ("asset", "line", "unit", "equipment", "machine")
_KINDS = ("kind", "type", "category", "label", "class", "eventtype", "status")
_MEANINGS = dict.fromkeys(["unsure", "uncertain", "ignore", "exclude"], UNKNOWN)
_MEANINGS |= dict.fromkeys(["normal", "ok", "falsealarm"], NORMAL)


class Event(NamedTuple):
    start: int
    end: int  # included
    asset: str  # empty for all
    label: int
    row: int


def read_events(path: Path, shared: Shared) -> list[Event]:
    tables, _ = open_tables(path, shared.read.encoding, [*_EDGES, "asset", "kind"])
    return [event for table in tables for chunk in table.chunks() for event in _events(table, chunk, shared)]


def _events(table: Table, chunk: Chunk, shared: Shared) -> list[Event]:
    (starts, start_days), (ends, end_days) = (_edge(table, chunk, edge, shared) for edge in _EDGES)
    if start_days and end_days:  # An event given in days includes its last.
        ends += DAY - 1
    if (backwards := ends < starts).any():
        raise table.mistake("it ends before it starts; correct its times", row=chunk.row[backwards.argmax()])
    assets = _texts(table, chunk, (shared.read.asset or "asset", *_ASSETS))
    labels = [_MEANINGS.get(names.key(kind), FAULT) for kind in _texts(table, chunk, _KINDS)]
    return list(map(Event, starts.tolist(), ends.tolist(), assets, labels, chunk.row.tolist()))


def _edge(table: Table, chunk: Chunk, edge: str, shared: Shared) -> tuple[np.ndarray, bool]:
    """The times, and whether all are bare dates."""
    pattern = rf"(event|fault|time|date)?({_EDGES[edge]})"
    named = [at for at, name in enumerate(table.columns) if re.match(pattern, names.key(name))]
    if not named:
        raise table.mistake(
            f"there is no column {edge!r}; name the columns start, end, and if needed asset and kind"
        )
    found = TimeColumns(table, chunk, named)
    clock = Clock(table, found.with_clock((found.dates or named)[0]), chunk, shared.calendar)
    time = clock.read(chunk, np.zeros(len(chunk.row), np.int32), ordered=False)
    if (unread := time == NO_TIME).any():
        at = int(unread.argmax())
        cause = f"{clock.text(chunk, at)!r} is not a time; write it like 2026-01-31 06:00:00"
        raise table.mistake(cause, row=chunk.row[at], column=clock.columns[0])
    return time, all(re.fullmatch(r"\w+([-/. ])\w+\1\w+", clock.text(chunk, at)) for at in range(len(time)))


def _texts(table: Table, chunk: Chunk, choices: tuple[str, ...]) -> list[str]:
    column = next((at for name in choices if (at := names.find(name, table.columns)) is not None), None)
    return [""] * len(chunk.row) if column is None else as_text(chunk.cells[column]).fill_null("").to_pylist()


def label_by_events(
    events: list[Event], assets: list[str], asset: np.ndarray, time: np.ndarray
) -> tuple[np.ndarray, list[Event]]:
    """Each record's label, and the events that cover no record. Time outside the events is normal."""
    # History with no asset column is that of the one asset that the events name.
    unnamed = set(assets) == {DEFAULT_ASSET} and len({names.key(event.asset) for event in events} - {""}) == 1
    keys = np.array([names.key(name) for name in assets], object)
    order = np.argsort(time, kind="stable")
    ordered, labels, unused = time[order], np.full(len(time), NORMAL, np.int8), []
    for event in sorted(events, key=lambda event: (NORMAL, UNKNOWN, FAULT).index(event.label)):
        records = order[np.searchsorted(ordered, event.start) : np.searchsorted(ordered, event.end, "right")]
        if event.asset and not unnamed:
            records = records[(keys == names.key(event.asset))[asset[records]]]
        labels[records] = event.label
        if not len(records):
            unused.append(event)
    return labels, unused
