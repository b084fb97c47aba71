"""What default training costs on 20 public tables, beside the usual recipes.

Run with `python -m benchmarks.tables DATA [SPLIT_SEED...]`. The protocol's split seeds are 0 and 1.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV, train_test_split
from sklearn.preprocessing import StandardScaler

import plantwatch
from offline.metrics import confusion

MISS, FALSE_ALARM = 10, 1
AI4I_IGNORED = ["UDI", "Product ID", "TWF", "HDF", "PWF", "OSF", "RNF"]


def tables(data: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    for path in sorted((data / "tables").glob("*.csv")):
        table = pd.read_csv(path).drop(columns=AI4I_IGNORED, errors="ignore")
        yield path.stem, table.rename(columns={"Machine failure": "label"})


def as_numbers(table: pd.DataFrame) -> np.ndarray:
    return pd.get_dummies(table.drop(columns="label")).to_numpy(float)


def print_table(frame: pd.DataFrame, digits: int = 3) -> None:
    frame = frame.reset_index()
    print("\n| " + " | ".join(frame.columns) + " |\n" + "|---" * frame.shape[1] + "|")
    for row in frame.itertuples(index=False):
        print("| " + " | ".join(f"{x:.{digits}f}" if isinstance(x, float) else str(x) for x in row) + " |")


def relative_cost(labels: Any, alarm: Any) -> float:
    return confusion(np.asarray(labels), np.asarray(alarm)).relative_cost(MISS, FALSE_ALARM)


def tuned_forest() -> TunedThresholdClassifierCV:
    """On all cores, like plantwatch."""
    scoring = make_scorer(relative_cost, greater_is_better=False)
    return TunedThresholdClassifierCV(RandomForestClassifier(n_jobs=-1, random_state=0), scoring=scoring)


def timed(work: Any, *arguments: Any, **options: Any) -> tuple[Any, float, float]:
    """The result, the seconds and the CPU seconds."""
    began, cpu = time.perf_counter(), time.process_time()
    return work(*arguments, **options), time.perf_counter() - began, time.process_time() - cpu


def trial(table: pd.DataFrame, seed: int, folder: str) -> dict[str, float]:
    labels, numbers = table["label"].to_numpy(), as_numbers(table)
    train, test = train_test_split(np.arange(len(table)), test_size=0.3, stratify=labels, random_state=seed)
    model, seconds, cpu = timed(plantwatch.train, table.iloc[train], folder, label="label")
    forest, forest_seconds, forest_cpu = timed(tuned_forest().fit, numbers[train], labels[train])
    smote = make_pipeline(StandardScaler(), SMOTE(random_state=0), LogisticRegression(max_iter=1000))
    smote.fit(numbers[train], labels[train])
    printed = model.estimate
    return {
        "plantwatch": relative_cost(
            labels[test], model.score(table.iloc[test].drop(columns="label"))["alarm"]
        ),
        "as printed by train": printed["cost"] / min(printed["never_alarm"], printed["always_alarm"]),
        "tuned forest": relative_cost(labels[test], forest.predict(numbers[test])),
        "SMOTE + logistic": relative_cost(labels[test], smote.predict(numbers[test])),
        "plantwatch, s": seconds,
        "forest, s": forest_seconds,
        "plantwatch, CPU s": cpu,
        "forest, CPU s": forest_cpu,
    }


def shuffled(table: pd.DataFrame, folder: str) -> tuple[float, bool]:
    """With meaningless labels: the printed relative cost, and whether its interval reaches 1."""
    table = table.assign(label=np.random.default_rng(0).permutation(table["label"]))
    printed = plantwatch.train(table, folder, label="label").estimate
    trivial = min(printed["never_alarm"], printed["always_alarm"])
    return printed["cost"] / trivial, printed["high"] >= trivial


def main(data: Path, seeds: list[int]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        trial(dict(tables(data))["haberman"], 0, folder)  # Imports and compiling are not timed.
        results = pd.DataFrame(
            {"Table": name, **trial(table, seed, folder)} for name, table in tables(data) for seed in seeds
        )
        means = results.groupby("Table").mean()
        means.loc["**mean**"] = means.mean()
        print(f"Relative cost on the test rows and time to train, over split seeds {seeds}.")
        print_table(means)
        costs, reached = zip(*(shuffled(table, folder) for _, table in tables(data)), strict=True)
    print(
        f"\nWith shuffled labels the printed relative cost averages {np.mean(costs):.3f}, and its interval "
        f"reaches the trivial policy's cost on {sum(reached)} of {len(reached)} tables."
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), [int(seed) for seed in sys.argv[2:]] or [0, 1])
