"""Numbers as each locale writes them."""

import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.states import WORDS, is_state
from offline.history.table import Chunk, Table, distinct, flags, sample

_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # full-width forms
_OTHER = {".": ",", ",": "."}
_UNIT = r"(?:\s*(?P<unit>[%°‰€]\S*)|\s(?P<word>[^\s\d]\S{0,7}))?"
_PLAIN = {mark: rf"^[+-]?(\d+[{mark}]?\d*|[{mark}]\d+)([eE][+-]?\d+)?$" for mark in _OTHER}
_SPELLED = {
    mark: re.compile(
        rf"'?(?P<sign>[-+−–(])?[$€£¥]?\s?"
        rf"(?P<whole>[1-9]\d{{0,2}}(?:(?:[{other}]\d\d)*[{other}\s'’]\d{{3}})+|\d+|(?=[{mark}]\d))"
        rf"(?:[{mark}](?P<fraction>\d*))?(?P<exponent>[eE][+-]?\d+)?(?P<after>[-)])?{_UNIT}"
    )
    for mark, other in _OTHER.items()
}
# The spellings that show which mark is the decimal one. The examples are for a comma.
_TELLING = {
    mark: r"^\D?("
    rf"(0|\d{{4,}})?[{mark}]\d+"  # 0,123 and 1234,567
    rf"|\d+[{mark}](\d\d?|\d{{4,}}|\d+[eE][+-]?\d+)"  # 12,5
    rf"|\d{{1,3}}([{other}\p{{Zs}}'’]\d{{3}})+[{mark}]\d+"  # 1.234,567
    rf"|\d{{1,3}}([{other}]\d{{3}}){{2,}}"  # 1.234.567
    r")( ?[^\d.,:/-].*)?$"
    for mark, other in _OTHER.items()
}
_EITHER_WAY = r"^\D?[1-9]\d{0,2}[.,]\d{3}( ?[^\d.,].*)?$"


class Cells(NamedTuple):
    numbers: np.ndarray  # MISSING where there is none
    word: np.ndarray | None  # where there is other text, its place in `words` counted from 1; otherwise 0
    words: list[str]


def spelled_number(text: str, mark: str) -> tuple[float, str] | None:
    """A number with any thousands separators, and the unit that follows it."""
    found = _SPELLED[mark].fullmatch(text if text.isascii() else text.translate(_NARROW))
    if not found or (found["sign"] == "(") != (found["after"] == ")"):
        return None
    unit = found["unit"] or found["word"] or ""
    if unit.casefold() == "bad" or is_state(unit):
        return None
    whole = re.sub(r"\D", "", found["whole"])
    size = float(f"{whole or 0}.{found['fraction'] or 0}{found['exponent'] or ''}")
    return -size if found["after"] or found["sign"] not in (None, "+") else size, unit


def is_number(text: str) -> bool:
    return any(spelled_number(text, mark) for mark in _OTHER)


class Numbers:
    """Reads one table's numbers. A column's decimal mark is settled by the first cells that show it."""

    def __init__(self, table: Table, given: str | None, remembered: str | None) -> None:
        self._table, self._given, self._remembered = table, given, remembered
        self.marks: dict[int, str] = {}  # by column
        self.units: dict[int, str] = {}  # by signal

    def read(self, chunk: Chunk, column: int, signal: np.ndarray | int) -> Cells:
        """`signal` tells whose number each cell is."""
        cells = chunk.cells[column]
        if not pa.types.is_string(cells.type):
            return Cells(_floats(cells), None, [])
        mark = self._mark(chunk, column)
        if mark == ".":
            with suppress(pa.ArrowInvalid):
                _floats(cells[:20])  # Arrow is slow to fail on a whole column of text.
                return Cells(_floats(cells), None, [])
        plain = pc.match_substring_regex(cells, _PLAIN[mark])
        numbers = _floats(pc.replace_substring(pc.if_else(plain, cells, None), ",", ".")).copy()
        rest = np.flatnonzero(flags(pc.invert(plain)))
        codes, texts = distinct(cells.take(rest))
        spelled = [spelled_number(text, mark) for text in texts]
        values = [s[0] if s else WORDS.get(text.casefold()) for s, text in zip(spelled, texts, strict=True)]
        for code, text in enumerate(texts):
            if values[code] is None and spelled_number(text, _OTHER[mark]):
                raise self._table.mistake(
                    f"{text!r} lacks this column's decimal mark {mark!r}; write all its numbers one way",
                    row=chunk.row[rest[np.argmax(codes == code)]],
                    column=column,
                )
        numbers[rest] = np.array(values, float)[codes]
        if any(units := [s[1] if s else "" for s in spelled]):
            owners = np.broadcast_to(signal, len(cells))[rest]
            self._check_units(chunk.row[rest], column, owners, np.array(units, object)[codes])
        is_word, word = np.array([value is None for value in values], bool), np.zeros(len(cells), np.int32)
        word[rest] = (is_word * is_word.cumsum())[codes]
        return Cells(numbers, word, [text for text, chosen in zip(texts, is_word, strict=True) if chosen])

    def _check_units(self, rows: np.ndarray, column: int, signals: np.ndarray, units: np.ndarray) -> None:
        for row, signal, unit in zip(rows.tolist(), signals.tolist(), units.tolist(), strict=True):
            if unit and self.units.setdefault(signal, unit) != unit:
                raise self._table.mistake(
                    f"its unit changes from {self.units[signal]!r} to {unit!r}; export unformatted values, "
                    "or leave it out with --ignore",
                    row=row,
                    column=column,
                )

    def _mark(self, chunk: Chunk, column: int) -> str:
        if mark := self._given or self.marks.get(column):
            return mark
        cells = chunk.cells[column]
        if not re.search(b"[.,]", cells.buffers()[2] or b""):
            return "."
        if mark := _shown_mark([cells[:1000]]) or _shown_mark([cells]):
            return self.marks.setdefault(column, mark)
        if not (doubtful := _matching(cells, _EITHER_WAY)).true_count:
            return "."
        at = int(flags(doubtful).argmax())
        text = cells[at].as_py()
        numeric = [other for other in chunk.cells if sum(2 * is_number(t) - 1 for t in sample(other, 20)) > 0]
        mark = _shown_mark(numeric) or self._usual_mark(cells, text) or self._remembered
        if not mark:
            raise self._table.mistake(
                f"the mark in {text!r} could be decimal or separate thousands; "
                "name the decimal mark with --decimal . or --decimal ,",
                row=chunk.row[at],
                column=column,
            )
        return self.marks.setdefault(column, mark)

    def _usual_mark(self, cells: pa.Array, text: str) -> str | None:
        """Among semicolons either mark is usual, but 987 beside 1.234 suggests thousands."""
        mark = "," if "," in text else "."
        if self._table.delimiter == ";":
            return None if _matching(cells, r"^-?[1-9]\d\d$").true_count else mark
        return mark if mark == "." else None


def _floats(cells: pa.Array) -> np.ndarray:
    return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _matching(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, pattern)


def _shown_mark(columns: list[pa.Array]) -> str | None:
    texts = [cells for cells in columns if pa.types.is_string(cells.type)]
    counts = {mark: sum(_matching(cells, _TELLING[mark]).true_count for cells in texts) for mark in _OTHER}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None
