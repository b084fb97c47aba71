"""Fit the model of normal behaviour. Every spread is measured on time that its weights never saw."""

from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from monitor.core.batches import Records
from monitor.core.schema import SECOND
from monitor.core.series import averages
from monitor.core.series.normal import NormalModel
from monitor.core.series.residuals import (
    LARGEST,
    LEVEL,
    LONG_LAG,
    MOVEMENT,
    NOISE,
    NOISE_SPEED,
    NOW,
    RELATION,
    TAPS,
    Residuals,
    tap,
    tap_memory_size,
)
from monitor.core.series.slots import fresh_slots
from offline.series.regression import Line, Moments, Regression
from offline.series.spreads import UNWATCHED, spreads, wander
from offline.series.structure import Structure, block_means

WANDERS = 0.3  # a column with more wander than this
AGREEMENT = 3.5  # standard errors
RELATION_GAIN, MOVEMENT_GAIN = 0.4, 0.3  # the logarithm of the factor by which each must cut the error
SMOOTH = 0.7  # a residual's least mean size, in spreads; for normal noise it is 0.8
SKEW = 14.0  # records; an average of squares over fewer has a long upper tail
MOVEMENT_LEAK, NOISE_LEAK = 2.0, 4.0


class Plan(NamedTuple):
    column: int
    kind: int
    lines: list[Line]  # one without each fold, and last one from all of them
    unit: float = 1.0
    reliance: float = 0.0


