"""Catches several assets in a table that was taken for one asset's."""

import re

import numpy as np
import pandas as pd

from offline.history import names
from offline.history.shape import Shape, Track
from offline.history.table import Chunk, Table, distinct


def refuse_mixed_assets(
    table: Table, chunk: Chunk, time: np.ndarray, asset: np.ndarray, track: Track
) -> None:
    """Wide rows: most times come again, and a column of names tells those rows apart."""
    if (np.diff(time) > 0).all():
        return
    stamps = pd.DataFrame({"time": time, "asset": asset})
    if (repeated := stamps.duplicated()).mean() < 0.3:
        return
    most = stamps.value_counts().max()
    for column in track.signals.values():
        code, texts = distinct(chunk.cells[column])
        if not 1 < len(texts) <= 2 * most or any(
            re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", text) for text in texts
        ):
            continue
        if stamps.assign(code=code).duplicated().mean() < 0.1 * repeated.mean():
            raise table.mistake(
                f"rows for {names.listed(texts, 3)} share their times; if these are assets give "
                f"--asset {table.columns[column]!r}, if they are tags name the columns tag and value, "
                "or else give --independent",
                row=chunk.row[repeated.argmax()],
                column=column,
            )


def scan_tags(table: Table, shape: Shape) -> dict[str, str]:
    """A long table's tags, each with its unit. No tag may come with several names in a spare column."""
    assert shape.tag is not None
    units: dict[str, str] = {}
    owners: dict[int, dict[str, str]] = {
        at: {} for at in shape.spare if names.key(table.columns[at]) not in names.NOTES + names.LABEL
    }
    for chunk in table.chunks():
        tag, tags = distinct(chunk.cells[shape.tag])
        rows = np.unique(tag, return_index=True)[1] if shape.unit is not None else None
        stated = (
            chunk.cells[shape.unit].take(rows).to_pylist() if shape.unit is not None else [""] * len(tags)
        )
        units |= {name: str(unit or "") for name, unit in zip(tags, stated, strict=True) if name not in units}
        for column, owner in list(owners.items()):
            code, texts = distinct(chunk.cells[column])
            if len(texts) > max(len(tag) / 10, 3):  # It counts or checks the rows.
                del owners[column]
                continue
            for pair in pd.unique(tag.astype(np.int64) * len(texts) + code).tolist():
                name, text = tags[pair // len(texts)], texts[pair % len(texts)]
                if text and owner.setdefault(name, text) != text:
                    raise table.mistake(
                        f"the tag {name!r} comes with both {owner[name]!r} and {text!r}; "
                        "name this column with --asset if they are assets, or else with --ignore",
                        column=column,
                    )
    return units
