"""Simulated streams, and what `score` makes of them."""

import pandas as pd

import plantwatch
from offline.simulate import acid

COMPARED = ["asset", "time", "score", "alarm", "state", "reason"]


def lines(count, rows, seed=0, **options):
    """Several acid lines at one record a second, interleaved by time, without labels."""
    frames = [acid(rows, seed + n, period=1, **options).assign(asset=f"line-{n}") for n in range(count)]
    return pd.concat(frames).drop(columns="fault").sort_values("time", kind="stable", ignore_index=True)


def scored_offline(model_folder, stream):
    model = plantwatch.load(model_folder)
    parts = [
        model.score(rows.drop(columns="asset")).assign(asset=name) for name, rows in stream.groupby("asset")
    ]
    return pd.concat(parts)


def assert_same_scores(found, expected, columns=COMPARED):
    def comparable(frame):
        frame = frame.assign(reason=frame["reason"].fillna(""))
        if "time" in columns:
            frame["time"] = pd.to_datetime(frame["time"], format="ISO8601", utc=True).dt.as_unit("us")
        return frame[columns].sort_values("asset", kind="stable", ignore_index=True)

    pd.testing.assert_frame_equal(
        comparable(found), comparable(expected), check_dtype=False, check_exact=True
    )


def count_raises(scores):
    return int((scores["alarm"] > scores.groupby("asset")["alarm"].shift(fill_value=0)).sum())
