"""From history to a series model."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from monitor.core.batches import Records, take
from monitor.core.model import Model
from monitor.core.series import SeriesDetector
from monitor.core.series.averages import SPANS
from monitor.core.series.detector import PAST_LIMIT
from monitor.core.series.normal import NormalModel
from monitor.errors import PlantwatchError
from monitor.settings import TrainSettings
from offline.contest import field
from offline.history import History
from offline.rows import _limits as declared_limits
from offline.series import summary
from offline.series.baseline import fit_baseline
from offline.series.folds import blocked_folds
from offline.series.outcome import FAULT, NORMAL, UNKNOWN, runs
from offline.series.tuning import Trace, tune
from offline.trained import HeldOut, Trained

FEWEST_RECORDS = 40
LEAD_IN = 2 * SPANS[-1]


def fit_series(history: History, settings: TrainSettings) -> Trained:
    """With no fault among the labels, NORMAL marks what is known to be normal and the rest is unlabelled."""
    field(settings.method)
    schema, period = history.schema, history.schema.period
    assert period
    records, limits = take(history.records, history.usable), declared_limits(schema, settings)
    given = np.full(len(records.time), UNKNOWN) if history.labels is None else history.labels[history.usable]
    labelled = (given == FAULT).any()
    labels = (given if labelled else np.full(len(given), NORMAL)).astype(np.int8)
    past_limit = np.zeros(len(labels), bool)
    for limit in limits:
        past_limit |= limit.broken(limit.values(records.values))
    labels[past_limit & (labels == NORMAL)] = UNKNOWN
    normal = labels == NORMAL
    if np.count_nonzero(normal) < FEWEST_RECORDS:
        raise PlantwatchError(
            f"{np.count_nonzero(normal)} usable records of normal running{' within the alarm limits' * bool(limits)} "
            f"are too few to learn from; give {FEWEST_RECORDS} or more"
        )

    fold = blocked_folds(records.asset, labels)
    ratios = [(limit.column, limit.denominator) for limit in limits if limit.denominator is not None]
    models, suspect = fit_baseline(
        take(records, normal), fold[normal], given[normal] == NORMAL, schema, ratios
    )
    if not labelled:
        labels[np.flatnonzero(normal)[suspect]] = UNKNOWN
    score = _held_out(models, records, fold)
    score[past_limit] = np.fmax(score[past_limit], PAST_LIMIT)

    trace = Trace(records.asset, records.time, score, labels, fold)
    policy, alarm = tune(trace, period, settings)
    estimate, verdict = summary.describe_alarm(policy, trace, alarm, period, settings)
    findings = summary.cautions(estimate, len(labels) * period, settings)
    if suspect.any():
        spells = len(runs(records.asset[normal], suspect).start)
        findings.append(
            f"Left out of the model of normal behaviour as likely faults: {summary.count(spells, 'spell')}, "
            f"{suspect.mean():.1%} of the records."
        )
    held_out = HeldOut(np.full(len(history.usable), np.nan), np.zeros(len(history.usable), bool))
    held_out.score[history.usable], held_out.alarm[history.usable] = score, alarm
    return Trained(
        model=Model(schema=schema, detector=SeriesDetector(normal=models[-1], limits=limits), policy=policy),
        held_out=held_out,
        estimate=estimate,
        summary=[*summary.describe_normal(models[-1], schema), *verdict],
        findings=findings,
    )


def _held_out(models: list[NormalModel], records: Records, fold: np.ndarray) -> np.ndarray:
    score = np.empty(len(fold))
    for k, model in enumerate(models[:-1]):
        rows = maximum_filter1d(fold == k, 2 * LEAD_IN + 1)
        detector = SeriesDetector(normal=model)
        memory = np.zeros((records.asset.max() + 1, detector.memory_size))
        score[fold == k] = detector.detect(memory, take(records, rows)).score[fold[rows] == k]
    return score
