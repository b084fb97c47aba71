"""Clusters and exact nearest neighbours, in memory that grows only with the rows."""

from math import isqrt

import numpy as np
from joblib import Parallel, delayed
from numba import njit

MOST_DISTANCES = 2**17  # held at once
ROWS_PER_TASK = 16_384
FUSED = 4  # dimensions summed in one pass over a cell


def k_means(
    rows: np.ndarray, centres: np.ndarray, tolerance: float, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's cluster, and the centres, once a step gains under `tolerance` of the squared error."""
    mean = rows.mean(axis=0)
    rows, centres = rows - mean, centres - mean
    cluster, error = _nearest_centre(rows, centres), np.inf
    for _ in range(most):
        sizes = np.bincount(cluster, minlength=len(centres))[:, None]
        sums = np.column_stack([np.bincount(cluster, column, len(centres)) for column in rows.T])
        np.divide(sums, sizes, out=centres, where=sizes > 0)
        cluster = _nearest_centre(rows, centres)
        before, error = error, np.vdot(rows, rows) - np.vdot(sums, centres)
        if not 0 < error < (1 - tolerance) * before:
            break
    return cluster, centres + mean


def nearest(rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the distances to its nearest other rows in rising order, and their positions.

    The rows are split into k-means cells, which fit clumps of synthetic rows far better than a k-d tree does.
    """
    count, cells = min(count, len(rows) - 1), isqrt(len(rows))
    cell, centres = k_means(rows, rows[np.arange(cells) * len(rows) // cells], 0.0, 1)
    order = np.argsort(cell, kind="stable")
    edges = np.searchsorted(cell[order], np.arange(cells + 1))
    middle = np.median(centres, axis=0)
    index = _by_dimension(rows[order] - middle), _by_dimension(centres - middle), cell[order], edges
    squares, found = np.full((len(rows), count), np.inf, np.float32), np.zeros((len(rows), count), np.intp)
    starts = range(0, len(rows), ROWS_PER_TASK)
    Parallel(n_jobs=-1 if len(starts) > 1 else 1, require="sharedmem")(
        delayed(_search)(*index, start, squares, found) for start in starts
    )
    back = np.argsort(order)
    return np.sqrt(squares[back], dtype=np.float64), order[found[back]]


def _nearest_centre(rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The nearest centre c to a row x is the one with the largest x·c - c·c / 2."""
    weights = np.vstack([centres.T, (centres**2).sum(axis=1) / -2])
    padded = np.column_stack([rows, np.ones(len(rows))])
    blocks = np.array_split(padded, len(rows) * len(centres) // MOST_DISTANCES + 1)
    return np.concatenate([(block @ weights).argmax(axis=1) for block in blocks])


def _by_dimension(points: np.ndarray) -> np.ndarray:
    return np.pad(points.T, ((0, -points.shape[1] % FUSED), (0, 0))).astype(np.float32, order="C")


@njit(cache=True, nogil=True)
def _search(
    columns: np.ndarray,
    centres: np.ndarray,
    cell: np.ndarray,
    edges: np.ndarray,
    first: int,
    squares: np.ndarray,
    found: np.ndarray,
) -> None:
    cells = len(edges) - 1
    to_centre, apart = np.empty(cells, np.float32), np.empty(cells, np.float32)
    to_row = np.empty(len(cell), np.float32)
    for row in range(first, min(first + ROWS_PER_TASK, len(cell))):
        home = cell[row]
        if row == first or home != cell[row - 1]:
            _measure(centres, home, centres, 0, cells, apart)
        _measure(columns, row, centres, 0, cells, to_centre)
        limit = np.float32(np.inf)
        for step in range(cells):
            visited = home + step - (cells if home + step >= cells else 0)
            # No row of a cell is nearer than the plane halfway between its centre and the home centre.
            if max(to_centre[visited] - to_centre[home], 0.0) ** 2 > 4 * apart[visited] * limit:
                continue
            start, size = edges[visited], edges[visited + 1] - edges[visited]
            _measure(columns, row, columns, start, size, to_row)
            nearer = 0
            for other in range(size):
                nearer += to_row[other] < limit
            for other in range(size if nearer else 0):
                if to_row[other] < limit and start + other != row:
                    at = squares.shape[1] - 1
                    while at and squares[row, at - 1] > to_row[other]:
                        squares[row, at], found[row, at] = squares[row, at - 1], found[row, at - 1]
                        at -= 1
                    squares[row, at], found[row, at] = to_row[other], start + other
                    limit = squares[row, -1]


@njit(cache=True, nogil=True)
def _measure(
    points: np.ndarray, point: int, others: np.ndarray, start: int, size: int, out: np.ndarray
) -> None:
    """Squared distances from one point to a run of others. Both arrays are dimensions × points."""
    for at in range(size):
        out[at] = 0.0
    for first in range(0, len(points), FUSED):
        for at in range(size):
            total = out[at]
            for offset in range(FUSED):
                # An unsigned index needs no test for wrapping, so the loop is vectorised.
                dimension = np.uintp(first + offset)
                gap = others[dimension, np.uintp(start + at)] - points[dimension, np.uintp(point)]
                total += gap * gap
            out[at] = total
