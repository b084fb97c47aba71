"""What kind of signals a history holds: ratios, switches, categories and rounding."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.sparse.csgraph import connected_components

from monitor.core.schema import Schema
from monitor.core.series.columns import Columns

MOST_CATEGORIES = 12
RATE_SPREAD = 0.17  # as a share of the typical production rate
NOISE_FLOOR = 0.02  # as a share of a column's spread
TWINS = 0.1  # Signals whose typical values are within this share of each other may be one quantity.
CREEP = 0.1  # of a rounding step; an average may move this far with no real change
PAIRS = 2000  # of times, to find ratios by
BLOCK = 8  # records


class Structure(NamedTuple):
    """The arrays have one entry for each column."""

    columns: Columns
    watched: np.ndarray  # whether it gets residuals of its own
    informative: np.ndarray  # whether it may explain others
    family: np.ndarray  # Columns of one family are tied by arithmetic, so none may explain another.
    floor: np.ndarray  # the least noise that it is taken to have
    steady: np.ndarray  # the least spread of its longest average


def find_structure(values: np.ndarray, schema: Schema, declared: list[tuple[int, int]]) -> Structure:
    signals = values.shape[1]
    named = np.array([bool(signal.categories) for signal in schema.signals])
    gaps = np.diff(np.sort(values, axis=0), axis=0)
    levels = 1 + np.count_nonzero(gaps, axis=0)
    resolution = np.where(levels > 1, np.where(gaps > 0, gaps, np.inf).min(axis=0), 0.0)
    switch = (levels == 2) & (values == 0).any(axis=0)
    typical = np.median(values, axis=0)
    group = _ratio_groups(
        values, ~named & (np.quantile(values, 0.02, axis=0) > 0.02 * np.abs(typical)), declared
    )
    categories = [
        (signal, code)
        for signal in np.flatnonzero(named & (levels > 1))
        for code in np.argsort(-np.bincount(values[:, signal].astype(int).clip(0)))[1:MOST_CATEGORIES]
    ]
    groups = int(group.max()) + 1
    width = signals + groups + len(categories)
    layout = Columns(
        group=group,
        typical=typical,
        fading=np.zeros(groups),
        categories=np.array(categories, np.int64).reshape(-1, 2),
        centres=np.zeros((1, width)),
        discriminants=np.zeros((1, width + 1)),
    )
    columns = layout.of(values)
    fading = [_fading(columns[:, :signals][:, group == k], columns[:, signals + k]) for k in range(groups)]
    layout = replace(layout, fading=np.array(fading), centres=columns.mean(axis=0, keepdims=True))
    # Signals that are always about equal are more likely twin sensors than flows, and must stay in range.
    flows = np.array([np.ptp(np.log(typical[group == k])) > TWINS for k in range(groups)], bool)

    def extended(own: np.ndarray, rate: float | np.ndarray, category: float) -> np.ndarray:
        return np.concatenate([own, np.full(groups, rate), np.full(len(categories), category)])

    step = np.where(group >= 0, resolution / np.where(group >= 0, typical, 1), resolution) * ~(switch | named)
    constant = (levels == 1) * np.where(typical == 0, 0.01, 0.005 * np.abs(typical))
    floor = np.maximum(
        extended(np.maximum(step / 12**0.5, constant), 0, 0), NOISE_FLOOR * columns.std(axis=0)
    )
    return Structure(
        layout,
        watched=extended(~named & ~switch, True, False).astype(bool),
        informative=extended(~named & (levels > 1), True, True).astype(bool),
        family=np.append(np.where(group >= 0, width + group, np.arange(signals)), np.arange(signals, width)),
        floor=np.maximum(floor, 1e-9),
        steady=extended(np.maximum(CREEP * step, constant), RATE_SPREAD * flows, 0),
    )


def _fading(ratios: np.ndarray, rate: np.ndarray) -> float:
    """How fast ratios get noisier as the rate falls. Where history cannot tell, the answer is halfway."""
    noise = np.abs(np.diff(ratios, axis=0)).mean(axis=1)
    noise, level = np.log(noise + 0.1 * noise.mean() + 1e-12), np.log(rate[1:] / rate[1:].mean())
    doubt = 10 * noise.var() + 1e-9
    return float(
        np.clip((0.5 * doubt - 1.2 * level @ (noise - noise.mean())) / (doubt + level @ level), 0, 1)
    )


def block_means(values: np.ndarray, block: int = BLOCK) -> np.ndarray:
    count = len(values) // block
    return values[: count * block].reshape(count, block, values.shape[1]).mean(axis=1)


def _ratio_groups(values: np.ndarray, positive: np.ndarray, declared: list[tuple[int, int]]) -> np.ndarray:
    """Two flows keep a ratio if, when one is much higher at one time than at another, so is the other, and
    by the same share. It need not hold for all pairs of times, since there may be several recipes."""
    signals = values.shape[1]
    linked = np.zeros((signals, signals), bool)
    flows = np.flatnonzero(positive)
    levels = np.log(np.maximum(block_means(values[:, flows]), 1e-300))
    if len(levels) >= 4:
        random = np.random.default_rng(0)
        apart = np.geomspace(1, len(levels) - 1, PAIRS).astype(int)
        first = random.integers(len(levels) - apart)
        changes = levels[first + apart] - levels[first]
        noise = robust_spread(np.diff(levels, axis=0))
        for at, flow in enumerate(flows):
            large = changes[np.abs(changes[:, at]) > max(8 * noise[at], 0.03)]
            if len(large) >= PAIRS / 100:
                linked[flow, flows] = (np.abs(large / large[:, [at]] - 1) < 0.15).mean(axis=0) > 0.5
    for pair in declared:
        linked[pair] = positive[list(pair)].all()
    _, component = connected_components(linked, directed=False)
    shared = np.flatnonzero(np.bincount(component) > 1)
    return np.where(np.isin(component, shared), np.searchsorted(shared, component), -1)


def robust_spread(values: np.ndarray) -> np.ndarray:
    """A standard deviation that outliers do not move."""
    return 1.4826 * np.median(np.abs(values - np.median(values, axis=0)), axis=0)
