"""Rows as the reader hands them on: parsed, but not yet tied to a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from monitor.core.batches import BAD, MISSING
from monitor.core.schema import Schema
from monitor.payloads.values import Values

NO_LABEL = -1  # The row says nothing of faults, not even that it is unknown.
NO_SIGNAL = -1  # A long row that only carries a label.
_PER_ROW = ("time", "asset", "label", "numbers", "word", "signal")


@dataclass(frozen=True)
class Block:
    """Wide rows have a cell for every signal. Long rows have one cell, and say whose it is."""

    time: np.ndarray  # int64 microseconds, or NO_TIME
    asset: np.ndarray  # int32, into the reader's assets
    label: np.ndarray  # int32, into the reader's label texts
    numbers: np.ndarray  # rows × cells
    word: np.ndarray  # int32, rows × cells: a text's place in `words` counted from 1, or 0
    words: list[str]
    signal: np.ndarray | None = None  # int32, for long rows

    def __len__(self) -> int:
        return len(self.time)

    @property
    def filled(self) -> np.ndarray:
        return ~np.isnan(self.numbers) | (self.word > 0)

    def take(self, rows: Any) -> "Block":
        if isinstance(rows, np.ndarray) and rows.dtype == bool and rows.all():
            return self
        columns = {name: getattr(self, name) for name in _PER_ROW}
        return replace(self, **{name: column[rows] for name, column in columns.items() if column is not None})

    def reworded(self, places: dict[str, int]) -> "Block":
        """Number the texts as `places` does, and add to it those that are new."""
        if not self.words:
            return self
        new = np.zeros(len(self.words) + 1, np.int32)
        for old in np.flatnonzero(np.bincount(self.word.ravel())[1:]).tolist():
            new[old + 1] = places.setdefault(self.words[old], len(places) + 1)
        return replace(self, word=new[self.word], words=list(places))

    def only(self, signals: Sequence[int], among: int) -> "Block":
        """Keep these signals, numbered in this order."""
        if list(signals) == list(range(among)):
            return self
        if self.signal is None:
            return replace(self, numbers=self.numbers[:, signals], word=self.word[:, signals])
        renumbered = np.full(among + 1, NO_SIGNAL, np.int32)
        renumbered[list(signals)] = np.arange(len(signals))
        return replace(self, signal=renumbered[self.signal])

    def as_long(self, signals: np.ndarray) -> "Block":
        """One row for each filled cell. `signals` are the columns'."""
        rows, cells = np.nonzero(self.filled)
        numbers, word = self.numbers[rows, cells, None], self.word[rows, cells, None]
        return Block(
            self.time[rows], self.asset[rows], self.label[rows], numbers, word, self.words, signals[cells]
        )

    def as_wide(self, signals: int) -> "Block":
        """One row for each time and asset. The rows must be sorted by both."""
        first = self.first_of_stamp()
        row = first.cumsum() - 1
        numbers, word = np.full((first.sum(), signals), MISSING), np.zeros((first.sum(), signals), np.int32)
        numbers[row, self.signal], word[row, self.signal] = self.numbers[:, 0], self.word[:, 0]
        return Block(self.time[first], self.asset[first], self.label[first], numbers, word, self.words)

    def first_of_stamp(self) -> np.ndarray:
        first = np.ones(len(self), bool)
        first[1:] = (self.time[1:] != self.time[:-1]) | (self.asset[1:] != self.asset[:-1])
        return first

    def values(self, schema: Schema) -> np.ndarray:
        """The cells as the engine's numbers. Categories are found by the code that finds them in messages."""
        values = np.where(self.word > 0, BAD, self.numbers) if self.words else self.numbers.copy()
        read = Values(schema).read
        for number, signal in enumerate(schema.signals):
            if signal.categories:
                cells = np.s_[:, number] if self.signal is None else np.s_[self.signal == number, 0]
                word, numbers = self.word[cells], self.numbers[cells]
                kinds, kind = np.unique(word, return_inverse=True)
                raws = np.array([self.words[k - 1] if k else None for k in kinds.tolist()], object)
                found = read(raws, np.full(len(raws), number))[kind]
                kinds, kind = np.unique(numbers[word == 0], return_inverse=True)
                found[word == 0] = read(kinds.astype(object), np.full(len(kinds), number))[kind]
                values[cells] = found
        return values


def combined(blocks: Sequence[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    places: dict[str, int] = {}
    blocks = [block.reworded(places) for block in blocks]
    names = [name for name in _PER_ROW if getattr(blocks[0], name) is not None]
    columns: dict[str, Any] = {
        name: np.concatenate([getattr(block, name) for block in blocks]) for name in names
    }
    return Block(**columns, words=list(places))
