"""Run the contest, and say how it went."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from monitor.core.scorers import Classifier
from offline.contest.blend import fit_blend, held_out_chances
from offline.contest.candidates import FIELD, SAMPLED, UNSAMPLED, Candidate, field
from offline.contest.heats import Heats
from offline.contest.rows import Fold
from offline.metrics import pr_auc
from offline.trained import Standing

CLEAR_LEAD = 0.02  # in PR AUC


class Fitted(NamedTuple):
    classifier: Classifier
    out_of_fold: np.ndarray  # each row's chance of a fault from fits that never saw it; NaN if there is none
    standings: list[Standing]
    summary: list[str]


def fit_classifier(
    features: np.ndarray,
    labels: np.ndarray,
    folds: Sequence[Fold],
    *,
    method: str,
    seed: int,
    light: bool = False,
    categorical: Sequence[int] = (),
) -> Fitted:
    """Rows labelled -1 are scored but not learned from. A light field suits ready-made features."""
    candidates = field(method, light=light)
    heats = Heats(features, labels, categorical, pairs=candidates is FIELD, seed=seed)
    with heats.running(len(candidates) * (len(folds) + 1)):
        scores, notes = heats.out_of_fold(candidates, folds)
        blend, chances = fit_blend(scores, labels), held_out_chances(scores, labels, folds)
        members = []
        shipped = np.flatnonzero(blend.weights)
        for at, entry in zip(shipped, heats.final([candidates[at] for at in shipped]), strict=True):
            members.append(replace(entry.member, weight=float(blend.weights[at])))
            notes[at] = entry.note
    standings = [
        Standing(
            name=candidate.name,
            pr_auc=pr_auc(labels, score),
            weight=float(share),
            note=full_note(candidate, note, features, labels),
        )
        for candidate, score, share, note in zip(candidates, scores.T, blend.shares, notes, strict=True)
    ]
    return Fitted(
        Classifier(members=tuple(members), bias=blend.bias), chances, standings, _summary(standings)
    )


def full_note(candidate: Candidate, note: str, features: np.ndarray, labels: np.ndarray) -> str:
    """Add to the sampler's note whether the candidate learned from a sample."""
    limit, rows = candidate.row_limit(features.shape[1]), np.count_nonzero(labels >= 0)
    sample = f"learned from a sample of {limit:,} of the {rows:,} rows" if limit < rows else ""
    return "; ".join(filter(None, [sample, note]))


def _summary(standings: list[Standing]) -> list[str]:
    shipped = sorted((one for one in standings if one.weight > 0), key=lambda one: -one.weight)
    if not shipped:
        return ["No candidate told faults from normal rows, so the model gives every row the same score."]
    if len(standings) == 1:
        return [f"The model is {shipped[0].name}" + (f" ({shipped[0].note})." if shipped[0].note else ".")]
    parts = ", ".join(f"{one.name} {one.weight:.0%}" for one in shipped if one.weight >= 0.005)
    lines = [f"The model blends the best of {len(standings)} candidates: {parts}."]
    areas = {one.name: one.pr_auc for one in standings}
    sampled, unsampled = areas.get(SAMPLED.name), areas.get(UNSAMPLED.name)
    if sampled and unsampled:
        verdict = "helped" if sampled > unsampled + CLEAR_LEAD else "did not help"
        lines.append(
            f"Resampling {verdict}: logistic regression has a PR AUC of {sampled:.2f} "
            f"with K-means SMOTE-LOF and {unsampled:.2f} without."
        )
    return lines
