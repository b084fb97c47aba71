"""Finds the columns that say when."""

import re
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from monitor.settings import ReadSettings
from offline.history import names, spellings
from offline.history.numbers import spelled_number
from offline.history.table import Chunk, Table, sample

_TIME_WORD = re.compile("time|date|stamp|epoch|unix|zeit|时间")


class TimeColumns:
    """Judges by the first cells of the columns that are `free` of other roles."""

    def __init__(self, table: Table, head: Chunk, free: list[int]) -> None:
        self._table, self._head, self._free = table, head, free
        self._texts = {at: sample(head.cells[at], 50) for at in free}
        self._keys = {at: names.key(names.split_unit(table.columns[at])[0]) for at in free}
        self.clocks = [at for at in free if self._mostly(at, spellings.is_clock)]
        self.dates = [at for at in free if self._mostly(at, spellings.is_time) or self._counts_dates(at)]
        self.elapsed = [at for at in free if at not in self.dates and self._counts_up(at)]

    def choose(self, read: ReadSettings) -> list[tuple[int, ...]]:
        """No time, or one, or one for each of several tags. A time is a column, or a date's and a clock's."""
        if self._side_by_side():
            return [(at,) for at in self.dates]
        if not self.dates:
            if read.period or read.independent:
                return []
            self._refuse_unreadable()
            return [(at,) for at in self.elapsed[:1]]
        ranked = sorted(self.dates, key=self._rank)
        if len(ranked) > 1 and self._rank(ranked[0]) == self._rank(ranked[1]):
            if read.independent:
                return []
            shown = names.listed(self._table.columns[at] for at in self.dates)
            raise self._table.mistake(f"several columns hold times ({shown}); choose one with --time")
        return [self.with_clock(ranked[0])]

    def with_clock(self, date: int) -> tuple[int, ...]:
        """Add the column with the time of day, if this one has dates alone."""
        timed = r"[1-9]\d?:|:\d?[1-9]|^\d+[.,]\d+$|^\d{9,}$"
        if any(re.search(timed, text) for text in self._texts.get(date, ["1:"])):
            return (date,)
        fractions = [at for at in self._free if self._keys[at] in names.TIME and self._is_fraction(at)]
        clocks = sorted(self.clocks + fractions, key=lambda at: (self._rank(at), abs(at - date)))
        return (date, *clocks[:1])

    def _mostly(self, at: int, test: Callable[[str], bool]) -> bool:
        texts = self._texts[at][:15]
        return 2 * sum(map(test, texts)) > len(texts)

    def _numbers(self, at: int) -> np.ndarray:
        found = [spelled_number(text, ".") or spelled_number(text, ",") for text in self._texts[at]]
        numbers = [number[0] for number in found if number]
        return np.array(numbers if 2 * len(numbers) > len(found) else [])

    def _is_fraction(self, at: int) -> bool:
        return len(numbers := self._numbers(at)) > 0 and bool(((numbers >= 0) & (numbers < 1)).all())

    def _counts_dates(self, at: int) -> bool:
        """Epochs and Excel's days pass for any number, so the name must agree."""
        name = self._keys[at]
        if not (name in names.TIME or _TIME_WORD.search(name)) or not len(numbers := self._numbers(at)):
            return False
        smallest = float(np.quantile(numbers, 0.1, method="higher"))
        if spellings.serial_scale(smallest) == 1:
            return name in names.TIME or re.search("date|stamp", name) is not None
        return smallest >= 5 * spellings.FIRST_EPOCH or self._mostly(at, spellings.is_compact)

    def _counts_up(self, at: int) -> bool:
        if not re.fullmatch(r"(time|timestamp|t|elapsed(time)?)(m?s|sec|seconds|min|h)?", self._keys[at]):
            return False
        steps = np.diff(self._numbers(at))
        rising = steps > 0 if self._keys[at].startswith("t") and "time" not in self._keys[at] else steps >= 0
        return bool(steps.any() and rising.mean() > 0.95)

    def _rank(self, at: int) -> int:
        name = self._keys[at]
        if names.key(self._table.columns[at]) == "timems" or self._table.columns[at] == "_time":
            return -2
        if "utc" in names.key(self._table.columns[at]):
            return -1
        return names.TIME.index(name) if name in names.TIME else len(names.TIME) + (at > 0)

    def _side_by_side(self) -> bool:
        """A time and a value for each tag, as PI DataLink and WinCC trends have them."""
        edges = [*self.dates, len(self._table.columns)]
        if len(self.dates) < 2 or self.clocks or self.dates[0] > 1:
            return False
        if not all(any(left < at < right for at in self._free) for left, right in pairwise(edges)):
            return False
        unnamed = all(not all(self._table.columns[at : at + 2]) for at in self.dates)
        stems = [_TIME_WORD.sub("", self._keys[at]) for at in self.dates]
        named_alike = all(
            self._keys[at + 1].startswith(stem) if at + 1 in self._keys else False
            for at, stem in zip(self.dates, stems, strict=True)
        )
        repeated = len({re.sub(r"\.?\d+$", "", self._keys[at]) for at in self.dates}) == 1
        return unnamed or repeated or (named_alike and all(stems))

    def _refuse_unreadable(self) -> None:
        for at in self._free:
            texts = self._texts[at]
            if (
                self._keys[at] in names.TIME
                and self._mostly(at, lambda text: bool(re.search(r"\d[^\d.,]+\d", text)))
                and not len(self._numbers(at))
            ):
                raise self._table.mistake(
                    f"{texts[0]!r} is not a date and time; write times like 2026-01-31 06:00:00, "
                    "or give --period or --independent",
                    row=self._head.row[0],
                    column=at,
                )
