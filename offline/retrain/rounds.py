"""One round of retraining for every model in the settings, and the schedule of rounds."""

import logging
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import msgspec
from joblib import Parallel, delayed, effective_n_jobs

from monitor import models
from monitor.errors import PlantwatchError
from monitor.settings import ModelSettings, Settings, TrainSettings
from monitor.store.database import connect
from monitor.store.journal import Alarm
from monitor.store.retrainings import Retraining, latest_retrainings, newest_promotion, record_retraining
from offline.history import History, Layout, read_history
from offline.retrain.challenge import Case, Decision, Winner, challenge, too_little
from offline.retrain.experience import LESSONS, read_experience, read_verdicts
from offline.retrain.lineage import KEY, lineage_of
from offline.train import fingerprint, store

log = logging.getLogger(__name__)


class Job(NamedTuple):
    """A model's case, and what its successor must remember."""

    current: models.Version
    history_files: list[Path]
    case: Case


def retrain_all(settings: Settings, every: float | None = None) -> Iterator[Retraining]:
    """Decide on each model, several at a time, and yield each decision once it is recorded.

    Only fitting and judging run on the workers. This process reads and writes all files.
    """
    names, workers = list(settings.models), effective_n_jobs(-1)
    with closing(connect(Path(settings.state), create=True)) as connection:
        # In groups, so that a fleet's histories are never all in memory at once.
        for first in range(0, len(names), workers):
            jobs: dict[str, Job] = {}
            for name in names[first : first + workers]:
                found = _prepare(connection, name, settings.models[name])
                if isinstance(found, Job):
                    jobs[name] = found
                else:
                    yield _record(connection, name, found, None, every)
            decisions = Parallel(n_jobs=len(jobs) or 1)(delayed(_decide)(job.case) for job in jobs.values())
            for (name, job), decision in zip(jobs.items(), decisions, strict=True):
                yield _record(connection, name, *_carry_out(job, decision), every)


def seconds_until_due(settings: Settings, every: float) -> float:
    """By the record, so that a restart neither repeats a round nor puts it off."""
    with closing(connect(Path(settings.state), create=True)) as connection:
        latest = latest_retrainings(connection)
    entries = [latest.get(name) for name in settings.models]
    due = min(min(entry.next_due_at or 0, entry.finished_at + every) if entry else 0 for entry in entries)
    return max(due - time.time(), 0)


def _prepare(connection: sqlite3.Connection, name: str, settings: ModelSettings) -> Job | Decision:
    try:
        current = models.load_version(Path(settings.path))
        training = msgspec.convert(current.details["settings"], TrainSettings)
        # Before asking for evidence, so that lost history is reported while it is still easy to find.
        files, history = _original_history(name, settings, current, training)
        verdicts = read_verdicts(connection, name)
        if cause := _nothing_to_learn(connection, name, current, verdicts):
            return too_little(cause)
        experience = read_experience(connection, name, current, verdicts)
    except Exception as error:
        return _failure(error)
    return Job(current, files, Case(current.model, training, history, experience, lineage_of(current)))


def _original_history(
    name: str, settings: ModelSettings, current: models.Version, training: TrainSettings
) -> tuple[list[Path], History]:
    remedy = f"list the history's files under models.{name}.history in the settings"
    files = [Path(file) for file in settings.history or current.details["history_files"]]
    if not files:
        raise PlantwatchError(f"{current.path}: it was not trained from files; {remedy}")
    if missing := next((file for file in files if not file.exists()), None):
        raise PlantwatchError(f"{missing}: this file of the original history is not there; {remedy}")
    layout = msgspec.convert(current.details["layout"], Layout)
    if settings.history and settings.training:
        training = settings.training  # It says where that history's faults are.
    history = read_history(files, training, like=(current.model.schema, layout))
    if not settings.history and fingerprint(history) != current.details["fingerprint"]:
        raise PlantwatchError(
            f"{', '.join(map(str, files[:3]))}: the history has changed since the model was trained; "
            f"to use it as it is now, {remedy}"
        )
    return files, history


def _nothing_to_learn(
    connection: sqlite3.Connection, name: str, current: models.Version, verdicts: list[Alarm]
) -> str:
    mistakes = [entry for entry in verdicts if entry.kind == "missed" or entry.verdict == "dismissed"]
    if not mistakes:
        return "no alarm has been dismissed and no missed fault reported, so a challenger has nothing to beat"
    if (newest := newest_promotion(connection, name)) > current.number:
        # The same evidence would bring back the very model that someone has just withdrawn.
        withdrawn_at = (current.path.parent / models.POINTER).stat().st_mtime
        if all((entry.judged_at or 0) <= withdrawn_at for entry in mistakes):
            return f"version {newest} was withdrawn, and no mistake has been reported since"
    return ""


def _decide(case: Case) -> Decision:
    try:
        return challenge(case)
    except Exception as error:
        return _failure(error)


def _carry_out(job: Job, decision: Decision) -> tuple[Decision, int | None]:
    if not decision.winner:
        return decision, None
    folder = job.current.path.parent
    try:
        number = _store(job, decision.winner)
        if (now := models.current_version(folder)) != job.current.number:
            summary = f"Version {number} was not promoted, as version {now} became current meanwhile."
            return Decision("refused", summary, decision.figures), None
        models.promote(folder, number)
    except Exception as error:
        return _failure(error), None
    summary = f"Version {number} replaces version {job.current.number}. {decision.summary}"
    return Decision("promoted", summary, decision.figures), number


def _store(job: Job, winner: Winner) -> int:
    lineage = msgspec.structs.replace(winner.lineage, parent=job.current.number)
    return store(
        winner.trained,
        winner.history,
        job.case.settings,
        job.current.path.parent,
        history_files=job.history_files,
        promote=False,
        # The fingerprint goes with the files, so it leaves out the stored records.
        details={"fingerprint": fingerprint(job.case.history), KEY: lineage},
        files={LESSONS: winner.lessons},
    )


def _failure(error: Exception) -> Decision:
    """Whatever goes wrong with one model is recorded, and stops neither the others nor the schedule."""
    if isinstance(error, PlantwatchError):
        return Decision("failed", str(error))
    log.exception("retraining failed")
    return Decision("failed", f"{type(error).__name__}: {error}")


def _record(
    connection: sqlite3.Connection, name: str, decision: Decision, version: int | None, every: float | None
) -> Retraining:
    now, previous = time.time(), latest_retrainings(connection).get(name)
    # A run by hand leaves a running schedule's due time in place.
    scheduled = previous.next_due_at if previous and (previous.next_due_at or 0) > now else None
    entry = Retraining(
        model=name,
        finished_at=now,
        next_due_at=now + every if every else scheduled,
        outcome=decision.outcome,
        version=version,
        summary=decision.summary,
        figures=decision.figures,
    )
    record_retraining(connection, entry)
    return entry
