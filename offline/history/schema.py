"""Chooses a new model's signals and period."""

import numpy as np
from msgspec.structs import replace

from monitor.core.schema import Running, Schema, Signal
from monitor.csv_output import NO_TIME
from monitor.errors import PlantwatchError
from monitor.settings import TrainSettings
from offline.history import learn, names
from offline.history.blocks import Block
from offline.history.joining import Joined, join
from offline.history.reader import Reader

HOLD_OFF_PERIODS = 10
MAX_AGE_PERIODS = 5  # at least


def learn_schema(
    reader: Reader, blocks: list[Block], settings: TrainSettings, meaning: np.ndarray | None
) -> tuple[Schema, Joined]:
    found, tally = reader.shared.signals, reader.shared.tally
    period, signals = _candidates(reader, blocks)
    while True:
        # By name, so that neither the order of columns nor that of long rows can change a model.
        order = sorted(signals, key=lambda number: names.natural(found[number]))
        schema = Schema(signals=tuple(signals[number] for number in order), period=period)
        joined = join(
            [block.only(order, len(found)) for block in blocks], _with_settings(schema, settings), meaning
        )
        if not period or joined.usable.mean() > 0.5:
            break
        # One signal that is mostly absent would take the others' records with it.
        absent = np.isnan(joined.records.values).mean(axis=0)
        if not (sparse := np.array(order)[absent > absent.min() + 0.5].tolist()):
            break
        for number in sparse:
            tally.columns[signals.pop(number).name] = "has no good reading most of the time"
    if period:
        stretch, _, values = joined.records
        learned = (
            replace(signal, frozen_after=learn.frozen_after(signal, column.copy(), stretch, period))
            for signal, column in zip(schema.signals, values.T, strict=True)
        )
        schema = replace(schema, signals=tuple(learned))
    return _with_settings(schema, settings), joined


def _candidates(reader: Reader, blocks: list[Block]) -> tuple[float | None, dict[int, Signal]]:
    shared = reader.shared
    units = {number: unit for parser in reader.parsers for number, unit in parser.numbers.units.items()}
    ends = np.full(max(block.asset.max() for block in blocks) + 1, NO_TIME)
    for block in blocks:
        np.maximum.at(ends, block.asset, block.time)
    signals, rhythms = dict[int, Signal](), dict[int, learn.Rhythm]()
    for number, column in enumerate(learn.columns(blocks, len(shared.signals))):
        name = shared.signals[number]
        signal = learn.describe(name, units.get(number) or reader.units[name], column, blocks[0].words)
        if not shared.read.label and learn.is_label(name, column):
            signal = "looks like a label, for --label"
        elif isinstance(signal, Signal) and len(signal.categories) == 1 and blocks[0].signal is None:
            signal = "is always the same text"
        if isinstance(signal, str):
            shared.tally.columns[name] = signal
            continue
        signals[number] = signal
        if not signal.categories:
            shared.tally.bad_texts += learn.word_counts(column, blocks[0].words)
        if reader.is_series:
            rhythms[number] = learn.rhythm(column, ends)
    if not signals:
        unused = " ".join(shared.tally.lines())
        raise PlantwatchError(
            f"{reader.place}: it has no usable signal; export columns of readings. {unused}"
        )
    if not reader.is_series:
        return None, signals
    if not (
        period := shared.read.period or min((r.period for r in rhythms.values() if r.period), default=None)
    ):
        raise PlantwatchError(
            f"{reader.place}: its times never advance; choose a column with --time, or give --independent"
        )
    ages = {number: max(MAX_AGE_PERIODS * period, rhythm.longest_wait) for number, rhythm in rhythms.items()}
    return period, {number: replace(signal, max_age=ages[number]) for number, signal in signals.items()}


def _with_settings(schema: Schema, settings: TrainSettings) -> Schema:
    """What the user has said of a signal replaces what was learned."""
    signals = list(schema.signals)
    for name, stated in settings.signals.items():
        at = _position(schema, name, "signals")
        fields = ("unit", "valid_min", "valid_max", "max_age", "frozen_after")
        signals[at] = replace(
            signals[at], **{f: value for f in fields if (value := getattr(stated, f)) is not None}
        )
    running = None
    if condition := settings.running:
        hold_off = (
            HOLD_OFF_PERIODS * (schema.period or 0) if condition.hold_off is None else condition.hold_off
        )
        signal = schema.names[_position(schema, condition.signal, "running.signal")]
        running = Running(signal=signal, above=condition.above, below=condition.below, hold_off=hold_off)
    return replace(schema, signals=tuple(signals), running=running)


def _position(schema: Schema, name: str, key: str) -> int:
    if (at := names.find(name, schema.names)) is None:
        raise PlantwatchError(
            f"{key}: the history has no signal {name!r}; {names.suggest(name, schema.names)}"
        )
    return at
