"""Which of a label column's values mean a fault."""

from collections.abc import Collection, Sequence

import numpy as np

from monitor.errors import PlantwatchError
from monitor.states import BLANKS, is_state
from offline.history import names
from offline.history.blocks import NO_LABEL, Block
from offline.history.numbers import spelled_number
from offline.history.types import FAULT, NORMAL, UNKNOWN

Meaning = str | float
_NORMAL = {0.0, "false", "no", "n", "normal", "ok", "good", "none", "healthy", "negative", "pass", "nofault"}
_NORMAL |= {"nofailure", "nein", "falsch", "non", "faux", "否", "正常"}
_FAULT = {1.0, "true", "yes", "y", "fault", "faulty", "anomaly", "abnormal", "failure", "positive"}
_UNKNOWN = {*BLANKS, "unknown", "unsure", "uncertain", "unlabelled", "unlabeled"}


def _meaning(text: str) -> Meaning:
    number = spelled_number(text, ".") or spelled_number(text, ",")
    return number[0] if number and not number[1] else names.key(text)


def decode(texts: Sequence[str], positive: str | None, *, strict: bool, place: str) -> np.ndarray:
    """FAULT, NORMAL or UNKNOWN for each text, and a last entry for NO_LABEL.

    If `strict`, one of the `positive` labels must occur.
    """
    meanings = [_meaning(text) for text in texts]
    wanted = {_meaning(word.strip()) for word in (positive, *positive.split(","))} if positive else set()
    known = {
        m
        for m, text in zip(meanings, texts, strict=True)
        if m in wanted or not (m in _UNKNOWN or is_state(text))
    }
    shown = names.listed(text for text, meaning in zip(texts, meanings, strict=True) if meaning in known)
    if positive and strict and not wanted & known:
        raise PlantwatchError(f"{place}: no label is {positive!r}; give --positive one of {shown}")
    faults = wanted if wanted & known or (positive and not known & _FAULT) else _evident_faults(known)
    if faults is None:
        raise PlantwatchError(
            f"{place}: it is not clear which of {shown} is a fault; name it with --positive"
        )
    return np.array(
        [FAULT if m in faults else NORMAL if m in known else UNKNOWN for m in [*meanings, ""]], np.int8
    )


def _evident_faults(known: set[Meaning]) -> Collection[Meaning] | None:
    """Beside a word for normal, every other word or whole number above zero is a fault's code."""
    if any(isinstance(meaning, float) and (meaning < 0 or meaning % 1) for meaning in known):
        return None
    return known - _NORMAL if known & _NORMAL or known <= _FAULT else None


def held_forward(block: Block, meaning: np.ndarray, asset: np.ndarray, time: np.ndarray) -> np.ndarray:
    """For each record, the latest label among the block's long rows. At one time a fault prevails."""
    stated = block.label != NO_LABEL
    owner, since, label = block.asset[stated], block.time[stated], meaning[block.label[stated]]
    order = np.lexsort((label, since, owner))
    owner, since, label = owner[order], since[order], label[order]
    labels = np.full(len(time), UNKNOWN, np.int8)
    by_asset = np.argsort(asset, kind="stable")
    assets, starts = np.unique(asset[by_asset], return_index=True)
    for one, records in zip(assets, np.split(by_asset, starts[1:]), strict=False):
        own = slice(*np.searchsorted(owner, [one, one + 1]))
        labels[records] = np.append(UNKNOWN, label[own])[np.searchsorted(since[own], time[records], "right")]
    return labels
