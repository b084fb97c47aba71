"""Finds the columns that say when."""

import re
from collections.abc import Callable

import numpy as np

from monitor.settings import ReadSettings
from offline.history import names, spellings
from offline.history.numbers import spelled_number
from offline.history.table import Chunk, Table, sample

_TIME_WORD = re.compile("time|date|stamp|epoch|unix|zeit|时间")


class TimeColumns:
    """Judges the `free` columns by their names and first cells."""

    def __init__(self, table: Table, head: Chunk, free: list[int]) -> None:
        self._table, self._head, self._free = table, head, list(free)
        self._texts = {at: sample(head.cells[at], 50) for at in free}
        self._keys = {at: names.key(names.split_unit(table.columns[at])[0]) for at in free}
        self.clocks = [at for at in free if self._mostly(at, spellings.is_clock)]
        self.dates = [at for at in free if self._mostly(at, spellings.is_time) or self._counts_dates(at)]
        self.elapsed = [at for at in free if at not in self.dates and self._counts_up(at)]

    def keep_to(self, columns: set[int]) -> None:
        for listed in (self._free, self.clocks, self.dates, self.elapsed):
            listed[:] = [at for at in listed if at in columns]

    def are_side_by_side(self) -> bool:
        """A time and a value for each tag, as PI DataLink and WinCC trends have them."""
        if len(self.dates) < 2 or self.clocks or any(at + 1 in self.dates for at in self.dates):
            return False
        if self.dates[0] != self._free[0] or not all(at + 1 in self._keys for at in self.dates):
            return False
        pairs = [(self._keys[at], self._keys[at + 1]) for at in self.dates]
        tags = [_TIME_WORD.sub("", time) for time, _ in pairs]
        half_named = not any(time and value for time, value in pairs)
        repeated = len({re.sub(r"\.?\d+$", "", time) for time, _ in pairs}) == 1
        return (
            half_named
            or repeated
            or all(tag and pair[1].startswith(tag) for tag, pair in zip(tags, pairs, strict=True))
        )

    def choose(self, read: ReadSettings) -> tuple[int, ...]:
        """No column, or one, or a date's and a time of day's."""
        if not self.dates:
            if read.period or read.independent:
                return ()
            self._refuse_unreadable()
            return tuple(self.elapsed[:1])
        ranked = sorted(self.dates, key=self._rank)
        if len(ranked) > 1 and self._rank(ranked[0]) == self._rank(ranked[1]):
            if read.independent:
                return ()
            shown = names.listed(self._table.columns[at] for at in self.dates)
            raise self._table.mistake(f"several columns hold times ({shown}); choose one with --time")
        return self.with_clock(ranked[0])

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
        steps *= np.sign(steps.sum())
        # T is as often a temperature, and that too may creep up.
        rising = steps > 0 if "time" not in self._keys[at] else steps >= 0
        return bool(steps.any() and rising.mean() > 0.95)

    def _rank(self, at: int) -> int:
        name = self._keys[at]
        if names.key(self._table.columns[at]) == "timems" or self._table.columns[at] == "_time":
            return -2
        if "utc" in names.key(self._table.columns[at]):
            return -1
        return names.TIME.index(name) if name in names.TIME else len(names.TIME) + (at > 0)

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
