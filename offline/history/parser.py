"""Turns one table's chunks into blocks."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from monitor.core.batches import BAD, MISSING
from monitor.core.schema import SECOND
from monitor.csv_output import NO_TIME
from monitor.payloads.presets import GOOD, common_quality
from monitor.settings import ReadSettings
from monitor.states import is_state
from offline.history.blocks import NO_LABEL, NO_SIGNAL, Block, combined
from offline.history.clock import Calendar, Clock
from offline.history.mixing import refuse_mixed_assets
from offline.history.numbers import Numbers
from offline.history.shape import Shape
from offline.history.table import Chunk, Table, distinct, flags, sample
from offline.history.tally import Tally
from offline.history.types import DEFAULT_ASSET

MAX_LABELS = 1000
TOLERATED = 3, 0.02  # A few rows, or this share, may lack a time or an asset before the file is refused.


@dataclass
class Shared:
    """What the tables of one reading have in common. Assets and labels are numbered as they appear."""

    read: ReadSettings
    calendar: Calendar
    usual_decimal: str | None
    signals: list[str] = field(default_factory=list)
    assets: dict[str, int] = field(default_factory=dict)
    labels: dict[str, int] = field(default_factory=dict)
    labelled: bool = True  # whether labels are wanted
    tally: Tally = field(default_factory=Tally)

    def is_series(self, shape: Shape) -> bool:
        return not self.read.independent and (shape.timed or bool(self.read.period))


class Parser:
    def __init__(self, table: Table, shape: Shape, head: Chunk, shared: Shared) -> None:
        self.table, self.shape, self._shared = table, shape, shared
        self.numbers = Numbers(table, shared.read.decimal, shared.usual_decimal)
        self.found: dict[str, int] = {}  # the signal that each of its columns or tags is
        self.label_tag: str | None = None
        self._clocks = [
            Clock(table, track.time, head, shared.calendar) for track in shape.tracks if track.time
        ]
        # In status codes, as PI and OPC UA have them, zero is good.
        usual = {at: Counter(sample(head.cells[at], 2000)) for at in set(shape.quality.values())}
        self._zero_is_good = {
            at for at, seen in usual.items() if 2 * seen["0"] > seen.total() and not seen["1"] + seen["192"]
        }

    def blocks(self, long: bool) -> Iterator[Block]:
        """In the file's order. Wide rows that cannot be placed stay, with NO_TIME, unless `long` is asked."""
        shared, shape = self._shared, self.shape
        before: Counter[int] = Counter()
        for chunk in self._chunks():
            shared.tally.rows += len(chunk.row)
            shared.tally.filler += chunk.skipped
            shared.tally.short += chunk.short * (len(shape.tracks) == 1)
            if shape.tag is not None:
                yield self._long(chunk, shape.tag)
            else:
                yield combined(
                    [self._wide(chunk, number, long, before) for number in range(len(shape.tracks))]
                )

    def _chunks(self) -> Iterator[Chunk]:
        held = None
        for chunk in self.table.chunks():
            held = held.followed_by(chunk) if held else chunk
            if len(held.row) and not any(clock.ends_in_doubt(held) for clock in self._clocks):
                yield held
                held = None
        if held:
            yield held

    def _wide(self, chunk: Chunk, number: int, long: bool, before: Counter[int]) -> Block:
        shared, track = self._shared, self.shape.tracks[number]
        columns = {self.found[name]: at for name, at in track.signals.items() if name in self.found}
        if len(self.shape.tracks) > 1:  # Each tag's list has its own length.
            chunk = chunk.where(flags(chunk.cells[track.time[0]].is_valid()))
        asset = self._assets(chunk)
        time = self._times(chunk, number, asset) if track.time else self._counted_times(asset, before)
        if track.time and shared.is_series(self.shape) and not before:
            before[0] = 1
            refuse_mixed_assets(self.table, chunk, time, asset, track)
        if self.label_tag in track.signals:
            label, blank = (
                self._labels(chunk, track.signals[self.label_tag]),
                np.zeros((len(time), 1), np.int32),
            )
            rows = Block(
                time, asset, label, blank + MISSING, blank, [], np.full(len(time), NO_SIGNAL, np.int32)
            )
            return rows.take(time != NO_TIME)
        signals = np.array(sorted(columns), np.int32)
        numbers = np.full((len(asset), len(signals)), MISSING, order="F")
        word, words = np.zeros(numbers.shape, np.int32, order="F"), list[str]()
        for cell, signal in enumerate(signals.tolist()):
            self._fill(chunk, columns[signal], signal, numbers[:, cell], word[:, cell], words)
        block = Block(time, asset, self._labels(chunk, self.shape.label), numbers, word, words)
        return block.take(time != NO_TIME).as_long(signals) if long else block

    def _long(self, chunk: Chunk, tag_column: int) -> Block:
        shared, track = self._shared, self.shape.tracks[0]
        tag, tags = distinct(chunk.cells[tag_column])
        signal = np.array([self.found.get(name, NO_SIGNAL) for name in tags], np.int32)[tag]
        is_label = tag == (tags.index(self.label_tag) if self.label_tag in tags else -1)
        marker = np.array([is_marker(name) for name in tags], bool)[tag]
        kept = (signal != NO_SIGNAL) | is_label
        shared.tally.filler += Counter({"marker row": int(marker.sum())})
        shared.tally.rows -= int(marker.sum())
        shared.tally.drop("reading{s} of other tags", int((~kept & ~marker).sum()))
        chunk, signal, is_label = chunk.where(kept), signal[kept], is_label[kept]

        asset = self._assets(chunk)
        time = self._times(chunk, 0, asset.astype(np.int64) * (len(shared.signals) + 1) + signal)
        numbers, word, words = np.full(len(time), MISSING), np.zeros(len(time), np.int32), list[str]()
        label = self._labels(chunk, self.shape.label)
        for column in track.signals.values():
            self._fill(chunk, column, signal, numbers, word, words)
            stated = is_label & (flags(chunk.cells[column].is_valid()) | (label == NO_LABEL))
            label[stated] = self._labels(chunk.where(stated), column)
        block = Block(time, asset, label, numbers[:, None], word[:, None], words, signal)
        return block.take(time != NO_TIME)

    def _fill(
        self,
        chunk: Chunk,
        column: int,
        signal: np.ndarray | int,
        numbers: np.ndarray,
        word: np.ndarray,
        words: list[str],
    ) -> None:
        cells = self.numbers.read(chunk, column, signal)
        np.fmax(numbers, cells.numbers, out=numbers)  # Of several value columns only one is filled.
        if cells.word is not None:
            np.copyto(word, cells.word + len(words), where=cells.word > 0)
            words += cells.words
        if (quality := self.shape.quality.get(column)) is not None:
            bad = ~self._good(chunk.cells[quality], quality in self._zero_is_good)
            numbers[bad], word[bad] = BAD, 0

    def _good(self, cells: pa.Array, zero_is_good: bool) -> np.ndarray:
        code, texts = distinct(cells)
        good = [
            (zero_is_good and text == "0")
            or (common_quality(text) == GOOD and not is_state(text) and text.casefold() != "questionable")
            for text in texts
        ]
        return np.array(good, bool)[code]

    def _assets(self, chunk: Chunk) -> np.ndarray:
        assets = self._shared.assets
        if self.shape.asset is None:
            return np.full(len(chunk.row), assets.setdefault(DEFAULT_ASSET, len(assets)), np.int32)
        code, texts = distinct(chunk.cells[self.shape.asset])
        return np.array([assets.setdefault(text or DEFAULT_ASSET, len(assets)) for text in texts], np.int32)[
            code
        ]

    def _labels(self, chunk: Chunk, column: int | None) -> np.ndarray:
        if column is None or not self._shared.labelled:
            return np.full(len(chunk.row), NO_LABEL, np.int32)
        (code, texts), labels = distinct(chunk.cells[column]), self._shared.labels
        label = np.array([labels.setdefault(text, len(labels)) for text in texts], np.int32)[code]
        if len(labels) > MAX_LABELS:
            raise self.table.mistake(
                f"it has over {MAX_LABELS:,} different labels; give --label the column that marks faults",
                column=column,
            )
        return label

    def _counted_times(self, asset: np.ndarray, before: Counter[int]) -> np.ndarray:
        """Each asset's rows are a period apart, from the start of 1970."""
        if not self._shared.is_series(self.shape):
            return np.full(len(asset), NO_TIME)
        place = np.empty(len(asset), np.int64)
        order = np.argsort(asset, kind="stable")
        assets, starts, counts = np.unique(asset[order], return_index=True, return_counts=True)
        place[order] = np.arange(len(asset)) + np.repeat(
            [before[one] for one in assets.tolist()] - starts, counts
        )
        before.update(dict(zip(assets.tolist(), counts.tolist(), strict=True)))
        return place * round((self._shared.read.period or 0) * SECOND)

    def _times(self, chunk: Chunk, number: int, series: np.ndarray) -> np.ndarray:
        clock, is_series = self._clocks[number], self._shared.is_series(self.shape)
        time = clock.read(chunk, series, is_series)
        if is_series:
            unread = time == NO_TIME
            if self._too_many(chunk, unread, "with no readable time"):
                at = int(unread.argmax())
                cause = (
                    f"{clock.text(chunk, at)!r} is not a time; write times like 2026-01-31 06:00:00, "
                    "or choose another column with --time"
                )
                raise self.table.mistake(cause, row=chunk.row[at], column=clock.columns[0])
            if (column := self.shape.asset) is not None:
                nameless = flags(chunk.cells[column].is_null()) & ~unread
                if self._too_many(chunk, nameless, "with no asset"):
                    cause = "it names no asset; fill the column in on every row"
                    raise self.table.mistake(cause, row=chunk.row[nameless.argmax()], column=column)
                time[nameless] = NO_TIME
        return time

    def _too_many(self, chunk: Chunk, rows: np.ndarray, cause: str) -> bool:
        if count := int(rows.sum()):
            self._shared.tally.drop(
                f"row{{s}} {cause}", count, f"{self.table.name}, row {chunk.row[rows.argmax()]}"
            )
        return (
            count > max(TOLERATED[0], TOLERATED[1] * len(rows))
            or 0 < count == len(rows) == self._shared.tally.rows
        )


def is_marker(tag: str) -> bool:
    """WinCC notes the ends of a log in rows such as `$RT_OFF$`."""
    return tag.startswith("$RT_")
