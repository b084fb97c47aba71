"""Works out what each column of a table is for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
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
    shape = Shape(
        asset=_named(table, read.asset, "--asset" if given.asset else None),
        label=_named(table, read.label, None),
    )
    signals = {names.find(name, columns) for name in wanted}
    taken = {shape.asset, shape.label, *(names.find(name, columns) for name in read.ignore)}
    free = [
        at
        for at in range(len(columns))
        if at not in taken and (columns[at] or head.cells[at].null_count < len(head.row))
    ]
    if shape.asset is None:
        shape.asset = _first(table, [at for at in free if at not in signals], ["asset"])
        free = [at for at in free if at != shape.asset]

    found = TimeColumns(table, head, [at for at in free if at not in signals])
    times = _given_time(table, read, given, found) or found.choose(read)
    used = {at for time in times for at in time}
    others = {*found.dates, *found.elapsed, *found.clocks} - used
    shape.left_out = {
        columns[at]: "holds times" for at in sorted(others) if names.key(columns[at]) not in names.BOOKKEEPING
    }
    free = [at for at in free if at not in used and at not in others]

    is_wide = len(times) != 1 or (bool(wanted) and None not in signals)
    if is_wide or not _find_long(shape, table, head, free, times[0]):
        _find_qualities(shape, table, head, [at for at in free if at not in signals])
        free = [at for at in free if at not in shape.quality.values()]
        starts = [time[0] for time in times] if len(times) > 1 else [-1]
        for time, start, end in zip(times or [()], starts, [*starts[1:], len(columns)], strict=True):
            own = [at for at in free if start < at < end]
            shape.tracks.append(Track(time, _signals(shape, table, own, start, wanted)))
    return shape


def _named(table: Table, name: str | None, option: str | None) -> int | None:
    at = names.find(name, table.columns) if name else None
    if name and option and at is None:
        raise table.mistake(f"there is no column {name!r} for {option}; {names.suggest(name, table.columns)}")
    return at


def _given_time(
    table: Table, read: ReadSettings, given: ReadSettings, found: TimeColumns
) -> list[tuple[int, ...]]:
    if not read.time:
        return []
    parts = [read.time] if names.find(read.time, table.columns) is not None else read.time.split(",", 1)
    named = [_named(table, part.strip(), "--time" if given.time else None) for part in parts]
    if len(columns := tuple(at for at in named if at is not None)) < len(parts):
        return []
    if len(columns) == 1 and columns[0] in found.clocks and len(found.dates) == 1:
        return [(found.dates[0], columns[0])]
    return [columns if len(columns) > 1 else found.with_clock(columns[0])]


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
        if len(values) == 1 and quality is not None and _is_quality(head.cells[quality]):
            shape.quality[values[0]] = quality
        return False
    if table.columns[tag] == "_field" and set(sample(head.cells[tag])) == {"value"}:
        rest.remove(tag)
        tag = _named(table, "_measurement", None) or tag
    shape.tag, shape.unit = tag, unit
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
    """A column such as `flow quality` judges `flow`, and a bare `Quality` the column before it."""
    for at in free:
        found = re.fullmatch(r"(.*?)[\s._-]*(quality|status)", table.columns[at], re.IGNORECASE)
        if found and _is_quality(head.cells[at]):
            repeated = table.columns.count(table.columns[at]) > 1
            named = [names.find(found[1] + ending, table.columns) for ending in ("", " value", ".value")]
            judged = (
                at - 1 if repeated else next((one for one in named if one is not None and found[1]), None)
            )
            if judged is not None:
                shape.quality[judged] = at


def _signals(shape: Shape, table: Table, own: list[int], time: int, wanted: Sequence[str]) -> dict[str, int]:
    """`time` is the column that these have to themselves, or -1."""
    signals: dict[str, int] = {}
    for at in own:
        name = table.columns[at]
        if time >= 0:
            name = _VALUE_WORD.sub("", name) or _TIME_WORD.sub("", table.columns[time])
        if not name or re.fullmatch(r"Unnamed: \d+", name):
            shape.left_out[f"column {at + 1}"] = "has no name"
        elif name in signals and (not wanted or names.find(name, wanted) is not None):
            raise table.mistake(
                f"columns {signals[name] + 1} and {at + 1} are both named {name!r}; rename one"
            )
        else:
            signals[name] = at
    return signals
