"""A bounded share of what the service has seen, with what operators said about it."""

import io
import sqlite3
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from monitor.core.batches import concatenate, take
from monitor.core.schema import SECOND, Schema
from monitor.models import Version
from monitor.store.journal import Alarm, list_alarms
from monitor.store.records import LAST_ID, Stored, asset_names, last_id, read_records

# What is known about a record.
QUIET, UNJUDGED, DISMISSED, CONFIRMED, UNUSABLE = range(5)

# Each of three parts has this budget: records around verdicts, the latest records, and carried lessons.
MOST_RECORDS = 200_000
MOST_VALUES = 4_000_000
FEWEST_PER_VERDICT = 400  # records of a series
LESSONS = "lessons.npz"
LESSON_CONTEXT = 100  # records on either side of a verdict


class Experience(NamedTuple):
    asset: np.ndarray  # names, as str objects
    time: np.ndarray
    values: np.ndarray
    mark: np.ndarray  # int8: QUIET to UNUSABLE


def read_verdicts(connection: sqlite3.Connection, model: str) -> list[Alarm]:
    """Judged alarms and missed faults, newest first. A withdrawn report of a missed fault says nothing."""
    verdicts, before = [], None
    while page := list_alarms(connection, model=model, before=before, limit=10_000):
        verdicts += [a for a in page if a.verdict and (a.kind, a.verdict) != ("missed", "dismissed")]
        before = page[-1].id
    return verdicts


def read_experience(
    connection: sqlite3.Connection, model: str, current: Version, verdicts: Sequence[Alarm]
) -> Experience:
    """Sorted by asset, then time. It includes the current version's lessons that have left the store."""
    stored = concatenate([_nothing(current.model.schema), *_select(connection, model, current, verdicts)])
    both = concatenate([_older_lessons(current, stored), stored])
    return take(both, np.lexsort((both.time, stretch_numbers(both)[0])))


def stretch_numbers(experience: Experience) -> tuple[np.ndarray, list[str]]:
    """Each record's asset as a number, and the names in that order."""
    numbers, names = pd.factorize(experience.asset, sort=True)
    return numbers.astype(np.int32), list(names)


def pack_lessons(experience: Experience, schema: Schema) -> bytes:
    """The judged records, kept with a version so that what it learned outlives the store's retention."""
    judged = np.isin(experience.mark, (DISMISSED, CONFIRMED))
    if schema.period:
        before = np.append(0, np.cumsum(np.pad(judged, LESSON_CONTEXT)))
        judged = before[2 * LESSON_CONTEXT + 1 :] > before[: len(judged)]
    rows = np.flatnonzero(judged)
    newest = np.argsort(experience.time[rows], kind="stable")[-_budget(schema) :]
    lessons = take(experience, rows[np.sort(newest)])
    asset, names = stretch_numbers(lessons)
    archive = io.BytesIO()
    np.savez_compressed(archive, names=np.array(names, str), **lessons._replace(asset=asset)._asdict())
    return archive.getvalue()


def _older_lessons(current: Version, stored: Experience) -> Experience:
    """Where the store still has the records, its verdicts count, as they may have been changed since."""
    if not (current.path / LESSONS).exists():
        return _nothing(current.model.schema)
    with np.load(current.path / LESSONS) as saved:
        names = saved["names"].astype(object)
        lessons = Experience(names[saved["asset"]], saved["time"], saved["values"], saved["mark"])
    oldest = dict(zip(stored.asset[::-1], stored.time[::-1].tolist(), strict=True))
    return take(
        lessons, lessons.time < np.array([oldest.get(name, LAST_ID) for name in lessons.asset], np.int64)
    )


