"""Train on independent rows."""

import numpy as np
import pandas as pd

from monitor.core.alarm import AlarmPolicy
from monitor.core.model import Model
from monitor.core.rows import Limit, RowDetector, with_limits
from monitor.core.schema import Schema
from monitor.core.scorers import Classifier
from monitor.errors import PlantwatchError
from monitor.settings import TrainSettings
from offline import audit
from offline.contest import field, fit_classifier, unlabelled
from offline.contest.rows import FOLDS, balanced_sample, originals, stratified_folds
from offline.history import FAULT, NORMAL, UNKNOWN, History
from offline.metrics import break_even, confusion, cost_interval
from offline.trained import Estimate, HeldOut, Trained

FEW_FAULTS = 20
FEWEST_UNLABELLED = 50
PROBED_ROWS = 400
USUAL = 0.05, 0.5, 0.95


def fit_rows(history: History, settings: TrainSettings) -> Trained:
    field(settings.method)
    values, labels, categorical = history.records.values, usable_labels(history), category_columns(history)
    seed, limits = settings.seed % 2**32, declared_limits(history.schema, settings)
    if history.labels is None:
        fitted, threshold = unlabelled.fit_distance(values, labels, categorical, seed), unlabelled.THRESHOLD
    else:
        folds = stratified_folds(values, labels, seed)
        fitted = fit_classifier(
            values, labels, folds, method=settings.method, seed=seed, categorical=categorical
        )
        threshold = break_even(settings.cost_miss, settings.cost_false_alarm)
    low, typical, high = _usual_values(values, labels, categorical)
    importance = _importance(fitted.classifier, values[balanced_sample(labels, PROBED_ROWS, seed)])
    detector = RowDetector(
        classifier=fitted.classifier,
        typical=typical,
        low=low,
        high=high,
        importance=importance,
        limits=limits,
    )
    policy = AlarmPolicy(threshold=threshold, clear_below=threshold)
    score = np.where(history.usable, with_limits(fitted.out_of_fold, limits, values), np.nan)
    estimate = None if history.labels is None else _estimate(values, labels, score >= threshold, settings)
    return Trained(
        model=Model(schema=history.schema, detector=detector, policy=policy),
        held_out=HeldOut(score, score >= threshold),
        estimate=estimate,
        standings=fitted.standings,
        importance=dict(zip(history.schema.names, importance.tolist(), strict=True)),
        summary=[*fitted.summary, *(_verdict(estimate, threshold) if estimate else [])],
        findings=[*audit.suspicions(history), *_cautions(estimate, settings)],
    )


def usable_labels(history: History) -> np.ndarray:
    """UNKNOWN for a row that is not fit to learn from. Without labels every other row counts as normal."""
    labels = np.where(history.usable, NORMAL if history.labels is None else history.labels, UNKNOWN)
    faults, normals = np.count_nonzero(labels == FAULT), np.count_nonzero(labels == NORMAL)
    if history.labels is None:
        if normals < FEWEST_UNLABELLED:
            raise PlantwatchError(
                f"{normals} usable rows are too few to learn from; give {FEWEST_UNLABELLED} or more"
            )
    elif not faults or not normals:
        raise PlantwatchError(
            f"the label has one class only: {faults:,} faults and {normals:,} normal rows; "
            "check --label and --positive, or add history that holds both"
        )
    elif min(faults, normals) < FOLDS:
        raise PlantwatchError(
            f"too few {'faults' if faults < normals else 'normal rows'} to learn from and test on: "
            f"{min(faults, normals)}, where at least {FOLDS} are needed; add more labelled history"
        )
    if all(len(pd.unique(column[labels != UNKNOWN])) == 1 for column in history.records.values.T):
        raise PlantwatchError("every signal is constant, so there is nothing to learn from; check --ignore")
    return labels


def category_columns(history: History) -> list[int]:
    return [at for at, signal in enumerate(history.schema.signals) if signal.categories]


