"""What training a series found and how the alarm would have done, in words."""

import numpy as np

from monitor.core.alarm import AlarmPolicy
from monitor.core.schema import Schema
from monitor.core.series.normal import NormalModel
from monitor.core.series.residuals import RELATION
from monitor.settings import TrainSettings
from monitor.units import DAY, format_duration
from offline.series.outcome import Costs, Outcome
from offline.series.tuning import DEFAULT_BUDGET, FEW_FAULTS, Trace, truth
from offline.trained import Estimate

NAMED = 5


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def describe_normal(model: NormalModel, schema: Schema) -> list[str]:
    names, layout = np.array(schema.names), model.columns
    lines = [
        f"These keep their ratios, at any production rate: {', '.join(names[layout.group == group])}."
        for group in range(min(layout.groups, NAMED))
    ]
    if related := np.count_nonzero(model.residuals.kind == RELATION):
        lines.append(f"Other signals narrow the expected band of {related:,} of the {len(names):,} signals.")
    if len(layout.centres) > 1:
        lines.append(f"The history holds {len(layout.centres)} operating modes, and each counts as normal.")
    return lines


def describe_alarm(
    policy: AlarmPolicy, trace: Trace, alarm: np.ndarray, period: float, settings: TrainSettings
) -> tuple[Estimate | None, list[str]]:
    costs = Costs(settings.cost_miss, settings.cost_false_alarm)
    outcome = truth(trace, period).judge(alarm, costs)
    lines = [
        f"An alarm is raised after {count(policy.on_delay + 1, 'record')} with a score of {policy.threshold:g} "
        f"or more, and clears after {count(policy.off_delay + 1, 'record')} below {policy.clear_below:g}."
    ]
    nuisance = (
        f"{count(outcome.false_alarms, 'false alarm')} in {format_duration(outcome.normal_days * DAY)} of "
        f"normal running, of which it was in alarm for {outcome.time_in_alarm:.1%}"
    )
    if not outcome.faults:
        budget = f"{settings.false_alarms or DEFAULT_BUDGET:.3g}"
        return None, [*lines, f"The budget is {budget} a day. On held-out records it raised {nuisance}."]
    estimate = _estimate(outcome, costs)
    delay = (
        "" if outcome.median_delay is None else f", typically after {format_duration(outcome.median_delay)}"
    )
    return estimate, [
        *lines,
        f"On held-out records it caught {outcome.caught:,} of {count(outcome.faults, 'fault')}{delay}, "
        f"with {nuisance}.",
        f"Cost: {estimate.cost:,.1f} (95% interval {estimate.low:,.1f} to {estimate.high:,.1f}), against "
        f"{estimate.never_alarm:,.1f} for never alarming and {estimate.always_alarm:,.1f} for always alarming.",
    ]


def cautions(estimate: Estimate | None, seconds: float, settings: TrainSettings) -> list[str]:
    lines = []
    if seconds < DAY / (settings.false_alarms or DEFAULT_BUDGET) and (settings.false_alarms or not estimate):
        lines.append(
            f"{format_duration(seconds)} of history is too short to confirm the false-alarm budget, so the "
            "threshold is extrapolated. Train again when there is more."
        )
    if estimate and estimate.faults < FEW_FAULTS:
        lines.append(f"With only {count(estimate.faults, 'fault')}, the cost is a rough guide.")
    return lines


def _estimate(outcome: Outcome, costs: Costs) -> Estimate:
    """Faults vary as they were seen to, with one more of unknown fate; false alarms are a Poisson count."""
    missed = 1 - outcome.covered
    nuisance = outcome.cost - costs.miss * missed.sum()
    variance = costs.miss**2 * (len(missed) * missed.var() + 0.25) + costs.false_alarm * (
        nuisance + costs.false_alarm
    )
    margin = 1.96 * float(variance) ** 0.5
    return Estimate(
        cost=outcome.cost,
        low=max(outcome.cost - margin, 0.0),
        high=outcome.cost + margin,
        never_alarm=outcome.never_alarm,
        always_alarm=outcome.always_alarm,
        faults=outcome.faults,
        caught=outcome.caught,
        false_alarms=outcome.false_alarms,
    )
