"""K-means SMOTE-LOF beside imbalanced-learn's KMeansSMOTE followed by LocalOutlierFactor.

Run with `python -m benchmarks.sampler [DATA]`.
"""

import sys
from math import isqrt
from pathlib import Path

import numpy as np
import pandas as pd
from imblearn.over_sampling import KMeansSMOTE
from sklearn.datasets import make_classification
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import scale

from benchmarks.tables import as_numbers, print_table, tables, timed
from benchmarks.training import command
from plantwatch import KMeansSMOTELOF

REPEATS = 3


def simulated(rows: int, informative: int = 10) -> tuple[np.ndarray, np.ndarray]:
    return make_classification(
        rows, 10, n_informative=informative, n_redundant=0, weights=[0.97], flip_y=0, random_state=0
    )


def ours(values: np.ndarray, labels: np.ndarray) -> None:
    KMeansSMOTELOF(random_state=0).fit_resample(values, labels)


def peer(values: np.ndarray, labels: np.ndarray) -> None:
    """It keeps the same clusters as ours; its default would give up on most of these sets."""
    clusters, share = isqrt(len(values)), labels.mean()
    sampler = KMeansSMOTE(kmeans_estimator=clusters, cluster_balance_threshold=share, random_state=0)
    grown, grown_labels = sampler.fit_resample(values, labels)
    LocalOutlierFactor(n_neighbors=5).fit_predict(grown[grown_labels == 1])


def print_speed() -> None:
    ours(*simulated(1000))  # Compiling is not timed.
    results = {}
    for informative in (2, 5, 10):
        data = simulated(100_000, informative)
        own, other = (np.min([timed(way, *data)[1:] for _ in range(REPEATS)], axis=0) for way in (ours, peer))
        results[str(informative)] = [own[0], other[0], other[0] / own[0], own[1], other[1]]
    columns = ["Ours, s", "Peer, s", "Times as fast", "Ours, CPU s", "Peer, CPU s"]
    print(f"100,000 × 10 simulated rows with 3% positives, best of {REPEATS}.")
    print_table(pd.DataFrame(results, columns).T.rename_axis("Informative columns"), digits=2)
    usage = command("-c", "from benchmarks.sampler import *; ours(*simulated(1_000_000))")
    print(f"\nA million rows: {usage['Seconds']:.0f} s and {usage['Peak GB']:.2f} GB for the whole process.")


def print_failures(data: Path) -> None:
    folds = [
        (scale(as_numbers(table)[train]), table["label"].to_numpy()[train])
        for _, table in tables(data)
        for train, _ in StratifiedKFold(5, shuffle=True, random_state=0).split(table, table["label"])
    ]
    print()
    for sampler in KMeansSMOTELOF(random_state=0), KMeansSMOTE(random_state=0):
        failures = 0
        for values, labels in folds:
            try:
                grown = sampler.fit_resample(values, labels)[0]
                failures += len(grown) == len(values) or not np.isfinite(grown).all()
            except (RuntimeError, ValueError):
                failures += 1
        print(f"{type(sampler).__name__} as it comes fails on {failures} of the tables' {len(folds)} folds.")


if __name__ == "__main__":
    print_speed()
    if sys.argv[1:]:
        print_failures(Path(sys.argv[1]))
