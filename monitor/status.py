"""What the service knows right now. The metrics and the page only ever read this."""

from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from monitor.core.schema import Schema


class AssetStatus(Struct, frozen=True, gc=False):  # Quick to make, as every scrape makes one per asset.
    name: str
    model: str
    state: str  # one of STATE_NAMES
    reason: str
    alarm: bool
    score: float | None  # None when withdrawn
    time: float | None  # the latest record's own time, in Unix seconds
    heard_at: float | None  # when its latest message arrived; None if none has since the start
    lag: float | None  # seconds from that record's own time to its scoring
    records_scored: int  # The counters are since the start.
    alarms: int
    drifting: tuple[str, ...] = ()  # signal names
    alarmed_at: float | None = None  # our clock at its latest raise that was not shelved


@dataclass(frozen=True)
class ModelStatus:
    name: str
    path: Path
    version: int
    schema: Schema
    threshold: float
    trained_at: float
    refused: str = ""  # why the version that the folder points to is not in use


@dataclass(frozen=True)
class Rejection:
    topic: str
    reason: str  # from a fixed list, fit for a metric label
    cause: str
    at: float


@dataclass(frozen=True)
class Status:
    connected: bool = False
    ready: bool = False  # subscribed, with every model loaded
    problem: str = ""  # why the service is unhealthy, such as a full disk
    settings_problem: str = ""  # why the latest reload was refused
    queues_lost: int = 0  # times the broker had forgotten our session
    received: int = 0
    rejected: dict[str, int] = field(default_factory=dict)  # messages, by reason
    dropped: dict[str, int] = field(default_factory=dict)  # readings, by reason: duplicate, late, future
    sequence_gaps: int = 0  # Sparkplug messages that never came
    latest_rejection: Rejection | None = None
    models: tuple[ModelStatus, ...] = ()
    assets: tuple[AssetStatus, ...] = ()
