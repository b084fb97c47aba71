"""How a column of alarms compares with the truth. `evaluate`, the report and retraining all ask here."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from monitor.core.batches import STATE_NAMES, Scored
from monitor.errors import PlantwatchError
from monitor.models import Version
from monitor.settings import ReadSettings, TrainSettings
from monitor.units import format_duration
from offline.history import FAULT, NORMAL, UNKNOWN, History, Layout, Source, read_history
from offline.metrics import Confusion, confusion
from offline.scoring import backtest
from offline.series.outcome import Costs, Coverage, Outcome, Truth

ROW_MEASURES = ("accuracy", "precision", "recall", "false_alarm_rate", "f1", "g_mean")


@dataclass(frozen=True)
class Performance(Coverage):
    """A fault is a run of records in a series, and otherwise one row."""

    false_alarms: int
    cost: float
    never_alarm: float
    always_alarm: float
    rows: Confusion  # counted row by row, with no point adjustment
    series: Outcome | None


def judged_labels(history: History) -> np.ndarray:
    """Without labels, every usable record counts as normal."""
    labels = np.full(len(history.usable), NORMAL, np.int8) if history.labels is None else history.labels
    # Time spent stopped or blind is not normal running, but a fault in it is still a fault.
    return np.where(history.usable | (labels == FAULT), labels, np.int8(UNKNOWN))


class Referee:
    """Judges alarm columns against one history. `fault_rows` replaces its own typical fault's length."""

    def __init__(self, history: History, settings: TrainSettings, fault_rows: float | None = None) -> None:
        self.labels = judged_labels(history)
        self.costs = Costs(settings.cost_miss, settings.cost_false_alarm)
        period = history.schema.period
        self._truth = Truth(history.records, self.labels, period) if period else None
        if self._truth and fault_rows:
            self._truth.typical_rows = fault_rows

    def judge(self, alarm: np.ndarray) -> Performance:
        rows = confusion(self.labels, alarm)
        if self._truth:
            series = self._truth.judge(alarm, self.costs)
            costs = series.cost, series.never_alarm, series.always_alarm
            return Performance(series.covered, series.false_alarms, *costs, rows, series)
        never, always = Confusion(0, 0, rows.faults, rows.normals), Confusion(rows.faults, rows.normals, 0, 0)
        costs = rows.cost(*self.costs), never.cost(*self.costs), always.cost(*self.costs)
        return Performance(alarm[self.labels == FAULT], rows.false_alarms, *costs, rows, None)


def evaluate_files(version: Version, files: Sequence[Source], read: ReadSettings) -> dict[str, Any]:
    """Read the files as the model's history was read, but for what `read` sets, and judge at its costs."""
    settings = msgspec.convert(version.details["settings"], TrainSettings)
    like = version.model.schema, msgspec.convert(version.details["layout"], Layout)
    history = read_history(files, TrainSettings(read=read), like)
    if history.labels is None and (settings.read.label or settings.read.events):
        column = f"has no column {settings.read.label!r}" if settings.read.label else "has no labels"
        raise PlantwatchError(
            f"{files[0]}: it {column}; name the faults with --label or --events, or use `plantwatch score`"
        )
    if history.labels is not None and (history.labels == UNKNOWN).all():
        raise PlantwatchError(
            f"{files[0]}: every label is blank or unsure; mark normal records 0 and faults 1, "
            "or use `plantwatch score`"
        )
    reading, learned = list(history.summary), version.details["history_files"]
    if any(isinstance(file, Path) and str(file.resolve()) in learned for file in files):
        reading.append("The model was trained on this data, so these figures flatter it.")
    return evaluate(history, backtest(version.model, history), settings) | {"reading": reading}


