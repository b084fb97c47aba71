"""Default training on large simulated tables, beside a threshold-tuned random forest.

Run with `python -m benchmarks.training`.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import plantwatch
from benchmarks.tables import as_numbers, print_table, relative_cost, timed, tuned_forest
from monitor.models import load_version


def simulated(rows: int, seed: int) -> pd.DataFrame:
    """Ten correlated signals and about 3% faults, from a trend, an interaction and a corner."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 10)) + 0.6 * random.normal(size=(rows, 1))
    risk = 1.5 * (x[:, 0] - x[:, 1]) + x[:, 2] * x[:, 3] + 4 * ((x[:, 4] > 1) & (x[:, 5] < 0)) - 7.2
    table = pd.DataFrame(x.round(4), columns=[f"s{number}" for number in range(10)])
    return table.assign(label=(random.random(rows) < expit(risk)).astype(int))


def command(*arguments: str | Path) -> dict[str, float]:
    """Time a fresh Python process from start to end."""
    began = time.perf_counter()
    child = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed")
    seconds, cpu = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    return {"Seconds": seconds, "CPU seconds": cpu, "Peak GB": usage.ru_maxrss / 2**20}


def main(folder: Path) -> None:
    test, results = simulated(200_000, seed=1), {}
    for rows in (1000, 100_000, 1_000_000):
        path, model = folder / f"{rows}.csv", folder / str(rows)
        simulated(rows, seed=0).to_csv(path, index=False)
        usage = command("-m", "plantwatch", "train", path, "--label", "label", "--out", model)
        cost = relative_cost(test["label"], plantwatch.load(model).score(test)["alarm"])
        _, _, scoring = timed(load_version(model).model.detector.classifier.probability, as_numbers(test))
        results[f"`train`, {rows:,} rows"] = usage | {"Relative cost": cost, "µs a row": scoring / 0.2}
    table = simulated(100_000, seed=0)
    forest, seconds, cpu = timed(tuned_forest().fit, as_numbers(table), table["label"])
    alarm, _, scoring = timed(forest.predict, as_numbers(test))
    results["tuned forest, 100,000 rows"] = {
        "Seconds": seconds,
        "CPU seconds": cpu,
        "Relative cost": relative_cost(test["label"], alarm),
        "µs a row": scoring / 0.2,
    }
    print("`train` is the whole command, from CSV to report; the forest is its fit alone.")
    print("Cost and the classifier's scoring time are on 200,000 new simulated rows.")
    print_table(pd.DataFrame(results).T.rename_axis("Training").astype(object).fillna("–"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
