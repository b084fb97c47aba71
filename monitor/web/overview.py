"""The service, its models and its assets, as the API shows them."""

import re
import sqlite3
from collections import defaultdict
from functools import cache, lru_cache
from heapq import nsmallest
from typing import Any

from msgspec import structs

from monitor.status import AssetStatus, ModelStatus, Status
from monitor.store import journal
from monitor.store.journal import Precision, Shelf, format_clock
from monitor.store.retrainings import Retraining, latest_retrainings

# Most urgent first. An asset is in the group of its state, and also in any other that applies.
GROUPS = ("unacknowledged", "alarm", "bad_data", "drifting", "shelved", "warming_up", "stopped", "normal")


def describe_status(status: Status, connection: sqlite3.Connection, now: float) -> dict[str, Any]:
    precision, retrainings = journal.recent_precision(connection, now), latest_retrainings(connection)
    rejection = status.latest_rejection
    return vars(status) | {
        "now": format_clock(now),
        "assets": len(status.assets),
        "latest_rejection": rejection and vars(rejection) | {"at": format_clock(rejection.at)},
        "models": [
            _describe_model(model, precision.get(model.name, Precision(0, 0, 0)), retrainings.get(model.name))
            for model in status.models
        ],
    }


def _describe_model(model: ModelStatus, verdicts: Precision, retraining: Retraining | None) -> dict[str, Any]:
    return {
        "name": model.name,
        "version": model.version,
        "trained_at": format_clock(model.trained_at),
        "signals": model.schema.names,
        "period": model.schema.period,
        "threshold": float(model.threshold),
        "refused": model.refused,
        "verdicts": structs.asdict(verdicts),
        "precision": verdicts.share,
        "retraining": _describe_retraining(retraining) if retraining else None,
    }


def _describe_retraining(entry: Retraining) -> dict[str, Any]:
    times = {"finished_at": format_clock(entry.finished_at), "next_due_at": format_clock(entry.next_due_at)}
    return structs.asdict(entry) | times


class AssetList:
    """Every asset's live status beside what operators have done about it."""

    def __init__(self, status: Status, connection: sqlite3.Connection, now: float) -> None:
        self._assets = status.assets
        self._shelves = journal.active_shelves(connection, now)
        self._unacknowledged = journal.unacknowledged_assets(connection)

    def overview(self, *, search: str, group: str | None, limit: int) -> dict[str, Any]:
        """The most urgent assets that match, and the size of every group."""
        shelves, new, search = self._shelves, self._unacknowledged, search.casefold()
        members: defaultdict[tuple[str, ...], list[AssetStatus]] = defaultdict(list)
        for asset in self._assets:
            flags = asset.alarm, asset.name in new, asset.name in shelves, bool(asset.drifting)
            members[_groups(asset.state, *flags)].append(asset)
        counts = dict.fromkeys(GROUPS, 0)
        matches: dict[str, list[AssetStatus]] = {name: [] for name in GROUPS}
        for groups, assets in members.items():
            for name in groups:
                counts[name] += len(assets)
            if group is None or group in groups:
                matches[groups[0]] += [asset for asset in assets if search in asset.name.casefold()]
        shown: list[AssetStatus] = []
        for assets in matches.values():
            shown += nsmallest(limit - len(shown), assets, key=lambda asset: _natural(asset.name))
        return {
            "counts": {"all": len(self._assets)} | counts,
            "matching": sum(map(len, matches.values())),
            "assets": [self._describe(asset) for asset in shown],
        }

    def find(self, name: str) -> dict[str, Any] | None:
        return next((self._describe(asset) for asset in self._assets if asset.name == name), None)

    def _describe(self, asset: AssetStatus) -> dict[str, Any]:
        shelf = self._shelves.get(asset.name)
        return structs.asdict(asset) | {
            "alarmed_at": format_clock(asset.alarmed_at),
            "time": format_clock(asset.time),
            "heard_at": format_clock(asset.heard_at),
            "unacknowledged": asset.name in self._unacknowledged,
            "shelf": describe_shelf(shelf) if shelf else None,
        }


def describe_shelf(shelf: Shelf) -> dict[str, Any]:
    return {"ends_at": format_clock(shelf.ends_at), "reason": shelf.reason}


@cache
def _groups(state: str, alarm: bool, new: bool, shelved: bool, drifting: bool) -> tuple[str, ...]:
    """An asset's groups. The first one sets its place in the list."""
    applies = {
        "unacknowledged": alarm and new and not shelved,
        "alarm": alarm and not shelved,
        "drifting": drifting,
        "shelved": shelved,
    }
    return tuple(group for group in GROUPS if applies.get(group, group == state))


@lru_cache(maxsize=100_000)
def _natural(name: str) -> str:
    """A sort key that puts line-2 before line-10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name.casefold())
