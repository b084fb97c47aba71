"""Opens each kind of source as tables."""

import bz2
import gzip
import io
import json
import lzma
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from monitor.errors import PlantwatchError
from offline.history import names
from offline.history.delimited import Opener, delimited_table
from offline.history.header import HEAD_ROWS, chunk_of, data_rows, find_header
from offline.history.table import Chunk, Table, as_text, trimmed
from offline.history.types import Source

FRAME_ROWS = 200_000
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, CalamineError, pa.ArrowException)


def open_tables(
    source: Source, encoding: str | None, expected: Collection[str]
) -> tuple[list[Table], list[str]]:
    """The source's tables, and the names of the sheets that were left out."""
    if isinstance(source, pd.DataFrame):
        return [_frame_table("the DataFrame", source)], []
    if not source.is_file():
        cause = "it is not a file" if source.exists() else "there is no such file"
        raise PlantwatchError(f"{source}: {cause}; name the exported files themselves")
    kind = Path(source.stem if source.suffix.lower() in _UNPACK else source.name).suffix.lower()
    opener = partial(_open_text, source, encoding)
    with _explained(source):
        if kind in _WORKBOOKS:
            return _sheets(source, expected)
        if kind in (".parquet", ".pq"):
            return [_frame_table(str(source), pd.read_parquet(source))], []
    if kind in (".jsonl", ".ndjson", ".json"):
        return [_frame_table(str(source), _json_frame(source, opener))], []
    return [delimited_table(str(source), opener, expected)], []


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise PlantwatchError(
            f"{path}: its text cannot be decoded; save it as UTF-8, or name its encoding, "
            "such as --encoding cp1252 or --encoding gbk"
        ) from None
    except (OSError, *_DAMAGE) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise PlantwatchError(f"{path}: it cannot be read ({cause}); check it, or export it again") from None


def _only_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        members = [m for m in archive.infolist() if not (m.is_dir() or m.filename.startswith("__MACOSX"))]
        if len(members) != 1 or members[0].flag_bits & 1:
            raise PlantwatchError(f"{path}: it must hold one file, with no password; unpack it first")
        return archive.open(members[0])


_UNPACK: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: io.BufferedReader(pa.input_stream(path, "zstd")),
    ".zip": _only_member,
}


@contextmanager
def _open_text(path: Path, encoding: str | None) -> Iterator[TextIO]:
    unpack = _UNPACK.get(path.suffix.lower(), lambda path: path.open("rb"))
    with _explained(path), unpack(path) as data:
        yield io.TextIOWrapper(data, encoding or json.detect_encoding(data.peek(4)))


def _sheets(path: Path, expected: Collection[str]) -> tuple[list[Table], list[str]]:
    """The largest sheet, and those with the same columns."""
    with CalamineWorkbook.from_path(path) as book:
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
            for name in book.sheet_names
        }
    largest = max(sheets, key=lambda name: sum(len(row) - row.count("") for row in sheets[name]))
    tables = {largest: _sheet_table(f"{path}, sheet {largest}", sheets[largest], expected)}
    for name in sheets.keys() - {largest}:
        with suppress(PlantwatchError):
            table = _sheet_table(f"{path}, sheet {name}", sheets[name], expected)
            if {*map(names.key, table.columns), ""} == {*map(names.key, tables[largest].columns), ""}:
                tables[name] = table
    return [tables[n] for n in sheets if n in tables], [n for n in sheets if sheets[n] and n not in tables]


def _sheet_table(name: str, cells: list[list[Any]], expected: Collection[str]) -> Table:
    rows = [[repr(c).removesuffix(".0") if type(c) is float else str(c) for c in row] for row in cells]
    header = find_header(name, rows[:HEAD_ROWS], expected)
    body = chunk_of(rows[header.height :], range(header.height + 1, len(rows) + 1), len(header.columns))
    return Table(name, header.columns, header.units, lambda: data_rows(iter([body]), header))


def _json_frame(path: Path, opener: Opener) -> pd.DataFrame:
    """One object per line, or one array of objects. Nested keys are joined with dots."""
    with opener() as file:
        text = file.read()
    records, end, decode, gap = [], 0, json.JSONDecoder().raw_decode, re.compile(r"[^\s,]")
    while start := gap.search(text, end):
        try:
            found, end = decode(text, start.start())
            records += found if isinstance(found, list) else [found]
            if records and not isinstance(records[-1], dict):
                raise ValueError("it is not an object")
        except (ValueError, RecursionError) as error:
            row, cause = text.count("\n", 0, start.start()) + 1, getattr(error, "msg", error)
            raise PlantwatchError(
                f"{path}, row {row}: it is not a JSON record ({cause}); write one object on each line"
            ) from None
    if not all(isinstance(record, dict) for record in records):
        raise PlantwatchError(f"{path}: its array holds more than objects; write one object on each line")
    nested = any(dict in map(type, record.values()) for record in records)
    return pd.json_normalize(records) if nested else pd.DataFrame(records)


def _frame_table(name: str, frame: pd.DataFrame) -> Table:
    is_data = isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex) or any(frame.index.names)
    if is_data and not any(level in frame.columns for level in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = [" ".join(str(column).split()) for column in frame.columns]

    def chunks() -> Iterator[Chunk]:
        cells = [_column(frame.iloc[:, at]) for at in range(len(columns))]
        for start in range(0, len(frame) if cells else 0, FRAME_ROWS):
            part = [column[start : start + FRAME_ROWS] for column in cells]
            yield Chunk(start + 1 + np.arange(len(part[0])), part, Counter())

    return Table(name, columns, [""] * len(columns), chunks)


def _column(series: pd.Series) -> pa.Array:
    if series.dtype.kind == "m":
        series = series.dt.total_seconds()
    typed = series.dtype.kind in "biufM"
    cells = pa.table([pa.array(series if typed else series.astype("str"))], ["cells"])[0].combine_chunks()
    if pa.types.is_float32(cells.type):  # By its digits, so that 0.1 stays 0.1.
        return as_text(cells).cast(pa.float64())
    return cells if typed else trimmed(cells)
