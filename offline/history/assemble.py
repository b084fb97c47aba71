"""Turns files into a History."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from msgspec.structs import replace

from monitor.core.batches import UNSEEN, Records
from monitor.core.schema import SECOND, Schema, Signal
from monitor.settings import TrainSettings
from offline.history.types import DEFAULT_ASSET, History, Layout, Source


def read_history(
    sources: Sequence[Source], settings: TrainSettings, like: tuple[Schema, Layout] | None = None
) -> History:
    """Read clean wide tables. With `like`, they are read as a trained model's were and keep its schema."""
    read = like[1].read if like else settings.read
    frames = [
        s if isinstance(s, pd.DataFrame) else pd.read_csv(s, sep=None, engine="python", encoding="utf-8-sig")
        for s in sources
    ]
    table = pd.concat([frame.assign(_file=n) for n, frame in enumerate(frames)], ignore_index=True)
    time = read.time or next((c for c in table if c in ("time", "datetime", "timestamp")), None)
    names = table[read.asset].astype(str) if read.asset else pd.Series(DEFAULT_ASSET, table.index)
    stretch, keys = pd.MultiIndex.from_arrays([table["_file"], names]).factorize()
    if time:
        stamps = pd.DatetimeIndex(pd.to_datetime(table[time], utc=True)).as_unit("us").asi8
    else:
        step = round(read.period * SECOND) if read.period else 1
        stamps = table.groupby(stretch).cumcount().to_numpy() * step
    series = bool(time or read.period) and not read.independent
    order = np.lexsort((stamps, stretch)) if series else np.arange(len(table))
    if like:
        schema = like[0]
    else:
        period = (read.period or float(np.median(np.diff(stamps[order]))) / SECOND) if series else None
        signals = tuple(
            Signal(
                name=name,
                max_age=5 * (period or 0),
                categories=()
                if table[name].dtype.kind in "biuf"
                else tuple(sorted(table[name].dropna().unique())),
            )
            for name in table
            if name not in ("_file", time, read.asset, read.label, *read.ignore)
        )
        schema = Schema(signals=signals, period=period)
    columns = [
        table[s.name].map({c: n for n, c in enumerate(s.categories)}).fillna(UNSEEN)
        if s.categories
        else table[s.name]
        for s in schema.signals
    ]
    values = np.column_stack(columns).astype(float)[order]
    return History(
        schema=schema,
        records=Records(stretch[order].astype(np.int32), stamps[order], values),
        assets=[name for _, name in keys],
        usable=np.isfinite(values).all(axis=1) | (not series),
        labels=table[read.label].fillna(-1).to_numpy(np.int8)[order] if read.label in table else None,
        layout=Layout(read=replace(read, time=time)),
        summary=[f"Read {len(table):,} rows."],
    )
