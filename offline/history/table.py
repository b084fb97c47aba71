"""What every file format is turned into: named columns, read a chunk at a time."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.errors import PlantwatchError
from offline.history.names import suggest


class Chunk(NamedTuple):
    row: np.ndarray  # each row's number, as an editor shows it
    cells: list[pa.Array]  # by column: trimmed text, or the file's own type; null where blank
    skipped: Counter[str]  # rows that hold no data, by kind
    short: int = 0  # rows that end before the header does

    def where(self, chosen: np.ndarray) -> "Chunk":
        if chosen.all():
            return self
        return self._replace(row=self.row[chosen], cells=[column.filter(chosen) for column in self.cells])

    def followed_by(self, other: "Chunk") -> "Chunk":
        cells = [pa.concat_arrays(pair) for pair in zip(self.cells, other.cells, strict=True)]
        row = np.append(self.row, other.row)
        return Chunk(row, cells, self.skipped + other.skipped, self.short + other.short)


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    columns: list[str]
    units: list[str]
    chunks: Callable[[], Iterator[Chunk]]  # Each call starts from the top.
    delimiter: str = ""

    def mistake(self, cause: str, *, row: int | None = None, column: int | None = None) -> PlantwatchError:
        place = self.name + ("" if row is None else f", row {row}")
        if column is not None:
            place += f", column {self.columns[column] or column + 1!r}"
        return PlantwatchError(f"{place}: {cause}")

    def lacks(self, name: str, option: str) -> PlantwatchError:
        return self.mistake(f"there is no column {name!r} for {option}; {suggest(name, self.columns)}")


def as_text(cells: pa.Array) -> pa.Array:
    return cells.cast(pa.string())


def trimmed(cells: pa.Array) -> pa.Array:
    cells = as_text(cells)
    if _is_trim(cells):
        return cells
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.equal(pc.binary_length(cells), 0), None, cells)


def _is_trim(cells: pa.Array) -> bool:
    """Whether every cell starts and ends with visible ASCII, which is far quicker to see than to ensure."""
    _, offsets, data = cells.buffers()
    edges = np.frombuffer(offsets, np.int32)[cells.offset :][: len(cells) + 1]
    if not len(cells) or not np.diff(edges).all():
        return False
    text = np.frombuffer(data, np.int8)  # Signed, so that bytes beyond ASCII are below the space.
    return bool(min(text.take(edges[:-1]).min(), text.take(edges[1:] - 1).min()) > ord(" "))


def flags(mask: pa.Array) -> np.ndarray:
    return mask.fill_null(False).to_numpy(zero_copy_only=False)


def distinct(cells: pa.Array) -> tuple[np.ndarray, list[str]]:
    """The different texts, with a blank as "", and which of them each cell holds."""
    encoded = as_text(cells).fill_null("").dictionary_encode()
    return encoded.indices.to_numpy(), encoded.dictionary.to_pylist()


def sample(cells: pa.Array, count: int = 200) -> list[str]:
    return as_text(cells.drop_null()[:count]).to_pylist()
