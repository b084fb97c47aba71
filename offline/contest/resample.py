"""The ways of dealing with imbalance before a classifier sees the rows."""

from math import isqrt
from typing import Any, NamedTuple

import numpy as np
from imblearn.over_sampling import ADASYN, SMOTE, KMeansSMOTE, RandomOverSampler
from sklearn.utils.class_weight import compute_sample_weight

from monitor.core.inputs import Inputs
from offline.contest.views import is_flag
from offline.sampler import KMeansSMOTELOF

SAMPLERS = ("plain", "weighted", "oversample", "smote", "adasyn", "kmeans-smote", "kmeans-smote-lof")


class Resampled(NamedTuple):
    values: np.ndarray  # the real rows, then the new ones
    labels: np.ndarray
    weights: np.ndarray | None = None
    note: str = ""


def resample(name: str, inputs: Inputs, values: np.ndarray, labels: np.ndarray, seed: int) -> Resampled:
    """`values` are what `inputs` made of the rows. In new rows, too, each flag is on or off."""
    rare = int(np.bincount(labels).min())
    asked = len(labels) - 2 * rare
    if name == "plain" or not asked:
        return Resampled(values, labels)
    if name == "weighted":
        return Resampled(values, labels, compute_sample_weight("balanced", labels))
    flags = np.flatnonzero(is_flag(inputs.terms))
    sampler = _sampler(name, len(labels), rare, flags, seed)
    try:
        grown, grown_labels = sampler.fit_resample(values, labels)
    except (RuntimeError, ValueError):
        # imbalanced-learn's samplers give up when no cluster qualifies or the classes do not touch.
        simpler = {"adasyn": "smote", "kmeans-smote": "smote", "smote": "oversample"}.get(name)
        if not simpler:
            raise
        instead = resample(simpler, inputs, values, labels, seed)
        return instead._replace(note=f"{name} could not run, so {simpler} stood in; {instead.note}")
    off = -inputs.centre[flags]
    grown[len(values) :, flags] = np.round(grown[len(values) :, flags] - off) + off
    note = f"{asked:,} rows asked for, {len(grown) - len(values):,} made"
    if isinstance(sampler, KMeansSMOTELOF):
        (report,) = sampler.report_.values()
        note = f"{asked:,} rows asked for, {report.made:,} made, {report.removed:,} removed"
        note += f"; {report.fallback}" if report.fallback else ""
    return Resampled(grown, grown_labels, note=note)


def _sampler(name: str, rows: int, rare: int, flags: np.ndarray, seed: int) -> Any:
    neighbours = min(5, max(rare - 1, 1))
    match name:
        case "oversample":
            return RandomOverSampler(random_state=seed)
        case "smote":
            return SMOTE(k_neighbors=neighbours, random_state=seed)
        case "adasyn":
            return ADASYN(n_neighbors=neighbours, random_state=seed)
        case "kmeans-smote":
            # Its default wants clusters where faults are the majority, which rare faults seldom form.
            return KMeansSMOTE(
                kmeans_estimator=isqrt(rows), cluster_balance_threshold=rare / rows, random_state=seed
            )
    return KMeansSMOTELOF(categorical_features=flags.tolist(), random_state=seed)
