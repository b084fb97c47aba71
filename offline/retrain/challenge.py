"""Trains challengers and sets them against the current model. No I/O, so it can run on any worker."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from monitor.core.batches import concatenate, take
from monitor.core.model import Model
from monitor.settings import TrainSettings
from monitor.store.retrainings import Outcome
from offline.evaluate import Referee, judged_labels, summarise
from offline.history import FAULT, NORMAL, UNKNOWN, History
from offline.retrain import guards
from offline.retrain.evidence import Evidence, enter, weigh, without_history
from offline.retrain.experience import Experience, pack_lessons
from offline.retrain.lineage import Lineage
from offline.retrain.recipe import Change
from offline.series.outcome import runs
from offline.series.tuning import DEFAULT_BUDGET
from offline.train import fit
from offline.trained import Trained

FEWEST_MISTAKES = 3  # in a series, unless they last FEWEST_MISTAKEN_RECORDS
FEWEST_MISTAKEN_RECORDS = 20
FEWEST_MISTAKEN_ROWS = 10
LEAST_SAVING = 0.2
LEAST_SAVING_WITHOUT_FAULTS = 0.5  # In such a test, any duller model looks a little better.
FEWEST_FAULTS_TO_LEARN = 5  # for a model that began without labels
USUAL_FAULT_ROWS = 30  # while no fault is known


class Case(NamedTuple):
    model: Model
    settings: TrainSettings
    history: History  # the original one
    experience: Experience
    lineage: Lineage


class Winner(NamedTuple):
    trained: Trained
    history: History
    lessons: bytes
    lineage: Lineage


@dataclass(frozen=True)
class Decision:
    outcome: Outcome
    summary: str
    figures: dict[str, Any] = field(default_factory=dict)
    winner: Winner | None = None


def too_little(cause: str) -> Decision:
    return Decision("too_little_evidence", f"Nothing was changed: {cause}.")


def challenge(case: Case) -> Decision:
    case = case._replace(experience=without_history(case.experience, case.history))
    if not len(case.experience.time):
        return too_little("no records are stored beyond those that the model was trained on")
    evidence = weigh(case.model, case.history, case.experience, case.lineage)
    if shortfall := _shortfall(evidence):
        return too_little(shortfall)
    if not evidence.change:
        return _contest(case, evidence, None)
    # A slip back to the old recipe is a fault, until the plant shows that it changes recipes as a habit.
    first, second = (None, evidence.change) if case.lineage.changes else (evidence.change, None)
    preferred = _contest(case, evidence, first)
    if preferred.winner:
        return preferred
    other = _contest(case, evidence, second)
    return other if other.winner else preferred


def _shortfall(evidence: Evidence) -> str:
    """Why the later records cannot tell two models apart, if they cannot."""
    if not evidence.wrong.any():
        return "the verdicts show no new mistakes by the current model"
    live, wrong = evidence.current.live, evidence.wrong & evidence.later
    count = int(np.count_nonzero(wrong))
    if live.schema.period:
        separate = len(runs(live.records.asset, wrong).start)
        enough = separate >= FEWEST_MISTAKES or count >= FEWEST_MISTAKEN_RECORDS
        needed = f"{FEWEST_MISTAKEN_RECORDS} records or {FEWEST_MISTAKES} separate mistakes"
    else:
        enough, needed = count >= FEWEST_MISTAKEN_ROWS, f"{FEWEST_MISTAKEN_ROWS} rows"
    test = f"the latest third of the current model's judged mistakes is the test, and it needs {needed}"
    return "" if enough else f"{test}; it has {count} so far"


def _contest(case: Case, evidence: Evidence, change: Change | None) -> Decision:
    """With a `change`, the challenger learns the new recipe alone. Without, it adds to what was normal."""
    current, later = evidence.current, evidence.later
    history, live = current.history, current.live
    if change:
        history, live = change.apply(history), change.apply_to_earlier(live)
    trained, taught = _fit(history, live, evidence, case.settings)
    challenger = enter(trained.model, history, live)

    labels = np.where(later, judged_labels(live), np.int8(UNKNOWN))
    referee = Referee(replace(live, labels=labels), case.settings, _fault_rows(taught))
    old, new = referee.judge(current.on_live.alarm), referee.judge(challenger.on_live.alarm)
    known = guards.known_faults(current, challenger)
    steps = guards.smallest_steps(current, challenger, evidence.vouched, evidence.change)
    tested = old.rows.faults + old.rows.normals
    figures = {
        "records": {
            "stored": len(later),
            "taught": int(taught.usable.sum() - history.usable.sum()),
            "tested": tested,
        },
        "current": summarise(old),
        "challenger": summarise(new),
        "known_faults": known._asdict(),
        "smallest_steps": [step._asdict() for step in steps],
    }
    result = (
        f"On {tested:,} later records the challenger cost {new.cost:,.1f} against {old.cost:,.1f} "
        f"(normal records in alarm {new.rows.false_alarms:,} against {old.rows.false_alarms:,}"
        + (f", faults caught {new.caught:,} against {old.caught:,})" if old.faults else ")")
    )
    saving = LEAST_SAVING if old.faults else LEAST_SAVING_WITHOUT_FAULTS
    if new.cost >= (1 - saving) * old.cost:
        return Decision("refused", f"{result}, and it must be {saving:.0%} cheaper.", figures)
    if objection := guards.objection(known, steps, old.rows.false_alarm_rate):
        return Decision("refused", f"{result}, but {objection}.", figures)

    summary = f"{result}."
    if known.faults:
        summary += f" It catches {known.challenger:,} of the {known.faults:,} known faults."
    if change:
        summary += f" It follows a lasting change ({change.describe(live.schema)}); the old values now alarm."
    changes = (*case.lineage.changes, change) if change else case.lineage.changes
    lineage = Lineage(summary=summary, seen_until=int(live.records.time.max()), changes=changes)
    lessons = pack_lessons(case.experience, live.schema)
    return Decision("promoted", summary, figures, Winner(trained, taught, lessons, lineage))


def _fault_rows(history: History) -> float:
    """The length of a typical known fault, which is what an alarm that stays on is charged by."""
    if history.labels is None:
        return USUAL_FAULT_ROWS
    start, stop = runs(history.records.asset, history.labels == FAULT)
    return float(np.median(stop - start))


def _fit(
    original: History, live: History, evidence: Evidence, settings: TrainSettings
) -> tuple[Trained, History]:
    """Train on the history and the stored records before the test, and return what that came to."""
    assert live.labels is not None
    rows = np.flatnonzero(~evidence.later)
    present, stretch = np.unique(live.records.asset[rows], return_inverse=True)
    added = take(live.records, rows)._replace(asset=(stretch + len(original.assets)).astype(np.int32))
    labels, vouched = live.labels[rows], evidence.vouched[rows]
    before = np.full(len(original.usable), NORMAL, np.int8) if original.labels is None else original.labels
    note = (
        f"Retraining added {np.count_nonzero(labels != UNKNOWN):,} stored records, of which "
        f"{np.count_nonzero(vouched):,} were in dismissed alarms and "
        f"{np.count_nonzero(labels == FAULT):,} in confirmed faults."
    )
    history = History(
        schema=original.schema,
        records=concatenate([original.records, added]),
        assets=[*original.assets, *(live.assets[number] for number in present)],
        usable=np.concatenate([original.usable, labels != UNKNOWN]),
        labels=np.concatenate([before, labels]),
        layout=original.layout,
        summary=[*original.summary, note],
    )
    faults = Referee(history, settings).judge(np.zeros_like(history.usable)).faults
    if FAULT in before:
        return fit(history, settings), history
    if faults >= FEWEST_FAULTS_TO_LEARN:
        # It keeps the budget that it has had so far.
        budget = settings.false_alarms or (DEFAULT_BUDGET if history.schema.period else None)
        return fit(history, structs.replace(settings, false_alarms=budget)), history
    history = replace(history, usable=history.usable & (history.labels != FAULT), labels=None)
    if not history.schema.period:
        return fit(history, settings), history
    # Only a dismissed alarm is known to be normal. The rest may hide a fault, which the fit looks out for.
    hints = np.where(np.concatenate([np.zeros_like(original.usable), vouched]), NORMAL, UNKNOWN)
    return fit(replace(history, labels=hints.astype(np.int8)), settings), history
