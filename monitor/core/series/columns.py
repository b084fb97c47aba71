"""From a record's signals to the columns that the model of normal behaviour reads.

Column j stands for signal j. Signals that keep a ratio to each other form a group: each member's column
is the logarithm of its ratio to the others, and one more column holds the group's production rate.
Last come one column for each category. All are measured from the centre of the nearest operating mode.
"""

import numpy as np
from msgspec import Struct
from numba import njit

from monitor.core.series.slots import Slot

SMALLEST_SHARE = 1e-3  # of a flow's typical value; a logarithm needs something above zero
STANDSTILL = 0.2  # of the typical production rate; below it the rate's column falls away steeply


class Columns(Struct, frozen=True, kw_only=True):
    group: np.ndarray  # per signal: its ratio group, or -1
    typical: np.ndarray  # per signal
    fading: np.ndarray  # per group: 0 if the meters' noise is a share of the flow, 1 if it is fixed
    categories: np.ndarray  # int64, indicator columns × (signal, category)
    centres: np.ndarray  # modes × columns
    discriminants: np.ndarray  # modes × (columns + 1): each mode's log-likelihood, but for a shared term
    loyalty: float = 0.0  # the log-likelihood that another mode must gain before it takes over

    @property
    def groups(self) -> int:
        return len(self.fading)

    def of(self, values: np.ndarray) -> np.ndarray:
        return _derive(values, self.group, self.groups, self.typical, self.categories)

    def centred(self, slot: Slot, asset: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Also return each group's gain, by which its ratios were multiplied. `slot` is assets × modes."""
        modes = self.centres, self.discriminants, self.loyalty
        return _centre(slot, asset, self.of(values), self.group, self.fading, *modes)


@njit(cache=True)
def _derive(
    values: np.ndarray, group: np.ndarray, groups: int, typical: np.ndarray, categories: np.ndarray
) -> np.ndarray:
    rows, signals = values.shape
    out = np.zeros((rows, signals + groups + len(categories)))
    members = np.zeros(groups)
    for own in group[group >= 0]:
        members[own] += 1
    for row in range(rows):
        for signal, own in enumerate(group):
            out[row, signal] = values[row, signal]
            if own >= 0:
                out[row, signal] = np.log(max(values[row, signal] / typical[signal], SMALLEST_SHARE))
                out[row, signals + own] += out[row, signal] / members[own]
        for signal, own in enumerate(group):
            if own >= 0:
                out[row, signal] = (out[row, signal] - out[row, signals + own]) / (1 - 1 / members[own])
        for own in range(groups):
            out[row, signals + own] = np.exp(out[row, signals + own])
        for at in range(len(categories)):
            out[row, signals + groups + at] = values[row, categories[at, 0]] == categories[at, 1]
    return out


@njit(cache=True)
def _centre(
    slot: Slot,
    asset: np.ndarray,
    columns: np.ndarray,
    group: np.ndarray,
    fading: np.ndarray,
    centres: np.ndarray,
    discriminants: np.ndarray,
    loyalty: float,
) -> tuple[np.ndarray, np.ndarray]:
    behind = slot[0][:, slot[1] :]
    modes, width = centres.shape
    fit, gain = np.zeros(modes), np.empty((len(columns), len(fading)))
    for row in range(len(columns)):
        best = 0
        if modes > 1:
            for mode in range(modes):
                fit[mode] = discriminants[mode, width] - behind[asset[row], mode]
                for column in range(width):
                    fit[mode] += discriminants[mode, column] * columns[row, column]
                if fit[mode] > fit[best]:
                    best = mode
            for mode in range(modes):
                behind[asset[row], mode] = min(fit[best] - fit[mode], loyalty)
        for own in range(len(fading)):
            rate = columns[row, len(group) + own]
            gain[row, own] = rate ** fading[own]
            if rate < STANDSTILL:
                columns[row, len(group) + own] += np.log(rate / STANDSTILL)
        for column in range(width):
            columns[row, column] -= centres[best, column]
            if column < len(group) and group[column] >= 0:
                columns[row, column] *= gain[row, group[column]]
    return columns, gain
