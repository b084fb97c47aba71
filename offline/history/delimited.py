"""CSV and TSV in any dialect. Arrow reads regular stretches, and Python's parser the ragged ones."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager
from itertools import chain, islice
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from monitor.errors import PlantwatchError
from offline.history.header import HEAD_ROWS, Header, chunk_of, data_rows, find_header, is_name
from offline.history.table import Chunk, Table, trimmed

CHUNK_CHARACTERS = 1 << 21
CHARACTERS_PER_COLUMN = 1 << 15  # Wide files get longer chunks, as each column of a chunk has a fixed cost.
MAX_LINE = 1 << 22
_ANNOTATIONS = ("#group", "#datatype", "#default")  # InfluxDB's, before each header
Opener = Callable[[], AbstractContextManager[TextIO]]


def delimited_table(name: str, opener: Opener, expected: Collection[str]) -> Table:
    with opener() as file:
        lines = list(islice(iter(lambda: _line(name, file), ""), HEAD_ROWS))
    if any("\0" in line for line in lines[:5]):
        raise PlantwatchError(f"{name}: it is not text; save it as CSV, .xlsx, .parquet or .jsonl")
    if declared := re.match(r'"?sep=(.)', lines[0] if lines else "", re.IGNORECASE):
        lines[0] = "\n"
    delimiter = declared[1] if declared else _delimiter(lines)
    parser, rows, ends = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), [], []
    try:
        for row in parser:
            rows.append(row)
            ends.append(parser.line_num)
    except csv.Error as error:
        raise _malformed(name, parser.line_num, error) from None
    header = find_header(name, rows, expected)

    def chunks() -> Iterator[Chunk]:
        with opener() as file:
            yield from data_rows(_Body(name, file, delimiter, header).chunks(ends[header.height - 1]), header)

    return Table(name, header.columns, header.units, chunks, delimiter)


def _line(name: str, file: TextIO) -> str:
    if len(line := file.readline(MAX_LINE)) == MAX_LINE:
        raise PlantwatchError(f"{name}: a line is over {MAX_LINE:,} characters long; export one row per line")
    return line


def _delimiter(lines: list[str]) -> str:
    """The mark that cuts most lines, a header among them, into the same number of cells."""
    bare = re.sub(r'"[^"]*"', "x", "".join(lines)).splitlines()

    def merit(mark: str) -> tuple[bool, float]:
        counts = Counter(count for line in bare if (count := line.count(mark)))
        usual, lines_alike = counts.most_common(1)[0] if counts else (0, 0)
        headed = any(
            line.count(mark) >= usual - 1 and sum(map(is_name, line.split(mark))) > 1
            for line in bare
            if usual
        )
        # Commas may be decimal marks, so they need a clear lead.
        return headed, lines_alike * (0.8 if mark == "," else 1)

    return max(",\t;|", key=merit)


def _malformed(name: str, line: int, error: csv.Error) -> PlantwatchError:
    return PlantwatchError(f"{name}, row {line}: it is not valid CSV ({error}); check its quotation marks")


class _Body:
    def __init__(self, name: str, file: TextIO, delimiter: str, header: Header) -> None:
        self._name, self._file, self._delimiter, self._columns = name, file, delimiter, header.columns
        self._width, self._named = len(header.columns), header.length
        self._done = 0  # lines read
        self._annotated = False  # whether the row before was an annotation
        self._section: list[str] | None = None  # a later header, if it differs from the first

    def chunks(self, above: int) -> Iterator[Chunk]:
        self._done = len(list(islice(self._file, above)))
        size = max(CHUNK_CHARACTERS, CHARACTERS_PER_COLUMN * min(self._width, 2000))
        while text := self._file.read(size) + _line(self._name, self._file):
            yield self._regular(text) or self._ragged(text)

    def _regular(self, text: str) -> Chunk | None:
        """None unless each line is one full row."""
        last_line = text[text.rfind("\n", 0, -1) + 1 :]
        unusual = ("#" in text and "#datatype" in text) or ('"' in text and self._delimiter + ' "' in text)
        if unusual or self._section or self._annotated or last_line.count('"') % 2:
            return None
        data, numbers = text.encode(), [str(at) for at in range(self._width)]
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(column_names=numbers, use_threads=False, block_size=len(data) + 1),
                pyarrow.csv.ParseOptions(
                    delimiter=self._delimiter, newlines_in_values=True, ignore_empty_lines=False
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(numbers, pa.string()), check_utf8=False
                ),
            )
        except pa.ArrowInvalid:
            return None
        if len(table) != np.count_nonzero(np.frombuffer(data, np.uint8)[:-1] == ord("\n")) + 1:
            return None
        cells = [trimmed(column.chunk(0)) for column in table.columns]
        if any(column.null_count < len(table) for column in cells[self._named :]):
            return None
        row = self._done + 1 + np.arange(len(table))
        self._done += len(table)
        return Chunk(row, cells, Counter())

    def _ragged(self, text: str) -> Chunk:
        lines = io.StringIO(text).readlines()
        # A quoted cell may run on past the end of the text.
        source = chain(lines, self._file)
        parser = csv.reader(source, delimiter=self._delimiter, skipinitialspace=True)
        rows, numbers, skipped, short = [], [], Counter[str](), 0
        while parser.line_num < len(lines):
            number = self._done + parser.line_num + 1
            try:
                row = next(parser)
            except csv.Error as error:
                raise _malformed(self._name, number, error) from None
            if self._done + parser.line_num > number:
                self._check_quotes(row, number)
            if kind := self._not_data(row):
                skipped[kind] += 1
                continue
            if self._section:
                cells = dict(zip(self._section, row, strict=False))
                row = [cells.get(name, "") for name in self._columns]
            if any(cell.strip() for cell in row[self._named :]):
                raise self._too_long(number, len(row))
            short += 0 < len(row) < self._named and any(self._columns[len(row) :])
            rows.append(row)
            numbers.append(number)
        self._done += parser.line_num
        return chunk_of(rows, numbers, self._width)._replace(skipped=skipped, short=short)

    def _not_data(self, row: list[str]) -> str | None:
        follows_annotation, self._annotated = self._annotated, bool(row) and row[0] in _ANNOTATIONS
        if follows_annotation and not self._annotated:
            self._section = None if row == self._columns else row
        if follows_annotation or self._annotated:
            return "repeated header row"
        if (
            row
            and len(row) < self._named
            and (row[0].startswith("# ") or (len(row) == 1 and is_name(row[0])))
        ):
            return "row{s} of totals or notes"
        return None

    def _check_quotes(self, row: list[str], number: int) -> None:
        """A quotation mark that is never closed would swallow the rows below it."""
        inner = [line for cell in row for line in cell.split("\n")[1:]]
        if any(line.count(self._delimiter) >= max(self._named - 1, 1) for line in inner):
            raise _malformed(self._name, number, csv.Error("a quoted cell runs on into the next rows"))

    def _too_long(self, number: int, cells: int) -> PlantwatchError:
        return PlantwatchError(
            f"{self._name}, row {number}: it has {cells} cells but the header has {self._named}; "
            f"name every column, and put quotation marks around any cell that holds {self._delimiter!r}"
        )