def _budget(schema: Schema) -> int:
    return min(MOST_RECORDS, MOST_VALUES // len(schema.signals))


def _nothing(schema: Schema) -> Experience:
    values = np.empty((0, len(schema.signals)))
    return Experience(np.empty(0, object), np.empty(0, np.int64), values, np.empty(0, np.int8))


def _select(
    connection: sqlite3.Connection, model: str, current: Version, verdicts: Sequence[Alarm]
) -> Iterator[Experience]:
    """One pass over the store that keeps the records around verdicts and the latest records, oldest first."""
    schema = current.model.schema
    recent: deque[tuple[Experience, np.ndarray]] = deque()
    held = 0
    # Assets that appear while we read have no verdicts yet, and are left for next time.
    last = last_id(connection)
    names = asset_names(connection)
    marker = _Marker(verdicts, schema, names)
    for chunk in read_records(connection, model=model, last=last):
        if (columns := _columns(chunk.layout.schema, schema)) is None:
            continue
        scored, (mark, wanted) = chunk.scored, marker.mark(chunk)
        assets = np.array([names[number] for number in scored.asset.tolist()], object)
        recent.append((Experience(assets, scored.time, scored.values[:, columns], mark), wanted))
        held += len(mark)
        while (excess := held - _budget(schema)) > 0:
            old, keep = recent.popleft()
            yield take(old, np.flatnonzero(keep[:excess]))
            held -= min(excess, len(keep))
            if excess < len(keep):
                recent.appendleft((take(old, slice(excess, None)), keep[excess:]))
    yield from (part for part, _ in recent)


def _columns(stored: Schema, wanted: Schema) -> list[int] | None:
    """Where the model's signals are in records that another version scored, or None if one is not there."""
    place = {(signal.name, signal.categories): at for at, signal in enumerate(stored.signals)}
    keys = [(signal.name, signal.categories) for signal in wanted.signals]
    return [place[key] for key in keys] if place.keys() >= set(keys) else None


class _Marker:
    """Applies verdicts to records, and shares the budget among the newest verdicts."""

    def __init__(self, verdicts: Sequence[Alarm], schema: Schema, names: dict[int, str]) -> None:
        self._verdicts, self._numbers = verdicts, {name: number for number, name in names.items()}
        budget = _budget(schema)
        share = max(budget // max(len(verdicts), 1), FEWEST_PER_VERDICT if schema.period else 1)
        self._allowance = np.where(np.arange(len(verdicts)) < budget // share, share, 0)
        context = round(min(share // 4, 2000) * (schema.period or 0) * SECOND)
        self._start = np.array([verdict.start - context for verdict in verdicts], np.int64)
        self._end = np.array([LAST_ID if v.end is None else v.end + context for v in verdicts], np.int64)

    def mark(self, chunk: Stored) -> tuple[np.ndarray, np.ndarray]:
        """Each record's mark, and whether to keep it even if it is not among the latest."""
        scored = chunk.scored
        mark = np.where(scored.alarm, UNJUDGED, QUIET).astype(np.int8)
        wanted = np.zeros(len(mark), bool)
        for at in np.flatnonzero((self._start <= scored.time.max()) & (self._end >= scored.time.min())):
            verdict = self._verdicts[int(at)]
            own = scored.asset == self._numbers[verdict.asset]
            if verdict.kind == "missed":
                inside = own & (scored.time >= verdict.start) & (scored.time <= verdict.end)
            else:
                # By number, as independent rows may share a time. The last record is the one that cleared it.
                inside = (
                    own & (chunk.ids >= verdict.first_record) & (chunk.ids < (verdict.last_record or LAST_ID))
                )
            mark[inside] = np.maximum(
                mark[inside], CONFIRMED if verdict.verdict == "confirmed" else DISMISSED
            )
            near = own & (scored.time > self._start[at]) & (scored.time < self._end[at])
            rows = np.flatnonzero(inside | near)[: self._allowance[at]]
            wanted[rows] = True
            self._allowance[at] -= len(rows)
        mark[np.isnan(scored.score)] = UNUSABLE
        return mark, wanted
