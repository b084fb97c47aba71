"""Choose the threshold, clearing level and delays from held-out scores. It needs no model, so no refit."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.ndimage import convolve1d

from monitor.core.alarm import MEMORY_SIZE, AlarmPolicy, apply_policy
from monitor.core.batches import Records, take
from monitor.core.series.detector import PAST_LIMIT
from monitor.settings import TrainSettings
from monitor.units import DAY
from offline.series.outcome import FAULT, NORMAL, Costs, Truth, runs

DEFAULT_BUDGET = 1.0  # false alarms a day
MOST_TIME = 0.01  # the share of normal time in alarm
# Aim inside the budget, as both rates are estimates. Time in alarm rests on the fewer excursions.
RAISE_MARGIN, TIME_MARGIN = 0.7, 0.35
RELIABLE_RAISES, RELIABLE_TIME = 8, 0.15  # A rate that less than this would show is extrapolated.
LOWEST, HIGHEST = 3.0, 0.9 * PAST_LIMIT
SPIKE_DELAYS = (1, 3, 9)  # on-delays without labels
DELAY_WORTH = 0.1  # One more record of on-delay must lower the threshold by this share.
SETTLING = 10  # records after a fault in which the score is still coming down
# What costs choose among. The score is already an average, so long delays would only make an alarm late.
DELAYS = (0, 1, 3)
CLEARING = (0.75, 0.9)
FACTORS = np.exp(np.linspace(-0.6, 0.9, 21))  # of the usual threshold
FEW_FAULTS = 5
CAUTION = 1.5  # Chance alone moves a cost by about the root of the number of faults.


class Trace(NamedTuple):
    """Held-out scores of the usable records, sorted by stretch and time."""

    asset: np.ndarray
    time: np.ndarray
    score: np.ndarray
    label: np.ndarray
    fold: np.ndarray


class Shape(NamedTuple):
    clearing: float = 0.75
    on_delay: int = 1
    off_delay: int = 1

    def at(self, threshold: float) -> AlarmPolicy:
        level = float(f"{min(threshold, HIGHEST):.3g}")
        clear_below = round(self.clearing * level, 2)
        return AlarmPolicy(
            threshold=level, clear_below=clear_below, on_delay=self.on_delay, off_delay=self.off_delay
        )


def alarms(policy: AlarmPolicy, trace: Trace) -> np.ndarray:
    memory = np.zeros((trace.asset.max(initial=0) + 1, MEMORY_SIZE), np.int64)
    return apply_policy(policy, memory, trace.asset, trace.score, np.zeros(len(trace.score), np.int8))[0]


def truth(trace: Trace, period: float) -> Truth:
    return Truth(Records(trace.asset, trace.time, trace.score), trace.label, period)


class Tuned(NamedTuple):
    policy: AlarmPolicy
    alarm: np.ndarray  # per record, under the policy that was chosen without its fold
    costs: np.ndarray  # what the choice expected to cost: without each fold, and last with all of them


def tune(trace: Trace, usual: AlarmPolicy, period: float, settings: TrainSettings) -> Tuned:
    """`usual` is the policy under which the normal model alone keeps to the default budget."""
    if not (trace.label == FAULT).any():
        policy = within_budget(trace, period, settings.false_alarms) if settings.false_alarms else usual
        return Tuned(policy, alarms(policy, trace), np.zeros(trace.fold.max() + 2))
    grid = _Grid(trace, usual, period, settings)
    policies, costs = zip(*(grid.cheapest(without=k) for k in range(trace.fold.max() + 2)), strict=True)
    alarm = np.choose(trace.fold, [alarms(policy, trace) for policy in policies[:-1]])
    return Tuned(policies[-1], alarm, np.array(costs))


def within_budget(trace: Trace, period: float, budget: float = DEFAULT_BUDGET) -> AlarmPolicy:
    """The most sensitive policy that keeps to the budget."""
    normal = _normal_part(trace)
    policies = [
        shape.at(_limit(normal, shape, period, budget))
        for shape in (Shape(on_delay=delay) for delay in SPIKE_DELAYS)
    ]
    return min(policies, key=lambda policy: policy.threshold * (1 + DELAY_WORTH * policy.on_delay))


def _normal_part(trace: Trace) -> Trace:
    keep = (trace.label == NORMAL) & np.isfinite(trace.score)
    for stop in runs(trace.asset, trace.label != NORMAL).stop:
        keep[stop : stop + SETTLING] = False
    return take(trace, keep if keep.any() else np.isfinite(trace.score))


def _limit(normal: Trace, shape: Shape, period: float, budget: float) -> float:
    """Come down from the top until there are enough raises to count, then go back up.

    The way back follows the tangent of a normal tail, which errs on the side of quiet.
    """
    rows = len(normal.score)
    most_raises, most_rows = RAISE_MARGIN * budget * rows * period / DAY, TIME_MARGIN * MOST_TIME * rows
    shares = np.geomspace(1 / rows, 0.8, 40)
    for level in np.unique(np.quantile(normal.score, 1 - shares))[::-1]:
        alarm = alarms(shape.at(level), normal)
        start, stop = runs(normal.asset, alarm)
        raises, time, longest = len(start), np.count_nonzero(alarm), (stop - start).max(initial=0)
        if longest < rows / 3:
            time -= longest  # One long excursion is more likely an unlabelled fault than a reason to go deaf.
        excess = max(max(raises, 1) / most_raises, time / most_rows)
        if excess >= 1 and (raises >= RELIABLE_RAISES or time > rows * RELIABLE_TIME):
            break
    return max(level + np.log(max(excess, 1.0)) / max(level, 2.0), LOWEST)


class _Grid:
    """The cost of many policies in each fold."""

    def __init__(self, trace: Trace, usual: AlarmPolicy, period: float, settings: TrainSettings) -> None:
        self._trace, self._period, self._budget = trace, period, settings.false_alarms
        whole, costs = truth(trace, period), Costs(settings.cost_miss, settings.cost_false_alarm)
        self._shapes = [Shape(on_delay=usual.on_delay)]
        if len(whole.lengths) >= FEW_FAULTS:
            self._shapes += [Shape(*parts) for parts in product(CLEARING, DELAYS, DELAYS)]
        self._levels = usual.threshold * FACTORS
        self._cost = np.empty((trace.fold.max() + 1, len(self._shapes), len(FACTORS)))
        for k in range(len(self._cost)):
            part = take(trace, trace.fold == k)
            judge = truth(part, period)
            judge.typical_rows = whole.typical_rows
            for at, shape in enumerate(self._shapes):
                self._cost[k, at] = [
                    judge.judge(alarms(shape.at(level), part), costs).cost for level in self._levels
                ]
        # A few faults cannot justify a policy far from the one that the budget alone would give.
        strangeness = 2 * np.abs(np.log(FACTORS)) + 0.25 * (np.arange(len(self._shapes)) > 0)[:, None]
        self._prior = min(costs) * strangeness * CAUTION * (2 + len(whole.lengths) ** 0.5)

    def cheapest(self, without: int) -> tuple[AlarmPolicy, float]:
        cost = self._cost[np.arange(len(self._cost)) != without].sum(axis=0)
        cost = convolve1d(cost, [0.25, 0.5, 0.25], mode="nearest") + self._prior
        floors = np.zeros(len(self._shapes))
        if self._budget:
            normal = _normal_part(take(self._trace, self._trace.fold != without))
            limits = {
                delay: _limit(normal, Shape(on_delay=delay), self._period, self._budget)
                for delay in {shape.on_delay for shape in self._shapes}
            }
            floors = np.array([limits[shape.on_delay] for shape in self._shapes])
        levels = np.maximum(self._levels, floors[:, None])
        cost = np.array([np.interp(at, self._levels, row) for at, row in zip(levels, cost, strict=True)])
        shape, level = np.unravel_index(cost.argmin(), cost.shape)
        return self._shapes[shape].at(levels[shape, level]), cost[shape, level]
