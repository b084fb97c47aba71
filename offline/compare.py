"""Every sampler with every classifier, on the same folds."""

from typing import NamedTuple

import numpy as np

from monitor.errors import PlantwatchError
from monitor.settings import TrainSettings
from offline.contest.blend import held_out_chances
from offline.contest.candidates import METHODS
from offline.contest.heats import Heats
from offline.contest.rows import FOLDS, Fold, stratified_folds
from offline.contest.run import CLEAR_LEAD, full_note
from offline.history import FAULT, History
from offline.metrics import break_even, confusion, pr_auc, roc_auc
from offline.rows import category_columns, usable_labels

MEASURES = ("accuracy", "precision", "recall", "f1", "g_mean")


class Result(NamedTuple):
    method: str
    sampler: str
    classifier: str
    roc_auc: float
    pr_auc: float
    at_half: dict[str, float]  # by the classifier's own decision
    tuned: dict[str, float]  # calibrated, and cut where alarming costs as much as silence
    note: str


def compare(history: History, settings: TrainSettings) -> list[Result]:
    """Figures are pooled over held-out folds of real rows. Scaling and resampling happen inside each fold."""
    if history.labels is None:
        raise PlantwatchError("compare needs labelled faults; name their column with --label")
    values, labels, field = history.records.values, usable_labels(history), list(METHODS.values())
    costs, seed = (settings.cost_miss, settings.cost_false_alarm), settings.seed % 2**32
    folds = stratified_folds(values, labels, seed) if history.schema.period is None else _blocks(labels)

    def measures(alarm: np.ndarray) -> dict[str, float]:
        counts = confusion(labels, alarm)
        return {name: getattr(counts, name) for name in MEASURES} | {"cost": counts.cost(*costs)}

    heats = Heats(values, labels, category_columns(history), pairs=False, seed=seed)
    with heats.running(len(field) * len(folds)):
        scores, notes = heats.out_of_fold(field, folds)
        return [
            Result(
                method=candidate.name,
                sampler=candidate.sampler,
                classifier=candidate.name.rpartition("+")[2],
                roc_auc=roc_auc(labels, score),
                pr_auc=pr_auc(labels, score),
                at_half=measures(score > 0),
                tuned=measures(held_out_chances(score[:, None], labels, folds) >= break_even(*costs)),
                note=full_note(candidate, note, values, labels),
            )
            for candidate, score, note in zip(field, scores.T, notes, strict=True)
        ]


def conclusions(results: list[Result]) -> list[str]:
    cheapest = min(results, key=lambda result: result.tuned["cost"])
    plain = {result.classifier: result.pr_auc for result in results if result.sampler == "plain"}
    resampled = [result for result in results if result.sampler not in ("plain", "weighted")]
    ahead = sum(result.pr_auc > plain[result.classifier] + CLEAR_LEAD for result in resampled)
    behind = sum(result.pr_auc < plain[result.classifier] - CLEAR_LEAD for result in resampled)
    helped = max(result.pr_auc for result in resampled) > max(plain.values()) + CLEAR_LEAD
    return [
        f"Cheapest at the tuned threshold: {cheapest.method}, at {cheapest.tuned['cost']:,g}. "
        f"The best of {len(results)} is partly luck, so expect it to cost more on new rows.",
        f"Resampling raised PR AUC in {ahead} of {len(resampled)} pairings and lowered it in {behind}. "
        + ("Its best is ahead of" if helped else "It did not help beyond")
        + " the best plain classifier.",
    ]


def _blocks(labels: np.ndarray) -> list[Fold]:
    """In a series neighbouring records are alike, so each fold is a block of time with whole faults."""
    starts = np.flatnonzero((labels == FAULT) & (np.append(0, labels[:-1]) != FAULT))
    if len(starts) < 3:
        raise PlantwatchError(
            f"too few separate faults to test on blocks of time: {len(starts)}, where 3 are needed; "
            "add history, or use --independent if the rows do not follow from each other"
        )
    groups = np.array_split(starts, min(FOLDS, len(starts)))
    ends = np.flatnonzero((labels == FAULT) & (np.append(labels[1:], 0) != FAULT)) + 1
    cuts = [(ends[np.searchsorted(starts, group[0]) - 1] + group[0]) // 2 for group in groups[1:]]
    rows = np.arange(len(labels))
    return [(np.delete(rows, block), block) for block in np.split(rows, cuts)]
