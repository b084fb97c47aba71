"""Find the columns of independent rows that would let a model cheat."""

import dataclasses
import re
from collections.abc import Iterator

import msgspec
import numpy as np
import pandas as pd

from monitor.core.schema import Signal
from monitor.errors import PlantwatchError
from monitor.settings import TrainSettings
from offline.history import FAULT, NORMAL, History
from offline.metrics import roc_auc

AUDITED_ROWS = 100_000
FEWEST_ROWS = 30
IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])(id|no|nr|number|serial|index)\W*$)|[a-z](Id|ID|No)$")
NEARLY_ALL = 0.98
CHANCE = 1e-7  # of so many rows all being faults by luck
FEW_VALUES = 30
TELLING_FLAG, TELLING_NUMBER = 0.97, 0.998  # ROC AUC of one column alone


def screen(history: History, settings: TrainSettings) -> History:
    """Leave out identifiers and columns that only record the outcome, and say so in the history's summary."""
    schema = history.schema
    if unknown := sorted({*settings.keep} - {*schema.names}):
        raise PlantwatchError(
            f"--keep: no signal is called {unknown[0]!r}; there are {', '.join(schema.names)}"
        )
    if schema.period is not None:
        return history
    wanted = {*settings.keep, *settings.signals, schema.running.signal if schema.running else None}
    wanted |= {name for ratio in settings.ratios for name in (ratio.numerator, ratio.denominator)}
    causes = {
        signal.name: cause
        for signal, column, labels in _columns(history)
        if signal.name not in wanted
        and (cause := _identifies(signal, column) or _records_outcome(column, labels))
    }
    kept = [at for at, name in enumerate(schema.names) if name not in causes]
    if not causes or not kept:
        return history
    said = [
        f"Left out {name}: {cause}. To learn from it anyway, use --keep." for name, cause in causes.items()
    ]
    values, read = np.ascontiguousarray(history.records.values[:, kept]), history.layout.read
    read = msgspec.structs.replace(read, ignore=(*read.ignore, *causes))
    return dataclasses.replace(
        history,
        schema=msgspec.structs.replace(schema, signals=tuple(schema.signals[at] for at in kept)),
        records=history.records._replace(values=values),
        usable=history.usable & np.isfinite(values).any(axis=1),
        layout=msgspec.structs.replace(history.layout, read=read),
        summary=[*history.summary, *said],
    )


def suspicions(history: History) -> list[str]:
    """Name the columns that tell the label almost alone. A sound sensor may, so they stay in."""
    return [
        f"{signal.name} alone all but gives the label away. If it is only known after a fault, "
        "the cost is too good to be true: leave it out with --ignore."
        for signal, column, labels in _columns(history)
        if labels is not None and _tells_alone(signal, column, labels)
    ]


def _columns(history: History) -> Iterator[tuple[Signal, np.ndarray, np.ndarray | None]]:
    rows = np.flatnonzero(history.usable)
    if len(rows) > AUDITED_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(rows, AUDITED_ROWS, replace=False))
    labels = None if history.labels is None else history.labels[rows]
    for at, signal in enumerate(history.schema.signals):
        yield signal, history.records.values[rows, at], labels


def _identifies(signal: Signal, column: np.ndarray) -> str | None:
    """A measurement in whole numbers repeats itself, unless its range is far wider than the rows are many."""
    column = column[np.isfinite(column)]
    if len(column) < FEWEST_ROWS or (column != column.round()).any():
        return None
    if len(np.unique(column)) < NEARLY_ALL * len(column):
        return None
    counts_up = np.mean(np.diff(column) > 0) >= NEARLY_ALL and np.median(np.diff(column)) < FEWEST_ROWS
    if counts_up or np.ptp(column) < 3 * len(column) or IDENTIFIER_NAME.search(signal.name):
        return "it differs in every row, like an identifier"
    return None


def _records_outcome(column: np.ndarray, labels: np.ndarray | None) -> str | None:
    """Such as a fault code or downtime: one value or a blank on normal rows, and others on faults."""
    if labels is None or not (labels == NORMAL).any():
        return None
    code, labels = pd.factorize(column[labels >= 0], use_na_sentinel=False)[0], labels[labels >= 0]
    departs = labels[code != np.bincount(code[labels == NORMAL]).argmax()]
    faults = np.count_nonzero(departs == FAULT)
    if faults >= NEARLY_ALL * len(departs) and np.mean(labels == FAULT) ** faults < CHANCE:
        return "it changes only on faults, so it gives the label away"
    return None


def _tells_alone(signal: Signal, column: np.ndarray, labels: np.ndarray) -> bool:
    column, labels = column[labels >= 0], labels[labels >= 0]
    code, values = pd.factorize(column, use_na_sentinel=False)
    if len(values) <= len(column) / 20 and (signal.categories or len(values) <= FEW_VALUES):
        return roc_auc(labels, (np.bincount(code, labels) / np.bincount(code))[code]) >= TELLING_FLAG
    blank = np.isnan(column)
    if abs(roc_auc(labels, blank * 1.0) - 0.5) + 0.5 >= TELLING_FLAG:
        return True
    both = len(np.unique(labels[~blank])) == 2
    return both and abs(roc_auc(labels, column) - 0.5) + 0.5 >= TELLING_NUMBER
