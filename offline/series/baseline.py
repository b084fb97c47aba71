"""Decide what in a history is normal: fit, look at what stands out, call it a mode or a fault, fit again."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter, uniform_filter1d

from monitor.core.batches import Records, take
from monitor.core.schema import Schema
from monitor.core.series.normal import NormalModel
from offline.series import modes
from offline.series.folds import replay
from offline.series.normal import fit_normal
from offline.series.outcome import runs
from offline.series.structure import BLOCK, block_means, find_structure, robust_spread

MOST_ROWS, MOST_CELLS, FEWEST_ROWS = 40_000, 1_000_000, 4000  # in one fit
PIECES = 20
MOST_ROUNDS = 6
VISITS = 6  # that make a level of a lone signal a mode
WINDOW = 8  # records
SUSTAINED, GROSS = 4.5, 12.0  # spreads that make a window, or a single record, suspect
HABIT, PARTS = 2.0, 10  # A suspect is also this many times the usual worst in so many parts of the history.


class Baseline(NamedTuple):
    models: list[NormalModel]  # one without each fold, and last one from all of them
    suspect: np.ndarray  # per record: whether it was left out as a likely fault


class Seen(NamedTuple):
    """One column, or one entry, for each signal that has an expected band."""

    residuals: np.ndarray
    floor: np.ndarray  # its least noise
    ratio: np.ndarray  # whether it keeps a ratio
    rests: np.ndarray  # whether it is switched off now and then
    habit: np.ndarray  # how many visits make a rare level a mode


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
            layout = modes.with_modes(
                layout, layout.of(records.values), _clean(mode, suspect), structure.floor
            )
            structure = structure._replace(columns=layout)
        models = fit_normal(take(records, rows), fold[rows], structure, schema.period)
        if not rounds_left:
            break
        seen = _look(models[-1], records, structure.floor)
        medians = np.median(seen.residuals[: len(mode) * BLOCK].reshape(len(mode), BLOCK, -1), axis=1)
        if (finer := modes.split(mode, medians, vouched_blocks, seen.habit, seen.floor)) is not None:
            mode, suspect = finer, np.zeros_like(suspect)
            continue
        found = _suspects(seen) | suspect
        # Where every record is called normal, a short spell is still more likely a fault that nobody logged.
        for start, stop in zip(*runs(records.asset, found & vouched), strict=True):
            found[start:stop] = vouched.all() and stop - start < modes.FEWEST_VOUCHED * BLOCK
        if np.count_nonzero(found) <= 1.05 * np.count_nonzero(suspect) or not _leaves_enough(found, fold):
            break
        suspect = found
    return Baseline(models, suspect)


def _clean(mode: np.ndarray, suspect: np.ndarray) -> np.ndarray:
    """Each block's mode, or -1 if it holds a suspect record, unless that would leave a mode empty."""
    clean = np.where(block_means(suspect[:, None])[:, 0] > 0, -1, mode)
    return np.where(np.isin(mode, clean), clean, mode)


def _sample(rows: np.ndarray, signals: int) -> np.ndarray:
    """Evenly spread pieces of a long history."""
    most = np.clip(MOST_CELLS // signals, FEWEST_ROWS, MOST_ROWS)
    return np.concatenate([piece[-most // PIECES :] for piece in np.array_split(rows, PIECES)])


def _look(model: NormalModel, records: Records, floor: np.ndarray) -> Seen:
    signals = np.flatnonzero(model.shown >= 0)
    shown, ratio = model.shown[signals], model.columns.group[signals] >= 0
    residuals = replay(model, records, lambda assessed: assessed.departures[:, shown, 0])
    residuals *= model.spreads[shown, 0] * model.residuals.spread[shown]
    rests = (records.values[:, signals] == 0).mean(axis=0) > 0.02
    alone = (np.diff(model.residuals.terms)[shown] == 1) & ~ratio
    habit = np.where(alone, np.where(rests, 1, VISITS), 0)
    return Seen(residuals, floor[signals], ratio, rests, habit)


def _suspects(seen: Seen) -> np.ndarray:
    """Spells that stand far out of the noise and, unless a ratio broke, out of what happens now and then."""
    suspect = np.zeros(len(seen.residuals), bool)
    for at in np.flatnonzero(~seen.rests):
        column, floor, ratio = seen.residuals[:, at], seen.floor[at], seen.ratio[at]
        size = np.abs(column - np.median(column))
        spread = max(robust_spread(column), floor)
        means = median_filter(column - np.median(column), 3)
        means = uniform_filter1d(means, WINDOW)
        limit = SUSTAINED * max(robust_spread(means), spread / WINDOW**0.5)
        if not ratio:
            limit = max(
                limit, HABIT * np.median([np.abs(part).max() for part in np.array_split(means, PARTS)])
            )
        if (far := np.abs(means) > limit).mean() < modes.LEAST_SHARE:
            suspect |= maximum_filter1d(far, WINDOW + 3)
        suspect |= size > GROSS * max(spread, np.quantile(size, 0.99) / 2.6)
    return suspect


def _leaves_enough(suspect: np.ndarray, fold: np.ndarray) -> bool:
    return suspect.mean() < 0.45 and len(np.unique(fold[~suspect])) == fold.max() + 1
