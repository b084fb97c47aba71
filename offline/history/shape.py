"""Works out what each column of a table is for."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from monitor.settings import ReadSettings
from offline.history import names
from offline.history.header import is_name
from offline.history.table import Chunk, Table, sample
from offline.history.time_columns import TimeColumns

_VALUE_WORD = re.compile(r"[\s._-]*\b(valuey?|wert)$", re.IGNORECASE)
_TIME_WORD = re.compile(r"[\s._-]*\b(time|timestamp|zeit)$", re.IGNORECASE)


class Track(NamedTuple):
    """Columns that share a time."""

    time: tuple[int, ...]
    signals: dict[str, int]


@dataclass
class Shape:
    """Columns are given by position. A long table has a `tag`, and one track whose signals are its values."""

    tracks: list[Track] = field(default_factory=list)
    asset: int | None = None
    label: int | None = None
    tag: int | None = None
    unit: int | None = None
    quality: dict[int, int] = field(default_factory=dict)  # by the column that it judges
    spare: list[int] = field(default_factory=list)  # what else a long table has
    left_out: dict[str, str] = field(default_factory=dict)  # name: why

    @property
    def timed(self) -> bool:
        return bool(self.tracks[0].time)


def find_shape(
    table: Table, head: Chunk, read: ReadSettings, given: ReadSettings, wanted: Sequence[str]
) -> Shape:
    """A column named in `given` must be there; `read` may also name what a model's earlier files had."""
    columns = table.columns
    filled = [at for at, name in enumerate(columns) if name or head.cells[at].null_count < len(head.row)]
    found = TimeColumns(table, head, filled)
    if not (read.time or read.independent) and found.are_side_by_side():
        return _side_by_side(table, head, found.dates, filled, wanted)

    signals = {names.find(name, columns) for name in wanted}
    shape = Shape(label=_named(table, read.label, None))
    taken = {shape.label, *(names.find(name, columns) for name in read.ignore)}
    shape.asset = _named(table, read.asset, "--asset" if given.asset else None)
    if shape.asset is None:
        shape.asset = _first(table, [at for at in filled if at not in taken | signals], ["asset"])
    free = [at for at in filled if at not in taken and at != shape.asset]

    found.keep_to(set(free) - signals)
    time = _given_time(table, read, given, found) or found.choose(read)
    others = {*found.dates, *found.elapsed, *found.clocks} - set(time)
    shape.left_out = {columns[at]: "holds times" for at in sorted(others)}
    free = [at for at in free if at not in time and at not in others]
    is_wide = not time or read.independent or (bool(wanted) and None not in signals)
    if is_wide or not _find_long(shape, table, head, free, time):
        if "_time" in columns:  # InfluxDB's, pivoted
            free = [at for at in free if columns[at] not in ("result", "table", "_measurement")]
        if time and not read.independent:
            _find_qualities(shape, table, head, [at for at in free if at not in signals])
        shape.tracks.append(Track(time, _signals(shape, table, {at: columns[at] for at in free}, wanted)))
    return shape


def _side_by_side(
    table: Table, head: Chunk, times: list[int], filled: list[int], wanted: Sequence[str]
) -> Shape:
    """A tag's name stands over its values, or else over its times."""
    shape, columns = Shape(), table.columns
    _find_qualities(shape, table, head, filled)
    for time, end in pairwise([*times, len(columns)]):
        tag = _TIME_WORD.sub("", columns[time])
        own = {at: _VALUE_WORD.sub("", columns[at]) or tag for at in filled if time < at < end}
        shape.tracks.append(Track((time,), _signals(shape, table, own, wanted)))
    tags = Counter(name for track in shape.tracks for name in track.signals)
    if twice := [name for name, count in tags.items() if count > 1]:
        raise table.mistake(f"several columns are named {twice[0]!r}; write each tag's name over its values")
    return shape


def _named(table: Table, name: str | None, option: str | None) -> int | None:
    at = names.find(name, table.columns) if name else None
    if name and option and at is None:
        raise table.lacks(name, option)
    return at


