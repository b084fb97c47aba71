"""A series' signals, score, faults and alarms over time, and its faults and false alarms one by one."""

from datetime import timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from matplotlib.axes import Axes

from monitor.core.batches import Detection, take
from monitor.units import EPOCH, format_duration
from offline.history import FAULT, NORMAL, History
from offline.report.drawing import ALARM_COLOUR, BAND_COLOUR, FAULT_COLOUR, GRID, INK, as_image, canvas
from offline.series.outcome import Outcome, runs
from offline.trained import Trained

WIDE, NARROW = 9.6, 3.2  # inches
POINTS = 700
MOST_MARKS = 50  # More faults or alarms than this would run together.
MOST_LISTED = 10
LEAD_ROWS = 250  # for the model's averages to settle
SHOWN_LEAD_ROWS = 40
MOST_INCIDENT_ROWS = 120


class Strip(NamedTuple):
    title: str
    image: str


class Incident(NamedTuple):
    """A fault or a false alarm, and what the finished model says about it."""

    when: str
    lasted: str
    result: str
    reason: str
    start: int
    rows: np.ndarray  # its first records and those around them
    found: Detection  # for those rows
    signal: int  # the one that the reason leads with, or else the furthest from its band


class CloseUp(NamedTuple):
    title: str
    incident: Incident
    strips: list[Strip]


