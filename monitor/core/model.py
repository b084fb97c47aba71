"""A trained model as plain data."""

from zlib import crc32

from msgspec import Struct, msgpack

from monitor.core.alarm import AlarmPolicy
from monitor.core.rows import RowDetector
from monitor.core.schema import Schema
from monitor.core.series import SeriesDetector


class Model(Struct, frozen=True, kw_only=True):
    """Both detectors offer `memory_size`, `detect(memory, records)` and `explain(schema, records, found)`."""

    schema: Schema
    detector: RowDetector | SeriesDetector
    policy: AlarmPolicy

    @property
    def detector_key(self) -> int:
        """Tells whether running state that was saved earlier belongs to this detector."""
        return crc32(msgpack.encode(self.detector, enc_hook=lambda array: array.tobytes()))
