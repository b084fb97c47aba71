"""One asset's stored records, as columns for plotting."""

import re
from collections.abc import Sequence
from typing import Any

from monitor.core.batches import STATE_NAMES, Scored, concatenate
from monitor.core.schema import SECOND, Schema
from monitor.store.records import Stored

RECENT_REASONS = 50


def describe_trend(
    chunks: Sequence[Stored], *, search: str, signals: int, raised: int | None
) -> dict[str, Any] | None:
    """None without records. `raised` is the id of the record that raised the alarm being looked at.

    Values that are missing or unusable become null in JSON.
    """
    wanted = [chunk for chunk in chunks if raised is None or raised in chunk.ids]
    if not wanted:
        return None
    schema = wanted[-1].layout.schema
    # Another model version may have had other signals; its columns cannot share these charts.
    chunks = [chunk for chunk in chunks if _meaning(chunk.layout.schema) == _meaning(schema)]
    records = concatenate([chunk.scored for chunk in chunks])
    ids = [record for chunk in chunks for record in chunk.ids.tolist()]
    row = None if raised is None else ids.index(raised)
    reasons = records.reason[::-1] if row is None else records.reason[row:]
    reason = next(filter(None, reasons), "")
    matching = [i for i, name in enumerate(schema.names) if search.casefold() in name.casefold()]
    return {
        "period": schema.period,
        "record": ids,
        "time": (records.time / SECOND).tolist(),
        "score": records.score.tolist(),
        "threshold": [chunk.layout.threshold for chunk in chunks for _ in chunk.ids],
        "alarm": records.alarm.tolist(),
        "state": [STATE_NAMES[state] for state in records.state],
        "raised": row,
        "signal_count": len(schema.signals),
        "matching": len(matching),
        "signals": [
            {
                "name": schema.signals[column].name,
                "unit": schema.signals[column].unit,
                "categories": schema.signals[column].categories,
                "values": records.values[:, column].tolist(),
                "low": records.low[:, column].tolist(),
                "high": records.high[:, column].tolist(),
                "named": [_is_named(schema.signals[column].name, reason) for reason in records.reason],
            }
            for column in sorted(_by_abnormality(schema, records, reason, matching)[:signals])
        ],
    }


def _meaning(schema: Schema) -> list[tuple]:
    return [(signal.name, signal.categories) for signal in schema.signals]


def _by_abnormality(schema: Schema, records: Scored, reason: str, columns: list[int]) -> list[int]:
    """Those that the reason names, then recent reasons, then those most often out of band in alarm.

    Only abnormal records count, so that the choice holds still while all is well.
    """
    outside = ((records.values < records.low) | (records.values > records.high))[records.alarm].sum(axis=0)
    names, recent = schema.names, "; ".join(records.reason[records.alarm][-RECENT_REASONS:])
    return sorted(
        columns, key=lambda i: (not _is_named(names[i], reason), not _is_named(names[i], recent), -outside[i])
    )


def _is_named(signal: str, reason: str) -> bool:
    """Whether it opens a clause, alone or in a ratio. In "acid 41, expected 35 at this slurry", acid does."""
    return signal in reason and bool(re.search(rf"(^|; |/ ?){re.escape(signal)}[ /]", reason))
