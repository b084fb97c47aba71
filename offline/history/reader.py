"""Opens all the sources, and agrees their signals with each other or with a model's."""

import codecs
from collections.abc import Iterator, Sequence
from itertools import combinations
from zoneinfo import ZoneInfo

from msgspec.structs import asdict, replace

from monitor.core.schema import Schema
from monitor.errors import PlantwatchError
from monitor.settings import ReadSettings
from offline.history import names
from offline.history.blocks import Block
from offline.history.clock import Calendar
from offline.history.formats import open_tables
from offline.history.mixing import scan_tags
from offline.history.parser import Parser, Shared, is_marker
from offline.history.shape import find_shape
from offline.history.table import Table
from offline.history.types import Layout, Source

Group = list[Parser]  # the tables of one stretch of time


class Reader:
    """`shared.signals` are the model's if there is one, and otherwise all that the sources have."""

    def __init__(
        self,
        sources: Sequence[Source],
        given: ReadSettings,
        like: tuple[Schema, Layout] | None = None,
        *,
        labelled: bool = True,
    ) -> None:
        if not sources:
            raise PlantwatchError("there is nothing to read; name at least one file")
        layout = like[1] if like else Layout()
        read = _merged(given, layout.read, like[0] if like else None)
        calendar = Calendar(read.timezone, given.date_order, layout.read.date_order)
        self.shared = Shared(read, calendar, layout.read.decimal, labelled=labelled)
        self.units: dict[str, str] = {}
        self.parsers: list[Parser] = []
        self._given, self._wanted = given, like[0].names if like else []
        self.shared.signals += self._wanted
        self._seen: dict[str, str] = {}  # every column and tag

        expected = [*self._wanted, *read.ignore, *filter(None, (read.label, read.time, read.asset))]
        for source in sources:
            tables, other_sheets = open_tables(source, read.encoding, expected)
            self.shared.tally.sheets += other_sheets
            self.parsers += map(self._parser, tables)
        self.groups = self._groups()
        self.is_series = self.shared.is_series(self.parsers[0].shape)
        self._check_times(bool(like[0].period) if like else self.is_series)
        for name in () if like else given.ignore:
            if names.find(name, list(self._seen)) is None:
                raise self.parsers[0].table.lacks(name, "--ignore")
        for group in self.groups:
            self._check_signals(group)

    @property
    def place(self) -> str:
        return names.listed((parser.table.name for parser in self.parsers), 3)

    def blocks(self, group: Group) -> Iterator[Block]:
        long = len(group) > 1 or len(group[0].shape.tracks) > 1
        for parser in group:
            yield from parser.blocks(long)

    def layout(self) -> Layout:
        """What the files showed of dates and decimals serves later files that leave it open."""
        read, marks = self.shared.read, {m for parser in self.parsers for m in parser.numbers.marks.values()}
        decimal = read.decimal or (marks.pop() if len(marks) == 1 else None)
        return Layout(
            read=replace(
                read, decimal=decimal, date_order=read.date_order or self.shared.calendar.usual_order
            )
        )

    def _parser(self, table: Table) -> Parser:
        shared, read = self.shared, self.shared.read
        if (head := next((chunk for chunk in table.chunks() if len(chunk.row)), None)) is None:
            raise table.mistake("it has no rows of data; export it again")
        shape = find_shape(table, head, read, self._given, self._wanted)
        parser = Parser(table, shape, head, shared)
        shared.tally.columns |= shape.left_out

        if shape.tag is None:
            units = {name: table.units[at] for track in shape.tracks for name, at in track.signals.items()}
        else:
            units = {tag: unit for tag, unit in scan_tags(table, shape).items() if tag and not is_marker(tag)}
        self._seen |= units | dict.fromkeys(table.columns, "")
        for name in (*read.ignore, read.label):
            if name and (at := names.find(name, tags := list(units))) is not None:
                del units[tags[at]]
                parser.label_tag = tags[at] if name == read.label else None
        self._number(parser, units)
        return parser

    def _number(self, parser: Parser, units: dict[str, str]) -> None:
        signals, own = self.shared.signals, list(units)
        parser.found = {
            own[at]: n for n, name in enumerate(signals) if (at := names.find(name, own)) is not None
        }
        by_key = {names.key(name): number for name, number in parser.found.items()}
        for name in own:
            if name in parser.found:
                continue
            if parser.shape.tag is not None and names.key(name) in by_key:
                parser.found[name] = by_key[names.key(name)]
            elif not self._wanted:
                parser.found[name] = by_key[names.key(name)] = len(signals)
                signals.append(name)
        for name, number in parser.found.items():
            self.units[signals[number]] = (
                self.units.get(signals[number]) or units[name] or names.split_unit(name)[1]
            )

    def _groups(self) -> list[Group]:
        """Each table is its own stretch, unless they hold different tags and so must be joined."""
        kinds = {frozenset(parser.found.values()) for parser in self.parsers}
        timed = all(parser.shape.timed for parser in self.parsers) and not self.shared.read.independent
        if timed and all(kinds) and any(one.isdisjoint(other) for one, other in combinations(kinds, 2)):
            return [self.parsers]
        return [[parser] for parser in self.parsers]

    def _check_times(self, is_series: bool) -> None:
        for parser in self.parsers:
            if self.shared.is_series(parser.shape) != is_series:
                untimed = self.parsers[0] if parser.shape.timed else parser
                raise untimed.table.mistake("it has no time column; add one, or name it with --time")

    def _check_signals(self, group: Group) -> None:
        table, is_long = group[0].table, group[0].shape.tag is not None
        present = {number for parser in group for number in parser.found.values()}
        absent = [name for number, name in enumerate(self.shared.signals) if number not in present]
        lacks = f"it lacks {names.listed(map(repr, absent))}"
        if absent and self._wanted:
            hint = names.suggest(absent[0], list(self._seen) if is_long else table.columns)
            raise table.mistake(f"{lacks}, which the model needs; {hint}")
        if absent and not is_long:
            raise table.mistake(f"{lacks}, which another file has; add it, or leave it out with --ignore")
        if not present:
            raise table.mistake("it has no signals; export at least one column of readings")


def _merged(given: ReadSettings, earlier: ReadSettings, schema: Schema | None) -> ReadSettings:
    """The options that were given, over those of the model's history. Dates and decimals are seen anew."""
    earlier = replace(earlier, date_order=None, decimal=None)
    read = replace(earlier, **{name: value for name, value in asdict(given).items() if value})
    if schema:
        read = replace(read, independent=schema.period is None)
    if given.label and given.events:
        raise PlantwatchError("--label and --events both say where the faults are; give one of them")
    try:
        ZoneInfo(read.timezone or "UTC")
    except (KeyError, ValueError, OSError):
        raise PlantwatchError(
            f"--timezone: {read.timezone!r} is not a zone; name one like Europe/Berlin"
        ) from None
    try:
        "".encode(codecs.lookup(read.encoding or "utf-8").name)
    except LookupError:
        raise PlantwatchError(
            f"--encoding: {read.encoding!r} is not an encoding; name one like cp1252 or gbk"
        ) from None
    return read
