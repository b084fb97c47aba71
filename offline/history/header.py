"""Tells the header and the data from what people put around them."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, pairwise, zip_longest
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.errors import PlantwatchError
from monitor.states import BLANKS, is_state
from offline.history import names
from offline.history.numbers import is_number
from offline.history.spellings import is_time
from offline.history.table import Chunk, flags

HEAD_ROWS = 200  # The header must be among these.
MAX_COLUMNS = 20_000
MAX_UNIT_ROWS = 3
MAX_FOOTER_ROWS = 20
_SUMMARY = re.compile(
    r"((grand |sub)?totals?|sum(me)?|average|avg|mean|median|min(imum)?|max(imum)?|count|std\.? ?(dev)?"
    r"|gesamt|合计|总计|平均值?)\W*",
    re.IGNORECASE,
)
Rows = Sequence[Sequence[str]]


class Header(NamedTuple):
    columns: list[str]
    units: list[str]
    height: int  # rows before the data
    length: int  # cells in the header row itself


def is_value(cell: str) -> bool:
    return is_number(cell) or is_time(cell)


def is_name(cell: str) -> bool:
    return any(map(str.isalpha, cell)) and not is_value(cell)


def find_header(file: str, rows: Rows, expected: Collection[str]) -> Header:
    """The header is the row that names most columns. `expected` names count double."""
    width = max(map(len, rows), default=0)
    if width > MAX_COLUMNS:
        raise PlantwatchError(f"{file}: it has over {MAX_COLUMNS:,} columns; export fewer, one per signal")
    lengths = list(map(len, rows))
    rows = [[" ".join(cell.split()) for cell in row] + [""] * (width - len(row)) for row in rows]
    if not (filled := [row for row in rows if any(row)]):
        raise PlantwatchError(f"{file}: it is empty; export it again")
    body = list(zip(*filled[len(filled) // 2 :][-20:], strict=True))
    known = {*map(names.key, expected), *names.TIME}

    def merit(at: int) -> float:
        if rows[at][0] in ("#group", "#datatype", "#default") or any(map(is_time, rows[at])):
            return 0
        cells = {cell for cell, below in zip(rows[at], body, strict=True) if any(below) and is_name(cell)}
        count = len(cells) + sum(names.key(cell) in known for cell in set(rows[at]))
        return count + 0.5 * (count > 0 and any(map(any, rows[at + 1 : at + 2])))

    # Three full rows of values in succession are data, and the header is not below them.
    is_data = (sum(map(is_value, row)) > max(width / 2, 1) for row in rows)
    runs = accumulate(is_data, lambda run, data: (run + 1) * data, initial=0)
    last = next((at for at, run in enumerate(runs) if run == 3), len(rows))
    top = max(range(last), key=merit)
    if not merit(top):
        raise PlantwatchError(f"{file}: no row names the columns; add a header row above the data")
    columns = _qualified(rows[top], rows[top - 1]) if top else rows[top]
    columns[0] = columns[0].removeprefix("# ")
    valued = [2 * sum(map(is_value, cells)) > sum(map(bool, cells)) for cells in body]
    height, units = top + 1, [""] * width
    for at in [at for at in range(height, len(rows)) if any(rows[at])][:MAX_UNIT_ROWS]:
        if not _describes(rows[at], valued) or _has_categories(rows[at], rows[at + 1 :]):
            break
        height = at + 1
        if not any(units) or max(map(len, rows[at][1:]), default=0) < max(map(len, units[1:]), default=0):
            units = ["" if is_number(cell) else cell.strip("[]()-") for cell in rows[at]]
    return Header(columns, units, height, lengths[top])


def _qualified(header: Sequence[str], above: Sequence[str]) -> list[str]:
    """Names that repeat, such as Time and Value, take the tag that stands over them."""
    named = list(filter(None, header))
    if len(set(named)) == len(named) or sum(map(bool, above)) < 2:
        return list(header)
    tags: Iterator[str] = accumulate(above, lambda left, own: own or left)
    return [f"{tag} {name}".strip() if name else "" for tag, name in zip(tags, header, strict=True)]


def _describes(row: Sequence[str], valued: Sequence[bool]) -> bool:
    """Whether a row holds words, such as units, where the data holds values."""
    cells = [cell for cell, holds_values in zip(row, valued, strict=True) if holds_values and cell]
    words = [c for c in cells if c == "-" or not (is_value(c) or is_state(c) or c.casefold() in BLANKS)]
    return bool(words) and len(words) >= sum(map(is_value, cells)) and not any(map(is_time, row))


def _has_categories(row: Sequence[str], below: Rows) -> bool:
    """A word that keeps coming in its column is data."""
    return any(is_name(cell) and sum(other[at] == cell for other in below) > 3 for at, cell in enumerate(row))


def chunk_of(rows: Rows, numbers: Sequence[int], width: int) -> Chunk:
    columns = list(zip_longest(*rows, fillvalue=""))[:width]
    columns += [("",) * len(rows)] * (width - len(columns))
    cells = [pa.array([cell.strip() or None for cell in column], pa.string()) for column in columns]
    return Chunk(np.array(numbers, np.int64), cells, Counter())


def data_rows(chunks: Iterator[Chunk], header: Header) -> Iterator[Chunk]:
    """Leave out blank rows, repeats of the header, and the totals and notes at the end."""
    above = Counter({"title or units row": header.height - 1})
    tidied = (_without_filler(chunk, header) for chunk in chunks)
    for chunk, following in pairwise(_then_none(tidied)):
        assert chunk is not None
        chunk = chunk if following else _without_footer(chunk)
        yield chunk._replace(skipped=chunk.skipped + above)
        above = Counter()


def _then_none(chunks: Iterator[Chunk]) -> Iterator[Chunk | None]:
    yield from chunks
    yield None


def _without_filler(chunk: Chunk, header: Header) -> Chunk:
    if all(column.null_count for column in chunk.cells):
        filled = np.logical_or.reduce([flags(column.is_valid()) for column in chunk.cells])
        chunk = _without(chunk, ~filled, "blank row")
    for texts in (header.columns, header.units):
        named = [at for at, text in enumerate(texts) if is_name(text)][-3:]
        if len(named) > (texts is header.units) and _holds(chunk.cells[named[-1]], texts[named[-1]]).any():
            repeats = np.logical_and.reduce([_holds(chunk.cells[at], texts[at]) for at in named])
            chunk = _without(chunk, repeats, "repeated header row")
    return chunk


def _holds(cells: pa.Array, text: str) -> np.ndarray:
    return flags(pc.is_in(cells, pa.array([text, f"\ufeff{text}", f"[{text}]", f"({text})"])))


def _without_footer(chunk: Chunk) -> Chunk:
    footer = np.zeros(len(chunk.row), bool)
    for at in range(len(footer) - 1, 0, -1)[:MAX_FOOTER_ROWS]:
        filled = [column for column in chunk.cells if column[at].is_valid]
        first, top = filled[0][at].as_py(), filled[0][0].as_py() or ""
        alone = len(filled) == 1 < sum(column[0].is_valid for column in chunk.cells)
        is_note = (alone and bool(top) and not is_value(first)) or (
            is_time(top) and first[0].isalpha() and is_name(first)
        )
        if not (is_note or _SUMMARY.fullmatch(first)) or pc.equal(filled[0], first).true_count > 1:
            break
        footer[at] = True
    return _without(chunk, footer, "row{s} of totals or notes")


def _without(chunk: Chunk, rows: np.ndarray, kind: str) -> Chunk:
    return chunk.where(~rows)._replace(skipped=chunk.skipped + Counter({kind: int(rows.sum())}))
