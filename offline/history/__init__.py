"""One reader for history as plants export it."""

from offline.history.assemble import read_history
from offline.history.types import DEFAULT_ASSET, FAULT, NORMAL, UNKNOWN, History, Layout, Source

__all__ = ["DEFAULT_ASSET", "FAULT", "NORMAL", "UNKNOWN", "History", "Layout", "Source", "read_history"]