def declared_limits(schema: Schema, settings: TrainSettings) -> tuple[Limit, ...]:
    def column(name: str) -> int:
        if name not in schema.names or schema.signals[schema.names.index(name)].categories:
            raise PlantwatchError(f"an alarm limit names {name!r}, which is no numeric signal in the history")
        return schema.names.index(name)

    signals = [
        Limit(name=name, column=column(name), below=one.alarm_below, above=one.alarm_above)
        for name, one in settings.signals.items()
        if (one.alarm_below, one.alarm_above) != (None, None)
    ]
    ratios = [
        Limit(
            name=f"{one.numerator} / {one.denominator}",
            column=column(one.numerator),
            denominator=column(one.denominator),
            below=one.alarm_below,
            above=one.alarm_above,
        )
        for one in settings.ratios
    ]
    return (*signals, *ratios)


def _usual_values(values: np.ndarray, labels: np.ndarray, categorical: list[int]) -> np.ndarray:
    """The low, typical and high value of each column in normal rows. A category has only its commonest."""
    usual = np.full((len(USUAL), values.shape[1]), np.nan)
    for at, column in enumerate(values.T):
        column = column[(labels == NORMAL) & np.isfinite(column)]
        if at in categorical:
            usual[1, at] = np.bincount(column[column >= 0].astype(int), minlength=1).argmax()
        elif len(column):
            usual[:, at] = np.quantile(column, USUAL, method="nearest")
    return usual


def _importance(classifier: Classifier, rows: np.ndarray) -> np.ndarray:
    """Each column's share of how far scores move when its values are dealt to other rows."""
    own, order = classifier.log_odds(rows), np.random.default_rng(0).permutation(len(rows))
    moved = np.empty(rows.shape[1])
    for at in range(len(moved)):
        dealt = rows.copy()
        dealt[:, at] = rows[order, at]
        moved[at] = np.abs(classifier.log_odds(dealt) - own).mean()
    return moved / (moved.sum() or 1.0)


def _estimate(values: np.ndarray, labels: np.ndarray, alarm: np.ndarray, settings: TrainSettings) -> Estimate:
    miss, false_alarm = settings.cost_miss, settings.cost_false_alarm
    counts, copies = confusion(labels, alarm), len(labels) / (originals(values, labels).max() + 1)
    low, high = cost_interval(counts, miss, false_alarm, copies)
    return Estimate(
        cost=counts.cost(miss, false_alarm),
        low=low,
        high=high,
        never_alarm=miss * counts.faults,
        always_alarm=false_alarm * counts.normals,
        faults=counts.faults,
        caught=counts.caught,
        false_alarms=counts.false_alarms,
    )


def _verdict(estimate: Estimate, threshold: float) -> list[str]:
    cost, low, high, never, always = (
        f"{value:,.0f}" if value >= 10 else f"{value:.2g}"
        for value in (estimate.cost, estimate.low, estimate.high, estimate.never_alarm, estimate.always_alarm)
    )
    return [
        f"A row alarms when its chance of being a fault is {100 * threshold:.3g}% or more.",
        f"On held-out rows it caught {estimate.caught:,} of {estimate.faults:,} faults, "
        f"with {estimate.false_alarms:,} false alarm{'' if estimate.false_alarms == 1 else 's'}.",
        f"Cost: {cost} (95% interval {low} to {high}), against {never} for never alarming "
        f"and {always} for always alarming.",
    ]


def _cautions(estimate: Estimate | None, settings: TrainSettings) -> list[str]:
    lines = []
    if settings.false_alarms:
        lines.append(
            "--false-alarms was not used: it is a rate in time, and these rows are judged one by one."
        )
    if estimate and estimate.faults < FEW_FAULTS:
        lines.append(f"With only {estimate.faults} faults, both the model and its cost are uncertain.")
    return lines + (estimate.doubts() if estimate else [])
