"""How often the drift watch is wrong on simulated signals, how soon it is right, and what it costs.

Run with `python -m benchmarks.drift [DATA]`. The folder of public data adds Tennessee Eastman and SKAB.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from monitor.core.batches import Scored, take
from monitor.core.schema import Schema, Signal
from monitor.drift import BLOCK, DriftWatch, baseline
from monitor.settings import ReadSettings, TrainSettings
from offline.history import read_history
from offline.scoring import backtest
from offline.simulate import acid
from offline.train import fit

PLANTS = 100
LIVE = 20_000


def schema_of(signals: int) -> Schema:
    return Schema(signals=tuple(Signal(name=f"s{number}") for number in range(signals)), period=1.0)


def wandering(random: np.random.Generator, rows: int, signals: int, correlation: float) -> np.ndarray:
    """Stationary first-order autoregressive signals with a standard deviation of 1."""
    noise = random.normal(size=(rows, signals))
    noise[1:] *= np.sqrt(1 - correlation**2)
    return lfilter([1.0], [1.0, -correlation], noise, axis=0)


def as_scored(values: np.ndarray, expected: np.ndarray | float = np.nan, assets: int = 1) -> Scored:
    """What the engine would give for normal records, with the assets taking turns."""
    rows = len(values)
    middle = np.broadcast_to(expected, values.shape).astype(np.float32)
    nothing = np.zeros(rows, np.int8)
    asset = np.arange(rows, dtype=np.int32) % assets
    columns = np.zeros(rows), nothing.astype(bool), nothing, nothing, np.full(rows, "", object)
    return Scored(asset, np.arange(rows), values, middle - 1, middle + 1, *columns)


def follow(scored: Scored, history: int) -> list[tuple[str, ...]]:
    """Learn from the first records, then say what is drifting after each later block."""
    schema = schema_of(scored.values.shape[1])
    watch = DriftWatch(schema, baseline(schema, take(scored, slice(history))))
    verdicts = []
    for start in range(history, len(scored.time), BLOCK):
        watch.observe(take(scored, slice(start, start + BLOCK)))
        verdicts.append(watch.drifting(0))
    return verdicts


def trial(seed: int, history: int, correlation: float, shift: float, rows: int) -> np.ndarray:
    values = wandering(np.random.default_rng(seed), history + rows, 3, correlation)
    values[history:, 0] += shift
    verdicts = follow(as_scored(values, correlation * np.roll(values, 1, axis=0)), history)
    return np.array([("s0" in names) if shift else bool(names) for names in verdicts])


def print_accuracy() -> None:
    print("| History | Lag-1 correlation | False drifts per million records | Time in false drift ", end="")
    print("| 2σ shift caught | 5σ shift caught | Median delay at 5σ |\n" + "|---" * 7 + "|")
    for history in (400, 1440, 20_000):
        for correlation in (0.0, 0.9, 0.99, 0.999):
            quiet = np.array([trial(seed, history, correlation, 0, LIVE) for seed in range(PLANTS)])
            onsets = (quiet[:, 1:] & ~quiet[:, :-1]).sum() * 1e6 / (PLANTS * LIVE)
            small, large = (
                np.array([trial(seed, history, correlation, shift, 1000) for seed in range(PLANTS)])
                for shift in (2, 5)
            )
            caught = large.any(axis=1)
            delay = f"{BLOCK * np.median(large[caught].argmax(axis=1) + 1):.0f} records"
            print(f"| {history:,} | {correlation} | {onsets:.1f} | {quiet.mean():.2%} ", end="")
            print(f"| {small.any(axis=1).mean():.0%} | {caught.mean():.0%} | {delay} |")


def print_runs(name: str, history: list[pd.DataFrame], runs: dict[str, list[pd.DataFrame]]) -> None:
    """Train a default model without labels, and follow each run from its start."""
    settings = TrainSettings(read=ReadSettings(period=1.0))
    known = read_history(history, settings)
    model = fit(known, settings).model
    learned = baseline(model.schema, backtest(model, known))
    for kind, frames in runs.items():
        drifting = 0
        for frame in frames:
            scored, watch = (
                backtest(model, read_history([frame], settings)),
                DriftWatch(model.schema, learned),
            )
            for start in range(0, len(frame), BLOCK):
                watch.observe(take(scored, slice(start, start + BLOCK)))
                if watch.drifting(0):
                    drifting += 1
                    break
        print(f"| {name} | {kind} | {drifting} of {len(frames)} |")


def print_plants(data: Path | None) -> None:
    def flows(seeds: range, **options) -> list[pd.DataFrame]:
        return [acid(3000, seed, **options).drop(columns=["time", "fault"]) for seed in seeds]

    print("\n| History | Runs | Runs with drift |\n|---|---|---|")
    seeds = range(1, 21)
    runs = {
        "changes of rate only": flows(seeds, faults=[]),
        "short faults": flows(seeds),
        "5% more catalyst": flows(seeds, faults=[], recipe=(0.063, 0.35)),
    }
    print_runs("Simulated acid plant", flows(range(1), faults=[]), runs)
    if data:
        normal, *faults = (pd.read_csv(data / "tep" / f"d{number:02}_te.csv") for number in range(22))
        runs = {"fault-free (`d00`)": [pd.read_csv(data / "tep" / "d00.csv")], "lasting faults": faults}
        print_runs("Tennessee Eastman, `d00_te`", [normal], runs)
        rig = pd.read_csv(data / "skab" / "anomaly-free" / "anomaly-free.csv", sep=";").drop(
            columns="datetime"
        )
        half = len(rig) // 2
        print_runs("SKAB, first half of the fault-free run", [rig[:half]], {"its second half": [rig[half:]]})


def nanoseconds_per_record(assets: int, signals: int, shift: float) -> float:
    random, schema = np.random.default_rng(0), schema_of(signals)
    watch = DriftWatch(schema, baseline(schema, as_scored(random.normal(size=(5000, signals)), 0.0)))
    scored = as_scored(random.normal(shift, size=(50_000, signals)), 0.0, assets)
    batches = [take(scored, slice(start, start + 1000)) for start in range(0, 50_000, 1000)]
    watch.observe(batches[0])
    began = time.process_time()
    for batch in batches * 200:
        watch.observe(batch)
    return (time.process_time() - began) * 1e9 / 10_000_000


def print_cost() -> None:
    print(
        "\n| Assets | Signals | ns a record, steady | ns a record, every signal drifting |\n"
        + "|---" * 4
        + "|"
    )
    for assets, signals in (1, 3), (10_000, 3), (10_000, 8), (1000, 52):
        steady, drifting = (nanoseconds_per_record(assets, signals, shift) for shift in (0, 5))
        print(f"| {assets:,} | {signals} | {steady:.0f} | {drifting:.0f} |")


if __name__ == "__main__":
    print_accuracy()
    print_plants(Path(sys.argv[1]) if sys.argv[1:] else None)
    print_cost()
