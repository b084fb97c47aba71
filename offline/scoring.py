"""Runs a trained model over files."""

from collections.abc import Sequence
from typing import TextIO

import numpy as np
import pandas as pd

from monitor import csv_output
from monitor.core.batches import STATE_NAMES, Scored, as_readings
from monitor.core.engine import Engine
from monitor.core.model import Model
from monitor.settings import TrainSettings
from offline.history import History, Layout, Source, read_history


def backtest(model: Model, history: History) -> Scored:
    """What the model makes of each of the history's records."""
    return Engine(model).push(as_readings(history.records))[0]


def score_frame(model: Model, layout: Layout, sources: Sequence[Source]) -> pd.DataFrame:
    history = read_history(sources, TrainSettings(), (model.schema, layout))
    scored = backtest(model, history)
    return pd.DataFrame(
        {
            "time": pd.to_datetime(scored.time, unit="us", utc=True),
            "asset": np.array(history.assets)[scored.asset],
            "score": scored.score,
            "alarm": scored.alarm.astype(int),
            "state": np.array(STATE_NAMES)[scored.state],
            "reason": scored.reason,
        }
    )


def write_scores(model: Model, layout: Layout, sources: Sequence[Source], out: TextIO) -> None:
    history = read_history(sources, TrainSettings(), (model.schema, layout))
    s = backtest(model, history)
    csv_output.write_row(out, csv_output.COLUMNS)
    names = np.array(history.assets, object)[s.asset]
    csv_output.write_records(
        out, time=s.time, asset=names, score=s.score, alarm=s.alarm, state=s.state, reason=s.reason
    )
