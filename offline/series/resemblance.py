"""Teach a classifier the labelled faults."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.special import logit

from monitor.core.batches import Records
from monitor.core.series.normal import NormalModel
from monitor.core.series.resemblance import FEATURES, Resemblance, Trends
from monitor.core.series.slots import fresh_slots
from monitor.settings import TrainSettings
from offline.contest import Fitted, fit_classifier
from offline.series.folds import held_out
from offline.series.outcome import FAULT, NORMAL, UNKNOWN
from offline.series.tuning import Trace

MOST_SIGNALS = 10
BASELINE_FAULTS, SHORTEST_BASELINE = 10, 200  # A baseline spans this many typical faults, or records.
MOST_ROWS = 30_000
LEAST_STEP = 0.05  # as a share of a signal's mean step
STEADYING = 40  # The log odds are averaged over a typical fault's length divided by this.
MARGIN = 1.0  # log odds past break-even to raise at, so that the alarm clears at about break-even
GAP = 30  # records beside a held-out block that are not learned from


class Learned(NamedTuple):
    resemblance: Resemblance
    score: np.ndarray  # held out
    fitted: Fitted


def learn_faults(
    models: list[NormalModel],
    records: Records,
    trace: Trace,
    level: float,
    typical_rows: float,
    settings: TrainSettings,
) -> Learned:
    """`trace` holds the normal model's held-out scores, and `level` is the threshold that they would get."""
    signals = _telling_signals(models, records, trace)
    steps = np.abs(np.diff(records.values[:, signals], axis=0)).mean(axis=0)
    span = max(BASELINE_FAULTS * typical_rows, SHORTEST_BASELINE)
    ratios = models[0].shown[signals[models[0].columns.group[signals] >= 0]]
    trends = Trends(
        signals=signals, floor=LEAST_STEP * steps + 1e-9, baseline_span=float(span), ratios=ratios
    )
    odds, past = fresh_slots(records.asset, 1, trends.memory_size)
    own, _ = trends.of(past, records)
    features = np.hstack([own, held_out(models, records, trace.fold, trends.findings)])

    # Neighbouring records say nearly the same, so a long history is thinned.
    rows = np.arange(len(features))
    labels = np.where(rows % (len(rows) // MOST_ROWS + 1) == 0, trace.label, UNKNOWN)
    folds = [
        (rows[~maximum_filter1d(trace.fold == k, 2 * GAP + 1)], rows[trace.fold == k])
        for k in range(len(models) - 1)
    ]
    fitted = fit_classifier(
        features, labels, folds, method=settings.method, seed=settings.seed % 2**32, light=True
    )
    resemblance = Resemblance(
        trends=trends,
        classifier=fitted.classifier,
        weights=_separation(own[:, 1 : FEATURES * len(signals) : FEATURES].clip(-5, 5), trace.label),
        level=level,
        odds=float(np.log(settings.cost_false_alarm / settings.cost_miss)) + MARGIN,
        speed=float(np.clip(2 * STEADYING / typical_rows, 0.1, 1.0)),
    )
    score = resemblance.as_score(odds, records.asset, logit(fitted.out_of_fold))
    return Learned(resemblance, score, fitted)


def _telling_signals(models: list[NormalModel], records: Records, trace: Trace) -> np.ndarray:
    signals = np.flatnonzero(models[0].shown >= 0)
    if len(signals) <= MOST_SIGNALS:
        return signals
    shown = models[0].shown[signals]
    departures = held_out(
        models, records, trace.fold, lambda seen: seen.departures[:, shown, 1].astype(np.float32)
    )
    return np.sort(signals[np.argsort(-_separation(departures, trace.label))[:MOST_SIGNALS]])


def _separation(columns: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """How much larger each column is in faults than in normal running."""
    in_faults, usually = (np.abs(columns[labels == label]).mean(axis=0) for label in (FAULT, NORMAL))
    return np.maximum(in_faults - usually, 1e-3)
