"""Puts a series in time order, and passes it to the engine's join."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from monitor.core.batches import NO_READINGS, Readings, Records, as_readings
from monitor.core.join import FOREVER
from monitor.core.schema import SECOND, Schema
from monitor.csv_output import NO_TIME
from monitor.errors import PlantwatchError
from offline.history.blocks import NO_SIGNAL, Block, combined

BATCH_CELLS = 1 << 17
JUDGED_ROWS = 10_000  # The first long rows tell whether the tags are sampled together.
MAX_JOINED_CELLS = 250_000_000


class OutOfOrderError(Exception):
    """The rows cannot be taken as they come, and must be read whole and sorted."""


def time_order(block: Block) -> np.ndarray:
    """Rows with one stamp keep their order, or in a file that is newest first its reverse."""
    steps = np.diff(block.time)
    if np.count_nonzero(steps < 0) > np.count_nonzero(steps > 0):
        return len(block) - 1 - np.argsort(block.time[::-1], kind="stable")
    return np.argsort(block.time, kind="stable")


class Order:
    """Watches whether rows come in time order: wide rows for each asset, long rows for all together."""

    def __init__(self, across_assets: bool = False) -> None:
        self._across_assets = across_assets
        self._latest: dict[int, int] = {}

    def admits(self, block: Block) -> bool:
        timed = block.time != NO_TIME
        series = block.asset[timed] * (block.signal is None and not self._across_assets)
        order = np.argsort(series, kind="stable")
        series, time = series[order], block.time[timed][order]
        first = np.diff(series, prepend=-1) != 0
        before = np.roll(time, 1)
        before[first] = [self._latest.get(one, NO_TIME) for one in series[first].tolist()]
        self._latest.update(zip(series[first].tolist(), time[np.roll(first, -1)].tolist(), strict=True))
        return bool((time >= before).all())

    def checked(self, block: Block) -> Block:
        if not self.admits(block):
            raise OutOfOrderError
        return block


def slices(block: Block, cells: int = BATCH_CELLS) -> Iterator[Block]:
    step = max(cells // block.numbers.shape[1], 1)
    return (block.take(slice(start, start + step)) for start in range(0, len(block), step))


def gathered(blocks: Iterable[Block], signals: int) -> Iterator[Block]:
    """Ordered long rows become wide if the tags are sampled together, as they would be in one message."""
    together = None
    for block in _whole_stamps(blocks):
        if block.signal is not None:
            if together is None:
                together = _sampled_together(block.take(slice(JUDGED_ROWS + signals)), signals)
            if together:
                block = block.take(np.lexsort((block.asset, block.time))).as_wide(signals)
        yield block


def _whole_stamps(blocks: Iterable[Block]) -> Iterator[Block]:
    """Cut long rows anew, so that no time is spread over two blocks."""
    held: list[Block] = []
    for block in blocks:
        if block.signal is None:
            yield block
            continue
        block = combined([*held, block.take(block.signal != NO_SIGNAL)])
        cut = int(np.searchsorted(block.time, block.time[-1])) if len(block) else 0
        cut = cut if cut >= 2 * JUDGED_ROWS else 0
        if cut:
            yield block.take(slice(cut))
        held = [block.take(slice(cut, None))]
    yield from filter(len, held)


def _sampled_together(block: Block, signals: int) -> bool:
    """Nine in ten stamps have every signal, and hardly any has two values for one."""
    rows = pd.DataFrame(
        {"time": block.time, "asset": block.asset, "signal": block.signal, "value": block.numbers[:, 0]}
    )
    rows = rows.drop_duplicates()
    twice = rows.duplicated(["time", "asset", "signal"])
    return bool(
        twice.mean() < 0.01 and (rows[~twice].groupby(["time", "asset"]).size() == signals).mean() >= 0.9
    )


def pushes(blocks: Iterable[Block], schema: Schema) -> Iterator[tuple[Readings, int]]:
    """Arguments for the engine's `push`. The clock stands still until the readings end."""
    separate = False
    for block in blocks:
        values = block.values(schema)
        if block.signal is None:
            yield as_readings(Records(block.asset, block.time, values)), 0
        else:
            separate = True
            _check_size(block, schema)
            yield Readings(block.asset, block.time, block.signal, values[:, 0], np.zeros(len(block), bool)), 0
    if separate:
        yield NO_READINGS, FOREVER


def _check_size(block: Block, schema: Schema) -> None:
    assert schema.period
    longest_hold = max(signal.max_age for signal in schema.signals)
    records = np.minimum(np.diff(block.time) / SECOND, longest_hold).sum() / schema.period
    if records * len(schema.signals) > MAX_JOINED_CELLS:
        raise PlantwatchError(
            f"joining the readings every {schema.period:g} s would make {records:,.0f} records; "
            "train with a longer --period"
        )
