"""From history to a stored model version."""

import hashlib
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from monitor import drift, models
from monitor.core.batches import take
from monitor.settings import TrainSettings
from offline.history import History
from offline.report import render_report
from offline.rows import fit_rows
from offline.scoring import backtest
from offline.series import fit_series
from offline.trained import Trained


def fit(history: History, settings: TrainSettings) -> Trained:
    return (fit_rows if history.schema.period is None else fit_series)(history, settings)


def fingerprint(history: History) -> str:
    """Equal for equal records and labels, whatever files they came from."""
    digest = hashlib.sha256(repr(history.schema.names).encode())
    for column in (*history.records, *([] if history.labels is None else [history.labels])):
        digest.update(np.ascontiguousarray(column).data)
    return digest.hexdigest()


def store(
    trained: Trained,
    history: History,
    settings: TrainSettings,
    folder: Path,
    *,
    history_files: Sequence[Path] = (),
    promote: bool = True,
    details: Mapping[str, Any] = {},
    files: Mapping[str, bytes] = {},
) -> int:
    """Add a version with its report, and return its number. `details` and `files` are stored beside ours."""
    own = {
        "plantwatch": version("plantwatch"),
        "settings": settings,
        "layout": history.layout,
        "history_files": [str(path.resolve()) for path in history_files],
        "fingerprint": fingerprint(history),
        "reading": history.summary,
        "summary": trained.summary,
        "findings": trained.findings,
        "estimate": trained.estimate,
        "drift": drift.baseline(history.schema, backtest(trained.model, history)),
    }
    return models.save_version(
        folder,
        trained.model,
        check=take(history.records, np.flatnonzero(history.usable)[: models.CHECK_ROWS]),
        details=msgspec.to_builtins({**own, **details}, enc_hook=lambda scalar: scalar.item()),
        files={models.REPORT: render_report(trained, history, settings).encode(), **trained.files, **files},
        promote=promote,
    )
