"""Learns a schema from history: what each signal is, and how it behaves while healthy."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from monitor.core.batches import Records
from monitor.core.schema import SECOND, Running, Schema, Signal
from monitor.errors import PlantwatchError
from monitor.settings import TrainSettings
from monitor.states import is_state
from offline.history import names
from offline.history.blocks import Block

MAX_CATEGORIES = 100
HOLD_OFF_PERIODS = 10


class Column(NamedTuple):
    """One signal's filled cells, by stretch and then time."""

    stretch: np.ndarray
    time: np.ndarray
    numbers: np.ndarray
    word: np.ndarray


def describe(name: str, unit: str, column: Column, words: Sequence[str]) -> Signal | str:
    """A numeric signal or a category, or why it is neither."""
    numbers = column.numbers[np.isfinite(column.numbers)]
    counts = np.bincount(column.word)
    texts = [(words[at - 1], counts[at]) for at in np.flatnonzero(counts).tolist() if at]
    texts = [(text, count) for text, count in texts if not is_state(text)]
    worded = sum(count for _, count in texts)
    if not worded + len(numbers):
        return "has no good reading"
    if worded <= len(numbers) or (numbers % 1).any() or len(np.unique(numbers)) > MAX_CATEGORIES / 4:
        counts_rows = len(numbers) > 20 and numbers[0] % 1 == 0 and abs(numbers[1] - numbers[0]) == 1
        steps = np.diff(numbers) if counts_rows else np.zeros(1)
        return (
            "numbers the rows"
            if max(np.mean(steps == 1), np.mean(steps == -1)) > 0.95
            else Signal(name=name, unit=unit)
        )
    categories = {text for text, _ in texts} | {f"{number:.0f}" for number in np.unique(numbers)}
    if names.key(name) in names.NOTES or len(categories) > min(MAX_CATEGORIES, max(len(column.word) / 2, 10)):
        return "is free text or an identifier"
    return Signal(name=name, categories=tuple(sorted(categories)))


def is_label(name: str, column: Column) -> bool:
    """As a signal it would give the faults away, and live data would lack it."""
    return names.key(name) in names.LABEL and not (column.numbers % 1 > 0).any()


def columns_of(blocks: Sequence[Block], signals: int) -> list[list[tuple[Block, Any]]]:
    """For each signal, where its filled cells are in each block."""
    places: list[list[tuple[Block, Any]]] = [[] for _ in range(signals)]
    for block in blocks:
        order = np.argsort(block.asset, kind="stable").astype(np.int32)
        filled = block.filled
        if block.signal is None:
            for number, own in enumerate(places):
                own.append((block, (order[filled[order, number]], number)))
        else:
            order = order[filled[order, 0]]
            order = order[np.argsort(block.signal[order], kind="stable")]
            edges = np.searchsorted(block.signal[order], np.arange(signals + 1))
            for number, own in enumerate(places):
                own.append((block, (order[edges[number] : edges[number + 1]], 0)))
    return places


def column_at(places: list[tuple[Block, Any]]) -> Column:
    parts = [(b.asset[at[0]], b.time[at[0]], b.numbers[at], b.word[at]) for b, at in places]
    return Column(*map(np.concatenate, zip(*parts, strict=True)))


def gaps(stretch: np.ndarray, time: np.ndarray) -> np.ndarray:
    steps = np.diff(time)
    return steps[(steps > 0) & (np.diff(stretch) == 0)]


def usual_gap(stretch: np.ndarray, time: np.ndarray) -> float | None:
    """In seconds. Readings stored on change are whole scans apart, and then it is the scan."""
    if not len(steps := gaps(stretch, time)):
        return None
    scan, median = np.quantile(steps, [0.05, 0.5], method="lower")
    if median <= 20 * scan and np.mean(steps % scan == 0) > 0.99:
        gap = scan
    else:
        gap = median if np.mean(steps == median) > 0.5 else float(f"{median:.2g}")
    # Stamps may be coarser than the readings, as when a spreadsheet has dropped the seconds.
    per_stamp = round((len(time) - np.count_nonzero(np.diff(stretch))) / (len(steps) + 1))
    return float(gap) / SECOND / (per_stamp if per_stamp > 2 else 1)


def max_age(column: Column, period: float, ends: np.ndarray) -> float:
    """`ends` is each stretch's last time, as a signal that has not changed since is still healthy then."""
    last = np.flatnonzero(np.diff(column.stretch, append=-1))
    waits = (
        np.append(gaps(column.stretch, column.time), ends[column.stretch[last]] - column.time[last]) / SECOND
    )
    age = max(5 * period, 3 * float(np.quantile(waits, 0.99, method="higher")))
    # Long silences that keep coming are the signal's habit and not an outage, unless it is otherwise regular.
    long = waits[waits > age]
    irregular = np.mean(waits > 1.5 * np.median(waits)) > 0.05
    return 1.5 * float(long.max()) if irregular and len(long) > 2 and long.sum() > 0.05 * waits.sum() else age


def frozen_after(signal: Signal, records: Records, number: int, period: float) -> float | None:
    """None for what rightly rests, such as a switch or a set point. Zero never counts as frozen."""
    values = records.values[:, number]
    same = (values[1:] == values[:-1]) & (values[1:] != 0) & (np.diff(records.asset) == 0)
    longest = int(np.diff(np.flatnonzero(np.concatenate([[True], ~same, [True]]))).max())
    present = values[np.isfinite(values)]
    two_valued = len(present) and ((present == present.min()) | (present == present.max())).all()
    if signal.categories or two_valued or (np.mean(same) > 0.9 and longest > 0.1 * len(values)):
        return None
    return max(30 * period, 5 * longest * period, signal.max_age + period)


def with_settings(schema: Schema, settings: TrainSettings) -> Schema:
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
