"""What a retrained version remembers of how it came about."""

import msgspec

from monitor.core.memory import NEVER
from monitor.models import Version
from offline.retrain.recipe import Change

KEY = "retraining"  # in the manifest's details


class Lineage(msgspec.Struct, frozen=True, kw_only=True):
    """The defaults describe a version that `train` made."""

    parent: int | None = None
    summary: str = ""
    seen_until: int = NEVER  # the time of the last stored record that it was trained or tested on
    changes: tuple[Change, ...] = ()  # oldest first


def lineage_of(version: Version) -> Lineage:
    return msgspec.convert(version.details.get(KEY, {}), Lineage)
