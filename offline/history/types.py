"""What reading history returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from msgspec import Struct

from monitor.core.batches import Records
from monitor.core.schema import Schema
from monitor.settings import ReadSettings

Source: TypeAlias = Path | pd.DataFrame

DEFAULT_ASSET = "plant"
FAULT, NORMAL, UNKNOWN = 1, 0, -1


class Layout(Struct, frozen=True, kw_only=True):
    """How a model's history was read, so that later files need no options."""

    read: ReadSettings = ReadSettings()  # The user's options, and what the files themselves settled.


@dataclass(frozen=True, kw_only=True)
class History:
    """Records as they leave the data checks.

    `records.asset` numbers the stretches, one per file and asset. A series is sorted by stretch, then time.
    Independent rows keep their input order.
    """

    schema: Schema
    records: Records
    assets: list[str]  # each stretch's asset name
    usable: np.ndarray  # bool per record
    labels: np.ndarray | None  # int8 per record: FAULT, NORMAL or UNKNOWN
    layout: Layout = field(default_factory=Layout)
    summary: list[str] = field(default_factory=list)  # how it was read, what was left out and why
