"""Turns sources into a History, through the same join and data checks as live data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import structs

from monitor.core.batches import Records, State, concatenate, take
from monitor.core.engine import Gate
from monitor.core.join import USED
from monitor.core.schema import Schema, Signal
from monitor.csv_output import NO_TIME
from monitor.errors import PlantwatchError
from monitor.settings import ReadSettings, TrainSettings
from offline.history import arrange, labels, learn, names, summary
from offline.history.blocks import Block, combined
from offline.history.events import label_by_events, read_events
from offline.history.reader import Reader
from offline.history.types import History, Layout, Source


class Joined(NamedTuple):
    """Records by stretch and time."""

    records: Records
    state: np.ndarray
    reason: np.ndarray
    label: np.ndarray
    repeats: int


def read_history(
    sources: Sequence[Source], settings: TrainSettings, like: tuple[Schema, Layout] | None = None
) -> History:
    """With `like`, the sources are read as a trained model's were and keep its schema."""
    reader = Reader(sources, settings.read, like)
    blocks, assets = _stretches(reader)
    meaning = _label_meanings(reader, settings.read, strict=not like)
    if like:
        schema, joined = like[0], _join(blocks, like[0], meaning)
    else:
        schema, joined = _learn(reader, blocks, settings, meaning)
    reader.shared.tally.drop("repeated row", joined.repeats)

    read, notes = reader.shared.read, list[str]()
    found = None if meaning is None else joined.label
    if settings.read.events or (read.events and found is None and Path(read.events).is_file()):
        found = _event_labels(reader, assets, joined.records, notes, strict=not like)
    records = joined.records
    if not schema.period and (records.time == NO_TIME).any():
        records = records._replace(time=np.arange(len(records.time)))
    history = History(
        schema=schema,
        records=records,
        assets=assets,
        usable=joined.state == State.NORMAL,
        labels=found,
        layout=reader.layout(),
    )
    unusable = Counter(np.where(joined.state == State.BAD_DATA, joined.reason, "")[~history.usable].tolist())
    lines = summary.describe(reader, history, meaning, unusable) + notes
    if not like and not history.usable.any():
        raise PlantwatchError(
            f"{_place(reader)}: no record is fit to train on; leave out what is wrong with --ignore. {lines[-1]}"
        )
    return replace(history, summary=lines)


def _place(reader: Reader) -> str:
    return names.listed((parser.table.name for parser in reader.parsers), 3)


def _stretches(reader: Reader) -> tuple[list[Block], list[str]]:
    """One block for each group of tables, a series in time order. Their `asset` now numbers the stretches."""
    blocks: list[Block] = []
    assets: list[str] = []
    words: dict[str, int] = {}
    for group in reader.groups:
        block = combined(list(reader.blocks(group)))
        if reader.is_series:
            block = block.take(block.time != NO_TIME)
            if (np.diff(block.time) < 0).any():
                block = block.take(arrange.time_order(block))
        known = list(reader.shared.assets)
        present = sorted(np.flatnonzero(np.bincount(block.asset)).tolist(), key=known.__getitem__)
        stretch = np.zeros(len(known), np.int32)
        stretch[present] = len(assets) + np.arange(len(present))
        assets += [known[asset] for asset in present]
        blocks.append(replace(block.reworded(words), asset=stretch[block.asset]))
    return [replace(block, words=list(words)) for block in blocks], assets


def _label_meanings(reader: Reader, given: ReadSettings, strict: bool) -> np.ndarray | None:
    read, first = reader.shared.read, reader.parsers[0].table
    if not any(parser.shape.label is not None or parser.label_tag for parser in reader.parsers):
        if given.label:
            raise first.mistake(
                f"there is no column {given.label!r} for --label; {names.suggest(given.label, first.columns)}"
            )
        if given.positive and strict:
            raise PlantwatchError("--positive names a label; name its column with --label")
        return None
    if given.events:
        return None
    place = f"{_place(reader)}, column {read.label!r}"
    return labels.decode(list(reader.shared.labels), read.positive, strict=strict, place=place)


def _event_labels(
    reader: Reader, assets: list[str], records: Records, notes: list[str], strict: bool
) -> np.ndarray | None:
    path = Path(reader.shared.read.events or "")
    if not all(parser.shape.timed for parser in reader.parsers):
        raise PlantwatchError(
            f"{_place(reader)}: --events needs times in the history; name their column with --time"
        )
    events = read_events(path, reader.shared)
    found, unused = label_by_events(events, assets, records.asset, records.time)
    if unused == len(events):
        if strict:
            raise PlantwatchError(
                f"{path}: no event covers any record; the history is of {names.listed(dict.fromkeys(assets), 3)}, "
                f"{summary.span(records.time)}; check the events' times and assets, and --timezone"
            )
        return None
    notes += [
        f"Events that cover no record: {unused:,} of {len(events):,}; check their times and assets."
    ] * bool(unused)
    return found


