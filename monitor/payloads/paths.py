"""Compiles paths such as `values.{signal}.v` into a tree of places that a payload's keys lead through."""

import re
from functools import partial

import numpy as np

from monitor.payloads.cache import Cache
from monitor.payloads.tags import ASSET_SHIFT, SIGNAL_SHIFT, Tags, name_key
from monitor.settings import PathSettings

NOWHERE, ROOT = 0, 1
OPEN, SKIP, KEEP_WHOLE = range(3)  # what becomes of an object or a list at some place
# What a scalar at some place is, by the field of PathSettings that leads there. 0 is nothing.
VALUE, TIME, QUALITY, ASSET, SIGNAL = range(1, 6)
ROLES = {"value": VALUE, "time": TIME, "quality": QUALITY, "asset": ASSET, "signal": SIGNAL}
_PLACEHOLDERS = ("{signal}", "{asset}")


def split_path(path: str) -> list[str]:
    r"""Keys are separated by dots; `\.` is a dot within a key."""
    return [key.replace("\\.", ".") for key in re.split(r"(?<!\\)\.", path)] if path else []


def path_problem(path: str) -> str | None:
    keys = split_path(path)
    if "" in keys or any(key == "*" or re.search(r"\[.*\]", key) for key in keys) or path.startswith("$."):
        return "write keys with single dots between them, such as data.values or data.0; lists need no mark"
    if any(re.search("[{}]", key) and (key not in _PLACEHOLDERS or keys.count(key) > 1) for key in keys):
        return "only {signal} and {asset} may stand in braces, each once and as a whole key"
    return None


class Places:
    """A key leads from a place to a code: the next place, with any signal or asset that the key names."""

    def __init__(self, paths: PathSettings, tags: Tags, *, signals_first: bool) -> None:
        self._tags = tags
        self._signals_first = signals_first  # whether a key like `value` or `name` may be a signal
        self._edges: list[dict[str, int]] = [{}, {}]
        meanings: dict[int, tuple[int, int]] = {}
        for name, role in ROLES.items():
            for rank, path in enumerate(getattr(paths, name)):
                meanings.setdefault(self._add(ROOT, split_path(path)), (role, rank))
        self._add_nested_tags()
        count = len(self._edges)
        self.role, self.rank = np.array([meanings.get(place, (0, 0)) for place in range(count)]).T.copy()
        # A time that is an object or a list stays whole, to be rejected instead of overlooked.
        is_end = np.array([not edges for edges in self._edges])
        self.containers = np.where(is_end & (self.role == TIME), KEEP_WHOLE, OPEN)
        self.containers[NOWHERE] = SKIP
        self.has_positions = [any(key.isdecimal() for key in edges) for edges in self._edges]
        end = Cache(partial(self._step, {}))
        self.steps = [Cache(partial(self._step, edges)) if edges else end for edges in self._edges]

    def _add(self, place: int, keys: list[str]) -> int:
        for key in map(name_key, keys):
            if key not in self._edges[place]:
                self._edges[place][key] = len(self._edges)
                self._edges.append({})
            place = self._edges[place][key]
        return place

    def _add_nested_tags(self) -> None:
        """Where a signal's key may stand, a tag such as `motor.rpm` is a path too."""
        starts = [
            (place, edges["{signal}"]) for place, edges in enumerate(self._edges) if "{signal}" in edges
        ]
        for *outer, last in (tag.split(".") for tag in self._tags.known if "." in tag):
            code = self._tags.signal(".".join([*outer, last])) << SIGNAL_SHIFT
            for start, end in starts:
                place = self._add(start, outer)
                if place < 1 << SIGNAL_SHIFT:  # It has not run into another tag's end.
                    self._edges[place].setdefault(name_key(last), end | code)

    def _step(self, edges: dict[str, int], key: str) -> int:
        literal = NOWHERE if (folded := name_key(key)) in _PLACEHOLDERS else edges.get(folded, NOWHERE)
        if "{signal}" in edges and (self._signals_first or not literal) and (code := self._tags.codes[key]):
            return edges["{signal}"] | code
        if "{asset}" in edges and not literal:
            return edges["{asset}"] | self._tags.assets.number(key) << ASSET_SHIFT
        return literal
