"""Find operating modes, such as recipes: levels at which a residual settles, with nothing in between."""

import numpy as np
from msgspec.structs import replace

from monitor.core.series.columns import Columns
from offline.series.structure import BLOCK, block_means, robust_spread

MOST_MODES = 8
LEAST_SHARE = 0.3  # of an unlabelled history; anything rarer may be a fault
FEWEST_VOUCHED = 6  # blocks that are known to be normal
BY_CHANCE = 0.1  # the share of the squared distance between two modes that may go unexplained
LOYALTY = 4.0, 30.0  # its least and most
SEPARATION = 6.0  # the gap between two modes, in spreads within them


def split(
    mode: np.ndarray, residuals: np.ndarray, vouched: np.ndarray, habits: np.ndarray, floor: np.ndarray
) -> np.ndarray | None:
    """Each block's mode after the clearest further split, if there is one. Blocks of mode -1 take no part.

    `residuals` is blocks × signals. A signal that is tied to no other may simply move in steps, so
    its `habits` entry says how many visits make a level a mode. The others have 0.
    """
    known = np.flatnonzero(mode >= 0)
    found = [
        _second_level(column[known], vouched[known], habit, least)
        for column, habit, least in zip(residuals.T, habits, floor, strict=True)
    ]
    separation, side = max(found, key=lambda one: one[0], default=(0.0, known))
    if separation < SEPARATION:
        return None
    finer = mode.copy()
    finer[known] = np.where(side < 0, -1, 2 * mode[known] + side)
    kept = np.flatnonzero(np.bincount(finer[finer >= 0]) >= FEWEST_VOUCHED)
    if not mode.max() + 1 < len(kept) <= MOST_MODES:
        return None
    return np.where(np.isin(finer, kept), np.searchsorted(kept, finer), -1)


def _second_level(
    values: np.ndarray, vouched: np.ndarray, habit: float, floor: float
) -> tuple[float, np.ndarray]:
    """How clearly some blocks lie at a second level, and each block's side: 0, 1, or -1 between the two."""
    nothing = 0.0, vouched
    noise = max(np.quantile(np.abs(np.diff(values)), 0.75) / 1.63, floor)
    first = _densest(values, 2 * noise)
    far = np.abs(values - first) > (SEPARATION - 2) * noise
    if np.count_nonzero(far) < FEWEST_VOUCHED:
        return nothing
    second = _densest(values[far], 2 * noise)
    gap = abs(second - first)
    near = [np.abs(values - level) < gap / 2 for level in (first, second)]
    within = max(
        noise,
        *(
            np.sqrt(np.mean((values[rows] - level) ** 2))
            for rows, level in zip(near, (first, second), strict=True)
        ),
    )
    flat = max(robust_spread(values[rows]) for rows in near) < 2 * noise
    rare = min(near, key=np.count_nonzero)
    visits = np.count_nonzero(np.diff(rare.astype(int), prepend=0) > 0)
    lasting = rare.mean() >= LEAST_SHARE or _longest_run(rare & vouched) >= FEWEST_VOUCHED
    if not flat or not (visits >= habit if habit else lasting):
        return nothing
    position = (values - first) / (second - first)
    return gap / within, np.where(np.abs(position - 0.5) < 0.25, -1, position > 0.5)


def _longest_run(flags: np.ndarray) -> int:
    return int(np.diff(np.flatnonzero(~np.r_[False, flags, False])).max()) - 1


def _densest(values: np.ndarray, reach: float) -> float:
    ordered = np.sort(values)
    ends = np.searchsorted(ordered, ordered + 2 * reach, side="right")
    start = int((ends - np.arange(len(ordered))).argmax())
    return float(np.median(ordered[start : ends[start]]))


def with_modes(layout: Columns, columns: np.ndarray, mode: np.ndarray, floor: np.ndarray) -> Columns:
    """Tell modes apart by a linear discriminant. `columns` is by record, and `mode` by block."""
    blocks = columns[: len(mode) * BLOCK].reshape(len(mode), BLOCK, -1)[mode >= 0] / floor
    mode = mode[mode >= 0]
    means = np.array([blocks[mode == k].mean(axis=(0, 1)) for k in range(mode.max() + 1)])
    off = (blocks - means[mode, None]).reshape(-1, len(floor))
    slow = block_means(off)
    # What moves slowly, such as the load, says less about the mode than its spread suggests.
    precision = np.linalg.inv(
        (off.T @ off / len(off) + BLOCK * slow.T @ slow / len(slow)) / 2 + np.eye(len(floor))
    )
    shifts = np.array([_essential(mean - means[0], precision, slow.std(axis=0) + 1) for mean in means])
    centres = blocks.mean(axis=(0, 1)) + shifts - shifts[mode].mean(axis=0)
    weights = shifts @ precision
    products = weights @ shifts.T
    bias = -products.diagonal() / 2 - weights @ centres[0]
    distances = products.diagonal() + products.diagonal()[:, None] - 2 * products
    loyalty = np.clip(0.75 * distances[~np.eye(len(means), dtype=bool)].min(), *LOYALTY)
    discriminants = np.column_stack([weights / floor, bias])
    return replace(layout, centres=centres * floor, discriminants=discriminants, loyalty=float(loyalty))


def _essential(difference: np.ndarray, precision: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """The difference between two modes, in as few columns as explain it. The others differ by chance."""
    shift, order = np.zeros(len(difference)), np.argsort(-np.abs(difference) / spread)
    for count in range(1, len(order) + 1):
        chosen = order[:count]
        shift[chosen] = np.linalg.solve(precision[np.ix_(chosen, chosen)], precision[chosen] @ difference)
        if (difference - shift) @ precision @ (difference - shift) <= BY_CHANCE * (
            difference @ precision @ difference
        ):
            break
    return shift
