"""Which stored records count as faults, which as normal, and which as neither."""

import numpy as np

from monitor.core.batches import Records, Scored
from monitor.core.schema import SECOND
from offline.history import FAULT, NORMAL, UNKNOWN
from offline.retrain.experience import CONFIRMED, DISMISSED, QUIET
from offline.series.outcome import runs

ORDINARY_SHARE = 0.75  # of normal scores are ordinary; the rest are raised
MARGIN_ROWS = 10
GAP_PERIODS = 100


def ordinary_level(normal_scores: np.ndarray) -> float:
    return float(np.nanquantile(normal_scores, ORDINARY_SHARE))


def label(mark: np.ndarray, current: Scored, period: float | None, ordinary: float) -> np.ndarray:
    """`current` is the current model's view of the records; scores above `ordinary` are raised.

    An alarm that nobody judged is neither fault nor normal, whichever version raised it.
    """
    quiet = (mark == QUIET) & ~current.alarm
    if period:
        raised = current.score > ordinary
        records = Records(current.asset, current.time, current.values)
        quiet &= ~lead_ins(_unbroken(records, period), quiet, mark == DISMISSED, raised)
    return np.select([mark == CONFIRMED, quiet | (mark == DISMISSED)], [FAULT, NORMAL], UNKNOWN).astype(
        np.int8
    )


def lead_ins(stretch: np.ndarray, quiet: np.ndarray, dismissed: np.ndarray, raised: np.ndarray) -> np.ndarray:
    """The quiet records that may be part of a fault.

    A slow fault begins long before its alarm and fades after it, and one may be under way where the records
    end. So both ends of a quiet run are doubted, but for an end that meets a dismissed alarm.
    """
    doubted = np.zeros(len(quiet), bool)
    joined = np.diff(stretch) == 0
    trusted_start, trusted_end = (
        np.append(False, dismissed[:-1] & joined),
        np.append(dismissed[1:] & joined, False),
    )
    for start, stop in zip(*runs(stretch, quiet), strict=True):
        if not trusted_start[start]:
            doubted[start:stop][: _reach(raised[start:stop])] = True
        if not trusted_end[stop - 1]:
            doubted[start:stop][-_reach(raised[start:stop][::-1]) :] = True
    return doubted


def _reach(raised: np.ndarray) -> int:
    """How far in from an edge most scores are raised, doubled, as a drift starts before it shows."""
    balance = np.append(0, np.cumsum(np.where(raised, 1, -1)))
    return 2 * int(balance.argmax()) + MARGIN_ROWS


def _unbroken(records: Records, period: float) -> np.ndarray:
    """Numbers the runs of one asset's records without a long gap."""
    breaks = (np.diff(records.asset) != 0) | (np.diff(records.time) > GAP_PERIODS * period * SECOND)
    return np.append(0, np.cumsum(breaks))
