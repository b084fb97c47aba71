"""Gives each value in a payload the signal, asset, time and quality that the scopes around it state."""

import numpy as np
from numba import njit

from monitor.payloads.paths import ASSET, QUALITY, ROLES, SIGNAL, TIME, VALUE
from monitor.payloads.presets import BAD_IF_ALONE, NOT_GOOD
from monitor.payloads.tags import ASSET_SHIFT, FIELD, SIGNAL_SHIFT, UNKNOWN
from monitor.payloads.times import NO_TIME
from monitor.payloads.walk import ITEM

UNSAID = NO_TIME
# A scope's facts are a row with a column for each role, and these.
MESSAGE, RECORD, IS_VALUELESS = range(len(ROLES) + 1, len(ROLES) + 4)


@njit(cache=True)
def settle_scopes(
    parents: np.ndarray,
    codes: np.ndarray,
    scope: np.ndarray,
    role: np.ndarray,
    rank: np.ndarray,
    said: np.ndarray,
) -> np.ndarray:
    """The facts of each scope. The last four arguments describe the leaves."""
    facts = np.zeros((len(codes), IS_VALUELESS + 1), np.int64)
    best = np.full(facts.shape, FIELD, np.int32)
    for s in range(len(codes)):
        facts[s, TIME] = NO_TIME
    for i in range(len(scope)):
        # Of a role's paths, the first that holds anything counts.
        if said[i] != UNSAID and rank[i] < best[scope[i], role[i]]:
            facts[scope[i], role[i]], best[scope[i], role[i]] = said[i], rank[i]
    for s in range(len(codes)):
        parent, code = parents[s], codes[s] & ~ITEM
        # A signal's key says more than a name within its object.
        if not code >> SIGNAL_SHIFT & FIELD:
            code |= facts[s, SIGNAL]
        signal = facts[s, SIGNAL] = code >> SIGNAL_SHIFT & FIELD
        facts[s, ASSET] = facts[s, ASSET] or code >> ASSET_SHIFT
        facts[s, MESSAGE], facts[s, RECORD] = s, 0 if 0 < signal < UNKNOWN else s + 1
        # A reading with no usable value is bad data. OPC UA sends a bad status that way.
        if signal and best[s, VALUE] == FIELD and (parent >= 0 or facts[s, QUALITY]):
            facts[s, IS_VALUELESS] = 1
        if parent >= 0:
            facts[parent, IS_VALUELESS], facts[s, MESSAGE] = 0, facts[parent, MESSAGE]
            for column in (SIGNAL, ASSET, QUALITY, RECORD):
                facts[s, column] = facts[s, column] or facts[parent, column]
            if facts[s, TIME] == NO_TIME:
                facts[s, TIME] = facts[parent, TIME]
    return facts


@njit(cache=True)
def place_values(
    facts: np.ndarray,
    from_topic: np.ndarray,
    scope: np.ndarray,
    code: np.ndarray,
    role: np.ndarray,
    default_asset: int,
    default_signal: int,
) -> np.ndarray:
    """Found's first five columns, then each value's leaf, or -1 for a bad one. The topic has most say."""
    leaves, count = len(scope), 0
    found = np.empty((6, leaves + len(facts)), np.int64)
    for i in range(leaves + len(facts)):
        if i < leaves and role[i] == VALUE:
            s, key, leaf = scope[i], code[i] & ~ITEM, i
        elif i >= leaves and facts[i - leaves, IS_VALUELESS]:
            s, key, leaf = i - leaves, 0, -1
        else:
            continue
        message, keyed = facts[s, MESSAGE], key >> SIGNAL_SHIFT & FIELD
        topic, signal = from_topic[message], keyed or facts[s, SIGNAL] or default_signal
        named = topic >> SIGNAL_SHIFT & FIELD
        if not 0 < signal < UNKNOWN or (named and named != signal):
            continue
        is_bad = facts[s, QUALITY] == NOT_GOOD or (facts[s, QUALITY] == BAD_IF_ALONE and not keyed)
        found[0, count], found[1, count] = message, facts[s, RECORD]
        found[2, count] = topic >> ASSET_SHIFT or key >> ASSET_SHIFT or facts[s, ASSET] or default_asset
        found[3, count], found[4, count], found[5, count] = facts[s, TIME], signal - 1, -1 if is_bad else leaf
        count += 1
    return found[:, :count]
