"""Find operating modes, such as recipes: levels at which a residual settles, with nothing in between."""

import numpy as np
from msgspec.structs import replace

from monitor.core.series.columns import Columns
from offline.series.structure import BLOCK, block_means, robust_spread

MOST_MODES = 8
LEAST_SHARE = 0.2  # of an unlabelled history; anything rarer may be a fault
FEWEST_VOUCHED = 6  # blocks that are known to be normal
VISITS = 6  # so many returns to the same level are a habit
SEPARATION = 6.0  # the gap between two modes, in spreads within them


def split(
    mode: np.ndarray, residuals: np.ndarray, vouched: np.ndarray, habitual: np.ndarray
) -> np.ndarray | None:
    """Each block's mode after the clearest further split, if there is one. Blocks of mode -1 take no part.

    `residuals` is blocks × signals. In a `habitual` signal, a level that recurs is a mode however rare.
    """
    known = np.flatnonzero(mode >= 0)
    found = [
        _second_level(column[known], vouched[known], habit)
        for column, habit in zip(residuals.T, habitual, strict=True)
    ]
    separation, apart = max(found, key=lambda one: one[0], default=(0.0, known))
    if separation < SEPARATION:
        return None
    finer = mode.copy()
    finer[known] = np.unique(2 * mode[known] + apart, return_inverse=True)[1]
    kept = np.flatnonzero(np.bincount(finer[known]) >= FEWEST_VOUCHED)
    if not mode.max() + 1 < len(kept) <= MOST_MODES:
        return None
    return np.where(np.isin(finer, kept), np.searchsorted(kept, finer), -1)


def _second_level(values: np.ndarray, vouched: np.ndarray, habitual: bool) -> tuple[float, np.ndarray]:
    """How clearly some blocks lie at a second level, and which are nearer to it than to the first."""
    nothing = 0.0, vouched
    noise = max(float(robust_spread(np.diff(values))) / 2**0.5, 1e-3 * values.std(), 1e-12)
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
    visits = np.count_nonzero(np.diff(rare.astype(int)) > 0)
    lasting = rare.mean() >= LEAST_SHARE or (habitual and visits >= VISITS)
    if not flat or not (lasting or _longest_run(rare & vouched) >= FEWEST_VOUCHED):
        return nothing
    return gap / within, np.abs(values - second) < np.abs(values - first)


def _longest_run(flags: np.ndarray) -> int:
    return int(np.diff(np.flatnonzero(~np.r_[False, flags, False])).max()) - 1


def _densest(values: np.ndarray, reach: float) -> float:
    ordered = np.sort(values)
    ends = np.searchsorted(ordered, ordered + 2 * reach, side="right")
    start = int((ends - np.arange(len(ordered))).argmax())
    return float(np.median(ordered[start : ends[start]]))


def with_modes(layout: Columns, columns: np.ndarray, mode: np.ndarray, floor: np.ndarray) -> Columns:
    """Tell modes apart by a linear discriminant. `columns` has a row for each record, `mode` for each block."""
    blocks = columns[: len(mode) * BLOCK].reshape(len(mode), BLOCK, -1)[mode >= 0]
    mode = mode[mode >= 0]
    centres = np.array([np.median(blocks[mode == k].mean(axis=1), axis=0) for k in range(mode.max() + 1)])
    off = (blocks - centres[mode, None]).reshape(-1, len(floor)) / floor
    # Medians ignore the blocks in which the mode changed, and the covariance must too.
    off = off.clip(*np.outer([-4, 4], np.maximum(robust_spread(off), 1.0)))
    slow = block_means(off)
    # What moves slowly, such as the load, says less about the mode than its spread suggests.
    covariance = (off.T @ off / len(off) + BLOCK * slow.T @ slow / len(slow)) / 2 + np.eye(len(floor))
    relative = (centres - centres[0]) / floor
    weights = np.linalg.solve(covariance, relative.T).T
    products = weights @ relative.T
    bias = -products.diagonal() / 2 - weights @ (centres[0] / floor)
    distances = products.diagonal() + products.diagonal()[:, None] - 2 * products
    loyalty = np.clip(0.75 * distances[~np.eye(len(centres), dtype=bool)].min(), 4.0, 30.0)
    return replace(
        layout,
        centres=centres,
        discriminants=np.column_stack([weights / floor, bias]),
        loyalty=float(loyalty),
    )
