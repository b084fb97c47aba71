"""A trained model as plain data."""

from msgspec import Struct

from monitor.core.alarm import AlarmPolicy
from monitor.core.rows import RowDetector
from monitor.core.schema import Schema
from monitor.core.series import SeriesDetector


class Model(Struct, frozen=True, kw_only=True):
    """Both detectors offer `memory_size`, `detect(memory, records)` and `explain(schema, records, found)`."""

    schema: Schema
    detector: RowDetector | SeriesDetector
    policy: AlarmPolicy
