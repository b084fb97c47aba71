"""Makes records of blocks, through the same join and data checks as live data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from monitor.core.batches import Records, State, concatenate, take
from monitor.core.engine import Gate
from monitor.core.join import USED
from monitor.core.schema import Schema
from offline.history import arrange, labels
from offline.history.blocks import NO_SIGNAL, Block


class Joined(NamedTuple):
    """A series by stretch and time, or independent rows as they came."""

    records: Records
    usable: np.ndarray
    label: np.ndarray
    unfit: Counter[str]  # records, by cause
    repeats: int


def join(blocks: Sequence[Block], schema: Schema, meaning: np.ndarray | None) -> Joined:
    """`meaning` decodes the blocks' labels."""
    parts = [_join_one(block, schema, meaning) for block in blocks]
    records, usable, label, unfit, repeats = zip(*parts, strict=True)
    return Joined(
        concatenate(records),
        np.concatenate(usable),
        np.concatenate(label),
        sum(unfit, Counter()),
        sum(repeats),
    )


def _join_one(block: Block, schema: Schema, meaning: np.ndarray | None) -> Joined:
    gate, signals = Gate(schema), len(schema.signals)
    # Independent rows may well be alike, so each is given a time of its own.
    rows = block if schema.period else replace(block, time=np.arange(len(block)))
    made, fit, used, unfit = [], [], [], Counter[str]()
    for readings, now in arrange.pushes(arrange.gathered(arrange.slices(rows), signals), schema):
        records, state, reason, fate = gate.push(readings, now)
        made.append(records)
        fit.append(state == State.NORMAL)
        used.append(
            fate[::signals] == USED if block.signal is None else (fate == USED) & ~np.isnan(readings.value)
        )
        unfit.update(cause or "the asset is stopped or starting" for cause in reason[~fit[-1]].tolist())
    records, usable, kept = concatenate(made), np.concatenate(fit), np.concatenate(used)
    offered = len(block) if block.signal is None else (block.filled[:, 0] & (block.signal != NO_SIGNAL)).sum()
    if meaning is None:
        label = np.zeros(len(usable), np.int8)
    elif block.signal is None:
        label = meaning[block.label[kept]]
    else:
        label = labels.held_forward(block, meaning, records.asset, records.time)
    if not schema.period:
        records = records._replace(time=block.time)
    elif (records.asset[1:] < records.asset[:-1]).any():
        order = np.argsort(records.asset, kind="stable")
        records, usable, label = take(records, order), usable[order], label[order]
    return Joined(records, usable, label, unfit, int(offered - kept.sum()))
