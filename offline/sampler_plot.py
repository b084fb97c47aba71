"""A picture of where each sampler puts its rows."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.decomposition import PCA

from monitor.errors import PlantwatchError
from offline.contest.resample import SAMPLERS, resample
from offline.contest.rows import balanced_sample
from offline.contest.terms import plain_terms
from offline.contest.views import standardised
from offline.history import FAULT, NORMAL, History
from offline.rows import category_columns, usable_labels

MOST_ROWS = 5000


def plot_samplers(history: History, path: Path, seed: int) -> None:
    """One panel a sampler. The file's suffix sets its format."""
    labels = usable_labels(history)
    rows = balanced_sample(labels, MOST_ROWS, seed)
    columns, labels = history.records.values[rows], labels[rows]
    inputs = standardised(plain_terms(columns, category_columns(history)), columns)
    values = inputs.of(columns)
    # The second axis is the direction of most spread, the first the one that best parts the classes.
    across = np.linalg.lstsq(values - values.mean(axis=0), labels - labels.mean(), rcond=1e-4)[0]
    across /= np.linalg.norm(across) or 1.0
    with np.errstate(invalid="ignore"):
        along = PCA(1, svd_solver="covariance_eigh").fit(values - np.outer(values @ across, across))
    plane = np.column_stack([across, along.components_[0]])
    figure = Figure(figsize=(12, 7.5), layout="constrained")
    panels = figure.subplots(2, 3, sharex=True, sharey=True).ravel()
    for axes, name in zip(panels, [name for name in SAMPLERS if name != "weighted"], strict=True):
        grown = resample(name, inputs, values, labels, seed)
        new = grown.values[len(values) :]
        axes.scatter(*(values[labels == NORMAL] @ plane).T, 5, "#b8c0c8", linewidths=0, label="normal")
        axes.scatter(*(new @ plane).T, 14, "#1f77b4", alpha=0.3, linewidths=0, label="new")
        axes.scatter(*(values[labels == FAULT] @ plane).T, 7, "#c62828", linewidths=0, label="fault")
        axes.set_title(f"{name}\n{grown.note.replace('; ', chr(10)) or 'real rows only'}", fontsize=9)
    figure.supxlabel("The direction that best parts the classes", fontsize=10)
    figure.supylabel("The direction of most spread across it", fontsize=10)
    figure.legend(*panels[-1].get_legend_handles_labels(), loc="outside upper center", ncols=3, markerscale=2)
    try:
        figure.savefig(path, dpi=110)
    except (OSError, ValueError) as error:
        raise PlantwatchError(f"--plot: cannot write {path} ({error})") from error
