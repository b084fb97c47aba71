"""Trains a challenger and sets it against the current model. No I/O, so it can run on any worker."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from monitor.core.batches import Records, Scored, concatenate, take
from monitor.core.memory import NEVER
from monitor.core.model import Model
from monitor.settings import TrainSettings
from monitor.store.retrainings import Outcome
from offline.evaluate import Referee, summarise
from offline.history import FAULT, NORMAL, UNKNOWN, History
from offline.retrain import guards
from offline.retrain.experience import DISMISSED, UNUSABLE, Experience, pack_lessons, stretch_numbers
from offline.retrain.labels import label
from offline.scoring import backtest
from offline.series import fit_label_free
from offline.series.outcome import runs
from offline.train import fit
from offline.trained import Trained

TEACHING_SHARE = 2 / 3  # of the current model's mistakes; the later ones are the test
FEWEST_MISTAKES = 3  # in a series, unless they last FEWEST_MISTAKEN_RECORDS
FEWEST_MISTAKEN_RECORDS = 30
FEWEST_MISTAKEN_ROWS = 10
LEAST_SAVING = 0.2
FEWEST_FAULTS_TO_LEARN = 5  # for a model that began without labels


class Case(NamedTuple):
    model: Model
    settings: TrainSettings
    history: History  # the original one
    experience: Experience
    learned_until: int = NEVER  # the time of the last stored record that the model trained on


class Winner(NamedTuple):
    trained: Trained
    history: History
    lessons: bytes
    learned_until: int


@dataclass(frozen=True)
class Decision:
    outcome: Outcome
    summary: str
    figures: dict[str, Any] = field(default_factory=dict)
    winner: Winner | None = None


def challenge(case: Case) -> Decision:
    experience = _without_history(case.experience, case.history)
    if not len(experience.time):
        return too_little("no records are stored beyond those that the model was trained on")
    live = _as_history(experience, case.history)
    on_history, on_live = backtest(case.model, case.history), backtest(case.model, live)
    normal = Referee(case.history, case.settings).labels == NORMAL
    labels = label(experience.mark, on_live, live.schema.period, on_history.score[normal])
    live = replace(live, labels=labels)

    wrong = (labels != UNKNOWN) & (on_live.alarm != (labels == FAULT)) & (experience.time > case.learned_until)
    cut = int(np.quantile(experience.time[wrong], TEACHING_SHARE, method="lower")) if wrong.any() else NEVER
    later = _later(live.records, labels, cut, series=bool(live.schema.period))
    figures: dict[str, Any] = {"records": _counts(labels, later)}
    if shortfall := _shortfall(live, wrong & later):
        return too_little(shortfall, figures)

    taught = take(experience, ~later)
    trained, history = _fit_challenger(case, live, later, experience.mark == DISMISSED)
    current = guards.Entrant(case.model, on_history.alarm, on_live.alarm)
    alarms = (backtest(trained.model, part).alarm for part in (case.history, live))
    challenger = guards.Entrant(trained.model, *alarms)

    referee = Referee(replace(live, labels=np.where(later, labels, np.int8(UNKNOWN))), case.settings)
    old, new = referee.judge(current.on_live), referee.judge(challenger.on_live)
    known = guards.known_faults(case.history, live, case.settings, current, challenger)
    steps = guards.smallest_steps(case.history, live, experience.mark == DISMISSED, current, challenger)
    figures |= {"current": summarise(old), "challenger": summarise(new)}
    figures |= {"known_faults": known._asdict(), "smallest_steps": [step._asdict() for step in steps]}
    contest = (
        f"On {figures['records']['tested']:,} later records the challenger cost {new.cost:,.1f} "
        f"against {old.cost:,.1f} (false alarms {new.false_alarms:,} against {old.false_alarms:,}"
        + (f", faults caught {new.caught:,} against {old.caught:,})" if old.faults else ")")
    )
    if new.cost > (1 - LEAST_SAVING) * old.cost:
        return Decision("refused", f"{contest}, and it must be at least {LEAST_SAVING:.0%} cheaper.", figures)
    if objection := guards.objection(known, steps, series=bool(live.schema.period)):
        return Decision("refused", f"{contest}, but {objection}.", figures)
    kept = f" It catches {known.challenger:,} of the {known.faults:,} known faults." if known.faults else ""
    winner = Winner(trained, history, pack_lessons(taught, live.schema), cut)
    return Decision("promoted", f"{contest}.{kept}", figures, winner)


def too_little(cause: str, figures: dict[str, Any] | None = None) -> Decision:
    return Decision("too_little_evidence", f"Nothing was changed: {cause}.", figures or {})


def _without_history(experience: Experience, history: History) -> Experience:
    """A series' history may have been replayed to the service. Those records are not new."""
    if not history.schema.period:
        return experience
    seen, stored = (
        pd.util.hash_pandas_object(pd.DataFrame(part.values, index=part.time))
        for part in (history.records, experience)
    )
    return take(experience, ~stored.isin(seen).to_numpy())


