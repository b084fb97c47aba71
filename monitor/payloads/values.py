"""JSON and Sparkplug values as the engine's numbers."""

from functools import partial
from math import isnan
from types import NoneType
from typing import Any

import numpy as np

from monitor.core.batches import BAD, MISSING, UNSEEN
from monitor.core.schema import Schema
from monitor.payloads.cache import Cache
from monitor.states import WORDS, is_state

_PLAIN = {float, int, bool, NoneType}


def number(raw: Any) -> float:
    if raw is None:
        return MISSING
    if isinstance(raw, str):
        if (word := WORDS.get(raw.strip().casefold())) is not None:
            return word
        if "_" in raw:  # Python would read 1_0 as ten.
            return BAD
    try:
        return float(raw)
    except (TypeError, ValueError, OverflowError):
        return BAD


class Values:
    def __init__(self, schema: Schema) -> None:
        self._categories = {
            index: Cache(partial(_category, _spellings(signal.categories)))
            for index, signal in enumerate(schema.signals)
            if signal.categories
        }
        self._is_category = np.array([bool(signal.categories) for signal in schema.signals])

    def read(self, raws: np.ndarray, signal: np.ndarray) -> np.ndarray:
        """`raws` holds scalars as objects."""
        if not self._categories:
            return _numbers(raws)
        values, chosen = np.empty(len(raws)), self._is_category[signal]
        values[~chosen] = _numbers(raws[~chosen])
        pairs = zip(signal[chosen].tolist(), raws[chosen].tolist(), strict=True)
        values[chosen] = [self._categories[index][raw] for index, raw in pairs]
        return values


def _numbers(raws: np.ndarray) -> np.ndarray:
    cells = raws.tolist()
    try:
        values = raws.astype(float) if set(map(type, cells)) <= _PLAIN else None
    except OverflowError:
        values = None
    if values is None:
        values = np.fromiter(map(number, cells), float, len(cells))
    values[values == -BAD] = BAD
    return values


def _spellings(categories: tuple[str, ...]) -> dict[str | float, float]:
    """A category such as `2` or `True` is also found by its number."""
    found: dict[str | float, float] = {}
    for position, category in enumerate(categories):
        found[category] = position
        if np.isfinite(value := number(category)):
            found.setdefault(value, position)
    return found


def _category(spellings: dict[str | float, float], raw: Any) -> float:
    if isinstance(raw, str) and raw.strip() in spellings:
        return spellings[raw.strip()]
    value = number(raw)
    if isinstance(raw, str) and is_state(raw):
        return BAD
    if isnan(value) or raw == BAD:
        return value
    return spellings.get(value, UNSEEN)
