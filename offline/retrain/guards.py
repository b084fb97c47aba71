"""A challenger can win on dismissed alarms just by going deaf. These checks make sure that it has not."""

from typing import NamedTuple

import numpy as np

from monitor.core.model import Model
from monitor.settings import TrainSettings
from offline import sensitivity
from offline.evaluate import Referee
from offline.history import NORMAL, History

MOST_LOST_SHARE = 0.05
MOST_STEP_GROWTH = 2.0
STEPPED_SIGNALS = 8


class Entrant(NamedTuple):
    model: Model
    on_history: np.ndarray  # its alarms
    on_live: np.ndarray


class KnownFaults(NamedTuple):
    """The history's labelled faults, with the confirmed and the reported ones."""

    faults: int
    current: int  # caught
    challenger: int
    lost: int  # caught by the current model alone


class Step(NamedTuple):
    """The smallest simulated step in a signal that each model notices."""

    signal: str
    current: float
    challenger: float


def known_faults(
    history: History, live: History, settings: TrainSettings, current: Entrant, challenger: Entrant
) -> KnownFaults:
    past, since = Referee(history, settings), Referee(live, settings)
    old, new = (
        np.concatenate([past.judge(entrant.on_history).found, since.judge(entrant.on_live).found])
        for entrant in (current, challenger)
    )
    return KnownFaults(len(old), int(old.sum()), int(new.sum()), int((old & ~new).sum()))


def smallest_steps(
    history: History, live: History, dismissed: np.ndarray, current: Entrant, challenger: Entrant
) -> list[Step]:
    """The challenger's figure is the worse of two: on the history, and on what it has newly learned as normal."""
    if not history.schema.period:
        return []
    normal = Referee(history, TrainSettings()).labels == NORMAL
    old = sensitivity.pick_trials(history.records, normal & ~current.on_history)
    new = sensitivity.pick_trials(live.records, dismissed & ~challenger.on_live)
    signals = _most_changed(history, old, live.records.values[dismissed], current.model)
    before = sensitivity.smallest_steps(current.model, history.records, old, signals)
    after = sensitivity.smallest_steps(challenger.model, history.records, old, signals)
    if len(new):
        moving = np.isin(signals, sensitivity.steppable(live.records, new, challenger.model))
        on_new = sensitivity.smallest_steps(challenger.model, live.records, new, signals[moving])
        after[moving] = np.maximum(after[moving], on_new)
    names = history.schema.names
    return [Step(names[at], float(a), float(b)) for at, a, b in zip(signals, before, after, strict=True)]


def objection(known: KnownFaults, steps: list[Step], series: bool) -> str:
    """Why the challenger must not replace the current model, if there is a reason."""
    # Rows near the threshold change sides with any refit, so for rows the gains make up for the losses.
    lost = known.lost if series else known.current - known.challenger
    if lost > MOST_LOST_SHARE * known.current:
        return f"it loses {lost:,} of the {known.current:,} known faults that the current model catches"
    for signal, before, after in steps:
        if after > MOST_STEP_GROWTH * before:
            needs = f"needs {after:.3g}" if np.isfinite(after) else "notices none"
            return f"the current model notices a step of {before:.3g} in {signal} and the challenger {needs}"
    return ""


def _most_changed(history: History, trials: np.ndarray, dismissed: np.ndarray, model: Model) -> np.ndarray:
    """The signals in which the dismissed alarms differ most from history are the likeliest to go deaf."""
    signals = np.array(sensitivity.steppable(history.records, trials, model), int)
    if len(signals) > STEPPED_SIGNALS and len(dismissed):
        usual = history.records.values[trials.ravel()][:, signals]
        change = np.abs(dismissed[:, signals] - usual.mean(axis=0)).mean(axis=0) / usual.std(axis=0)
        signals = signals[np.argsort(-change)]
    return signals[:STEPPED_SIGNALS]
