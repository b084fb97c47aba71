"""A challenger can win on dismissed alarms just by going deaf. These checks make sure that it has not."""

from typing import NamedTuple

import numpy as np

from monitor.settings import TrainSettings
from offline import sensitivity
from offline.evaluate import Referee, judged_labels
from offline.history import FAULT, NORMAL
from offline.retrain.evidence import Entrant
from offline.retrain.recipe import Change

MOST_LOST_SHARE = 0.05
CLEARLY_COVERED = 0.5  # A fault that is barely caught may be lost or won by any refit.
FLOOD = 3.0  # times history's share of rows in alarm
MOST_STEP_GROWTH = 2.0
MOST_STEP_GROWTH_IF_STUCK = 5.0  # An alarm that is on for most of normal time tells of no step at all.
STEPPED_SIGNALS = 8


class KnownFaults(NamedTuple):
    """The history's labelled faults, with the confirmed and the reported ones."""

    faults: int
    current: int  # caught
    challenger: int
    lost: int


class Step(NamedTuple):
    """The smallest simulated step in a signal that each model notices."""

    signal: str
    current: float
    challenger: float


def known_faults(current: Entrant, challenger: Entrant) -> KnownFaults:
    old, new = _covered(current), _covered(challenger)
    if current.history.schema.period:
        lost = np.count_nonzero((old >= CLEARLY_COVERED) & (new == 0))
    else:
        # A flood of alarms catches faults by accident. Then only the history's faults count.
        flood = current.on_live.alarm.mean() > FLOOD * current.on_history.alarm.mean()
        counted = np.count_nonzero(judged_labels(current.history) == FAULT) if flood else len(old)
        lost = old[:counted].sum() - new[:counted].sum()  # Rows near the threshold go both ways.
    return KnownFaults(len(old), int(np.count_nonzero(old)), int(np.count_nonzero(new)), max(int(lost), 0))


def smallest_steps(
    current: Entrant, challenger: Entrant, vouched: np.ndarray, change: Change | None
) -> list[Step]:
    """The challenger's is the worse of two: on the history, and on what it has newly learned as normal."""
    history, live = current.history, challenger.live
    if not history.schema.period:
        return []
    quiet = (judged_labels(history) == NORMAL) & ~current.on_history.alarm
    old = sensitivity.pick_trials(history.records, quiet)
    signals = _most_changed(current, old, live.records.values[vouched])
    before = sensitivity.smallest_steps(current.model, history.records, old, signals)
    after = np.zeros(len(signals))
    if challenger.history is history:  # Otherwise it has given up the old recipe.
        after = sensitivity.smallest_steps(challenger.model, history.records, old, signals)
    if change:
        # The same trials at the new recipe compare more exactly than other records at other loads.
        on_new = sensitivity.smallest_steps(challenger.model, change.apply(history).records, old, signals)
        after = np.maximum(after, on_new / np.array(change.gain)[signals])
    elif len(new := sensitivity.pick_trials(live.records, vouched & ~challenger.on_live.alarm)):
        moving = np.isin(signals, sensitivity.steppable(live.records, new, challenger.model))
        on_new = sensitivity.smallest_steps(challenger.model, live.records, new, signals[moving])
        after[moving] = np.maximum(after[moving], on_new)
    names = history.schema.names
    return [Step(names[at], float(a), float(b)) for at, a, b in zip(signals, before, after, strict=True)]


def objection(known: KnownFaults, steps: list[Step], time_in_alarm: float) -> str:
    """Why the challenger must not replace the current model, which has this share of normal time in alarm."""
    if known.lost > MOST_LOST_SHARE * known.current:
        return f"it loses {known.lost:,} of the {known.current:,} known faults that the current model catches"
    growth = MOST_STEP_GROWTH_IF_STUCK if time_in_alarm > 0.5 else MOST_STEP_GROWTH
    for signal, before, after in steps:
        if after > growth * before:
            needs = f"needs {after:.3g}" if np.isfinite(after) else "notices none"
            return f"the current model notices a step of {before:.3g} in {signal} and the challenger {needs}"
    return ""


def _covered(entrant: Entrant) -> np.ndarray:
    parts = (entrant.history, entrant.on_history), (entrant.live, entrant.on_live)
    return np.concatenate([Referee(part, TrainSettings()).judge(seen.alarm).covered for part, seen in parts])


def _most_changed(current: Entrant, trials: np.ndarray, vouched: np.ndarray) -> np.ndarray:
    """The signals in which the dismissed alarms differ most from history are the likeliest to go deaf."""
    records = current.history.records
    signals = np.array(sensitivity.steppable(records, trials, current.model), int)
    if len(signals) > STEPPED_SIGNALS and len(vouched):
        usual = records.values[trials.ravel()][:, signals]
        change = np.abs(vouched[:, signals] - usual.mean(axis=0)).mean(axis=0) / usual.std(axis=0)
        signals = signals[np.argsort(-change)]
    return signals[:STEPPED_SIGNALS]
