"""Decide what in a history is normal: fit, look at what stands out, call it a mode or a fault, fit again."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import binary_dilation

from monitor.core.batches import Records, take
from monitor.core.schema import Schema
from monitor.core.series import SeriesDetector
from monitor.core.series.normal import NormalModel
from offline.series import modes
from offline.series.normal import fit_normal
from offline.series.structure import BLOCK, block_means, find_structure, robust_spread

MOST_ROWS, MOST_CELLS, FEWEST_ROWS = 40_000, 1_000_000, 4000  # in one fit
PIECES = 20
MOST_ROUNDS = 6
SUSTAINED, GROSS = 5.5, 12.0  # spreads that make a block, or a single record, suspect


class Baseline(NamedTuple):
    models: list[NormalModel]  # one without each fold, and last one from all of them
    suspect: np.ndarray  # per record: whether it was left out as a likely fault


def fit_baseline(
    records: Records, fold: np.ndarray, vouched: np.ndarray, schema: Schema, ratios: list[tuple[int, int]]
) -> Baseline:
    """`records` hold no known fault. Those that are `vouched` for may form a mode however rare they are."""
    assert schema.period
    suspect = np.zeros(len(fold), bool)
    mode = np.zeros(len(fold) // BLOCK, int)
    vouched_blocks = block_means(vouched[:, None])[:, 0] == 1
    for rounds_left in reversed(range(MOST_ROUNDS)):
        rows = _sample(np.flatnonzero(~suspect), len(schema.signals))
        structure = find_structure(records.values[rows], schema, ratios)
        if mode.max() > 0:
            layout = structure.columns
            layout = modes.with_modes(layout, layout.of(records.values), mode, structure.floor)
            structure = structure._replace(columns=layout)
        models = fit_normal(take(records, rows), fold[rows], structure, schema.period)
        if not rounds_left:
            break
        residuals, alone = _residuals(models[-1], records)
        medians = np.median(residuals[: len(mode) * BLOCK].reshape(len(mode), BLOCK, -1), axis=1)
        if (
            finer := modes.split(mode, block_means(residuals) * 0 + medians, vouched_blocks, alone)
        ) is not None:
            mode, suspect = finer, np.zeros_like(suspect)
            continue
        found = _suspects(residuals, alone) | suspect
        if np.count_nonzero(found) <= 1.25 * np.count_nonzero(suspect) or not _leaves_enough(found, fold):
            break
        suspect = found
    return Baseline(models, suspect)


def _sample(rows: np.ndarray, signals: int) -> np.ndarray:
    """Evenly spread pieces of a long history."""
    most = np.clip(MOST_CELLS // signals, FEWEST_ROWS, MOST_ROWS)
    return np.concatenate([piece[-most // PIECES :] for piece in np.array_split(rows, PIECES)])


def _residuals(model: NormalModel, records: Records) -> tuple[np.ndarray, np.ndarray]:
    """Each watched signal's departure from its band, and whether it is tied to no other signal."""
    detector, shown = SeriesDetector(normal=model), model.shown[model.shown >= 0]
    memory = [np.zeros((records.asset.max() + 1, size)) for size in model.memory_sizes]
    parts = [model.assess(memory, chunk).departures[:, shown, 0] for chunk in detector.chunks(records)]
    alone = (np.diff(model.residuals.terms)[shown] == 1) & (model.columns.group[model.shown >= 0] < 0)
    return np.concatenate(parts), alone


def _suspects(residuals: np.ndarray, alone: np.ndarray) -> np.ndarray:
    suspect = np.zeros(len(residuals), bool)
    for column, lone in zip(residuals.T, alone, strict=True):
        column = column - np.median(column)
        # A rounded signal may rest on one value for most of the time.
        steps = np.abs(np.diff(column))
        spread = max(robust_spread(column), np.min(steps[steps > 1e-9], initial=1.0) / 2)
        blocks = block_means(column.clip(-4 * spread, 4 * spread)[:, None])[:, 0]
        far = np.abs(blocks) > SUSTAINED * max(robust_spread(blocks), spread / BLOCK**0.5)
        far |= np.abs(blocks) > 3.9 * spread
        episodes = np.count_nonzero(np.diff(far.astype(int)) > 0)
        if far.mean() < modes.LEAST_SHARE and not (lone and episodes >= modes.VISITS):
            suspect[: len(far) * BLOCK] |= binary_dilation(far).repeat(BLOCK)
        if (gross := np.abs(column) > GROSS * spread).mean() < 0.01:
            suspect |= gross
    return suspect


def _leaves_enough(suspect: np.ndarray, fold: np.ndarray) -> bool:
    return suspect.mean() < 0.4 and len(np.unique(fold[~suspect])) == fold.max() + 1