def fit_normal(records: Records, fold: np.ndarray, structure: Structure, period: float) -> list[NormalModel]:
    """From normal records, one model without each fold, and last one from all of them."""
    layout, floor = structure.columns, structure.floor
    asset, time, values = records
    folds, width = int(fold.max()) + 1, len(floor)
    modes, past = fresh_slots(asset, len(layout.centres), tap_memory_size(width))
    columns, _ = layout.centred(modes, asset, values)
    taps, doubt = tap(past, asset, time, columns, float(period * SECOND), np.full(width, np.inf))
    reach = 2 * np.abs(taps[:, LONG_LAG::TAPS] - columns).max(axis=0) + floor

    def held_out(plans: list[Plan]) -> np.ndarray:
        residuals = np.empty((len(taps), len(plans)))
        for k in range(folds):
            rows, (smoothed,) = fold == k, fresh_slots(asset, len(plans))
            residuals[rows] = _assemble(plans, k).of(smoothed, asset[rows], taps[rows], doubt[rows])
        return residuals

    wanders = wander(columns - columns.mean(axis=0)) > WANDERS
    regression = Regression([Moments.of(taps[fold == k]) for k in range(folds)], floor.repeat(TAPS))
    plans = _plan(regression, structure, _credible(columns, wanders))
    least = np.array([np.linalg.norm(p.lines[-1].weights * floor[p.lines[-1].terms // TAPS]) for p in plans])
    units = np.maximum(np.sqrt(np.average(held_out(plans) ** 2, axis=0, weights=1.001 - doubt)), least)
    plans = [_scaled(plan, unit, taps) for plan, unit in zip(plans, units, strict=True)]
    plans += _noise(plans, held_out(plans), len(layout.group))

    means = _means(held_out(plans))
    lowest = _lowest_spreads(plans, least, structure)
    shown = np.full(values.shape[1], -1)
    for at, plan in enumerate(plans):
        if plan.column < len(shown) and plan.kind in (LEVEL, RELATION):
            shown[plan.column] = at
    return [
        NormalModel(
            period=float(period * SECOND),
            columns=layout,
            reach=reach,
            residuals=_assemble(plans, k),
            spreads=_with_leaks(np.maximum(spreads(means[fold != k]), lowest), plans, wanders),
            shown=shown,
        )
        for k in range(folds + 1)
    ]


def _running(values: np.ndarray, speed: float) -> np.ndarray:
    return lfilter([speed], [1, speed - 1], values, axis=0)


def _means(residuals: np.ndarray) -> np.ndarray:
    """Records × residuals × spans. The detector's averages, as they run when nothing has departed."""
    bounded = residuals.clip(-LARGEST, LARGEST)
    running = [_running(bounded, speed) for speed in averages.SPEEDS[1:]]
    return np.stack([residuals, *running], axis=2)


def _credible(columns: np.ndarray, wanders: np.ndarray) -> np.ndarray:
    """Which columns may explain which.

    Any two wanderers seem related, so their changes must agree too, and not on one occasion only.
    """
    changes = np.diff(block_means(columns), axis=0)
    changes -= changes.mean(axis=0)
    agree = np.ones((len(wanders), len(wanders)), bool)
    for part in np.array_split(np.arange(len(changes)), 4):
        rest = np.delete(changes, part, axis=0)
        rest /= np.linalg.norm(rest, axis=0) + 1e-300
        agree &= np.abs(rest.T @ rest) * len(rest) ** 0.5 > AGREEMENT
    return agree | ~(wanders[:, None] | wanders)


def _plan(regression: Regression, structure: Structure, credible: np.ndarray) -> list[Plan]:
    """Each column gets a level residual, and the other kinds where they expect it more closely."""
    column_of, tap_of = np.divmod(np.arange(len(credible) * TAPS), TAPS)
    plans = []
    for column in np.flatnonzero(structure.watched).tolist():
        target = column * TAPS + NOW
        others = (structure.informative & credible[column] & (structure.family != structure.family[column]))[
            column_of
        ]
        own_past = (column_of == column) & (tap_of != NOW)
        plans.append(Plan(column, LEVEL, regression.fit(target, np.zeros_like(others))))
        if column >= len(structure.columns.group):
            continue  # A production rate may move as it likes.
        related = regression.fit(target, others, RELATION_GAIN)
        if len(related[-1].terms) > 1:
            plans.append(Plan(column, RELATION, related))
        moving = regression.fit(target, others | own_past, MOVEMENT_GAIN)
        if own_past[moving[-1].terms].any() or len(moving[-1].terms) > len(related[-1].terms) == 1:
            plans.append(Plan(column, MOVEMENT, moving))
    return plans


def _scaled(plan: Plan, unit: float, taps: np.ndarray) -> Plan:
    terms, weights, _ = plan.lines[-1]
    without_past = (taps[:, terms] - taps[:, terms // TAPS * TAPS]) @ weights
    return plan._replace(unit=unit, reliance=without_past.std() / unit)


def _noise(plans: list[Plan], residuals: np.ndarray, signals: int) -> list[Plan]:
    """For each signal's closest residuals, unless they come in lumps, as from switching or rounding."""
    noise = []
    closest = {plan.column: at for at, plan in enumerate(plans) if plan.column < signals}
    for at in sorted({*closest.values(), *(at for at, plan in enumerate(plans) if plan.kind == RELATION)}):
        bounded = residuals[:, at].clip(-LARGEST, LARGEST)
        if np.abs(bounded).mean() > SMOOTH:
            size = _running(bounded, NOISE_SPEED).std()
            line = Line(np.array([at]), np.array([1 / size]), 1.0)
            noise.append(Plan(plans[at].column, NOISE, [line] * len(plans[at].lines), 2**0.5))
    return noise


def _lowest_spreads(plans: list[Plan], least: np.ndarray, structure: Structure) -> np.ndarray:
    lowest = np.empty((len(plans), len(averages.SPANS)))
    for at, plan in enumerate(plans):
        noise = 1.5 if plan.kind == NOISE else least[at] / plan.unit
        lowest[at] = noise / np.sqrt(averages.SPANS)
        if plan.kind == NOISE:
            lowest[at] += SKEW / np.array(averages.SPANS)
        elif plan.kind != MOVEMENT:
            lowest[at] = np.maximum(lowest[at], structure.steady[plan.column] / plan.unit)
    return lowest


def _with_leaks(spread: np.ndarray, plans: list[Plan], wanders: np.ndarray) -> np.ndarray:
    """A level's wander passes into the movement and the noise, which must allow for as much."""
    for at, plan in enumerate(plans):
        if plan.kind == MOVEMENT and wanders[plan.column]:
            terms, weights, _ = plan.lines[-1]
            leak = abs(weights[terms // TAPS == plan.column].sum()) * plans[at - 1].unit / plan.unit
            spread[at] = np.maximum(spread[at], MOVEMENT_LEAK * leak * spread[at - 1, 1])
        if plan.kind == NOISE:
            source = spread[plan.lines[-1].terms[0]]
            spread[at] = np.maximum(
                spread[at],
                NOISE_LEAK * (source[source < UNWATCHED][-1] * plan.lines[-1].weights[0]) ** 2 / plan.unit,
            )
    return spread


def _assemble(plans: list[Plan], fold: int) -> Residuals:
    terms, weights, offsets = zip(*(plan.lines[fold] for plan in plans), strict=True)
    return Residuals(
        column=np.array([plan.column for plan in plans]),
        kind=np.array([plan.kind for plan in plans]),
        terms=np.cumsum([0, *map(len, terms)]),
        tap=np.concatenate(terms),
        weight=np.concatenate(weights),
        offset=np.array(offsets),
        spread=np.array([plan.unit for plan in plans]),
        reliance=np.array([plan.reliance for plan in plans]),
    )
