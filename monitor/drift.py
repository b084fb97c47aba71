"""Notices when signals, or the model's errors on them, have settled somewhere that history never did.

Each signal gives two channels: its level, and its residual against the middle of the expected band.
Channels are averaged over blocks of records and compared with history's blocks. River's Page-Hinkley test
then decides whether a stray channel is a lasting change. It only ever sees strays, which keeps it cheap.
"""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct
from numba import njit
from river.drift import PageHinkley

from monitor.core.batches import Scored, State
from monitor.core.schema import Schema

BLOCK = 50  # records
FEWEST_BLOCKS = 6
PARTS = 50
FEWEST_INDEPENDENT = 3.0  # With fewer parts, history has not shown how far the channel wanders.
TOLERANCE = 3.0  # standard deviations of history's block means
SMALLEST_SHIFT = 0.75  # standard deviations of single records; less is of no practical interest
PARTNER_CORRELATION = 0.9
EVIDENCE = 4.0  # A block adds at most 1, so a short fault is not drift, however large.
ANCHOR_BLOCKS = 10
CALM_BLOCKS = 5  # in a row, to clear


class DriftBaseline(Struct, frozen=True, kw_only=True):
    """Where history's block means lay. Channels are the signals' levels, then their residuals."""

    block: int
    centre: tuple[float, ...]
    tolerance: tuple[float, ...]  # 0 where the channel is not watched
    partners: tuple[tuple[int, int, int], ...]  # signal, the signal it moves with, and 1 or -1 for the sense


def baseline(schema: Schema, history: Scored) -> DriftBaseline:
    """Learn each channel's tolerance from scored history, which is sorted by stretch and time."""
    normal = history.state == State.NORMAL
    if schema.period is None:
        normal |= history.state == State.ALARM  # Risky rows are part of the usual mix.
    signals = len(schema.signals)
    levels, residuals, level_blocks = [], [], []
    for signal in range(signals):
        level = history.values[normal, signal]
        middle = (history.low[normal, signal].astype(float) + history.high[normal, signal]) / 2
        levels.append(_calibrate(level))
        residuals.append(_calibrate(level - middle))
        level_blocks.append(_block_means(np.where(np.isfinite(level), level, levels[-1][0])))
    centre, tolerance = zip(*levels, *residuals, strict=True)
    partners = _partners(np.array(level_blocks), np.array(tolerance[:signals]) > 0)
    return DriftBaseline(block=BLOCK, centre=centre, tolerance=tolerance, partners=partners)


