"""Reads a table's time column, and settles what its spelling leaves open."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.core.schema import SECOND
from monitor.csv_output import NO_TIME
from monitor.errors import PlantwatchError
from monitor.units import SECONDS_IN
from offline.history import names, spellings, zones
from offline.history.numbers import Numbers, is_number
from offline.history.spellings import DAY, LOCAL, NAMED_ZONE, ORDERS, Stamps, days_since_1970
from offline.history.table import Chunk, Table, as_text, flags, sample


@dataclass
class Calendar:
    """What the time columns of one reading share."""

    zone: str | None
    order: str | None  # as the user gave it
    usual_order: str | None  # as other files showed it
    clocks: list["Clock"] = field(default_factory=list)
    local: str | None = None  # a table with times that name no zone
    shifted: str | None = None  # a table with times that name an offset from UTC

    def note(self, table: Table, offset: np.ndarray) -> None:
        if (offset == LOCAL).any():
            self.local = table.name
        if ((offset > NAMED_ZONE) & (offset != 0)).any():
            self.shifted = table.name
        if self.local and self.shifted and not self.zone:
            raise PlantwatchError(
                f"{self.local}: it has times with no zone, while times in {self.shifted} are not in UTC; "
                "name the zone with --timezone"
            )


class Clock:
    def __init__(self, table: Table, columns: tuple[int, ...], head: Chunk, calendar: Calendar) -> None:
        """`columns` is one column, or a date's and a time of day's."""
        self.table, self.columns, self._calendar = table, columns, calendar
        self._order = calendar.order
        name = table.columns[columns[0]]
        self._in_utc = "utc" in names.key(name + table.units[columns[0]])
        texts = sample(head.cells[columns[0]])
        self._numbers: Numbers | None = None
        if 2 * sum(is_number(text) and not spellings.is_compact(text) for text in texts) > len(texts):
            self._numbers = Numbers(table, None, None)
            smallest = float(np.nanquantile(self._values(head), 0.01, method="higher"))
            self._serial_scale = spellings.serial_scale(smallest)
            unit = (names.split_unit(name)[1] or table.units[columns[0]] or name.rpartition("_")[2]).lower()
            seconds = SECONDS_IN.get(unit) or SECONDS_IN.get(unit.removesuffix("s"), 1.0)
            self._elapsed = seconds if smallest < spellings.FIRST_EPOCH else None
        calendar.clocks.append(self)

    def text(self, chunk: Chunk, at: int) -> str:
        return " ".join(str(chunk.cells[column][at].as_py() or "") for column in self.columns)

    def ends_in_doubt(self, chunk: Chunk) -> bool:
        """Whether the last row may lie in a repeated hour, which is only understood whole."""
        last = chunk._replace(row=chunk.row[-1:], cells=[cells[-1:] for cells in chunk.cells])
        try:
            clock, offset = self._stamps(last)
        except PlantwatchError:
            return False  # `read` will name the first such row.
        return bool(
            zones.may_repeat(clock[(offset <= NAMED_ZONE) & (clock != NO_TIME)], self._calendar.zone).any()
        )

    def read(self, chunk: Chunk, series: np.ndarray, ordered: bool = True) -> np.ndarray:
        """Microseconds since 1970 in UTC, or NO_TIME."""
        clock, offset = self._stamps(chunk)
        readable, zone = clock != NO_TIME, self._calendar.zone
        if self._in_utc:
            offset = np.where(offset == LOCAL, 0, offset)
        self._calendar.note(self.table, offset[readable])
        if not zone and (named := readable & (offset == NAMED_ZONE)).any():
            cause = "abbreviates its zone; name it in full, such as --timezone Europe/Berlin"
            raise self._mistake(chunk, int(named.argmax()), cause)
        local = readable & (offset <= NAMED_ZONE)
        time = clock - offset * (readable & ~local)
        if local.any():
            rows = slice(None) if local.all() else local
            try:
                time[rows] = zones.to_utc(clock[rows], series[rows], zone, ordered)
            except zones.ClockChangeError as error:
                raise self._mistake(chunk, np.flatnonzero(local)[error.at], error.cause) from None
        return time

    def _mistake(self, chunk: Chunk, at: int, cause: str) -> PlantwatchError:
        return self.table.mistake(
            f"{self.text(chunk, at)!r} {cause}", row=chunk.row[at], column=self.columns[0]
        )

    def _stamps(self, chunk: Chunk) -> Stamps:
        if self._numbers:
            return self._from_numbers(chunk)
        cells = self._joined(chunk)
        if stamps := spellings.from_iso(cells):
            return stamps
        dates, date, (of_day, offset) = spellings.split(cells)
        days = np.array([self._day(text, chunk, date, code) for code, text in enumerate(dates)], np.int64)[
            date
        ]
        return Stamps(np.where((days == NO_TIME) | (of_day == NO_TIME), NO_TIME, days * DAY + of_day), offset)

    def _joined(self, chunk: Chunk) -> pa.Array:
        first, *others = (chunk.cells[column] for column in self.columns)
        if not others:
            return first if pa.types.is_timestamp(first.type) else as_text(first)
        date = pc.replace_substring_regex(as_text(first), r"[ T]0?0:00(:00(\.0+)?)?$", "")
        return pc.binary_join_element_wise(date, as_text(others[0]), " ")

    def _values(self, chunk: Chunk, part: int = 0) -> np.ndarray:
        assert self._numbers
        return self._numbers.read(chunk, self.columns[part], 0).numbers

    def _from_numbers(self, chunk: Chunk) -> Stamps:
        values, cells = self._values(chunk), chunk.cells[self.columns[0]]
        if self._serial_scale:
            if len(self.columns) > 1:
                clock = spellings.split(as_text(chunk.cells[self.columns[1]])).of_day.clock
                fraction = self._values(chunk, 1)
                values = values + np.where(np.isnan(fraction), clock / DAY, fraction)
            return spellings.from_serials(values / self._serial_scale)
        if self._elapsed:
            readable = np.abs(values) * self._elapsed < 1e11
            clock = (np.where(readable, values, 0) * self._elapsed * SECOND).round().astype(np.int64)
            return Stamps(np.where(readable, clock, NO_TIME), np.zeros(len(clock), np.int64))
        with suppress(pa.ArrowInvalid):  # Nanoseconds have more digits than a float keeps.
            return spellings.from_epochs(cells.cast(pa.int64()).fill_null(0).to_numpy())
        if pa.types.is_string(cells.type):
            rounded = flags(pc.match_substring_regex(cells, r"^\d[.,]\d{1,5}E\+"))
            if rounded.sum() > max(len(rounded) / 2, 1):
                cause = "has lost its last digits in a spreadsheet; export the file again"
                raise self._mistake(chunk, int(rounded.argmax()), cause)
        return spellings.from_epochs(values)

    def _day(self, text: str, chunk: Chunk, date: np.ndarray, code: int) -> int:
        readings = {days_since_1970(text, order) for order in ORDERS}
        if len(readings) == 1:
            return NO_TIME if (day := readings.pop()) is None else day
        self._order = self._order or self._settled_order()
        if not self._order:
            cause = (
                "could have the day or the month first; say which with --date-order dmy or --date-order mdy"
            )
            raise self._mistake(chunk, int(np.argmax(date == code)), cause)
        if (day := days_since_1970(text, self._order)) is None:
            cause = (
                f"is not a date in the order {self._order}; write all dates one way, or check --date-order"
            )
            raise self._mistake(chunk, int(np.argmax(date == code)), cause)
        return day

    def _settled_order(self) -> str | None:
        calendar = self._calendar
        possible, dates = self._possible_orders()
        if len(possible) > 1 and "dmy" in possible and "ymd" not in possible and "." in dates[0]:
            return "dmy"  # No locale writes the month first with points.
        if len(possible) == 1 and "." not in dates[0]:
            calendar.usual_order = possible[0]
        if len({tuple(days_since_1970(text, order) for text in dates) for order in possible}) == 1:
            return possible[0]
        shown = {
            orders[0]
            for orders, dates in (clock._possible_orders() for clock in calendar.clocks if clock is not self)
            if len(orders) == 1 and "." not in dates[0]
        }
        order = shown.pop() if len(shown) == 1 else calendar.usual_order
        return order if order in possible else None

    def _possible_orders(self) -> tuple[list[str], list[str]]:
        """The orders that fit the table's doubtful dates, and as many of those as it took to tell."""
        possible, dates = list(ORDERS), dict[str, None]()
        for found in self._dates():
            for text in found:
                readings = {order: days_since_1970(text, order) for order in ORDERS}
                if len(set(readings.values())) > 1:
                    dates[text] = None
                    possible = [order for order in possible if readings[order] is not None] or possible
            if len(possible) == 1:
                break
        if "ymd" in possible and len(possible) > 1:
            # 26/01/15 is rarely year first. It may be if the dates then lie closer together.
            spans = {
                order: np.ptp([days_since_1970(text, order) or 0 for text in dates] or [0])
                for order in possible
            }
            if spans["ymd"] >= min(span for order, span in spans.items() if order != "ymd"):
                possible.remove("ymd")
        return possible, list(dates)

    def _dates(self) -> Iterator[list[str]]:
        for chunk in () if self._numbers else self.table.chunks():
            if not spellings.from_iso(cells := self._joined(chunk)):
                yield spellings.split(cells).dates
