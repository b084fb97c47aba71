"""What other thresholds would have done."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from msgspec.structs import replace
from scipy.special import betaincinv
from sklearn.metrics import precision_recall_curve, roc_curve

from monitor.core.alarm import MEMORY_SIZE, apply_policy
from monitor.core.batches import State
from offline.evaluate import Performance, Referee
from offline.history import FAULT, NORMAL, History
from offline.report.drawing import ALARM_COLOUR, BAND_COLOUR, FAINT, INK, as_image, canvas
from offline.trained import Trained

ROWS_PER_CLASS = 10_000
CALIBRATION_BINS = 8


class Plot(NamedTuple):
    title: str
    caption: str
    image: str


def threshold_plots(trained: Trained, history: History, referee: Referee, shipped: Performance) -> list[Plot]:
    plots = [_against_threshold(trained, history, referee, shipped)]
    score, labels = trained.held_out.score, referee.labels
    classes = [np.flatnonzero((labels == label) & np.isfinite(score)) for label in (NORMAL, FAULT)]
    if all(map(len, classes)):
        plots += _ranking(score, classes, shipped)
        if history.schema.period is None:
            known = np.concatenate(classes)
            plots.append(_calibration(score[known], labels[known]))
    return plots


def _against_threshold(trained: Trained, history: History, referee: Referee, shipped: Performance) -> Plot:
    policy, score = trained.model.policy, trained.held_out.score
    steps = 21 if len(score) < 100_000 else 9

    def alarms(factor: float) -> np.ndarray:
        moved = replace(policy, threshold=policy.threshold * factor, clear_below=policy.clear_below * factor)
        if history.schema.period is None:
            return score >= moved.threshold
        memory = np.zeros((len(history.assets), MEMORY_SIZE), np.int64)
        state = np.full(len(score), State.NORMAL, np.int8)
        return apply_policy(moved, memory, history.records.asset, score, state)[0]

    if history.schema.period:
        factors = np.geomspace(0.5, 2, steps)
    else:
        factors = np.unique(np.minimum(np.geomspace(0.1, 10, steps), 1 / policy.threshold))
    results = [referee.judge(alarms(factor)) for factor in factors]
    thresholds = factors * policy.threshold
    if shipped.faults:
        axes = _square("threshold", "cost")
        costs = [result.cost for result in results]
        axes.plot(thresholds, costs, color=INK)
        axes.axhline(shipped.never_alarm, color=FAINT, linestyle=":")
        axes.set_ylim(0, 1.3 * max(shipped.never_alarm, min(costs)))
        title = "Cost against threshold"
        caption = "Red is the threshold in use; dotted is never alarming. Hindsight flatters the dip."
    else:
        axes = _square("threshold", "% of records in alarm")
        axes.plot(thresholds, [100 * result.rows.false_alarm_rate for result in results], color=INK)
        axes.set_ylim(bottom=0)
        title, caption = "Alarms against threshold", "Red is the threshold in use."
    axes.axvline(policy.threshold, color=ALARM_COLOUR)
    return Plot(title, caption, as_image(axes))


def _ranking(score: np.ndarray, classes: list[np.ndarray], shipped: Performance) -> list[Plot]:
    normal, faulty = (rows[:: len(rows) // ROWS_PER_CLASS + 1] for rows in classes)
    counts = [len(normal), len(faulty)]
    truth, sample = np.repeat([0, 1], counts), score[np.concatenate([normal, faulty])]
    weight = np.repeat([len(rows) / count for rows, count in zip(classes, counts, strict=True)], counts)
    precision, recall, _ = precision_recall_curve(truth, sample, sample_weight=weight)
    false_rate, true_rate, _ = roc_curve(truth, sample)
    rows, base_rate = shipped.rows, np.average(truth, weights=weight)

    pr = _unit_square("faulty rows caught (recall)", "alarms that are real (precision)")
    pr.plot(recall, precision, color=INK)
    pr.plot([0, 1], [base_rate, base_rate], color=FAINT, linestyle=":")
    pr.plot(rows.recall, rows.precision, "o", color=ALARM_COLOUR, clip_on=False)
    roc = _unit_square("normal rows in alarm", "faulty rows caught")
    roc.plot(false_rate, true_rate, color=INK)
    roc.plot([0, 1], [0, 1], color=FAINT, linestyle=":")
    roc.plot(rows.false_alarm_rate, rows.recall, "o", color=ALARM_COLOUR, clip_on=False)
    caption = "The dot is this model's alarm; dotted is guessing."
    return [Plot("Precision and recall", caption, as_image(pr)), Plot("ROC curve", caption, as_image(roc))]


def _calibration(score: np.ndarray, labels: np.ndarray) -> Plot:
    # Bins of equal width in the square root, as nearly all rows have a small chance of a fault.
    top = max(float(score.max()), 1e-9)
    bins = np.minimum(
        (np.sqrt(np.maximum(score, 0) / top) * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1
    )
    count = np.bincount(bins)
    filled = count > 0
    said, seen = (np.bincount(bins, column)[filled] / count[filled] for column in (score, labels))
    axes = _unit_square("score", "share of rows that were faults")
    axes.plot([0, 1], [0, 1], color=FAINT, linestyle=":")
    faults, normals = seen * count[filled], (1 - seen) * count[filled]
    axes.vlines(said, *betaincinv(faults + 0.5, normals + 0.5, [[0.025], [0.975]]), color=BAND_COLOUR, lw=3)
    axes.plot(said, seen, "o", color=INK, markersize=3, clip_on=False)
    caption = "On the dotted line, a score of 0.2 means a fault one time in five. Bars are 95% intervals."
    return Plot("Calibration", caption, as_image(axes))


def _square(across: str, up: str) -> Axes:
    axes = canvas(3.2, 2.7, left=0.65, bottom=0.55)
    axes.set(xlabel=across, ylabel=up)
    return axes


def _unit_square(across: str, up: str) -> Axes:
    axes = _square(across, up)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return axes
