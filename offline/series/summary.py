"""What training a series found and how the alarm would have done, in words."""

import numpy as np

from monitor.core.schema import Schema
from monitor.core.series.normal import NormalModel
from monitor.core.series.residuals import RELATION
from monitor.settings import TrainSettings
from monitor.units import DAY, format_duration
from offline.series.outcome import UNKNOWN, Costs, Outcome, runs
from offline.series.tuning import DEFAULT_BUDGET, FEW_FAULTS, MOST_TIME, Trace, Tuned, truth
from offline.trained import Estimate

NAMED = 5
FLOOD = 10  # false alarms a day


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def describe_normal(model: NormalModel, schema: Schema) -> list[str]:
    names, layout = np.array(schema.names), model.columns
    lines = [
        f"These keep their ratios as they rise and fall: {', '.join(names[layout.group == group])}."
        for group in range(min(layout.groups, NAMED))
    ]
    if related := np.count_nonzero(model.residuals.kind == RELATION):
        lines.append(f"Other signals narrow the expected band of {related:,} of the {len(names):,} signals.")
    if len(layout.centres) > 1:
        lines.append(f"The history holds {len(layout.centres)} operating modes, and each counts as normal.")
    return lines


def describe_suspects(stretch: np.ndarray, suspect: np.ndarray) -> list[str]:
    if not (spells := len(runs(stretch, suspect).start)):
        return []
    return [
        f"Not learned as normal, as they look like unlabelled faults: {_count(spells, 'spell')}, "
        f"{suspect.mean():.1%} of the records."
    ]


def describe_classifier(blend: list[str], kept: bool) -> list[str]:
    if kept:
        return ["A classifier of the labelled faults works beside the model of normal behaviour.", *blend]
    return ["A classifier of the labelled faults did not lower the cost, so the model does without one."]


def describe_alarm(
    tuned: Tuned, trace: Trace, period: float, settings: TrainSettings
) -> tuple[Estimate | None, list[str]]:
    policy, costs = tuned.policy, Costs(settings.cost_miss, settings.cost_false_alarm)
    outcome = truth(trace, period).judge(tuned.alarm, costs)
    estimate = _estimate(outcome, costs) if outcome.faults else None
    lines = [
        f"An alarm is raised after {_count(policy.on_delay + 1, 'record')} with a score of "
        f"{policy.threshold:g} or more, and clears after {_count(policy.off_delay + 1, 'record')} below "
        f"{policy.clear_below:g}."
    ]
    nuisance = (
        f"{_count(outcome.false_alarms, 'false alarm')} in {format_duration(outcome.normal_days * DAY)} of "
        f"normal running, and was on for {outcome.time_in_alarm:.1%} of that time."
    )
    if estimate:
        delay = f", typically after {format_duration(outcome.median_delay)}" if outcome.median_delay else ""
        lines += [
            f"On held-out records it caught {outcome.caught:,} of {_count(outcome.faults, 'fault')}{delay}. "
            f"It raised {nuisance}",
            f"Cost: {estimate.cost:,.1f} (95% interval {estimate.low:,.1f} to {estimate.high:,.1f}), against "
            f"{estimate.never_alarm:,.1f} for never alarming "
            f"and {estimate.always_alarm:,.1f} for always alarming.",
        ]
    else:
        apart = ", leaving out those that look faulty," if UNKNOWN in trace.label else ""
        lines.append(f"On held-out records{apart} it raised {nuisance}")
    return estimate, lines + (estimate.doubts() if estimate else []) + _cautions(outcome, settings)


def _cautions(outcome: Outcome, settings: TrainSettings) -> list[str]:
    budget, lines = settings.false_alarms or (0 if outcome.faults else DEFAULT_BUDGET), []
    if 0 < outcome.normal_days * budget < 1:
        lines.append(
            f"That is too short a time to confirm the budget of {budget:.3g} a day, so the threshold is "
            "extrapolated. Train again when there is more history."
        )
    if budget and outcome.time_in_alarm > 2 * MOST_TIME:
        lines.append(
            f"That is more than the budget's {MOST_TIME:.0%} of normal time. If the report shows a long "
            "spell in alarm that was normal running, train on more history that holds such running."
        )
    if not budget and outcome.false_alarms_per_day > FLOOD:
        lines.append(
            f"At these costs {outcome.false_alarms_per_day:,.0f} false alarms a day are worth having. "
            "For fewer, set a budget such as --false-alarms 1/day."
        )
    if 0 < outcome.faults < FEW_FAULTS:
        lines.append(f"With only {_count(outcome.faults, 'fault')}, the cost is a rough guide.")
    return lines


def _estimate(outcome: Outcome, costs: Costs) -> Estimate:
    """Faults vary as they were seen to, with one more of unknown fate; false alarms are a Poisson count."""
    missed = 1 - outcome.covered
    nuisance = (outcome.cost - costs.miss * missed.sum()) / costs.false_alarm
    variance = costs.miss**2 * (len(missed) * missed.var() + 0.25) + costs.false_alarm**2 * (nuisance + 1)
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
