"""Why a record is in alarm, in the plant's own units and leading with the signal at fault."""

from math import log10

import numpy as np

from monitor.core.batches import Detection
from monitor.core.rows import Limit
from monitor.core.schema import Schema
from monitor.core.series.normal import NormalModel
from monitor.core.series.residuals import LEVEL, MOVEMENT, NOISE, TAPS

NAMED = 3  # signals named as the grounds for an expectation


class Reasons:
    def __init__(self, schema: Schema, normal: NormalModel, limits: tuple[Limit, ...]) -> None:
        self._signals, self._normal, self._limits = schema.signals, normal, limits

    def of(self, values: np.ndarray, found: Detection) -> list[str]:
        blamed, span, departure, *resembling = found.evidence.T
        reasons = np.empty(len(values), object)
        for residual in np.unique(blamed):
            rows = np.flatnonzero(blamed == residual)
            signal = self._signals_of(self._normal.residuals.column[int(residual)])[0]
            facts = values[rows, signal], found.low[rows, signal], found.high[rows, signal]
            reasons[rows] = self._describe(
                int(residual), signal, *facts, span[rows].astype(int), departure[rows]
            )
        for row in np.flatnonzero(resembling[0] >= 0).tolist() if resembling else ():
            reasons[row] = self._as_before(int(resembling[0][row]), values[row], resembling[1].item(row))
        for limit in self._limits:
            measured = limit.values(values)
            rows = np.flatnonzero(limit.broken(measured))
            reasons[rows] = [self._past(limit, value) for value in measured[rows].tolist()]
        return reasons.tolist()

    def _describe(self, residual: int, signal: int, *facts: np.ndarray) -> list[str]:
        model, name, unit = self._normal, self._signals[signal].name, self._signals[signal].suffix
        kind, column, shown = (
            model.residuals.kind[residual],
            model.residuals.column[residual],
            model.shown[signal],
        )
        given, narrowing = self._given(signal), (model.spreads[shown] / model.spreads[shown, 0]).tolist()
        along = _listed([self._signals[other].name for other in self._signals_of(column)[1:]])

        def describe(value: float, low: float, high: float, span: int, departure: float) -> str:
            middle, half, up = (low + high) / 2, (high - low) / 2, departure > 0
            digits = _digits(half, value)
            reading = f"{name} {value:.{digits}f}{unit}"
            if along:
                return (
                    f"{reading}, with {along}: a {'higher' if up else 'lower'} production rate than expected"
                )
            if max(low - value, value - high) > 10.0**-digits:
                return f"{reading}, expected {low:.{digits}f} to {high:.{digits}f}{unit}{given}"
            if kind == NOISE:
                return f"{reading}, {'noisier' if up else 'steadier'} than usual"
            if kind == MOVEMENT:
                return f"{reading}, {'above' if up else 'below'} what its recent course suggests"
            if kind == LEVEL and residual != shown:
                return f"{reading}, running {'higher' if up else 'lower'} than usual, but as expected{given}"
            half *= min(narrowing[span], 1.0)
            usual = f"{middle - half:.{digits}f} to {middle + half:.{digits}f}{unit}"
            trend = f"{'and' if up == (value > middle) else 'after'} running {'high' if up else 'low'}"
            return f"{reading} {trend}, expected {usual} on average{given}"

        return [describe(*row) for row in zip(*(fact.tolist() for fact in facts), strict=True)]

    def _as_before(self, signal: int, values: np.ndarray, baseline: float) -> str:
        value, unit = values.item(signal), self._signals[signal].suffix
        digits = _digits(abs(value - baseline), 1000 * value)
        reading = f"{self._signals[signal].name} {value:.{digits}f}{unit}"
        return f"{reading}, usually {baseline:.{digits}f}{unit}: this resembles earlier faults"

    def _given(self, signal: int) -> str:
        """The signals that this one's expected band rests on, the most telling first."""
        residuals, shown = self._normal.residuals, self._normal.shown[signal]
        columns = residuals.tap[residuals.terms[shown] : residuals.terms[shown + 1]] // TAPS
        group = self._normal.columns.group
        partners = np.flatnonzero(group == group[signal]).tolist() if group[signal] >= 0 else []
        others = dict.fromkeys([*partners, *(self._signals_of(column)[0] for column in columns)])
        names = [self._signals[other].name for other in others if other != signal]
        return f" at this {_listed(names)}" if names else ""

    def _signals_of(self, column: int) -> list[int]:
        """A production rate stands for its whole group, the largest flow first."""
        layout = self._normal.columns
        if (extra := column - len(layout.group)) < 0:
            return [column]
        if extra >= layout.groups:
            return [layout.categories[extra - layout.groups, 0]]
        return sorted(np.flatnonzero(layout.group == extra).tolist(), key=lambda at: -layout.typical[at])

    def _past(self, limit: Limit, value: float) -> str:
        unit = self._signals[limit.column].suffix if limit.denominator is None else ""
        low = limit.below is not None and value < limit.below
        side, edge = ("below", limit.below) if low else ("above", limit.above)
        return f"{limit.name} {value:.6g}{unit}, {side} its alarm limit of {edge:g}{unit}"


def _digits(half: float, value: float) -> int:
    """Enough decimals to show the band's width to two figures."""
    return min(max(int(1.99 - log10(max(half, 1e-7 * abs(value), 1e-12))), 0), 12)


def _listed(names: list[str]) -> str:
    names = names[:NAMED]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