class Timeline:
    def __init__(self, trained: Trained, history: History, labels: np.ndarray) -> None:
        self.model, self.held_out = trained.model, trained.held_out
        self.history, self.records, self.labels = history, history.records, labels
        self.zone = ZoneInfo(history.layout.read.timezone or "UTC")
        self.has_clock = bool(self.records.time[0])  # Without a time column, records are timed from zero.
        self.alarms = runs(self.records.asset, self.held_out.alarm)
        crowded = [runs(self.records.asset, labels == FAULT).stop, self.alarms.stop]
        self.first_shown = max((int(s[-MOST_MARKS - 1]) for s in crowded if len(s) > MOST_MARKS), default=0)

    def overview(self, signals: list[int]) -> list[Strip]:
        rows = np.arange(min(self.first_shown, len(self.labels) - 2), len(self.labels))
        return [*(self._signal_strip(rows, at, WIDE) for at in signals), self._score_strip(rows, WIDE)]

    def faults(self, outcome: Outcome, places: slice) -> list[Incident]:
        """Those at these places, when the least covered come first."""

        def result(at: int) -> str:
            if not outcome.covered[at]:
                return "missed"
            delay = f"after {format_duration(outcome.delays[at])}" if outcome.delays[at] else "at once"
            return f"caught {delay}, {outcome.covered[at]:.0%} in alarm"

        start, stop = outcome.fault_rows
        chosen = np.argsort(outcome.covered, kind="stable")[places]
        return self._incidents([(start[at], stop[at], result(at)) for at in chosen])

    def false_alarms(self) -> list[Incident]:
        """The strongest first, by height and length together."""
        start, stop = self.alarms
        faulty, normal = (np.append(0, np.cumsum(self.labels == label)) for label in (FAULT, NORMAL))
        false = np.flatnonzero((faulty[stop] == faulty[start]) & (normal[stop] > normal[start]))
        area = np.append(0, np.nancumsum(self.held_out.score**2))
        strongest = false[np.argsort((area[start] - area[stop])[false], kind="stable")[:MOST_LISTED]]
        return self._incidents([(start[at], stop[at], "") for at in strongest])

    def close_up(self, title: str, incident: Incident) -> CloseUp:
        shown = incident.rows >= incident.start - SHOWN_LEAD_ROWS
        rows, found, at = incident.rows[shown], take(incident.found, shown), incident.signal
        signal = self._signal_strip(rows, at, NARROW, band=(found.low[:, at], found.high[:, at]))
        return CloseUp(title, incident, [signal, self._score_strip(rows, NARROW)])

    def when(self, row: int, separator: str = " ") -> str:
        time, period = int(self.records.time[row]), self.history.schema.period or 1.0
        if not self.has_clock:
            return f"record {round(time / 1e6 / period) + 1:,}"
        moment = (EPOCH + timedelta(microseconds=time)).astimezone(self.zone)
        return moment.strftime(f"%Y-%m-%d{separator}%H:%M" + (":%S" if period < 60 else ""))

    def _place(self, row: int) -> str:
        stretch, names = self.records.asset[row], self.history.assets
        if len(set(names)) > 1:
            return f"{names[stretch]}, {self.when(row)}"
        return f"file {stretch + 1}, {self.when(row)}" if len(names) > 1 else self.when(row)

    def _incidents(self, spans: list[tuple[int, int, str]]) -> list[Incident]:
        return [incident for span in spans if (incident := self._incident(*span))]

    def _incident(self, start: int, stop: int, result: str) -> Incident | None:
        records, detector = self.records, self.model.detector
        end = min(stop + 20, start + MOST_INCIDENT_ROWS, len(self.labels))
        rows = np.arange(max(start - LEAD_ROWS, 0), end)
        rows = rows[self.history.usable[rows] & (records.asset[rows] == records.asset[start])]
        if len(rows) < 2:
            return None
        window = take(records, rows)._replace(asset=np.zeros(len(rows), np.int32))
        found = detector.detect(np.zeros((1, detector.memory_size)), window)
        inside = (rows >= start) & (rows < stop)
        score = np.where(inside & np.isfinite(found.score), found.score, -np.inf)
        peak = [int(score.argmax())]
        reason = ""
        if score[peak] >= self.model.policy.threshold:
            (reason,) = detector.explain(self.model.schema, take(window, peak), take(found, peak))
        departure = (2 * window.values - found.low - found.high) / np.maximum(found.high - found.low, 1e-12)
        named = [len(name) * reason.startswith(name) for name in self.model.schema.names]
        lasted = format_duration((stop - start) * (self.history.schema.period or 0))
        signal = int(np.argmax(named if any(named) else np.nansum(departure[inside] ** 2, axis=0)))
        return Incident(self._place(start), lasted, result, reason, start, rows, found, signal)

    def _signal_strip(
        self, rows: np.ndarray, at: int, width: float, band: tuple[np.ndarray, np.ndarray] | None = None
    ) -> Strip:
        axes = self._strip(rows, self.records.values[rows, at], width, height=0.95, bottom=0.08)
        if band:
            axes.fill_between(np.arange(len(rows)), *band, color=BAND_COLOUR, linewidth=0)
        axes.set_xticks([])
        signal = self.history.schema.signals[at]
        return Strip(f"{signal.name} ({signal.unit})" if signal.unit else signal.name, as_image(axes))

    def _score_strip(self, rows: np.ndarray, width: float) -> Strip:
        threshold = self.model.policy.threshold
        # One large fault would otherwise flatten everything near the threshold.
        score = np.minimum(self.held_out.score[rows], 3 * threshold)
        axes = self._strip(rows, score, width, height=1.55, bottom=0.45)
        axes.axhline(threshold, color=ALARM_COLOUR, linestyle="--", linewidth=0.8)
        axes.set_ylim(0, 1.2 * np.fmax.reduce(score, initial=1.5 * threshold))
        self._mark(axes, rows, self.held_out.alarm[rows], (0.9, 0.1), ALARM_COLOUR)
        ticks = (np.linspace(0.06, 0.94, 6) if width == WIDE else np.array([0.15, 0.8])) * (len(rows) - 1)
        axes.set_xticks(ticks.astype(int), [self.when(rows[int(tick)], "\n") for tick in ticks])
        return Strip("score", as_image(axes))

    def _strip(
        self, rows: np.ndarray, values: np.ndarray, width: float, height: float, bottom: float
    ) -> Axes:
        axes = canvas(width, height, left=0.6, bottom=bottom)
        axes.locator_params(axis="y", nbins=3)
        self._mark(axes, rows, self.labels[rows] == FAULT, (0, 1), FAULT_COLOUR)
        axes.plot(*_envelope(np.where(np.isfinite(values), values, np.nan)), color=INK, linewidth=0.7)
        joins = np.flatnonzero(np.diff(self.records.asset[rows])) + 0.5
        if 0 < len(joins) <= MOST_MARKS:
            axes.vlines(joins, 0, 1, transform=axes.get_xaxis_transform(), color=GRID, zorder=3)
        axes.set_xlim(-0.5, len(rows) - 0.5)
        return axes

    def _mark(
        self, axes: Axes, rows: np.ndarray, flag: np.ndarray, lane: tuple[float, float], colour: str
    ) -> None:
        start, stop = runs(self.records.asset[rows], flag)
        spans = list(zip(start - 0.5, stop - start, strict=True))
        # The edge keeps a short span visible in a long history.
        axes.broken_barh(spans, lane, transform=axes.get_xaxis_transform(), color=colour, linewidth=0.8)


def _envelope(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Few enough points to draw, with every peak and dip kept."""
    if len(values) <= 2 * POINTS:
        return np.arange(len(values)), values
    edges = np.linspace(0, len(values), POINTS, endpoint=False).astype(int)
    extremes = np.column_stack([np.fmin.reduceat(values, edges), np.fmax.reduceat(values, edges)])
    return np.repeat(edges, 2), extremes.ravel()
