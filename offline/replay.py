"""Turns history into the messages that the plant would have sent, and publishes them."""

import heapq
import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain, pairwise
from operator import attrgetter
from threading import TIMEOUT_MAX, Event
from typing import Any, NamedTuple

import msgspec
import numpy as np

from monitor.core.schema import SECOND, Schema
from monitor.csv_output import NO_TIME, time_texts
from monitor.errors import PlantwatchError
from monitor.mqtt.topics import fill_topic, pattern_problem
from monitor.settings import BrokerSettings, ReadSettings
from offline.history import DEFAULT_ASSET, Layout, Source, arrange
from offline.history.blocks import Block, combined
from offline.history.reader import Group, Reader
from offline.publisher import Publisher

log = logging.getLogger(__name__)
BATCH_CELLS = 20_000
BAD_READING = "Bad Input"  # JSON has no number for it.


class Message(NamedTuple):
    time: int
    topic: str
    payload: bytes


class Stretch(NamedTuple):
    group: Group
    ordered: bool
    first: int
    last: int
    shift: int = 0  # added to its times


def replay_files(
    sources: Sequence[Source],
    broker: BrokerSettings,
    topic: str,
    *,
    read: ReadSettings | None = None,
    like: tuple[Schema, Layout] | None = None,
    speed: float | None = None,
    live: bool = False,
    asset_name: str | None = None,
    stop: Event | None = None,
) -> int:
    """Publish until the sources end or `stop` is set, and return the number of messages.

    `speed` is a multiple of real time, or rows a second where there are no times; 0 is as fast as possible,
    and so is None unless `live`. With `live` the times keep their spacing, but are moved up to the present.
    """
    if problem := pattern_problem(topic, wildcards=False):
        raise PlantwatchError(f"--topic: {problem}")
    speed, stop = float(live) if speed is None else speed, stop or Event()
    reader = Reader(sources, read or ReadSettings(), like, labelled=False)
    if "{signal}" in topic and not reader.is_series:
        raise PlantwatchError("--topic: only times could join separate signals again; leave out {signal}")
    stretches = _survey(reader, paced=bool(speed))
    for line in reader.shared.tally.row_lines():
        log.warning(line)
    first, last = min(one.first for one in stretches), max(one.last for one in stretches)

    with Publisher(broker, stop) as publisher:
        start, shift = time.monotonic(), 0
        if live and reader.is_series:
            # Faster than real time, it starts in the past so that no message is from the future.
            ahead = (last - first) * max(1 - 1 / speed, 0) if speed else last - first
            shift = int(time.time()) * SECOND - first - round(ahead)
        writer = _Writer(reader, topic, asset_name)
        streams = [writer.messages(_blocks(reader, one), one.shift + shift) for one in stretches]
        overlap = reader.is_series and any(one.last > other.first for one, other in pairwise(stretches))
        messages = heapq.merge(*streams, key=attrgetter("time")) if overlap else chain(*streams)
        for count, message in enumerate(messages):
            elapsed = (message.time - shift - first) / SECOND if reader.is_series else count
            wait = start + elapsed / speed - time.monotonic() if speed else 0
            if stop.wait(min(wait, TIMEOUT_MAX)) if wait > 0 else stop.is_set():
                break
            publisher.publish(message.topic, message.payload)
    return publisher.acknowledged


def _survey(reader: Reader, paced: bool) -> list[Stretch]:
    """Read everything once, so that a mistake in a file is found before anything is sent."""
    stretches: list[Stretch] = []
    for group in reader.groups:
        order, ordered, first, last = (
            arrange.Order(across_assets=paced),
            True,
            np.iinfo(np.int64).max,
            NO_TIME,
        )
        for block in reader.blocks(group):
            ordered = ordered and (not reader.is_series or order.admits(block))
            times = block.time[block.time != NO_TIME]
            first, last = int(times.min(initial=first)), int(times.max(initial=last))
        # Files with no times of their own follow one another.
        period = 0 if group[0].shape.timed else round((reader.shared.read.period or 0) * SECOND)
        shift = stretches[-1].last + period if stretches and period else 0
        stretches.append(Stretch(group, ordered, first + shift, last + shift, shift))
    return sorted(stretches, key=attrgetter("first")) if reader.is_series else stretches


def _blocks(reader: Reader, stretch: Stretch) -> Iterator[Block]:
    blocks: Iterable[Block] = reader.blocks(stretch.group)
    if not stretch.ordered:
        whole = combined(list(blocks))
        blocks = [whole.take(arrange.time_order(whole))]
    for block in arrange.gathered(blocks, len(reader.shared.signals)):
        yield from arrange.slices(
            block.take(block.time != NO_TIME) if reader.is_series else block, BATCH_CELLS
        )


class _Writer:
    def __init__(self, reader: Reader, pattern: str, asset_name: str | None) -> None:
        self._signals = reader.shared.signals
        self._assets = [asset_name if asset_name and a == DEFAULT_ASSET else a for a in reader.shared.assets]
        self._by_signal = "{signal}" in pattern
        self._names_asset = "{asset}" not in pattern and self._assets != [DEFAULT_ASSET]
        self._topic = lru_cache(1 << 16)(partial(fill_topic, pattern))

    def messages(self, blocks: Iterable[Block], shift: int) -> Iterator[Message]:
        for block in blocks:
            if self._by_signal and block.signal is None:
                block = block.as_long(np.arange(len(self._signals)))
            elif block.signal is not None:
                block = block.take(block.filled[:, 0])
            times = np.where(block.time == NO_TIME, NO_TIME, block.time + shift)
            signals = [""] * len(block) if block.signal is None else [self._signals[n] for n in block.signal]
            rows = zip(
                times.tolist(), time_texts(times), block.asset.tolist(), signals, _cells(block), strict=True
            )
            for when, stamp, asset, signal, cells in rows:
                payload = {"time": stamp} if stamp else {}
                if self._names_asset:
                    payload["asset"] = self._assets[asset]
                keys = ["value"] if self._by_signal else [signal] if signal else self._signals
                payload.update(zip(keys, cells, strict=True))
                yield Message(when, self._topic(self._assets[asset], signal), msgspec.json.encode(payload))


def _cells(block: Block) -> list[list[Any]]:
    """Numbers and texts as the file had them. A blank is NaN, which is written as null."""
    cells = block.numbers.astype(object)
    cells[np.isinf(block.numbers)] = BAD_READING
    cells[block.word > 0] = [block.words[word - 1] for word in block.word[block.word > 0].tolist()]
    return cells.tolist()
