"""From a plant's wall clock to UTC, through the nights when the clocks change."""

import numpy as np
import pandas as pd

from monitor.csv_output import NO_TIME
from offline.history.spellings import DAY, HOUR, MINUTE


class ClockChangeError(Exception):
    def __init__(self, at: int, cause: str) -> None:
        self.at, self.cause = int(at), cause


def may_repeat(clock: np.ndarray, zone: str | None) -> np.ndarray:
    """Which times fall in an hour that comes twice. With no zone, those that would in some common zone."""
    if zone:
        return _in_utc(clock, zone, True) != _in_utc(clock, zone, False)
    sunday_night = (clock + HOUR - 3 * DAY) % (7 * DAY) < 5 * HOUR
    month = clock[sunday_night].astype("datetime64[us]").astype("datetime64[M]").astype(np.int64) % 12 + 1
    sunday_night[sunday_night] = np.isin(month, (4, 10, 11))
    return sunday_night


def to_utc(clock: np.ndarray, series: np.ndarray, zone: str | None, ordered: bool) -> np.ndarray:
    """`series` tells the assets and tags apart. Unless `ordered`, the order of rows says nothing of time."""
    if not zone:
        if ordered and (clock[1:] <= clock[:-1]).any() and may_repeat(clock, None).any():
            _refuse_repeated_hour(clock, series)
        return clock
    first, second = _in_utc(clock, zone, True), _in_utc(clock, zone, False)
    if (skipped := first == NO_TIME).any():
        raise ClockChangeError(
            skipped.argmax(), f"never came in {zone}, as the clocks went forward; check --timezone"
        )
    first, second = np.minimum(first, second), np.maximum(first, second)
    twice = np.flatnonzero(first != second)
    if ordered and len(twice):
        twice = twice[:: _direction(_steps(clock, series)[1])]
        for night in np.unique(clock[twice] // DAY):
            rows = twice[clock[twice] // DAY == night]
            later = rows[_second_time_round(rows, clock[rows], series[rows])]
            first[later] = second[later]
    return first


def _in_utc(clock: np.ndarray, zone: str, summer: bool) -> np.ndarray:
    local = pd.DatetimeIndex(clock.astype("datetime64[us]"))
    placed = local.tz_localize(zone, ambiguous=np.full(len(clock), summer), nonexistent="NaT")
    return placed.tz_convert(None).to_numpy().astype(np.int64)


def _steps(clock: np.ndarray, series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that follow another of their series, and how much later they are."""
    order = np.argsort(series, kind="stable")
    follows = np.diff(series[order]) == 0
    return order[1:][follows], np.diff(clock[order])[follows]


def _direction(steps: np.ndarray) -> int:
    return -1 if np.sign(steps).sum() < 0 else 1


def _second_time_round(rows: np.ndarray, clock: np.ndarray, series: np.ndarray) -> np.ndarray:
    """Among one night's doubtful rows, oldest first, those after the clock went back."""
    back = np.diff(clock, prepend=clock[0]) < 0
    if back.sum() == 1 and np.ptp(rows) < len(rows):  # The whole file runs by time.
        return back.cumsum() > 0
    later = np.zeros(len(rows), bool)
    for one in np.unique(series):
        own = np.flatnonzero(series == one)
        steps = np.diff(clock[own], prepend=clock[own[0]] - 1)
        if (steps < 0).sum() > 1:
            raise ClockChangeError(
                rows[own[0]],
                "came twice, and the rows' order does not tell which is meant; export times in UTC",
            )
        # A file that was sorted by local time has the two hours interleaved.
        later[own] = (steps < 0).cumsum() > 0 if (steps < 0).any() else steps == 0
    return later


def _refuse_repeated_hour(clock: np.ndarray, series: np.ndarray) -> None:
    rows, steps = _steps(clock, series)
    forward = steps * _direction(steps)
    if not (forward > 0).any() or (forward <= 0).mean() > 0.4:
        return
    suspect = may_repeat(clock[rows], None) & (clock[rows] // HOUR == (clock[rows] - steps) // HOUR)
    jumps = suspect & (forward <= -30 * MINUTE)
    doubled = suspect & (forward == 0)
    usual = np.median(forward[forward > 0])
    if doubled.sum() == (forward == 0).sum() and doubled.sum() * usual >= 0.9 * HOUR and usual <= HOUR:
        jumps |= doubled
    if jumps.any():
        raise ClockChangeError(
            rows[jumps.argmax()],
            "repeats an hour, as local time does in autumn; name the zone, such as --timezone Europe/Berlin",
        )
