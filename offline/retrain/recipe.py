"""Recognises a lasting change of recipe or set point in dismissed alarms.

History that is rescaled to the new recipe keeps all that it taught: the range of loads, and the faults.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from msgspec import Struct

from monitor.core.batches import Records
from monitor.core.schema import Schema
from offline.history import History

AVERAGED_ROWS = 30
MOST_ROWS = 20_000
MOST_DISMISSED = 2000
MOST_SIGNALS = 50
NOTABLE = 3.0  # standard deviations of an average, given the other signals
NAMED = 4


class Change(Struct, frozen=True):
    """From the time `since`, each signal reads `gain` times what it did, plus `offset`."""

    since: int
    gain: list[float]
    offset: list[float]

    def apply(self, history: History) -> History:
        """All of the history, as it would read under the new recipe."""
        note = (
            f"Retraining rescaled this history to follow a lasting change: {self.describe(history.schema)}."
        )
        rescaled = _with_values(history, history.records.values * self.gain + self.offset)
        return replace(rescaled, summary=[*history.summary, note])

    def apply_to_earlier(self, live: History) -> History:
        earlier = live.records.time[:, None] < self.since
        return _with_values(live, np.where(earlier, self.apply(live).records.values, live.records.values))

    def undo(self, live: History) -> History:
        """The records since the change, as they would have read under the old recipe."""
        _, time, values = live.records
        restored = (values - self.offset) / self.gain
        return _with_values(live, np.where(time[:, None] < self.since, values, restored))

    def describe(self, schema: Schema) -> str:
        moves = [
            f"{signal.name} {gain - 1:+.1%}" if gain != 1 else f"{signal.name} {offset:+.3g} {signal.unit}"
            for signal, gain, offset in zip(schema.signals, self.gain, self.offset, strict=True)
            if gain != 1 or offset
        ]
        more = f" and {len(moves) - NAMED} more" if len(moves) > NAMED else ""
        return ", ".join(move.strip() for move in moves[:NAMED]) + more


def find_change(schema: Schema, usual: np.ndarray, dismissed: np.ndarray, live: Records) -> Change | None:
    """The change in the fewest signals that turns the `usual` values into the `dismissed` ones.

    There is none unless every asset that has reported since is still running that way.
    """
    usual, dismissed = usual[-MOST_ROWS:], dismissed[:: len(dismissed) // MOST_DISMISSED + 1]
    if min(len(usual) // 2, len(dismissed)) < AVERAGED_ROWS // 2:
        return None
    centre, spread = usual.mean(axis=0), usual.std(axis=0)
    able = (spread > 0) & [not signal.categories for signal in schema.signals]

    def standard(values: np.ndarray) -> np.ndarray:
        return (values - centre)[:, able] / spread[able]

    precision = _precision(standard(usual))
    expected = dismissed.copy()
    expected[:, able] -= _sparse_shifts(standard(dismissed), precision) * spread[able]
    # A quantity that cannot be negative, such as a flow, changes in proportion.
    scaled = (usual.min(axis=0) >= 0) & (np.minimum(dismissed, expected).min(axis=0) > 0)
    gain = np.median(np.divide(dismissed, expected, out=np.ones_like(expected), where=scaled), axis=0)
    offset = np.where(scaled, 0.0, np.median(dismissed - expected, axis=0))

    as_read, undone = (
        (rows @ precision * rows).sum(axis=1)
        for rows in (standard(live.values), standard((live.values - offset) / gain))
    )
    since = _onset(live, np.sign(as_read - undone))
    return None if since is None else Change(since, gain.tolist(), offset.tolist())


def _precision(standard: np.ndarray) -> np.ndarray:
    """Of moving averages, in which noise has faded and the load's swings have not."""
    averages = pd.DataFrame(standard).rolling(AVERAGED_ROWS, min_periods=1).mean().to_numpy()
    covariance = (averages.T @ averages + standard.T @ standard / AVERAGED_ROWS) / len(standard)
    return np.linalg.inv(covariance + 1e-6 * np.eye(len(covariance)))


def _sparse_shifts(rows: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """Blame one signal after another until the rest are ordinary. Return how far the blamed ones are off."""
    pull = rows @ precision

    def shifts_of(signals: list[int]) -> np.ndarray:
        shifts = np.zeros_like(rows)
        shifts[:, signals] = np.linalg.solve(precision[np.ix_(signals, signals)], pull[:, signals].T).T
        return shifts

    blamed: list[int] = []
    for _ in precision[:MOST_SIGNALS]:
        surprise = np.abs(np.median(pull - shifts_of(blamed) @ precision, axis=0)) / np.sqrt(
            np.diag(precision)
        )
        if surprise.max() < NOTABLE:
            break
        # A ratio that is off can be blamed on either side. Take the side that makes the smaller change.
        rivals = [at for at in np.argsort(-surprise)[:2] if surprise[at] > 0.8 * surprise.max()]
        blamed.append(min(rivals, key=lambda at: np.abs(shifts_of([*blamed, at])).sum()))
    return shifts_of(blamed)


def _onset(live: Records, side: np.ndarray) -> int | None:
    """The time that best parts records that fit the old recipe (-1) from the new (+1), if the new lasts."""
    order = np.argsort(live.time, kind="stable")
    since = int(live.time[order][(np.cumsum(side[order]) - side[order]).argmin()])
    after = pd.DataFrame({"asset": live.asset, "side": side})[live.time >= since]
    lately = after.groupby("asset").tail(2 * AVERAGED_ROWS).groupby("asset")["side"].mean()
    return since if (lately > 0).all() else None


def _with_values(history: History, values: np.ndarray) -> History:
    return replace(history, records=history.records._replace(values=values))
