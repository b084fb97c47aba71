"""What a series' alarms caught, missed and cost. Tuning, `evaluate` and the report share this definition."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from monitor.core.batches import Records
from monitor.core.schema import SECOND
from monitor.units import DAY

FAULT, NORMAL, UNKNOWN = 1, 0, -1


class Costs(NamedTuple):
    miss: float = 10.0
    false_alarm: float = 1.0


class Runs(NamedTuple):
    """Rows `start[i]` up to but not including `stop[i]`."""

    start: np.ndarray
    stop: np.ndarray


def runs(stretch: np.ndarray, flag: np.ndarray) -> Runs:
    """The runs of flagged rows. None crosses from one stretch into the next."""
    rows = np.flatnonzero(flag)
    first = np.ones(len(rows), bool)
    first[1:] = (np.diff(rows) > 1) | (np.diff(stretch[rows]) != 0)
    return Runs(rows[first], rows[np.roll(first, -1)] + 1)


@dataclass(frozen=True)
class Coverage:
    covered: np.ndarray  # per fault: the share of it spent in alarm

    @property
    def faults(self) -> int:
        return len(self.covered)

    @property
    def caught(self) -> int:
        return int(np.count_nonzero(self.covered))


@dataclass(frozen=True, kw_only=True)
class Outcome(Coverage):
    fault_rows: Runs
    delays: np.ndarray  # per fault: seconds until it was first in alarm, NaN if it never was
    raises: int
    false_alarms: int  # raises that met normal time and no fault
    repeats: int  # raises in a fault that an earlier alarm had already met
    normal_days: float
    time_in_alarm: float  # as a share of normal time
    cost: float
    never_alarm: float  # the cost of never alarming
    always_alarm: float

    @property
    def median_delay(self) -> float | None:
        return float(np.nanmedian(self.delays)) if self.caught else None

    @property
    def false_alarms_per_day(self) -> float:
        return self.false_alarms / self.normal_days if self.normal_days else 0.0


class Truth:
    """Labelled records, sorted by stretch and then time, against which many alarm columns can be judged.

    Each record stands for one period. Rows labelled -1 are neither fault nor normal.
    """

    def __init__(self, records: Records, labels: np.ndarray, period: float) -> None:
        self.stretch, self.time, self.period = records.asset, records.time, period
        self.faults = runs(self.stretch, labels == FAULT)
        self.lengths = self.faults.stop - self.faults.start
        self._normal_before = np.concatenate([[0], np.cumsum(labels == NORMAL)])
        self._fault_before = np.concatenate([[0], np.cumsum(labels == FAULT)])
        self.normal_rows = int(self._normal_before[-1])
        # Without a fault to measure by, an alarm left on for an hour counts as one more.
        self.typical_rows = float(np.median(self.lengths)) if len(self.lengths) else max(3600 / period, 1.0)

    def judge(self, alarm: np.ndarray, costs: Costs) -> Outcome:
        alarms = runs(self.stretch, alarm)
        normal_in = self._normal_before[alarms.stop] - self._normal_before[alarms.start]
        fault_in = self._fault_before[alarms.stop] - self._fault_before[alarms.start]
        rows = np.flatnonzero(alarm)
        first, last = np.searchsorted(rows, self.faults.start), np.searchsorted(rows, self.faults.stop)
        caught, covered = last > first, (last - first) / self.lengths
        noticed = rows[first[caught]]
        delays = np.full(len(caught), np.nan)
        delays[caught] = (self.time[noticed] - self.time[self.faults.start[caught]]) / SECOND
        useful = len(np.unique(np.searchsorted(alarms.start, noticed, side="right")))
        false_alarms = int(np.count_nonzero((fault_in == 0) & (normal_in > 0)))
        repeats = int(np.count_nonzero(fault_in)) - useful
        nuisance = false_alarms + repeats + normal_in.sum() / self.typical_rows
        return Outcome(
            fault_rows=self.faults,
            covered=covered,
            delays=delays,
            raises=len(alarms.start),
            false_alarms=false_alarms,
            repeats=repeats,
            normal_days=self.normal_rows * self.period / DAY,
            time_in_alarm=float(normal_in.sum() / max(self.normal_rows, 1)),
            cost=float(costs.miss * (1 - covered).sum() + costs.false_alarm * nuisance),
            never_alarm=costs.miss * len(covered),
            always_alarm=costs.false_alarm * self.normal_rows / self.typical_rows,
        )


def judge(records: Records, labels: np.ndarray, alarm: np.ndarray, period: float, costs: Costs) -> Outcome:
    """Each fault costs a miss times the share of it spent without an alarm.

    Each raise but the one that first covers a fault costs a false alarm, and so does each typical
    fault's length of normal time spent in alarm. So silence, chatter and an alarm left on all cost.
    """
    return Truth(records, labels, period).judge(alarm, costs)