def _join(blocks: Sequence[Block], schema: Schema, meaning: np.ndarray | None) -> Joined:
    parts, repeats = [], 0
    for block in blocks:
        gate, signals = Gate(schema), len(schema.signals)
        rows = block if schema.period else replace(block, time=np.arange(len(block)))
        made, used = [], []
        for readings, now in arrange.pushes(arrange.gathered(arrange.slices(rows), signals), schema):
            records, state, reason, fate = gate.push(readings, now)
            made.append((*records, state, reason))
            used.append(
                (fate if block.signal is not None and not readings.whole.any() else fate[::signals]) == USED
            )
        if not made:
            continue
        asset, time, values, state, reason = map(np.concatenate, zip(*made, strict=True))
        kept = np.concatenate(used)
        repeats += np.count_nonzero(~kept)
        if meaning is None:
            label = np.zeros(len(time), np.int8)
        elif block.signal is None:
            label = meaning[block.label[kept]]
        else:
            label = labels.held_forward(block, meaning, asset, time)
        order = np.argsort(asset, kind="stable") if schema.period and asset.any() else slice(None)
        records = take(Records(asset, time if schema.period else block.time, values), order)
        parts.append((records, state[order], reason[order], label[order]))
    all_records, *others = zip(*parts, strict=True)
    state, reason, label = map(np.concatenate, others)
    return Joined(concatenate(all_records), state, reason, label, int(repeats))


def _learn(
    reader: Reader, blocks: list[Block], settings: TrainSettings, meaning: np.ndarray | None
) -> tuple[Schema, Joined]:
    found, tally = reader.shared.signals, reader.shared.tally
    period, signals = _learn_signals(reader, blocks)
    while True:
        if not signals:
            raise PlantwatchError(
                f"{_place(reader)}: it has no usable signal; export columns of readings. {' '.join(tally.lines())}"
            )
        # By name, so that neither the order of columns nor that of long rows can change a model.
        order = sorted(signals, key=lambda number: names.natural(found[number]))
        chosen = (
            blocks
            if order == list(range(len(found)))
            else [block.only(order, len(found)) for block in blocks]
        )
        schema = Schema(signals=tuple(signals[number] for number in order), period=period)
        joined = _join(chosen, learn.with_settings(schema, settings), meaning)
        absent = np.isnan(joined.records.values).mean(axis=0) if period else np.zeros(len(order))
        # One signal that is mostly absent would take the others' records with it.
        sparse = [number for number, share in zip(order, absent, strict=True) if share > absent.min() + 0.5]
        if not sparse:
            break
        for number in sparse:
            tally.columns[signals.pop(number).name] = "has no good reading most of the time"
    if period:
        learned = (
            structs.replace(signal, frozen_after=learn.frozen_after(signal, joined.records, number, period))
            for number, signal in enumerate(schema.signals)
        )
        schema = structs.replace(schema, signals=tuple(learned))
    return learn.with_settings(schema, settings), joined


def _learn_signals(reader: Reader, blocks: list[Block]) -> tuple[float | None, dict[int, Signal]]:
    found = reader.shared.signals
    units = {found[n]: unit for parser in reader.parsers for n, unit in parser.numbers.units.items()}
    places = learn.columns_of(blocks, len(found))
    signals: dict[int, Signal] = {}
    spacings = []
    for number, name in enumerate(found):
        column = learn.column_at(places[number])
        signal = learn.describe(name, units.get(name) or reader.units[name], column, blocks[0].words)
        if not reader.shared.read.label and learn.is_label(name, column):
            signal = "looks like a label, for --label"
        if isinstance(signal, str):
            reader.shared.tally.columns[name] = signal
        else:
            signals[number] = signal
            spacings.append(learn.usual_gap(column.stretch, column.time) if reader.is_series else None)
    if not reader.is_series or not signals:
        return None, signals
    if not (period := reader.shared.read.period or min(filter(None, spacings), default=None)):
        raise PlantwatchError(
            f"{_place(reader)}: its times never advance; choose a column with --time, or give --independent"
        )
    ends = np.full(max(block.asset.max(initial=0) for block in blocks) + 1, NO_TIME)
    for block in blocks:
        np.maximum.at(ends, block.asset, block.time)
    for number, signal in signals.items():
        signals[number] = structs.replace(
            signal, max_age=learn.max_age(learn.column_at(places[number]), period, ends)
        )
    return period, signals
