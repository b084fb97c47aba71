"""Flattens many JSON documents at once, a level at a time, so that no Python code runs per key."""

from itertools import chain
from operator import getitem
from typing import Any, NamedTuple

import numpy as np

from monitor.core.batches import concatenate, take
from monitor.payloads.limits import MAX_DEPTH
from monitor.payloads.paths import KEEP_WHOLE, OPEN, ROOT, SKIP, Places
from monitor.payloads.tags import FIELD

ITEM = 1 << 62  # marks the code of a list's element
_SCALAR, _OBJECT, _LIST = range(3)
_KINDS: dict[type, int] = {dict: _OBJECT, list: _LIST}


class Cells(NamedTuple):
    raw: np.ndarray  # objects
    code: np.ndarray  # its place, and what its key names
    scope: np.ndarray


class Tree(NamedTuple):
    """A scope is a document, a list's element, or what stands under a signal's or an asset's key.

    A time, quality or name holds for the values in its scope and the scopes within. Scopes are numbered
    from the outside in, the documents first.
    """

    leaves: Cells  # the scalars
    parents: np.ndarray  # of each scope; -1 for a document
    codes: np.ndarray
    too_deep: np.ndarray  # scopes


def walk(documents: list[Any], codes: np.ndarray, places: Places) -> Tree:
    """`codes` holds what each document's topic says."""
    scopes = len(documents)
    cells = Cells(np.fromiter(documents, object, scopes), np.array(ROOT).repeat(scopes), np.arange(scopes))
    leaves, parents, too_deep = [], np.array(-1).repeat(scopes), cells.scope[:0]
    for depth in range(MAX_DEPTH + 1):
        inner = []
        for kind, part in _by_kind(cells, places).items():
            if kind == _SCALAR:
                leaves.append(part)
            elif depth == MAX_DEPTH:
                too_deep = np.append(too_deep, part.scope)
            else:
                if len(forks := (part.code > FIELD).nonzero()[0]):
                    parents = np.concatenate([parents, part.scope[forks]])
                    codes = np.concatenate([codes, part.code[forks]])
                    part.scope[forks] = np.arange(len(parents) - len(forks), len(parents))
                inner.append((_members if kind == _OBJECT else _elements)(part, places))
        if not inner:
            break
        cells = concatenate(inner)
    return Tree(concatenate(leaves or [take(cells, slice(0))]), parents, codes, too_deep)


def _by_kind(cells: Cells, places: Places) -> dict[int, Cells]:
    """The scalars, objects and lists among the cells, without containers that no path leads into."""
    raws = cells.raw.tolist()
    kinds = {kind: _KINDS.get(kind, _SCALAR) for kind in set(map(type, raws))}
    present = set(kinds.values())
    if present <= {_SCALAR}:
        return {_SCALAR: cells}
    fate = places.containers[cells.code & FIELD]
    if len(present) == 1 and not np.count_nonzero(fate != OPEN):
        return {present.pop(): cells}
    kind = np.fromiter(map(kinds.__getitem__, map(type, raws)), np.int8, len(raws))
    kind[fate == KEEP_WHOLE] = _SCALAR
    kind[(fate == SKIP) & (kind != _SCALAR)] = -1
    rows = {one: (kind == one).nonzero()[0] for one in (_SCALAR, _OBJECT, _LIST)}
    return {one: take(cells, chosen) for one, chosen in rows.items() if len(chosen)}


def _members(objects: Cells, places: Places) -> Cells:
    dicts, place = objects.raw.tolist(), objects.code & FIELD
    sizes = np.fromiter(map(len, dicts), np.int64, len(dicts))
    scope, keys = objects.scope.repeat(sizes), chain.from_iterable(dicts)
    if (count := len(scope)) and not np.count_nonzero(place != place[0]):
        codes = map(places.steps[place[0]].__getitem__, keys)
    else:
        codes = map(getitem, map(places.steps.__getitem__, place.repeat(sizes).tolist()), keys)
    raws = np.fromiter(chain.from_iterable(map(dict.values, dicts)), object, count)
    return Cells(raws, np.fromiter(codes, np.int64, count), scope)


def _elements(lists: Cells, places: Places) -> Cells:
    """A list of objects or lists is read item by item. Otherwise positions are keys, as in `data.0`."""
    by_position = [
        bool(items)
        and (type(items[0]) not in _KINDS or (type(items[0]) is dict and places.has_positions[at]))
        for items, at in zip(lists.raw.tolist(), (lists.code & FIELD).tolist(), strict=True)
    ]
    parts = []
    if any(by_position):
        keyed, lists = take(lists, by_position), take(lists, np.logical_not(by_position))
        dicts = ({str(position): item for position, item in enumerate(items)} for items in keyed.raw)
        parts.append(_members(keyed._replace(raw=np.fromiter(dicts, object)), places))
    sizes = np.fromiter(map(len, lists.raw), np.int64, len(lists.raw))
    scope = lists.scope.repeat(sizes)
    raws = np.fromiter(chain.from_iterable(lists.raw), object, len(scope))
    return concatenate([*parts, Cells(raws, (lists.code & FIELD | ITEM).repeat(sizes), scope)])
