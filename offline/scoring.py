"""Runs a trained model over files."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from itertools import chain
from typing import NamedTuple, TextIO

import numpy as np
import pandas as pd

from monitor import csv_output
from monitor.core.batches import BAD, STATE_NAMES, Records, Scored, State, as_readings, concatenate, take
from monitor.core.engine import Engine
from monitor.core.join import USED
from monitor.core.model import Model
from monitor.csv_output import NO_TIME
from monitor.settings import ReadSettings
from offline.history import History, Layout, Source, arrange
from offline.history.blocks import Block, combined
from offline.history.reader import Group, Reader

log = logging.getLogger(__name__)
UNPLACED = "the row has no readable time or asset"


class Verdicts(NamedTuple):
    """The columns that `score` writes."""

    time: np.ndarray
    asset: np.ndarray
    score: np.ndarray
    alarm: np.ndarray
    state: np.ndarray
    reason: np.ndarray


class RowScorer:
    """Gives exactly one result for each complete row, a repeat sharing that of its asset's row before."""

    def __init__(self, model: Model) -> None:
        self._engine = Engine(model)
        self._rows = 0
        self._latest: Scored | None = None  # each asset's last result

    def push(self, rows: Records) -> Scored:
        count, signals = rows.values.shape
        # Independent rows may well be alike, so each is given a time of its own.
        time = rows.time if self._engine.model.schema.period else self._rows + np.arange(count)
        self._rows += count
        scored, fate = self._engine.push(as_readings(rows._replace(time=time)))
        used = fate[::signals] == USED
        known = concatenate([self._latest, scored]) if self._latest else scored
        self._latest = take(known, ~pd.Series(known.asset).duplicated(keep="last").to_numpy())
        if not used.all():
            earlier = known.asset[: len(known.asset) - len(scored.asset)]
            fresh = np.append(np.ones(len(earlier), bool), used)
            places = (
                pd.Series(fresh.cumsum() - 1).where(fresh).groupby(np.append(earlier, rows.asset)).ffill()
            )
            scored = take(known, places.to_numpy(np.int64)[len(earlier) :])
            scored.change[~used] = 0
        return scored._replace(time=rows.time)


def backtest(model: Model, history: History) -> Scored:
    """What the model makes of each of the history's records."""
    records, scorer = history.records, RowScorer(model)
    step = max(arrange.BATCH_CELLS // records.values.shape[1], 1)
    parts = []
    for start in range(0, len(records.time) or 1, step):
        part = take(records, slice(start, start + step))
        if model.schema.period:  # They are joined already, so what is absent must not be held again.
            part = part._replace(values=np.where(np.isnan(part.values), BAD, part.values))
        parts.append(scorer.push(part))
    return concatenate(parts)


def score_frame(model: Model, layout: Layout, sources: Sequence[Source]) -> pd.DataFrame:
    reader = Reader(sources, ReadSettings(), (model.schema, layout), labelled=False)
    found = concatenate([part for group in reader.groups for part in _read_whole(model, reader, group)])
    _report(reader)
    return pd.DataFrame(
        {
            "time": pd.to_datetime(found.time.astype("datetime64[us]"), utc=True),
            "asset": np.array(list(reader.shared.assets), object)[found.asset],
            "score": found.score,
            "alarm": found.alarm.astype(int),
            "state": np.array(STATE_NAMES, object)[found.state],
            "reason": found.reason,
        }
    )


def write_scores(
    model: Model, layout: Layout, sources: Sequence[Source], out: TextIO, read: ReadSettings | None = None
) -> None:
    """`out` must be seekable: a file that turns out not to be in time order is begun again."""
    reader = Reader(sources, read or ReadSettings(), (model.schema, layout), labelled=False)

    def write(parts: Iterable[Verdicts]) -> None:
        for part in parts:
            names = np.array(list(reader.shared.assets), object)[part.asset]
            csv_output.write_records(out, **part._replace(asset=names)._asdict())

    csv_output.write_row(out, csv_output.COLUMNS)
    for group in reader.groups:
        start, tally = out.tell(), deepcopy(reader.shared.tally)
        blocks = reader.blocks(group)
        try:
            write(_verdicts(model, map(arrange.Order().checked, blocks) if reader.is_series else blocks))
        except arrange.OutOfOrderError:
            out.seek(start)
            out.truncate()
            reader.shared.tally = tally
            write(_read_whole(model, reader, group))
    _report(reader)


def _report(reader: Reader) -> None:
    for line in reader.shared.tally.row_lines():
        log.warning(line)


def _read_whole(model: Model, reader: Reader, group: Group) -> Iterator[Verdicts]:
    block = combined(list(reader.blocks(group)))
    order = arrange.time_order(block) if reader.is_series else np.arange(len(block))
    parts = _verdicts(model, arrange.slices(block.take(order)))
    if block.signal is None:
        whole, place = concatenate(list(parts)), np.argsort(order)
        parts = (take(whole, rows) for rows in np.array_split(place, len(place) // arrange.BATCH_CELLS + 1))
    return parts


def _verdicts(model: Model, blocks: Iterable[Block]) -> Iterator[Verdicts]:
    """For blocks that are in time order."""
    schema = model.schema
    blocks = arrange.gathered(blocks, len(schema.signals))
    if (first := next(blocks, None)) is None:
        return
    blocks = chain([first], blocks)
    if first.signal is not None:
        engine = Engine(model)
        for readings, now in arrange.pushes(blocks, schema):
            verdicts = _shown(engine.push(readings, now)[0])
            yield take(verdicts, np.lexsort((verdicts.asset, verdicts.time)))
        return
    scorer = RowScorer(model)
    for block in blocks:
        placed = block.time != NO_TIME if schema.period else np.ones(len(block), bool)
        rows = block.take(placed)
        verdicts = _shown(scorer.push(Records(rows.asset, rows.time, rows.values(schema))))
        yield verdicts if placed.all() else _with_unplaced(verdicts, placed, block.asset)


def _with_unplaced(verdicts: Verdicts, placed: np.ndarray, asset: np.ndarray) -> Verdicts:
    blanks = NO_TIME, asset, np.nan, False, State.BAD_DATA, UNPLACED
    columns = [np.full(len(placed), blank, own.dtype) for blank, own in zip(blanks, verdicts, strict=True)]
    for column, own in zip(columns, verdicts, strict=True):
        column[placed] = own
    return Verdicts(*columns)


def _shown(scored: Scored) -> Verdicts:
    return Verdicts(*(getattr(scored, name) for name in Verdicts._fields))