def _given_time(table: Table, read: ReadSettings, given: ReadSettings, found: TimeColumns) -> tuple[int, ...]:
    if not read.time:
        return ()
    parts = [read.time] if names.find(read.time, table.columns) is not None else read.time.split(",", 1)
    named = [_named(table, part.strip(), "--time" if given.time else None) for part in parts]
    if len(columns := tuple(at for at in named if at is not None)) < len(parts):
        return ()
    if len(columns) == 1 and columns[0] in found.clocks and len(found.dates) == 1:
        return found.dates[0], columns[0]
    return columns if len(columns) > 1 else found.with_clock(columns[0])


def _first(table: Table, among: list[int], choices: Sequence[str]) -> int | None:
    keys = {names.key(table.columns[at]): at for at in reversed(among)}
    return next((keys[choice] for choice in choices if choice in keys), None)


def _find_long(shape: Shape, table: Table, head: Chunk, free: list[int], time: tuple[int, ...]) -> bool:
    typed = [at for at in free if names.key(table.columns[at]) in names.TYPED_VALUES]
    value = _first(table, free, names.VALUE)
    values = typed or ([] if value is None else [value])
    quality, unit = _first(table, free, names.QUALITY), _first(table, free, names.UNIT)
    rest = [at for at in free if at not in (*values, quality, unit)]
    tag = _first(table, rest, names.TAG)
    if (
        tag is None
        and len(rest) == 1
        and _repeats(head.cells[time[-1]])
        and all(map(is_name, sample(head.cells[rest[0]])))
    ):
        tag = rest[0]
    if tag is None or not values:
        return False
    if table.columns[tag] == "_field" and set(sample(head.cells[tag])) == {"value"}:
        rest.remove(tag)
        tag = _named(table, "_measurement", None) or tag
    shape.tag, shape.unit = tag, unit
    shape.left_out.clear()  # Historians add other times as a matter of course.
    shape.tracks.append(Track(time, {table.columns[at]: at for at in values}))
    shape.quality = {} if quality is None else dict.fromkeys(values, quality)
    shape.spare = [at for at in rest if at != tag and names.key(table.columns[at]) not in names.BOOKKEEPING]
    shape.left_out |= {table.columns[at]: "is not a time, tag, value or quality" for at in shape.spare}
    return True


def _repeats(cells: pa.Array) -> bool:
    return bool(pc.count_distinct(cells).as_py() < 0.9 * len(cells))


def _is_quality(cells: pa.Array) -> bool:
    texts = sample(cells)
    return 2 * sum(text.casefold().startswith(("good", "192")) for text in texts) > len(texts)


def _find_qualities(shape: Shape, table: Table, head: Chunk, free: list[int]) -> None:
    """`flow quality` judges `flow`. A bare `Quality` judges the row, or if repeated its neighbour."""
    columns = table.columns
    for at in free:
        found = re.fullmatch(r"(.*?)[\s._-]*(quality|status)", columns[at], re.IGNORECASE)
        if not (found and _is_quality(head.cells[at])):
            continue
        if found[1]:
            named = (names.find(found[1] + ending, columns) for ending in ("", " value", ".value"))
            shape.quality |= {judged: at for judged in named if judged is not None}
        else:
            shape.quality |= dict.fromkeys(
                [at - 1] if columns.count(columns[at]) > 1 else range(len(columns)), at
            )


def _signals(shape: Shape, table: Table, named: dict[int, str], wanted: Sequence[str]) -> dict[str, int]:
    signals: dict[str, int] = {}
    for at, name in named.items():
        if at in shape.quality.values():
            continue
        if not name or re.fullmatch(r"Unnamed: \d+", name):
            shape.left_out[f"column {at + 1}"] = "has no name"
        elif name in signals and (not wanted or names.find(name, wanted) is not None):
            raise table.mistake(
                f"columns {signals[name] + 1} and {at + 1} are both named {name!r}; rename one"
            )
        else:
            signals[name] = at
    return signals
