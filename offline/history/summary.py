"""Says in a few lines how history was read."""

from collections import Counter

import numpy as np

from monitor.units import format_duration, format_time
from offline.history.names import counted, listed
from offline.history.reader import Reader
from offline.history.types import FAULT, UNKNOWN, History

NAMED_CAUSES = 3


def span(time: np.ndarray) -> str:
    return f"from {format_time(time.min())} to {format_time(time.max())}"


def describe(
    reader: Reader, history: History, meaning: np.ndarray | None, unusable: Counter[str]
) -> list[str]:
    """`unusable` counts records by cause."""
    signals = [
        f"{signal.name} ({len(signal.categories)} categories)" if signal.categories else signal.name
        for signal in history.schema.signals
    ]
    lines = [_extent(reader, history), f"{counted(len(signals), 'signal')}: {listed(signals, 12)}."]
    if history.labels is not None:
        lines.append(_faults(reader, history, history.labels, meaning))
    if reader.shared.calendar.local and not reader.shared.read.timezone:
        lines.append("The times name no zone and were read as UTC; --timezone changes that.")
    records = history.records
    alike = np.sum((records.time[1:] == records.time[:-1]) & (records.asset[1:] == records.asset[:-1]))
    if alike and history.schema.period:
        lines.append(
            f"Kept {counted(int(alike), 'record')} with the time of the one before, but other values."
        )
    lines += reader.shared.tally.lines()
    if unusable:
        causes = [f"{n:,} where {cause}" for cause, n in unusable.most_common()]
        shown = "; ".join(causes[:NAMED_CAUSES]) + "; and others" * (len(causes) > NAMED_CAUSES)
        lines.append(f"Unfit to use: {counted(unusable.total(), 'record')} ({shown}).")
    return lines


def _extent(reader: Reader, history: History) -> str:
    tables = [parser.table.name for parser in reader.parsers]
    text = f"Read {counted(reader.shared.tally.rows, 'row')} from {listed(tables, 2)}: "
    text += counted(len(history.usable), "record" if history.schema.period else "independent record")
    if (assets := len(set(history.assets))) > 1:
        text += f" of {assets:,} assets"
    if history.schema.period:
        text += f", every {format_duration(history.schema.period)}"
        text += f", {span(history.records.time)}" * reader.parsers[0].shape.timed
    return text + "."


def _faults(reader: Reader, history: History, labels: np.ndarray, meaning: np.ndarray | None) -> str:
    faulty = labels == FAULT
    records = int(faulty.sum())
    text = counted(records, "faulty record")
    if history.schema.period:
        goes_on = faulty[:-1] & faulty[1:] & (np.diff(history.records.asset) == 0)
        text = f"{counted(records - int(goes_on.sum()), 'fault')} over {counted(records, 'record')}"
    if meaning is not None and faulty.any():
        words = sorted(word for word, at in reader.shared.labels.items() if meaning[at] == FAULT)
        text += f", where {reader.shared.read.label} is {listed(words, 5)}"
    if meaning is None:
        text += f", from the events in {reader.shared.read.events}"
    if unknown := int((labels == UNKNOWN).sum()):
        text += f"; {counted(unknown, 'record')} with no label or marked unsure"
    return text + "."
