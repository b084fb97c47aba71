"""Streaming anomaly monitor for process data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from monitor.errors import PlantwatchError

if TYPE_CHECKING:
    from offline.focal import FocalLossClassifier
    from offline.sampler import KMeansSMOTELOF
    from plantwatch.api import Model, load, train

__all__ = ["FocalLossClassifier", "KMeansSMOTELOF", "Model", "PlantwatchError", "load", "train"]

_HOMES = {"FocalLossClassifier": "offline.focal", "KMeansSMOTELOF": "offline.sampler"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that serving and --help load no training library."""
    if name not in __all__:
        raise AttributeError(f"module 'plantwatch' has no attribute {name!r}")
    return getattr(import_module(_HOMES.get(name, "plantwatch.api")), name)
