"""The Python interface: train, load, score."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from monitor import models
from monitor.errors import PlantwatchError
from monitor.settings import TrainSettings
from offline.history import Layout, Source, read_history
from offline.scoring import score_frame
from plantwatch.settings import from_file, with_options

Location = str | PathLike[str]
Data = pd.DataFrame | Location


class Model:
    """One version of a model folder. Get one from `train` or `load`."""

    def __init__(self, stored: models.Version) -> None:
        self._model = stored.model
        self._layout = msgspec.convert(stored.details["layout"], Layout)
        self.version: int = stored.number
        self.signals: list[str] = stored.model.schema.names
        self.threshold: float = stored.model.policy.threshold
        self.report: Path = stored.path / models.REPORT
        self.reading: list[str] = stored.details["reading"]
        self.summary: list[str] = stored.details["summary"]
        self.findings: list[str] = stored.details["findings"]
        self.estimate: dict[str, float] | None = stored.details["estimate"]

    def score(self, data: Data | Sequence[Data]) -> pd.DataFrame:
        """One row per record, with the columns time, asset, score, alarm, state and reason."""
        return score_frame(self._model, self._layout, _sources(data))

    def __repr__(self) -> str:
        return f"<plantwatch model {self.report.parents[1]}, version {self.version}>"


def train(
    data: Data | Sequence[Data], out: Location, *, config: Location | None = None, **options: Any
) -> Model:
    """Train on DataFrames or files, and add the result to the model folder `out` as its current version.

    The options are those of `plantwatch train`, such as `label="fault"` or `cost_miss=20`.
    """
    # Scoring alone should not wait for scikit-learn to load.
    from offline.audit import screen
    from offline.train import fit, store

    sources, folder = _sources(data), Path(out)
    settings = with_options(from_file(Path(config), folder) if config else TrainSettings(), options)
    history = screen(read_history(sources, settings), settings)
    files = [source for source in sources if isinstance(source, Path)]
    return load(folder, store(fit(history, settings), history, settings, folder, history_files=files))


def load(folder: Location, version: int | None = None) -> Model:
    """Open a model folder's current version, or the one named."""
    return Model(models.load_version(Path(folder), version))


def _sources(data: Data | Sequence[Data]) -> list[Source]:
    # Iterating a single row would give its names or values, which are no paths.
    if isinstance(data, pd.DataFrame | pd.Series | Mapping | str) or not isinstance(data, Iterable):
        return [_source(data)]
    return [_source(item) for item in data]


def _source(item: object) -> Source:
    if isinstance(item, pd.DataFrame):
        return item
    if isinstance(item, str | PathLike):
        return Path(item)
    raise PlantwatchError(
        f"data must be a DataFrame, a path or a list of them, not {type(item).__name__}; "
        "for one row, use pd.DataFrame([row])"
    )
