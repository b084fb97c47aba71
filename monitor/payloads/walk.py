"""Flattens many JSON documents at once, a level at a time, so that no Python code runs per key."""

from itertools import chain
from operator import getitem
from typing import Any, NamedTuple

import numpy as np

from monitor.core.batches import concatenate, take
from monitor.payloads.limits import MAX_DEPTH
from monitor.payloads.paths import ROOT, Places
from monitor.payloads.tags import FIELD

ITEM = 1 << 62  # marks the code of a list's element
_KINDS = {dict: 1, list: 2}


class Cells(NamedTuple):
    raw: np.ndarray  # objects
    code: np.ndarray  # its place, and what its key names
    scope: np.ndarray


class Tree(NamedTuple):
    """A scope is a document, a list's element, or what stands under a signal's or an asset's key.

    A time, quality or name holds for the values in its scope and the scopes within. Scopes are numbered
    from the outside in, the documents first.
    """

    leaves: Cells  # the scalars that have a role
    levels: list[tuple[np.ndarray, np.ndarray]]  # the inner scopes' parents and codes
    too_deep: np.ndarray  # scopes


def walk(documents: list[Any], places: Places) -> Tree:
    scopes = len(documents)
    cells = Cells(np.fromiter(documents, object, scopes), np.full(scopes, ROOT), np.arange(scopes))
    leaves, levels = [], []
    for _ in range(MAX_DEPTH + 1):
        place, kind = cells.code & FIELD, _kinds(cells.raw.tolist())
        if kind is None:
            leaves.append(cells)
            return Tree(_join(leaves), levels, cells.scope[:0])
        kind *= places.may_open[place]
        if not kind.all():
            leaves.append(_select(cells, kind == 0))
        opened = (kind > 0) & (place > 0)
        if len(forks := np.flatnonzero(opened & (cells.code > FIELD))):
            levels.append((cells.scope[forks], cells.code[forks]))
            cells.scope[forks] = np.arange(scopes, scopes + len(forks))
            scopes += len(forks)
        objects, lists = _select(cells, opened & (kind == 1)), _select(cells, opened & (kind == 2))
        parents = cells.scope
        cells = _join([_members(objects, places), *(_elements(lists, places) if len(lists.raw) else ())])
    return Tree(_join([*leaves, _select(cells, cells.code < 0)]), levels, parents[opened])


def _kinds(raws: list[Any]) -> np.ndarray | None:
    """0 for a scalar, 1 for an object, 2 for a list. None if there are only scalars."""
    present = set(map(type, raws))
    if present.isdisjoint(_KINDS):
        return None
    kinds = {kind: _KINDS.get(kind, 0) for kind in present}
    if len(kinds) == 1:
        return np.full(len(raws), *kinds.values())
    return np.fromiter(map(kinds.__getitem__, map(type, raws)), np.int8, len(raws))


def _members(objects: Cells, places: Places) -> Cells:
    dicts, place = objects.raw.tolist(), objects.code & FIELD
    sizes = np.fromiter(map(len, dicts), np.int64, len(dicts))
    count, keys = int(sizes.sum()), chain.from_iterable(dicts)
    if count and (place == place[0]).all():
        codes = map(places.steps[place[0]].__getitem__, keys)
    else:
        codes = map(getitem, places.steps[place].repeat(sizes).tolist(), keys)
    raws = np.fromiter(chain.from_iterable(map(dict.values, dicts)), object, count)
    return Cells(raws, np.fromiter(codes, np.int64, count), objects.scope.repeat(sizes))


def _elements(lists: Cells, places: Places) -> tuple[Cells, Cells]:
    """A list of objects or lists is read item by item. Otherwise positions are keys, as in `data.0`."""
    place = lists.code & FIELD
    by_position = np.array(
        [
            bool(items)
            and (type(items[0]) not in _KINDS or (type(items[0]) is dict and places.has_positions[at]))
            for items, at in zip(lists.raw.tolist(), place.tolist(), strict=True)
        ]
    )
    keyed, plain = _select(lists, by_position), _select(lists, ~by_position)
    dicts = (dict(zip(map(str, range(len(items))), items, strict=True)) for items in keyed.raw)
    sizes = np.fromiter(map(len, plain.raw), np.int64, len(plain.raw))
    raws = np.fromiter(chain.from_iterable(plain.raw), object, int(sizes.sum()))
    return (
        _members(keyed._replace(raw=np.fromiter(dicts, object, len(keyed.raw))), places),
        Cells(raws, (plain.code & FIELD | ITEM).repeat(sizes), plain.scope.repeat(sizes)),
    )


def _select(cells: Cells, chosen: np.ndarray) -> Cells:
    return cells if chosen.all() else take(cells, chosen)


def _join(parts: list[Cells]) -> Cells:
    return concatenate([part for part in parts if len(part.raw)] or parts[:1])