def _as_history(experience: Experience, like: History) -> History:
    stretch, names = stretch_numbers(experience)
    records = Records(stretch, experience.time, experience.values)
    return replace(like, records=records, assets=names, usable=experience.mark != UNUSABLE, labels=None)


def _later(records: Records, labels: np.ndarray, cut: int, series: bool) -> np.ndarray:
    """The records after the cut, and the whole of any fault that it would split."""
    later = records.time > cut
    if series:
        for start, stop in zip(*runs(records.asset, labels == FAULT), strict=True):
            later[start:stop] = later[stop - 1]
    return later


def _counts(labels: np.ndarray, later: np.ndarray) -> dict[str, int]:
    known = labels != UNKNOWN
    parts = {"taught": known & ~later, "tested": known & later, "left_out": ~known}
    return {name: int(np.count_nonzero(rows)) for name, rows in parts.items()}


def _shortfall(live: History, wrong: np.ndarray) -> str:
    """Why the later records cannot tell two models apart, if they cannot."""
    if not (count := int(np.count_nonzero(wrong))):
        return "the verdicts show no mistakes by the current model that a challenger could be tested on"
    if not live.schema.period:
        enough, needed = count >= FEWEST_MISTAKEN_ROWS, f"{FEWEST_MISTAKEN_ROWS} rows"
    else:
        separate = len(runs(live.records.asset, wrong).start)
        enough = separate >= FEWEST_MISTAKES or count >= FEWEST_MISTAKEN_RECORDS
        needed = f"{FEWEST_MISTAKEN_RECORDS} records or {FEWEST_MISTAKES} separate mistakes"
    if enough:
        return ""
    return (
        f"the test uses the latest third of the current model's judged mistakes, which is {count} so far "
        f"where {needed} are needed"
    )


def _fit_challenger(case: Case, live: History, later: np.ndarray, dismissed: np.ndarray) -> tuple[Trained, History]:
    assert live.labels is not None
    original, rows = case.history, np.flatnonzero(~later)
    present, stretch = np.unique(live.records.asset[rows], return_inverse=True)
    added = take(live.records, rows)._replace(asset=(stretch + len(original.assets)).astype(np.int32))
    labels = live.labels[rows]
    before = np.full(len(original.usable), NORMAL, np.int8) if original.labels is None else original.labels
    note = (
        f"Retraining added {np.count_nonzero(labels != UNKNOWN):,} stored records, of which "
        f"{np.count_nonzero(dismissed[rows]):,} were in dismissed alarms and "
        f"{np.count_nonzero(labels == FAULT):,} in confirmed faults."
    )
    history = replace(
        original,
        records=concatenate([original.records, added]),
        assets=[*original.assets, *(live.assets[number] for number in present)],
        usable=np.concatenate([original.usable, labels != UNKNOWN]),
        labels=np.concatenate([before, labels]),
        summary=[*original.summary, note],
    )
    faults = Referee(history, case.settings).judge(np.zeros_like(history.usable)).faults
    if original.labels is not None or faults >= FEWEST_FAULTS_TO_LEARN:
        return fit(history, case.settings), history
    # Only a dismissed alarm is known to be normal. The rest may hide a fault, which the fit looks out for.
    history = replace(history, usable=history.usable & (history.labels != FAULT), labels=None)
    vouched = np.concatenate([np.zeros_like(original.usable), dismissed[rows]])
    hinted = replace(history, labels=np.where(vouched, NORMAL, UNKNOWN).astype(np.int8))
    return fit_label_free(hinted, case.settings), history
