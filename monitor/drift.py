"""Notices when signals, or the model's errors on them, have settled somewhere that history never did.

Each signal gives two channels: its level, and its residual against the middle of the expected band.
Channels are averaged over blocks of records and compared with history's blocks. River's Page-Hinkley test
then decides whether a stray signal is a lasting change. It only ever sees strays, which keeps it cheap.
"""

from itertools import compress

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
    """Cut history into parts, and tell from the correlation of neighbours how many are unrelated."""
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


def _new_test() -> PageHinkley:
    test = PageHinkley(min_instances=1, delta=0.0, threshold=EVIDENCE, alpha=1.0, mode="up")
    for _ in range(ANCHOR_BLOCKS):  # The test compares with the mean it has seen: make that history's.
        test.update(0.0)
    return test


class DriftWatch:
    """Follows every asset of one model. `drifting` may be called from any thread."""

    def __init__(self, schema: Schema, baseline: DriftBaseline) -> None:
        self._names = schema.names
        self._block = baseline.block
        self._centre = np.array(baseline.centre)
        self._tolerance = np.array([tolerance or np.inf for tolerance in baseline.tolerance])
        self._partners = np.array(baseline.partners, np.int64).reshape(-1, 3)
        self._totals = np.zeros((0, 2 * len(self._centre) + 1))
        # By asset and signal: the calm blocks that a stray signal still owes, and whether it is drifting.
        self._owed = np.zeros((0, len(self._names)), np.int8)
        self._confirmed = np.zeros(self._owed.shape, bool)
        self._tests: dict[tuple[int, int], PageHinkley] = {}  # of the strays that are not yet confirmed
        self._drifting: dict[int, tuple[str, ...]] = {}
        # Compile now, and not while a first fault waits for its alarm.
        _follow_strays(self._owed, self._confirmed, np.empty(0, np.int64), np.empty(self._owed.shape))

    def drifting(self, asset: int) -> tuple[str, ...]:
        """The names of the asset's drifting signals."""
        return self._drifting.get(asset, ())

    def observe(self, scored: Scored) -> None:
        if (lacking := int(scored.asset.max(initial=-1)) + 1 - len(self._totals)) > 0:
            room = (0, max(lacking, len(self._totals) // 2)), (0, 0)
            self._totals, self._owed = np.pad(self._totals, room), np.pad(self._owed, room)
            self._confirmed = np.pad(self._confirmed, room)
        columns = scored.asset, scored.score, scored.values, scored.low, scored.high
        assets, means = _fill_blocks(self._totals, self._block, *columns)
        if not len(assets):
            return
        evidence = self._weigh(means)
        owed, undecided = _follow_strays(self._owed, self._confirmed, assets, evidence)
        rows, signals = np.nonzero(undecided)
        strays = assets[rows], signals, evidence[undecided], owed[undecided]
        changed = {
            stray[0] for stray in zip(*map(np.ndarray.tolist, strays), strict=True) if self._judge(*stray)
        }
        for asset in changed:
            self._drifting[asset] = tuple(compress(self._names, self._confirmed[asset]))

    def _weigh(self, means: np.ndarray) -> np.ndarray:
        """Each block's evidence of drift in each signal: from -1, through 0 at the tolerance, to 1."""
        shift = (means - self._centre) / self._tolerance
        shift[np.isnan(shift)] = 0.0
        signal, partner, sense = self._partners.T
        own, theirs = shift[:, signal], sense * shift[:, partner]
        # When its partner went at least half as far the same way, the plant has only changed its rate.
        shift[:, signal] = np.where(np.sign(own) * theirs >= np.abs(own) / 2, 0.0, own)
        distance = np.abs(shift).reshape(len(means), 2, -1).max(axis=1)
        return np.clip(TOLERANCE * (distance - 1), -1.0, 1.0)

    def _judge(self, asset: int, signal: int, evidence: float, owed: int) -> bool:
        """Take in one block of a stray signal, and return whether it began or ceased to drift."""
        key = asset, signal
        was_drifting = self._confirmed[key]
        if not owed:
            self._tests.pop(key, None)
            self._confirmed[key] = False
        elif not was_drifting:
            test = self._tests[key] = self._tests.get(key) or _new_test()
            test.update(evidence)
            if test.drift_detected:
                del self._tests[key]
                self._confirmed[key] = True
        return self._confirmed[key] != was_drifting


@njit(cache=True)
def _follow_strays(
    owed: np.ndarray, confirmed: np.ndarray, assets: np.ndarray, evidence: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return what each signal owes after each block, and whether that block can change its verdict."""
    after, undecided = np.zeros(evidence.shape, np.int8), np.zeros(evidence.shape, np.bool_)
    cleared = False  # After that, `confirmed` may be out of date for the rest of this batch.
    for row, asset in enumerate(assets):
        for signal in range(evidence.shape[1]):
            if evidence[row, signal] > 0:
                owed[asset, signal] = CALM_BLOCKS
            elif owed[asset, signal]:
                owed[asset, signal] -= 1
            else:
                continue
            after[row, signal] = owed[asset, signal]
            cleared |= confirmed[asset, signal] and not owed[asset, signal]
            undecided[row, signal] = cleared or not confirmed[asset, signal]
    return after, undecided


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
