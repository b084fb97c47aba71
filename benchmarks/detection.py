"""Faults caught and false alarms raised in series, beside common detectors on the same rows.

Run with `python -m benchmarks.detection [DATA]`. The folder of public data adds Tennessee Eastman and SKAB.
Every method sets its own limit from its training rows, and counts are row by row with no point adjustment.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from river import anomaly
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, IsolationForest
from sklearn.metrics import confusion_matrix, make_scorer
from sklearn.model_selection import KFold, TunedThresholdClassifierCV
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from benchmarks.tables import print_table
from monitor.settings import ReadSettings, TrainSettings
from monitor.units import DAY
from offline import simulate
from offline.history import read_history
from offline.metrics import confusion
from offline.scoring import score_frame
from offline.series.outcome import runs
from offline.train import fit

LIMIT = 0.99  # A peer without labels alarms above this quantile of its training scores.
PLANTS = 5
PERIOD = 180.0

Frames = list[pd.DataFrame]  # each with its signals, `fault`, and perhaps `time`
Alarm = Callable[[np.ndarray], np.ndarray]


class Task(NamedTuple):
    train: Frames
    test: Frames
    cost_miss: float | None = None  # None keeps the labels from training


def signals(frames: Frames) -> np.ndarray:
    return pd.concat(frames).drop(columns=["time", "fault"], errors="ignore").to_numpy(float)


def faults(frames: Frames) -> np.ndarray:
    return pd.concat(frames)["fault"].to_numpy(np.int8)


def above_limit(score: Callable[[np.ndarray], np.ndarray], normal: np.ndarray) -> Alarm:
    limit = np.quantile(score(normal), LIMIT, axis=0)
    return lambda rows: (score(rows) > limit).reshape(len(rows), -1).any(axis=1)


def hotelling(normal: np.ndarray) -> Alarm:
    scaler = StandardScaler().fit(normal)
    covariance = EmpiricalCovariance().fit(scaler.transform(normal))
    return above_limit(lambda rows: covariance.mahalanobis(scaler.transform(rows)), normal)


def pca(normal: np.ndarray) -> Alarm:
    """T² within the components that hold 90% of the variance, or the squared error outside them."""
    scaler = StandardScaler().fit(normal)
    model = PCA(0.9, whiten=True).fit(scaler.transform(normal))

    def score(rows: np.ndarray) -> np.ndarray:
        inside = model.transform(scaled := scaler.transform(rows))
        outside = (scaled - model.inverse_transform(inside)).round(9)
        return np.column_stack([(inside**2).sum(axis=1), (outside**2).sum(axis=1)])

    return above_limit(score, normal)


def isolation_forest(normal: np.ndarray) -> Alarm:
    forest = IsolationForest(random_state=0).fit(normal)
    return above_limit(lambda rows: -forest.score_samples(rows), normal)


def half_space_trees(normal: np.ndarray) -> Alarm:
    """On scaled rows. It goes on learning as it scores, as River intends."""
    scaler, trained = MinMaxScaler().fit(normal), anomaly.HalfSpaceTrees(seed=0)

    def stream(trees: anomaly.HalfSpaceTrees, rows: np.ndarray) -> Iterator[float]:
        for row in scaler.transform(rows).tolist():
            yield trees.score_one(features := dict(enumerate(row)))
            trees.learn_one(features)

    limit = np.quantile(list(stream(trained, normal))[trained.window_size :], LIMIT)
    return lambda rows: np.fromiter(stream(deepcopy(trained), rows), float) > limit


def boosting(rows: np.ndarray, labels: np.ndarray, cost_miss: float) -> Alarm:
    def saving(truth: np.ndarray, alarm: np.ndarray) -> float:
        _, false_alarms, missed, _ = confusion_matrix(truth, alarm, labels=[0, 1]).ravel()
        return -(cost_miss * missed + false_alarms)

    trees = HistGradientBoostingClassifier(random_state=0)
    tuned = TunedThresholdClassifierCV(trees, scoring=make_scorer(saving), cv=KFold(5)).fit(rows, labels)
    return lambda rows: tuned.predict(rows) == 1


PEERS = {
    "Hotelling T²": hotelling,
    "PCA (T² or Q)": pca,
    "Isolation Forest": isolation_forest,
    "River HalfSpaceTrees": half_space_trees,
}


def plantwatch(task: Task) -> Frames:
    period = None if "time" in task.train[0] else PERIOD
    label = {"label": "fault"} if task.cost_miss else {"ignore": ("fault",)}
    settings = TrainSettings(read=ReadSettings(period=period, **label), cost_miss=task.cost_miss or 10.0)
    history = read_history(task.train, settings)
    model = fit(history, settings).model
    return [score_frame(model, history.layout, [frame]) for frame in task.test]


def contest(tasks: Iterable[Task]) -> dict[str, Frames]:
    """For each method, every test frame with `alarm` beside `fault`."""
    results: dict[str, Frames] = {}
    for task in tasks:
        rows, labels = signals(task.train), faults(task.train)
        peers = {name: peer(rows[labels == 0] if task.cost_miss else rows) for name, peer in PEERS.items()}
        if task.cost_miss:
            peers["Boosting, threshold tuned"] = boosting(rows, labels, task.cost_miss)
        for frame, scored in zip(task.test, plantwatch(task), strict=True):
            own = frame.assign(alarm=scored["alarm"].to_numpy() == 1, reason=scored["reason"].to_numpy())
            results.setdefault("plantwatch", []).append(own)
            for name, alarm in peers.items():
                results.setdefault(name, []).append(frame.assign(alarm=alarm(signals([frame]))))
    return results


def raises(frames: Frames) -> int:
    return sum(len(runs(np.zeros(len(frame)), frame["alarm"].to_numpy()).start) for frame in frames)


def by_row(frames: Frames, skip: int = 0) -> dict[str, Any]:
    frames = [frame[skip:] for frame in frames]
    counts = confusion(faults(frames), pd.concat(frames)["alarm"].to_numpy())
    return {
        "Fault rows detected": f"{counts.recall:.1%}",
        "False-alarm rate": f"{counts.false_alarm_rate:.1%}",
        "F1": f"{counts.f1:.3f}",
        "Raises": f"{raises(frames):,}",
    }


def table(title: str, results: dict[str, Frames], measure: Callable[[Frames], dict[str, Any]]) -> None:
    print(f"\n### {title}")
    print_table(pd.DataFrame(map(measure, results.values()), pd.Index(results, name="Method")))


def tennessee_eastman(folder: Path) -> None:
    def read(name: str) -> pd.DataFrame:
        return pd.read_csv(folder / f"{name}.csv").rename(columns={"label": "fault"})

    task = Task([read("d00"), read("d00_te")], [read(f"d{fault:02}_te") for fault in range(1, 22)])
    table("Tennessee Eastman, no labels, 21 faults", contest([task]), by_row)


def skab(folder: Path) -> None:
    paths = sorted(str(path) for path in folder.glob("*/*.csv") if path.stem != "anomaly-free")
    names = {"datetime": "time", "anomaly": "fault"}
    frames = [pd.read_csv(path, sep=";").drop(columns="changepoint").rename(columns=names) for path in paths]
    results = contest(Task([frame[:400]], [frame]) for frame in frames)
    table("SKAB, no labels, 34 faults", results, lambda frames: by_row(frames, skip=400))
    quiet = (
        pd.read_csv(next(folder.glob("*/anomaly-free.csv")), sep=";").rename(columns=names).assign(fault=0)
    )
    half = len(quiet) // 2
    table("SKAB's fault-free run, second half", contest([Task([quiet[:half]], [quiet[half:]])]), by_row)

    def folds(order: np.ndarray) -> Iterator[Task]:
        for held_out in (order % 3 == k for k in range(3)):
            yield Task(list(compress(frames, ~held_out)), list(compress(frames, held_out)), 1.0)

    results = contest(folds(np.arange(len(frames))))
    for seed in (1, 2):
        shuffled = folds(np.random.default_rng(seed).permutation(len(frames)))
        results[f"plantwatch, shuffled split {seed}"] = contest(shuffled)["plantwatch"]
    table("SKAB, with labels, 34 faults", results, by_row)


def flows(labelled: bool) -> None:
    """Each plant trains on three days, then runs a week with 5% steps in one flow, and a month with none."""
    plans = [simulate.plan_faults(3360, 100 + seed, size=0.05, kinds=["step"]) for seed in range(PLANTS)]
    tasks = (
        Task(
            [simulate.acid(1440, seed, faults=None if labelled else [])],
            [simulate.acid(3360, 100 + seed, faults=plan), simulate.acid(14_400, 200 + seed, faults=[])],
            10.0 if labelled else None,
        )
        for seed, plan in enumerate(plans)
    )

    def measure(frames: Frames) -> dict[str, Any]:
        faulty, clean = frames[::2], frames[1::2]
        spans = [
            (fault.flow, frame[fault.start : fault.end])
            for frame, plan in zip(faulty, plans, strict=True)
            for fault in plan
        ]
        caught = [(flow, rows[rows["alarm"]].iloc[0]) for flow, rows in spans if rows["alarm"].any()]
        named = sum(first.get("reason", "").startswith(flow) for flow, first in caught)
        return {
            "Faults caught": f"{len(caught)} of {len(spans)}",
            "First reason names the flow": named if "reason" in faulty[0] else "–",
            "Raises per fault": f"{raises(faulty) / len(spans):.2f}",
            "False alarms a day, no faults": f"{raises(clean) / (sum(map(len, clean)) * PERIOD / DAY):.2f}",
        }

    title = f"Simulated flows, 5% ratio faults under 1.5% noise, {'with' if labelled else 'no'} labels"
    table(title, contest(tasks), measure)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        tennessee_eastman(Path(sys.argv[1]) / "tep")
        skab(Path(sys.argv[1]) / "skab")
    flows(labelled=False)
    flows(labelled=True)
