"""Learns from history what a signal is, and how it behaves while healthy."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from monitor.core.batches import concatenate, take
from monitor.core.schema import SECOND, Signal
from monitor.payloads.presets import GOOD, common_quality
from monitor.states import is_state
from offline.history import names
from offline.history.blocks import Block

MAX_CATEGORIES = 100
MAX_CODES = 12  # numbers among categories
SAMPLED_GAPS = 50_000


class Column(NamedTuple):
    """One signal's filled cells, by stretch and then time."""

    stretch: np.ndarray
    time: np.ndarray
    numbers: np.ndarray
    word: np.ndarray


def describe(name: str, unit: str, column: Column, words: Sequence[str]) -> Signal | str:
    """A numeric signal or a category, or why it is neither."""
    numbers = column.numbers[np.isfinite(column.numbers)]
    texts = {text: count for text, count in word_counts(column, words).items() if not is_state(text)}
    if not len(numbers) and not texts:
        return "has no good reading"
    # A few codes such as 1, 2, A and B are categories. Other text among numbers is a bad reading.
    worded = sum(count for text, count in texts.items() if not len(numbers) or common_quality(text) == GOOD)
    if 4 * worded <= len(numbers) or (numbers % 1).any() or len(codes := np.unique(numbers)) > MAX_CODES:
        return "numbers the rows" if _counts_rows(numbers) else Signal(name=name, unit=unit)
    categories = {*texts, *(f"{code:.0f}" for code in codes)}
    if names.key(name) in names.NOTES or len(categories) > min(MAX_CATEGORIES, max(len(column.word) / 2, 10)):
        return "is free text or an identifier"
    return Signal(name=name, categories=tuple(sorted(categories)))


def word_counts(column: Column, words: Sequence[str]) -> Counter[str]:
    counts = np.bincount(column.word[column.word > 0])
    return Counter({words[at - 1]: int(counts[at]) for at in np.flatnonzero(counts).tolist()})


def _counts_rows(numbers: np.ndarray) -> bool:
    if len(numbers) <= 20 or numbers[0] % 1 or abs(step := numbers[1] - numbers[0]) != 1:
        return False
    return bool(np.mean(np.diff(numbers) == step) > 0.95)


def is_label(name: str, column: Column) -> bool:
    """As a signal it would give the faults away, and live data would lack it."""
    return names.key(name) in names.LABEL and not (column.numbers % 1 > 0).any()


def columns(blocks: Sequence[Block], signals: int) -> Iterator[Column]:
    for parts in zip(*(_columns(block, signals) for block in blocks), strict=True):
        yield concatenate(parts)


def _columns(block: Block, signals: int) -> Iterator[Column]:
    if block.signal is None:
        block = block.take(np.argsort(block.asset, kind="stable")) if block.asset.any() else block
        for number, filled in enumerate(block.filled.T):
            column = Column(block.asset, block.time, block.numbers[:, number], block.word[:, number])
            yield column if filled.all() else take(column, filled)
        return
    order = np.lexsort((block.asset, block.signal))
    order = order[block.filled[order, 0]]
    for start, end in pairwise(np.searchsorted(block.signal[order], np.arange(signals + 1))):
        yield take(Column(block.asset, block.time, block.numbers[:, 0], block.word[:, 0]), order[start:end])


class Rhythm(NamedTuple):
    """How often a signal reports, in seconds."""

    period: float | None
    longest_wait: float  # that is no cause for concern


def rhythm(column: Column, ends: np.ndarray) -> Rhythm:
    """`ends` is each stretch's last time: a signal that has not changed since is still healthy then."""
    steps, goes_on = np.diff(column.time), column.stretch[1:] == column.stretch[:-1]
    gaps, last = steps[goes_on & (steps > 0)], np.append(np.flatnonzero(~goes_on), len(steps))
    # Stamps may be coarser than the readings, as when a spreadsheet has dropped the seconds.
    per_stamp = round(len(column.time) / (len(gaps) + len(last)))
    gaps = gaps[:: len(gaps) // SAMPLED_GAPS + 1]
    period = _usual_gap(gaps) / SECOND / (per_stamp if per_stamp > 2 else 1) if len(gaps) else None
    waits = np.append(gaps, ends[column.stretch[last]] - column.time[last]) / SECOND
    longest = 3 * float(np.quantile(waits, 0.99, method="higher"))
    # Long silences that keep coming are the signal's habit and no outage, unless it is otherwise regular.
    long = waits[waits > longest]
    if len(long) > 2 and long.sum() > 0.05 * waits.sum() and np.mean(waits > 1.5 * np.median(waits)) > 0.05:
        longest = 1.5 * float(long.max())
    return Rhythm(period, longest)


def _usual_gap(gaps: np.ndarray) -> float:
    """Readings stored on change are whole scans apart, and then it is the scan. Jitter is rounded away."""
    scan, median = np.quantile(gaps, [0.05, 0.5], method="lower").tolist()
    if median <= 20 * scan and np.mean(gaps % scan == 0) > 0.99:
        return scan
    return median if np.mean(gaps == median) > 0.5 else float(f"{median:.2g}")


def frozen_after(signal: Signal, values: np.ndarray, stretch: np.ndarray, period: float) -> float | None:
    """None for what rightly rests, such as a switch or a set point. Zero never counts as frozen."""
    same = (values[1:] == values[:-1]) & (values[1:] != 0) & (stretch[1:] == stretch[:-1])
    edges = np.flatnonzero(np.diff(same, prepend=False, append=False))
    longest = int((edges[1::2] - edges[::2]).max(initial=0)) + 1
    is_switch = not ((values > np.fmin.reduce(values)) & (values < np.fmax.reduce(values))).any()
    if signal.categories or is_switch or (same.mean() > 0.9 and longest > 0.1 * len(values)):
        return None
    return max(30 * period, 5 * longest * period, signal.max_age + period)
