"""Gathers the report's figures and fills the page."""

from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from monitor.settings import TrainSettings
from monitor.units import format_duration
from offline import sensitivity
from offline.evaluate import Performance, Referee
from offline.history import NORMAL, History
from offline.metrics import break_even, confusion
from offline.report import drawing
from offline.report.curves import threshold_plots
from offline.report.limits import Limits, fit_limits, held_out_alarms
from offline.report.timeline import MOST_LISTED, Timeline
from offline.trained import Trained

PLOTTED_SIGNALS = 4
STEPPED_SIGNALS = 6
RANKED_SIGNALS = 12
AUDIT_CELLS = 1_000_000
MISS_COST_FACTORS = (0.2, 0.5, 1, 2, 5)


class Step(NamedTuple):
    """The smallest sustained change in one signal that is noticed."""

    name: str
    unit: str
    typical: float
    by_model: float
    by_limits: float


@drawing.style
def render_report(trained: Trained, history: History, settings: TrainSettings) -> str:
    referee = Referee(history, settings)
    model = referee.judge(trained.held_out.alarm)
    limits = fit_limits(history, referee.labels, np.arange(len(referee.labels)), settings)
    importance = sorted(trained.importance.items(), key=lambda item: -item[1])
    context = {
        "trained": trained,
        "history": history,
        "settings": settings,
        "model": model,
        "limits": referee.judge(held_out_alarms(history, referee.labels, settings)),
        "never": referee.judge(np.zeros_like(history.usable)),
        "limit_values": [
            (history.schema.names[at], limits.low[at], limits.high[at]) for at in limits.watched()
        ],
        "plots": threshold_plots(trained, history, referee, model),
        "importance": importance[:RANKED_SIGNALS],
        "audit": _audit(history),
    }
    if model.series:
        context |= _series(trained, history, referee, model)
    elif model.faults:
        context["other_costs"] = _other_costs(trained, referee)
    templates = Environment(
        loader=PackageLoader("offline.report", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"duration": format_duration, "number": _number}
    templates.tests["finite"] = lambda value: bool(np.isfinite(value))
    return templates.get_template("report.html").render(context)


def _series(trained: Trained, history: History, referee: Referee, model: Performance) -> dict[str, Any]:
    assert model.series
    timeline = Timeline(trained, history, referee.labels)
    faults, false_alarms = timeline.faults(model.series, slice(MOST_LISTED)), timeline.false_alarms()
    if model.faults:
        best = timeline.faults(model.series, slice(max(model.faults - 1, 1), None))
        chosen = [("The fault it did worst on", faults[:1]), ("The fault it did best on", best)]
        chosen.append(("The strongest false alarm", false_alarms[:1]))
    else:
        chosen = [("An alarm to look into", false_alarms[:3])]
    names = history.schema.names
    blamed = np.bincount([incident.signal for incident in faults + false_alarms], minlength=len(names))
    ranked = sorted(range(len(names)), key=lambda at: (-blamed[at], -trained.importance.get(names[at], 0)))
    return {
        "timeline": timeline,
        "overview": timeline.overview(sorted(ranked[:PLOTTED_SIGNALS])),
        "close_ups": [timeline.close_up(title, incident) for title, some in chosen for incident in some],
        "faults": faults,
        "false_alarms": false_alarms,
        "steps": _steps(trained, history, referee, ranked),
        "step_time": sensitivity.STEP_ROWS * (history.schema.period or 0),
    }


def _steps(trained: Trained, history: History, referee: Referee, ranked: list[int]) -> list[Step]:
    records, normal = history.records, referee.labels == NORMAL
    trials = sensitivity.pick_trials(records, normal & ~trained.held_out.alarm)
    able = set(sensitivity.steppable(records, trials, trained.model))
    signals = sorted([at for at in ranked if at in able][:STEPPED_SIGNALS])
    by_model = sensitivity.smallest_steps(trained.model, records, trials, signals)
    usual = fit_limits(history, referee.labels, np.flatnonzero(normal), TrainSettings())
    steps = []
    for at, size in zip(signals, by_model, strict=True):
        values, signal = records.values[trials, at], history.schema.signals[at]
        by_limits = _step_past(usual, at, values[:, sensitivity.LEAD_ROWS :])
        steps.append(Step(signal.name, signal.unit, float(np.median(values)), size, by_limits))
    return steps


def _step_past(limits: Limits, at: int, trials: np.ndarray) -> float:
    """The smallest step that takes as many trials past a limit as the model is asked to notice."""
    room = np.concatenate([limits.high[at] - trials.max(axis=1), trials.min(axis=1) - limits.low[at]])
    return max(float(np.quantile(room, sensitivity.NOTICED_SHARE, method="inverted_cdf")), 0.0)


def _other_costs(trained: Trained, referee: Referee) -> list[dict[str, Any]]:
    rows = []
    for factor in MISS_COST_FACTORS:
        threshold = break_even(factor * referee.costs.miss, referee.costs.false_alarm)
        alarm = trained.held_out.alarm if factor == 1 else trained.held_out.score >= threshold
        counts = confusion(referee.labels, alarm)
        rows.append({"miss": factor * referee.costs.miss, "counts": counts, "in_use": factor == 1})
    return rows


def _audit(history: History) -> list[dict[str, Any]]:
    """Each signal's range and gaps, from evenly spaced records if there are many."""
    values = history.records.values
    values = values[:: values.size // AUDIT_CELLS + 1]
    rows = []
    for signal, column in zip(history.schema.signals, values.T, strict=True):
        present = np.sort(column[np.isfinite(column)])
        spread = present[[0, len(present) // 2, -1]] if len(present) else [np.nan] * 3
        rows.append({"signal": signal, "missing": 1 - len(present) / len(column), "spread": spread})
    return rows


def _number(value: float, digits: int = 3) -> str:
    """A few significant digits, without the exponent that would hide an ordinary large number."""
    if not np.isfinite(value):
        return "–"
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e12 else f"{value:.{digits}g}"
