"""The two studies behind the methods, repeated on the data we have. docs/methods.md discusses the results.

Run with `python -m benchmarks.studies DATA`.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from benchmarks.tables import FALSE_ALARM, MISS, as_numbers, print_table, tables
from offline import simulate
from offline.contest import Fold
from offline.contest.candidates import METHODS
from offline.contest.heats import Heats
from offline.contest.rows import stratified_folds
from offline.metrics import confusion, pr_auc, roc_auc

NOT_KEEL = ("ai4i2020", "seismic-bumps", "steel-plates-pastry")
SAMPLERS = ("plain", "smote", "adasyn", "kmeans-smote", "kmeans-smote-lof")
FOCAL_STUDY = ("plain+logistic", "weighted+logistic", "smote+logistic", "focal")
DRAWS = 10


def at_half(table: pd.DataFrame, methods: list[str], folds: list[Fold] | None = None) -> pd.DataFrame:
    """Each method's own decisions on held-out real rows; by default five folds, pooled."""
    values, labels = as_numbers(table), table["label"].to_numpy()
    folds = folds or stratified_folds(values, labels, seed=0)
    heats, results = Heats(values, labels, (), pairs=False, seed=0), []
    with heats.running(len(methods) * len(folds)):
        scores, _ = heats.out_of_fold([METHODS[method] for method in methods], folds)
    for method, score in zip(methods, scores.T, strict=True):
        counts = confusion(np.where(np.isfinite(score), labels, -1), score > 0)
        results.append(
            {
                "Method": method,
                "Sampler": METHODS[method].sampler,
                "TP": counts.caught,
                "FP": counts.false_alarms,
                "Accuracy": counts.accuracy,
                "Precision": counts.precision,
                "Recall": counts.recall,
                "F1": counts.f1,
                "G-mean": counts.g_mean,
                "ROC AUC": roc_auc(labels, score),
                "PR AUC": pr_auc(labels, score),
                "Cost": counts.cost(MISS, FALSE_ALARM),
            }
        )
    return pd.DataFrame(results)


def print_samplers(title: str, sets: list[pd.DataFrame], classifiers: list[str]) -> None:
    methods = [f"{sampler}+{classifier}" for sampler in SAMPLERS for classifier in classifiers]
    results = pd.concat(at_half(table, methods) for table in sets)
    print(f"\n{title}, mean over {', '.join(classifiers)}:")
    print_table(results.groupby("Sampler", sort=False)[["F1", "G-mean", "ROC AUC"]].mean())


def print_focal() -> None:
    results = []
    for seed in range(DRAWS):
        table = simulate.shifts(seed=seed).select_dtypes("number").rename(columns={"incident": "label"})
        split = train_test_split(
            np.arange(len(table)), test_size=0.3, stratify=table["label"], random_state=0
        )
        results.append(at_half(table, list(FOCAL_STUDY), [tuple(split)]))
    print(f"\nSimulated shifts, split 70/30, mean of {DRAWS} draws:")
    means = (
        pd.concat(results).drop(columns=["Sampler", "G-mean", "ROC AUC"]).groupby("Method", sort=False).mean()
    )
    print_table(means.round({"TP": 1, "FP": 1, "Cost": 0}).astype({"TP": str, "FP": str, "Cost": int}))


def main(data: Path) -> None:
    classifiers = ["svm", "naive-bayes", "tree"]
    print_samplers(
        "17 KEEL tables", [table for name, table in tables(data) if name not in NOT_KEEL], classifiers
    )
    plants = [
        simulate.acid(seed=seed).select_dtypes("number").rename(columns={"fault": "label"})
        for seed in range(DRAWS)
    ]
    print_samplers(f"{DRAWS} simulated acid plants", plants, [*classifiers, "adaboost", "logistic"])
    print_focal()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
