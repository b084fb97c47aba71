"""What a model knows about its signals."""

from zlib import crc32

from msgspec import Struct

SECOND = 1_000_000  # Times are whole microseconds since 1970, so files and messages agree exactly.


class Signal(Struct, frozen=True, kw_only=True):
    """One measured quantity. Durations are seconds; None switches a check off."""

    name: str
    unit: str = ""
    categories: tuple[str, ...] = ()  # A category's value is its position here.
    valid_min: float | None = None
    valid_max: float | None = None
    max_age: float = 0.0
    frozen_after: float | None = None

    @property
    def suffix(self) -> str:
        """What follows a value in a sentence, unless the name already gives the unit."""
        named = self.name.endswith((f"[{self.unit}]", f"({self.unit})"))
        return f" {self.unit}" if self.unit and not named else ""


class Running(Struct, frozen=True, kw_only=True):
    """The asset runs while one signal is above and below these values."""

    signal: str
    above: float | None = None
    below: float | None = None
    hold_off: float = 0.0


class Schema(Struct, frozen=True, kw_only=True):
    signals: tuple[Signal, ...]
    period: float | None = None  # Seconds between records; None for independent rows.
    running: Running | None = None

    @property
    def names(self) -> list[str]:
        return [signal.name for signal in self.signals]

    @property
    def key(self) -> int:
        """Equal for schemas whose values mean the same, column by column."""
        return crc32(repr([(signal.name, signal.categories) for signal in self.signals]).encode())
