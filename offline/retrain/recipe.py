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
NOTABLE = 3.0  # standard deviations of an average, given the other signals
NAMED = 4


class Change(Struct, frozen=True):
    """From the time `since`, each signal reads `gain` times what it did, plus `offset`."""

    since: int
    gain: list[float]
    offset: list[float]

    def apply(self, history: History) -> History:
        """All of the history, as it would read under the new recipe."""
        return _with_values(history, history.records.values * self.gain + self.offset)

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
    usual = usual[-MOST_ROWS:]
    if min(len(usual) // 2, len(dismissed)) < AVERAGED_ROWS // 2:
        return None
    centre, spread = usual.mean(axis=0), usual.std(axis=0)
    able = (spread > 0) & [not signal.categories for signal in schema.signals]
    precision = _precision((usual - centre)[:, able] / spread[able])
    axes = np.linalg.cholesky(precision)  # Along these, a median ignores faults without blurring ratios.
    middle = np.linalg.solve(axes.T, np.median((dismissed - centre)[:, able] / spread[able] @ axes, axis=0))
    shift = _sparse_shift(middle, precision)
    if not shift.any():
        return None

    # The side of the halfway line between the two recipes that each record is on.
    lean = ((live.values - centre)[:, able] / spread[able] - middle + shift / 2) @ precision @ shift
    since = _onset(live, np.sign(lean))
    if since is None:
        return None
    offset, now = np.zeros(len(centre)), centre.copy()
    offset[able] = shift * spread[able]
    now[able] += middle * spread[able]
    # A quantity that cannot be negative, such as a flow, changes in proportion.
    scaled = (usual.min(axis=0) >= 0) & (now > 0) & (now > offset)
    gain = np.divide(now, now - offset, out=np.ones(len(now)), where=scaled)
    return Change(since, gain.tolist(), np.where(scaled, 0.0, offset).tolist())


def _precision(standard: np.ndarray) -> np.ndarray:
    """Of moving averages, in which noise has faded and the load's swings have not."""
    averages = pd.DataFrame(standard).rolling(AVERAGED_ROWS, min_periods=1).mean().to_numpy()
    covariance = (averages.T @ averages + standard.T @ standard / AVERAGED_ROWS) / len(standard)
    return np.linalg.inv(covariance + 1e-6 * np.eye(len(covariance)))


def _sparse_shift(departure: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """Blame one signal after another, until the rest of the departure is ordinary."""
    shift, blamed = np.zeros(len(departure)), []
    for _ in departure:
        surprise = np.abs(precision @ (departure - shift)) / np.sqrt(np.diag(precision))
        if surprise.max() < NOTABLE:
            break
        blamed.append(surprise.argmax())
        shift[blamed] = np.linalg.solve(precision[np.ix_(blamed, blamed)], (precision @ departure)[blamed])
    return shift


def _onset(live: Records, side: np.ndarray) -> int | None:
    """The time that best parts the old side (-1) from the new (+1), if no asset has gone back."""
    order = np.argsort(live.time, kind="stable")
    since = int(live.time[order][(np.cumsum(side[order]) - side[order]).argmin()])
    after = pd.DataFrame({"asset": live.asset, "side": side})[live.time >= since]
    lately = after.groupby("asset").tail(2 * AVERAGED_ROWS).groupby("asset")["side"].mean()
    return since if (lately > 0).all() else None


def _with_values(history: History, values: np.ndarray) -> History:
    return replace(history, records=history.records._replace(values=values))
