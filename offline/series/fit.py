"""From history to a series model."""

import numpy as np

from monitor.core.batches import take
from monitor.core.model import Model
from monitor.core.series import SeriesDetector
from monitor.core.series.averages import BLAMED
from monitor.core.series.detector import with_limits
from monitor.errors import PlantwatchError
from monitor.settings import TrainSettings
from offline.contest import field
from offline.history import History
from offline.rows import declared_limits
from offline.series import retune, summary
from offline.series.baseline import fit_baseline
from offline.series.folds import blocked_folds, held_out
from offline.series.outcome import FAULT, NORMAL, UNKNOWN
from offline.series.resemblance import learn_faults
from offline.series.tuning import FEW_FAULTS, Trace, Tuned, truth, tune, within_budget
from offline.trained import HeldOut, Trained

FEWEST_RECORDS = 40
LEAST_SAVING = 0.1  # A classifier must cut the cost by this share to earn its place.


def fit_series(history: History, settings: TrainSettings) -> Trained:
    """With no fault among the labels, NORMAL marks what is known to be normal and the rest is unlabelled."""
    asked = field(settings.method) != field("auto")
    schema, period = history.schema, history.schema.period
    assert period
    records, limits = take(history.records, history.usable), declared_limits(schema, settings)
    given = np.full(len(records.time), UNKNOWN) if history.labels is None else history.labels[history.usable]
    past_limit = with_limits(np.zeros(len(given)), limits, records.values)
    labels = _labels(given, past_limit > 0)
    normal, fold = labels == NORMAL, blocked_folds(records.asset, labels)

    ratios = [(limit.column, limit.denominator) for limit in limits if limit.denominator is not None]
    models, suspect = fit_baseline(
        take(records, normal), fold[normal], given[normal] == NORMAL, schema, ratios
    )
    findings = summary.describe_suspects(records.asset[normal], suspect)
    score, blame = held_out(models, records, fold, lambda seen: np.c_[seen.score, seen.evidence[:, BLAMED]]).T
    blamed = models[-1].residuals.column[blame.astype(int)]
    trace = Trace(records.asset, records.time, score.copy(), labels, fold.astype(np.int8))
    trusted = labels.copy()
    trusted[np.flatnonzero(normal)[suspect]] = UNKNOWN
    usual = within_budget(trace._replace(label=trusted), period)
    trace = trace._replace(
        score=np.maximum(trace.score, past_limit), label=labels if FAULT in labels else trusted
    )
    tuned = tune(trace, usual, period, settings)

    lines, learned, known = summary.describe_normal(models[-1], schema), None, truth(trace, period)
    faulty_folds = len(np.unique(fold[labels == FAULT]))
    if faulty_folds >= 2 and (asked or len(known.lengths) >= FEW_FAULTS):
        learned = learn_faults(models, records, trace, usual.threshold, known.typical_rows, settings)
        both = trace._replace(score=np.fmax(trace.score, learned.score))
        tuned, kept = _cheaper(tuned, tune(both, usual, period, settings), fold, asked)
        lines += summary.describe_classifier(learned.fitted.summary, kept)
        trace, learned = (both, learned) if kept else (trace, None)
    elif asked:
        findings.append(
            "--method was not used: a classifier needs labelled faults in two parts of the history."
        )

    estimate, verdict = summary.describe_alarm(tuned, trace, period, settings)
    detector = SeriesDetector(normal=models[-1], resemblance=learned and learned.resemblance, limits=limits)
    spread = HeldOut(np.full(len(history.usable), np.nan), np.zeros(len(history.usable), bool))
    spread.score[history.usable], spread.alarm[history.usable] = trace.score, tuned.alarm
    return Trained(
        model=Model(schema=schema, detector=detector, policy=tuned.policy),
        held_out=spread,
        estimate=estimate,
        standings=learned.fitted.standings if learned else [],
        summary=[*lines, *verdict],
        findings=findings,
        importance=_importance(blamed[(labels == FAULT) & tuned.alarm], schema.names),
        files=retune.pack(trace, usual, lines),
    )


def _labels(given: np.ndarray, past_limit: np.ndarray) -> np.ndarray:
    labels = (given if FAULT in given else np.full(len(given), NORMAL)).astype(np.int8)
    labels[past_limit & (labels == NORMAL)] = UNKNOWN
    if (count := np.count_nonzero(labels == NORMAL)) < FEWEST_RECORDS:
        within = " within the alarm limits" if past_limit.any() else ""
        raise PlantwatchError(
            f"{count} usable records of normal running{within} are too few to learn from; "
            f"give {FEWEST_RECORDS} or more"
        )
    return labels


def _cheaper(plain: Tuned, classified: Tuned, fold: np.ndarray, asked: bool) -> tuple[Tuned, bool]:
    """Whether the classifier stays. Each fold's alarms follow the choice that was made without it."""
    keep = asked | (classified.costs < (1 - LEAST_SAVING) * plain.costs)
    chosen = classified if keep[-1] else plain
    return chosen._replace(alarm=np.where(keep[fold], classified.alarm, plain.alarm)), bool(keep[-1])


def _importance(blamed: np.ndarray, names: list[str]) -> dict[str, float]:
    """Each signal's share of the blame for the faults that were caught."""
    counts = np.bincount(blamed, minlength=len(names))[: len(names)]
    return dict(zip(names, (counts / counts.sum()).tolist(), strict=True)) if counts.any() else {}
