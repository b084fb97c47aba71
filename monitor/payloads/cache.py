"""Remembers what topics and keys mean, within a bound, since publishers choose them."""

from collections.abc import Callable, Iterable, Sized
from typing import Any, TypeVar

import numpy as np

MAX_ENTRIES = 200_000
_MAX_KEY = 300
Value = TypeVar("Value")


class Cache(dict[Any, Value]):
    """A dict that works out what it lacks. Unlike with `lru_cache`, a hit is a plain lookup."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute = compute

    def __missing__(self, key: Any) -> Value:
        value = self._compute(key)
        if len(self) >= MAX_ENTRIES:
            self.clear()
        if not isinstance(key, Sized) or len(key) <= _MAX_KEY:
            self[key] = value
        return value

    def integers(self, keys: Iterable[Any]) -> np.ndarray:
        return np.fromiter(map(self.__getitem__, keys), np.int64)