def evaluate(history: History, scored: Scored, settings: TrainSettings) -> dict[str, Any]:
    """The figures that `evaluate --json` prints. Without labels, alarms can be counted but not judged."""
    referee = Referee(history, settings)
    result = referee.judge(scored.alarm)
    states = np.bincount(scored.state, minlength=len(STATE_NAMES)).tolist()
    figures: dict[str, Any] = {
        "records": len(scored.time),
        "states": dict(zip(STATE_NAMES, states, strict=True)),
    }
    if history.labels is None:
        figures |= {"alarms": result.false_alarms, "time_in_alarm": result.rows.false_alarm_rate}
        return figures | ({"alarms_per_day": result.series.false_alarms_per_day} if result.series else {})
    figures |= summarise(result)
    if series := result.series:
        figures |= {
            "median_delay_seconds": series.median_delay,
            "fault_time_covered": float(series.covered.mean()) if series.faults else None,
            "raises": series.raises,
            "repeated_raises": series.repeats,
            "false_alarms_per_day": series.false_alarms_per_day,
            "time_in_alarm": series.time_in_alarm,
        }
    measures = {name: getattr(result.rows, name) for name in ROW_MEASURES}
    return figures | {
        "cost_never_alarm": result.never_alarm,
        "cost_always_alarm": result.always_alarm,
        "cost_miss": settings.cost_miss,
        "cost_false_alarm": settings.cost_false_alarm,
        "rows": result.rows._asdict() | measures | ranking(referee.labels, scored.score),
    }


def summarise(result: Performance) -> dict[str, float]:
    return {name: getattr(result, name) for name in ("faults", "caught", "false_alarms", "cost")}


def ranking(labels: np.ndarray, score: np.ndarray) -> dict[str, float | None]:
    """How well the score alone sorts faults from normal rows. None unless both were scored."""
    from sklearn.metrics import average_precision_score, roc_auc_score

    known = (labels != UNKNOWN) & np.isfinite(score)
    truth, score = labels[known], score[known]
    if not 0 < np.count_nonzero(truth) < len(truth):
        return {"roc_auc": None, "pr_auc": None}
    return {
        "roc_auc": float(roc_auc_score(truth, score)),
        "pr_auc": float(average_precision_score(truth, score)),
    }


def describe(figures: dict[str, Any]) -> list[tuple[str, str]]:
    """The figures in words, as names and values."""
    unscored = [
        f"{count:,} {state.replace('_', ' ')}"
        for state, count in figures["states"].items()
        if count and state not in ("normal", "alarm")
    ]
    lines = [("Records", f"{figures['records']:,}" + (f" ({', '.join(unscored)})" if unscored else ""))]
    if "faults" in figures:
        return lines + _judged(figures)
    rate = f" ({figures['alarms_per_day']:.2f} a day)" if "alarms_per_day" in figures else ""
    return [
        *lines,
        ("Alarms", f"{figures['alarms']:,}{rate}"),
        ("Records in alarm", f"{figures['time_in_alarm']:.2%}"),
        ("Faults caught", "unknown; name the faults with --label or --events"),
    ]


def _judged(figures: dict[str, Any]) -> list[tuple[str, str]]:
    lines = [("Faults caught", f"{figures['caught']:,} of {figures['faults']:,}")]
    if figures.get("median_delay_seconds") is not None:
        lines += [
            ("Median delay", format_duration(figures["median_delay_seconds"])),
            ("Fault time in alarm", f"{figures['fault_time_covered']:.1%} of the average fault"),
        ]
    if "raises" in figures:
        lines += [
            ("False alarms", f"{figures['false_alarms']:,} ({figures['false_alarms_per_day']:.2f} a day)"),
            ("Repeated raises", f"{figures['repeated_raises']:,} in faults that had already alarmed"),
            ("Normal time in alarm", f"{figures['time_in_alarm']:.2%}"),
        ]
    else:
        lines += [("False alarms", f"{figures['false_alarms']:,}")]
    cost = (
        "{cost:,.1f}; never alarm {cost_never_alarm:,.1f}, always alarm {cost_always_alarm:,.1f} "
        "(a miss costs {cost_miss:g}, a false alarm {cost_false_alarm:g})"
    )
    rows = figures["rows"]
    by_row = "precision {precision:.3f}, recall {recall:.3f}, F1 {f1:.3f}, G-mean {g_mean:.3f}"
    lines += [
        ("Cost", cost.format(**figures)),
        ("Row by row", f"{by_row.format(**rows)}, false-alarm rate {rows['false_alarm_rate']:.2%}"),
    ]
    if rows["roc_auc"] is not None:
        lines += [("At any threshold", "PR AUC {pr_auc:.3f}, ROC AUC {roc_auc:.3f}".format(**rows))]
    return lines
