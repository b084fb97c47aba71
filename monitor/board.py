"""The latest word on each asset, for the metrics and the page."""

import numpy as np

from monitor.core.batches import RAISED, STATE_NAMES, Scored, State
from monitor.core.checks import name_problems
from monitor.core.schema import SECOND
from monitor.status import AssetStatus
from monitor.units import format_duration
from monitor.watch import Watch

# Gateways send in bursts, so an asset is silent only after its maximum age and this many waits.
WAITS_BEFORE_SILENT = 4

_ENTRY = np.dtype(
    [
        ("state", np.int8),
        ("alarm", bool),
        ("reason", object),
        ("score", float),
        ("time", float),
        ("heard_at", float),
        ("lag", float),
        ("alarmed_at", float),
        ("expected_at", float),  # since when it has been listened for
        ("records", np.int64),
        ("alarms", np.int64),
    ]
)
_UNHEARD = np.array((State.WARMING_UP, False, "", *[np.nan] * 6, 0, 0), _ENTRY)


class Board:
    """Rows are asset ids. One thread writes; others may read, at worst seeing a row one batch behind."""

    def __init__(self) -> None:
        self._entries = np.empty(0, _ENTRY)

    def expect(self, asset: int, alarm_reason: str | None, now: float) -> None:
        """Until its first record of this run, an asset is warming up, or in the alarm it was left in."""
        if asset >= len(self._entries):
            self._entries = np.concatenate([self._entries, np.full(asset + 1, _UNHEARD)])
        entry = self._entries[asset]
        if np.isnan(entry["expected_at"]) or entry["alarm"] != (alarm_reason is not None):
            entry["expected_at"], entry["alarm"] = now, alarm_reason is not None
            entry["state"] = State.ALARM if entry["alarm"] else State.WARMING_UP
            entry["reason"] = alarm_reason or ""

    def hear(self, assets: np.ndarray, now: float) -> None:
        self._entries["heard_at"][assets] = now

    def note_raise(self, asset: int, now: float) -> None:
        self._entries["alarmed_at"][asset] = now

    def post(self, scored: Scored, now: float) -> None:
        entries, size = self._entries, len(self._entries)
        entries["records"] += np.bincount(scored.asset, minlength=size)
        entries["alarms"] += np.bincount(scored.asset[scored.change & RAISED > 0], minlength=size)
        latest = np.full(size, -1)
        np.maximum.at(latest, scored.asset, np.arange(len(scored.asset)))
        assets = np.flatnonzero(latest >= 0)
        rows = latest[assets]
        for name in ("state", "alarm", "reason", "score"):
            entries[name][assets] = getattr(scored, name)[rows]
        entries["time"][assets] = scored.time[rows] / SECOND
        entries["lag"][assets] = now - scored.time[rows] / SECOND

    def describe(self, watch: Watch, names: dict[int, str], now: float) -> list[AssetStatus]:
        """The status of one model's assets. One that has fallen silent is blind, whatever it last said."""
        schema = watch.layout.schema
        grace = WAITS_BEFORE_SILENT * watch.settings.wait
        # Independent rows come when they come: there is no silence between shifts.
        limits = {s.name: max(s.max_age, schema.period) + grace for s in schema.signals if schema.period}
        shortest = min(limits.values(), default=np.inf)
        described = []
        for (asset, name), entry in zip(names.items(), self._entries[list(names)].tolist(), strict=True):
            state, alarm, reason, *numbers, expected_at, records, alarms = entry
            score, time, heard_at, lag, alarmed_at = (
                None if number != number else number for number in numbers
            )
            if (quiet := now - (heard_at or expected_at)) > shortest:
                silent = [f"{signal} is silent" for signal, limit in limits.items() if quiet > limit]
                since = (
                    f"no reading for {format_duration(quiet)}" if heard_at else "never seen since the start"
                )
                state, score, reason = State.BAD_DATA, None, f"{since}: {name_problems(silent)}"
            drifting = watch.drift.drifting(watch.numbers[asset])
            described.append(
                AssetStatus(
                    name=name,
                    model=watch.layout.model,
                    state=STATE_NAMES[state],
                    reason=reason,
                    alarm=alarm,
                    score=score,
                    time=time,
                    heard_at=heard_at,
                    lag=lag,
                    records_scored=records,
                    alarms=alarms,
                    drifting=drifting,
                    alarmed_at=alarmed_at,
                )
            )
        return described
