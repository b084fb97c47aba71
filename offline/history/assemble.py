"""Turns sources into a History, through the same join and data checks as live data."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from monitor.core.batches import Records
from monitor.core.schema import Schema
from monitor.csv_output import NO_TIME
from monitor.errors import PlantwatchError
from monitor.settings import ReadSettings, TrainSettings
from offline.history import arrange, labels, names, summary
from offline.history.blocks import Block, combined
from offline.history.events import label_by_events, read_events
from offline.history.joining import join
from offline.history.reader import Reader
from offline.history.schema import learn_schema
from offline.history.types import History, Layout, Source


def read_history(
    sources: Sequence[Source], settings: TrainSettings, like: tuple[Schema, Layout] | None = None
) -> History:
    """With `like`, the sources are read as a trained model's were and keep its schema."""
    reader = Reader(sources, settings.read, like)
    blocks, assets = _stretches(reader)
    meaning = _label_meanings(reader, settings.read, strict=not like)
    if like:
        schema, joined = like[0], join(blocks, like[0], meaning)
    else:
        schema, joined = learn_schema(reader, blocks, settings, meaning)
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
        usable=joined.usable,
        labels=found,
        layout=reader.layout(),
    )
    lines = summary.describe(reader, history, meaning, joined.unfit) + notes
    if not like and not history.usable.any():
        remedy = "leave out the signal at fault with --ignore"
        raise PlantwatchError(f"{reader.place}: no record is fit to train on; {remedy}. {lines[-1]}")
    return replace(history, summary=lines)


def _stretches(reader: Reader) -> tuple[list[Block], list[str]]:
    """One block for each group of tables, a series in time order. Their `asset` now numbers the stretches."""
    blocks: list[Block] = []
    assets: list[str] = []
    words: dict[str, int] = {}
    for group in reader.groups:
        block = combined(list(reader.blocks(group)))
        if reader.is_series:
            block = block.take(block.time != NO_TIME)
            if (block.time[1:] < block.time[:-1]).any():
                block = block.take(arrange.time_order(block))
        if not len(block) or not block.filled.any():
            raise group[0].table.mistake("it has no readings; export it again")
        known = list(reader.shared.assets)
        present = sorted(np.flatnonzero(np.bincount(block.asset)).tolist(), key=known.__getitem__)
        stretch = np.zeros(len(known), np.int32)
        stretch[present] = len(assets) + np.arange(len(present))
        assets += [known[asset] for asset in present]
        blocks.append(replace(block.reworded(words), asset=stretch[block.asset]))
    _refuse_unnamed_tags(reader, blocks, assets)
    return [replace(block, words=list(words)) for block in blocks], assets


def _refuse_unnamed_tags(reader: Reader, blocks: list[Block], assets: list[str]) -> None:
    """Files that each have one column `value`, over the same time, are different tags and not one signal."""
    signals = reader.shared.signals
    if len(signals) == 1 and names.key(signals[0]) in names.VALUE and len(set(assets)) == 1 < len(blocks):
        starts, ends = zip(*((block.time[0], block.time[-1]) for block in blocks), strict=True)
        if reader.parsers[0].shape.timed and reader.is_series and max(starts) < min(ends):
            raise PlantwatchError(
                f"{reader.place}: each has {signals[0]!r} over the same time; name each after its tag"
            )


def _label_meanings(reader: Reader, given: ReadSettings, strict: bool) -> np.ndarray | None:
    read, first = reader.shared.read, reader.parsers[0].table
    if not any(parser.shape.label is not None or parser.label_tag for parser in reader.parsers):
        if given.label:
            raise first.lacks(given.label, "--label")
        if given.positive and strict:
            raise PlantwatchError("--positive names a label; name its column with --label")
        return None
    if given.events:
        return None
    place = f"{reader.place}, column {read.label!r}"
    return labels.decode(list(reader.shared.labels), read.positive, strict=strict, place=place)


def _event_labels(
    reader: Reader, assets: list[str], records: Records, notes: list[str], strict: bool
) -> np.ndarray | None:
    path = Path(reader.shared.read.events or "")
    if not all(parser.shape.timed for parser in reader.parsers):
        raise PlantwatchError(
            f"{reader.place}: --events needs times in the history; name their column with --time"
        )
    events = read_events(path, reader.shared)
    found, unused = label_by_events(events, assets, records.asset, records.time)
    history = f"{names.listed(dict.fromkeys(assets), 3)}, {summary.span(records.time)}"
    if len(unused) == len(events):
        if strict:
            raise PlantwatchError(
                f"{path}: no event covers any record; the history is of {history}; "
                "check the events' times and assets, and --timezone"
            )
        return None
    if unused:
        first = min(unused, key=lambda event: event.row)
        whose = f", for {first.asset!r}" if first.asset else ""
        notes.append(
            f"Events that cover no record: {len(unused):,} of {len(events):,} "
            f"(first in {path}, row {first.row}{whose}); the history is of {history}."
        )
    return found
