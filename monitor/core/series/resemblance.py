"""How much a record resembles the labelled faults: a classifier on trends and residuals."""

import numpy as np
from msgspec import Struct
from numba import njit

from monitor.core.batches import Records
from monitor.core.scorers import Classifier
from monitor.core.series.normal import Assessment
from monitor.core.series.slots import Slot

TREND_SPANS = (6, 36, 130)  # records
PULL = 2.0  # A baseline is drawn by at most this many usual steps, so a fault hardly moves it.
ODDS_PER_FOLD = 4.0  # log odds that multiply the score by e
# Kept for each signal, after its averages.
BASELINE, PREVIOUS, RECENT_STEP, USUAL_STEP = range(len(TREND_SPANS), len(TREND_SPANS) + 4)
KEPT = len(TREND_SPANS) + 4
FEATURES = len(TREND_SPANS) + 2  # for each signal: each average against the baseline, volatility, level


class Trends(Struct, frozen=True, kw_only=True):
    """Signals against their own baseline, so that assets at different levels can share what is learned."""

    signals: np.ndarray
    floor: np.ndarray  # the least usual step of each
    baseline_span: float
    ratios: np.ndarray  # the residuals of those that keep a ratio, which no signal's own trend shows

    @property
    def memory_size(self) -> int:
        return 1 + KEPT * len(self.signals)

    def of(self, slot: Slot, records: Records) -> tuple[np.ndarray, np.ndarray]:
        """The features, and each signal's baseline."""
        return _trends(slot, records.asset, records.values, self.signals, self.floor, self.baseline_span)

    def findings(self, assessed: Assessment) -> np.ndarray:
        return np.column_stack([np.log1p(assessed.score), assessed.departures[:, self.ratios, 1]])


class Resemblance(Struct, frozen=True, kw_only=True):
    trends: Trends
    classifier: Classifier
    weights: np.ndarray  # per trend signal: how much the classifier rests on it
    level: float  # the score at which the normal model alarms, and at which this one does
    odds: float  # at these log odds
    speed: float  # of the average that steadies the log odds

    @property
    def memory_size(self) -> int:
        return 1 + self.trends.memory_size

    def as_score(self, slot: Slot, asset: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
        return self.level * _steadied(slot, asset, (log_odds - self.odds) / ODDS_PER_FOLD, self.speed)

    def judge(
        self, slot: Slot, records: Records, assessed: Assessment
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The score, the signal to blame, and that signal's baseline."""
        trends, baselines = self.trends.of((slot[0], slot[1] + 1), records)
        log_odds = self.classifier.log_odds(np.hstack([trends, self.trends.findings(assessed)]))
        blamed = (np.abs(trends[:, 1 : FEATURES * len(self.weights) : FEATURES]) * self.weights).argmax(
            axis=1
        )
        score = self.as_score(slot, records.asset, log_odds)
        return score, self.trends.signals[blamed], baselines[np.arange(len(blamed)), blamed]


@njit(cache=True)
def _steadied(slot: Slot, asset: np.ndarray, folds: np.ndarray, speed: float) -> np.ndarray:
    """Bounded to within one fold of the alarm level. Memory starts at the lower bound."""
    memory = slot[0][:, slot[1] :]
    out = np.empty(len(folds))
    for row in range(len(folds)):
        if not np.isnan(folds[row]):
            memory[asset[row], 0] += speed * (min(max(folds[row], -1.0), 1.0) + 1 - memory[asset[row], 0])
        out[row] = np.exp(memory[asset[row], 0] - 1)
    return out


@njit(cache=True, error_model="numpy")
def _trends(
    slot: Slot,
    asset: np.ndarray,
    values: np.ndarray,
    signals: np.ndarray,
    floor: np.ndarray,
    baseline_span: float,
) -> tuple[np.ndarray, np.ndarray]:
    """After each signal's features come the largest of each kind, which serve for faults in any signal."""
    memory = slot[0][:, slot[1] :]
    largest = FEATURES * len(signals)
    out, baselines = np.zeros((len(values), largest + FEATURES - 1)), np.empty((len(values), len(signals)))
    for row in range(len(values)):
        a = asset[row]
        memory[a, 0] += 1
        # Each average starts as the plain mean of what there is.
        seen = memory[a, 0]
        slow, medium = max(2 / baseline_span, 1 / seen), max(2 / TREND_SPANS[1], 1 / seen)
        for at, signal in enumerate(signals):
            kept, first, value = 1 + at * KEPT, at * FEATURES, values[row, signal]
            step = abs(value - memory[a, kept + PREVIOUS]) if seen > 1 else 0.0
            memory[a, kept + PREVIOUS] = value
            memory[a, kept + RECENT_STEP] += medium * (step - memory[a, kept + RECENT_STEP])
            usual = memory[a, kept + USUAL_STEP] + floor[at]
            pull = PULL * usual if seen > TREND_SPANS[1] else np.inf
            memory[a, kept + USUAL_STEP] += slow * min(step - memory[a, kept + USUAL_STEP], 2 * pull)
            memory[a, kept + BASELINE] += slow * min(max(value - memory[a, kept + BASELINE], -pull), pull)
            usual = memory[a, kept + USUAL_STEP] + floor[at]
            baselines[row, at] = memory[a, kept + BASELINE]
            for span in range(len(TREND_SPANS)):
                memory[a, kept + span] += max(2 / TREND_SPANS[span], 1 / seen) * (
                    value - memory[a, kept + span]
                )
                out[row, first + span] = (memory[a, kept + span] - baselines[row, at]) / usual
            out[row, first + FEATURES - 2] = (memory[a, kept + RECENT_STEP] + floor[at]) / usual - 1
            out[row, first + FEATURES - 1] = memory[a, kept + 1]
            for kind in range(FEATURES - 1):
                out[row, largest + kind] = max(out[row, largest + kind], abs(out[row, first + kind]))
    return out, baselines
