"""What training hands to the report, the command line and the model folder."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from monitor.core.model import Model


class HeldOut(NamedTuple):
    """One entry per history record, from fits that never saw it. NaN and False where there is none."""

    score: np.ndarray
    alarm: np.ndarray


class Estimate(Struct, frozen=True, kw_only=True):
    """The cost on rows that chose neither the model nor its threshold, with a 95% interval."""

    cost: float
    low: float
    high: float
    never_alarm: float
    always_alarm: float
    faults: int
    caught: int
    false_alarms: int

    def doubts(self) -> list[str]:
        trivial, policy = min((self.never_alarm, "never"), (self.always_alarm, "always"))
        doubt = f"Within its interval, the model is no better than {policy} alarming."
        return [doubt] if self.high >= trivial else []


class Standing(Struct, frozen=True, kw_only=True):
    """How one candidate did out of fold."""

    name: str
    pr_auc: float | None  # None if it was dropped
    weight: float  # its share of the shipped blend
    note: str = ""  # such as rows resampled, or why it was subsampled or dropped


@dataclass(frozen=True, kw_only=True)
class Trained:
    model: Model
    held_out: HeldOut
    estimate: Estimate | None = None  # None without labels
    standings: list[Standing] = field(default_factory=list)
    importance: dict[str, float] = field(default_factory=dict)  # signal name to share
    summary: list[str] = field(default_factory=list)  # plain sentences: what was fitted, how it would do
    findings: list[str] = field(default_factory=list)  # what the user should know about the data
    files: dict[str, bytes] = field(default_factory=dict)  # stored with the version