def _block_means(values: np.ndarray, block: int = BLOCK) -> np.ndarray:
    return values[: len(values) // block * block].reshape(-1, block).mean(axis=1)


def _calibrate(values: np.ndarray) -> tuple[float, float]:
    """One channel's centre and tolerance. The more slowly it wanders for its history's length, the wider."""
    values = values[np.isfinite(values)]
    means = _block_means(values)
    if len(means) < FEWEST_BLOCKS:
        return 0.0, 0.0
    centre = float(means.mean())
    independent = min(_independent_parts(values), len(means))
    if independent < FEWEST_INDEPENDENT:
        return centre, 0.0
    usual = TOLERANCE * means.std(ddof=1) * (1 + 4 / (independent - 2))
    rounding = 1e-6 * max(abs(centre), 1e-6)
    return centre, float(max(usual, SMALLEST_SHIFT * values.std(), rounding))


def _independent_parts(values: np.ndarray) -> float:
    """Cut history into parts, and tell from the correlation of neighbours how many unrelated ones it holds."""
    parts = _block_means(values, len(values) // PARTS)
    parts -= parts.mean()
    correlation = parts[1:] @ parts[:-1] / (parts @ parts or 1.0)
    correlation += (1 + 4 * correlation) / len(parts)  # A short sample understates it.
    correlation = min(max(correlation, 0.0), 1.0)
    return float(len(parts) * (1 - correlation) / (1 + correlation))


def _partners(blocks: np.ndarray, watched: np.ndarray) -> tuple[tuple[int, int, int], ...]:
    """Pair each signal with the one it follows most closely, as flows that share a production rate do."""
    varying = np.flatnonzero(watched)
    varying = varying[blocks[varying].std(axis=1) > 0] if len(varying) else varying
    if len(varying) < 2:
        return ()
    correlation = np.corrcoef(blocks[varying])
    np.fill_diagonal(correlation, 0)
    return tuple(
        (int(varying[row]), int(varying[other]), int(np.sign(correlation[row, other])))
        for row, other in enumerate(np.abs(correlation).argmax(axis=1))
        if abs(correlation[row, other]) >= PARTNER_CORRELATION
    )


@dataclass(slots=True)
class _Stray:
    """A channel that has lately been outside its tolerance."""

    test: PageHinkley | None  # None once the drift is confirmed
    calm: int = 0

    @classmethod
    def begin(cls) -> "_Stray":
        test = PageHinkley(min_instances=1, delta=0.0, threshold=EVIDENCE, alpha=1.0, mode="up")
        for _ in range(ANCHOR_BLOCKS):  # The test compares with the mean it has seen: make that history's.
            test.update(0.0)
        return cls(test)

    def update(self, distance: float) -> None:
        self.calm = 0 if distance > 1 else self.calm + 1
        if self.test is not None:
            self.test.update(min(max(TOLERANCE * (distance - 1), -1.0), 1.0))
            if self.test.drift_detected:
                self.test = None


class DriftWatch:
    """Follows every asset of one model. `drifting` may be called from any thread."""

    def __init__(self, schema: Schema, baseline: DriftBaseline) -> None:
        self._names = schema.names
        self._block = baseline.block
        self._centre = np.array(baseline.centre)
        self._tolerance = np.array([tolerance or np.inf for tolerance in baseline.tolerance])
        self._partners = np.array(baseline.partners, np.int64).reshape(-1, 3)
        self._totals = np.zeros((0, 2 * len(self._centre) + 1))
        self._strays: dict[int, dict[int, _Stray]] = {}  # by asset, then channel
        self._drifting: dict[int, tuple[str, ...]] = {}

    def drifting(self, asset: int) -> tuple[str, ...]:
        """The names of the asset's drifting signals."""
        return self._drifting.get(asset, ())

    def observe(self, scored: Scored) -> None:
        if (lacking := int(scored.asset.max(initial=-1)) + 1 - len(self._totals)) > 0:
            self._totals = np.pad(self._totals, ((0, max(lacking, len(self._totals) // 2)), (0, 0)))
        columns = scored.asset, scored.score, scored.values, scored.low, scored.high
        assets, means = _fill_blocks(self._totals, self._block, *columns)
        if not len(assets):
            return
        distances = self._distances(means)
        outside = (distances > 1).any(axis=1)
        for row, (asset, strayed) in enumerate(zip(assets.tolist(), outside.tolist(), strict=True)):
            if strayed or asset in self._strays:
                self._judge(asset, distances[row].tolist())

    def _distances(self, means: np.ndarray) -> np.ndarray:
        """How far blocks lie from history's centre, in tolerances."""
        shift = np.nan_to_num((means - self._centre) / self._tolerance)
        signal, partner, sense = self._partners.T
        own, theirs = shift[:, signal], sense * shift[:, partner]
        # When its partner went at least half as far the same way, the plant has only changed its rate.
        shift[:, signal] = np.where(np.sign(own) * theirs >= np.abs(own) / 2, 0.0, own)
        return np.abs(shift)

    def _judge(self, asset: int, distances: list[float]) -> None:
        strays = self._strays.pop(asset, {})
        drifting = set()
        for channel, distance in enumerate(distances):
            if channel not in strays:
                if distance <= 1:
                    continue
                strays[channel] = _Stray.begin()
            stray = strays[channel]
            stray.update(distance)
            if stray.calm >= CALM_BLOCKS:
                del strays[channel]
            elif stray.test is None:
                drifting.add(channel % len(self._names))
        if strays:
            self._strays[asset] = strays
        self._drifting[asset] = tuple(self._names[signal] for signal in sorted(drifting))


@njit(cache=True)
def _fill_blocks(
    totals: np.ndarray,
    block: int,
    asset: np.ndarray,
    score: np.ndarray,
    values: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Add scored records to their assets' blocks, and return the asset and means of each block completed.

    A row of `totals` holds every channel's sum, then every channel's count, then the count of records.
    """
    signals = values.shape[1]
    channels = 2 * signals
    room = min(len(asset), len(asset) // block + len(totals))
    owners, means, done = np.empty(room, np.int64), np.empty((room, channels)), 0
    for row in range(len(asset)):
        if np.isnan(score[row]):
            continue
        own = asset[row]
        for signal in range(signals):
            level = values[row, signal]
            residual = level - (np.float64(low[row, signal]) + high[row, signal]) / 2
            if np.isfinite(level):
                totals[own, signal] += level
                totals[own, channels + signal] += 1
            if np.isfinite(residual):
                totals[own, signals + signal] += residual
                totals[own, channels + signals + signal] += 1
        totals[own, -1] += 1
        if totals[own, -1] == block:
            for channel in range(channels):
                count = totals[own, channels + channel]
                means[done, channel] = totals[own, channel] / count if 2 * count >= block else np.nan
                totals[own, channel] = totals[own, channels + channel] = 0.0
            totals[own, -1] = 0.0
            owners[done] = own
            done += 1
    return owners[:done], means[:done]
