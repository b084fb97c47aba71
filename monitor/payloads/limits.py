"""What is refused, and the names it is counted under."""

import re
import reprlib

MAX_DEPTH = 32
MAX_READINGS = 100_000  # in one message
MAX_JSON_VALUES = 300_000  # in one message, readings or not
MAX_ASSET_NAME = 200
MAX_TAG = 300
MAX_TOPIC = 1000
MAX_SPARKPLUG_NAMES = 1_000_000  # nodes, devices and metrics

REJECTION_REASONS = (  # of messages
    "unreadable",
    "too_large",
    "too_deep",
    "no_signal",
    "unknown_alias",
    "bad_time",
    "future",
    "bad_asset",
    "too_many_assets",
    "asset_conflict",
    "retired_asset",
)
DROP_REASONS = ("duplicate", "late", "future", "retained", "bad_time")  # of readings

Problems = dict[int, tuple[str, str]]  # reason and cause, by a message's place in its delivery


class Rejected(Exception):
    def __init__(self, reason: str, cause: str) -> None:
        super().__init__(cause)
        self.reason, self.cause = reason, cause


_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 60
_SHORT.maxlevel, _SHORT.maxlist = 2, 8


def quoted(raw: object) -> str:
    """What a publisher sent, short and with nothing unprintable."""
    return _SHORT.repr(raw[:200].decode(errors="replace") if isinstance(raw, bytes) else raw)


def check_asset_name(name: str) -> None:
    if not name.strip() or len(name) > MAX_ASSET_NAME or re.search("[\x00-\x1f\x7f-\x9f\ud800-\udfff]", name):
        rule = f"it needs 1 to {MAX_ASSET_NAME} characters and no control characters"
        raise Rejected("bad_asset", f"{quoted(name)} cannot name an asset: {rule}")
