"""Reading, scoring and replaying large files, beside pandas: python -m benchmarks.reading

The files are simulated. Every job runs in a process of its own, and times are CPU seconds.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import plantwatch
from offline import simulate
from tests.support.programs import Broker

SIGNALS = ["slurry", "catalyst", "acid"]
LONG_TAGS = 10

# The peak comes from /proc, since the one that getrusage gives is inherited from the parent.
JOB = """
import json, re, sys, time
from pathlib import Path
{setup}
start = time.process_time()
{work}
peak = int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) / 1024
print(json.dumps([time.process_time() - start, time.process_time(), peak]))
"""
READER = """
from monitor.settings import ReadSettings, TrainSettings
from offline.history import read_history
from offline.history.reader import Reader
def parse(path):
    reader = Reader([Path(path)], ReadSettings())
    return list(reader.blocks(reader.groups[0]))
def prepare(path):
    return read_history([Path(path)], TrainSettings())
prepare({sample!r})  # loads the compiled code
"""


class Cost(NamedTuple):
    work: float  # seconds, without imports
    whole: float  # seconds, for the whole process
    megabytes: float


def measure(setup: str, work: str, repeats: int = 2) -> Cost:
    command = [sys.executable, "-c", JOB.format(setup=setup, work=work)]
    runs = [subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True) for _ in range(repeats)]
    return min(Cost(*json.loads(run.stdout.splitlines()[-1])) for run in runs)


def command(*words: object, repeats: int = 2) -> Cost:
    work = f"app({[str(word) for word in words]!r}, standalone_mode=False)"
    return measure("from plantwatch.cli import app", work, repeats)


def flows(rows: int) -> pd.DataFrame:
    """One simulated run with faults, repeated a second apart."""
    run = simulate.acid(20_000, seed=1)
    frame = run.iloc[np.arange(rows) % len(run)][SIGNALS].reset_index(drop=True)
    frame.insert(0, "time", pd.date_range("2025-01-13", periods=rows, freq="s"))
    return frame


def save(frame: pd.DataFrame, path: Path) -> Path:
    table = pa.Table.from_pandas(frame.astype({"time": "datetime64[s]"}), preserve_index=False)
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))
    return path


def long_rows(rows: int, together: bool) -> pd.DataFrame:
    """Tags that are sampled together, or each at irregular times."""
    random = np.random.default_rng(0)
    tag = np.arange(rows) % LONG_TAGS if together else random.integers(LONG_TAGS, size=rows)
    seconds = np.arange(rows) // (LONG_TAGS if together else 3)
    return pd.DataFrame(
        {
            "time": pd.Timestamp("2025-01-13") + pd.to_timedelta(seconds, unit="s"),
            "tag": pd.Categorical.from_codes(tag, pd.Index([f"FT{101 + n}" for n in range(LONG_TAGS)])),
            "value": (10 * tag + random.normal(size=rows)).round(3),
        }
    )


def table(header: list[str], rows: list[list[str]]) -> None:
    print("\n".join("| " + " | ".join(row) + " |" for row in [header, ["---"] * len(header), *rows]) + "\n")


def reading(folder: Path, rows: int) -> None:
    frame, german = flows(rows), folder / "german.csv"
    frame.to_csv(german, index=False, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M:%S")
    cases = [
        ("clean, wide", save(frame, folder / "wide.csv"), rows, ""),
        ("decimal commas, day first", german, rows, "sep=';', decimal=',', date_format='%d.%m.%Y %H:%M:%S'"),
        ("long, sampled together", save(long_rows(10 * rows, True), folder / "long.csv"), 10 * rows, ""),
        ("long, irregular", save(long_rows(10 * rows, False), folder / "irregular.csv"), 10 * rows, ""),
    ]
    setup, lines = READER.format(sample=str(save(long_rows(3000, False), folder / "sample.csv"))), []
    for name, path, count, options in cases:
        repeats = 3 if count == rows else 1
        theirs = measure(
            "import pandas", f"pandas.read_csv({str(path)!r}, parse_dates=['time'], {options})", repeats
        )
        parsed, prepared = (measure(setup, f"{job}({str(path)!r})", repeats) for job in ("parse", "prepare"))
        times = [f"{ours.work:.2f} ({ours.work / theirs.work:.1f}×)" for ours in (parsed, prepared)]
        lines.append([name, f"{count:,}", f"{theirs.work:.2f}", *times, f"{prepared.megabytes:,.0f}"])
    header = [
        "File",
        "Rows",
        "pandas.read_csv (s)",
        "Read (s)",
        "Also joined, checked and profiled (s)",
        "Peak (MB)",
    ]
    table(header, lines)


def scoring(folder: Path, rows: int) -> None:
    plantwatch.train(simulate.acid(period=1), folder / "flows", label="fault")
    plantwatch.train(simulate.shifts(), folder / "shifts", label="incident")
    path, out, lines = folder / "wide.csv", folder / "out.csv", []
    for kind, count in ("flows", rows // 10), ("flows", rows), ("flows", 4 * rows), ("shifts", rows):
        if kind == "flows":
            save(flows(count), path)
        else:
            simulate.shifts(count, seed=1).to_csv(path, index=False)
        dates, repeats = ["time"] if kind == "flows" else [], 1 + (count <= rows)
        ours = command("score", folder / kind, path, "--out", out, repeats=repeats)
        work = f"pandas.read_csv({str(path)!r}, parse_dates={dates}).to_csv({str(out)!r}, index=False)"
        theirs = measure("import pandas", work, repeats)
        figures = f"{ours.whole:.2f}", f"{theirs.whole:.2f}", f"{ours.whole / theirs.whole:.2f}"
        lines.append([f"{count:,} {kind}", *figures, f"{ours.megabytes:,.0f}", f"{theirs.megabytes:,.0f}"])
    header = [
        "Rows",
        "`score` (s)",
        "pandas read and write (s)",
        "Ratio",
        "`score` peak (MB)",
        "pandas peak (MB)",
    ]
    table(header, lines)


def replaying(folder: Path, rows: int) -> None:
    lines = []
    with Broker(folder / "broker") as broker:
        for count in (rows // 5, 4 * rows // 5):
            ours = command(
                "replay", save(flows(count), folder / "wide.csv"), "--broker", broker.url, repeats=1
            )
            lines.append([f"{count:,}", f"{ours.whole:.1f}", f"{ours.megabytes:,.0f}"])
    table(["Rows", "`replay` (s)", "Peak (MB)"], lines)


def main() -> None:
    parts = {"reading": reading, "scoring": scoring, "replaying": replaying}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in [arguments.only] if arguments.only else parts:
            parts[name](Path(folder), arguments.rows)


if __name__ == "__main__":
    main()
