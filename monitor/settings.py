"""Every setting. Flags and the YAML file both fill these; the field names are the file's keys."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

Positive = Annotated[float, Meta(gt=0, le=1e12)]
# The metadata tells the YAML loader which keys also take a text such as `3min`, `1/day` or a relative path.
Seconds = Annotated[float, Meta(ge=0, extra={"text": "duration"})]
PerDay = Annotated[float, Meta(gt=0, extra={"text": "rate"})]
FilePath = Annotated[str, Meta(min_length=1, extra={"text": "path"})]


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class ReadSettings(Section, frozen=True, kw_only=True):
    """How to read history. What is left unset is worked out from the files."""

    label: str | None = None
    positive: str | None = None
    events: FilePath | None = None
    time: str | None = None
    period: Seconds | None = None
    asset: str | None = None
    ignore: tuple[str, ...] = ()
    independent: bool = False
    timezone: str | None = None
    encoding: str | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    decimal: Literal[".", ","] | None = None


class SignalSettings(Section, frozen=True, kw_only=True):
    unit: str | None = None
    valid_min: float | None = None  # Outside the valid range a reading is bad data.
    valid_max: float | None = None
    alarm_below: float | None = None  # Outside the alarm limits the process is at fault.
    alarm_above: float | None = None
    max_age: Seconds | None = None
    frozen_after: Seconds | None = None  # 0 switches the check off.


class RatioSettings(Section, frozen=True, kw_only=True):
    numerator: str
    denominator: str
    alarm_below: float | None = None
    alarm_above: float | None = None


class RunningSettings(Section, frozen=True, kw_only=True):
    signal: str
    above: float | None = None
    below: float | None = None
    hold_off: Seconds | None = None  # By default ten periods.


class TrainSettings(Section, frozen=True, kw_only=True):
    read: ReadSettings = field(default_factory=ReadSettings)
    method: str = "auto"
    cost_miss: Positive = 10.0
    cost_false_alarm: Positive = 1.0
    false_alarms: PerDay | None = None
    seed: int = 0
    keep: tuple[str, ...] = ()  # Columns to learn from although they look like an identifier or the outcome.
    signals: dict[str, SignalSettings] = {}
    ratios: tuple[RatioSettings, ...] = ()
    running: RunningSettings | None = None


class PathSettings(Section, frozen=True, kw_only=True):
    """Where things are in a JSON payload. Each list that is set replaces the preset's."""

    value: tuple[str, ...] = ()
    time: tuple[str, ...] = ()
    quality: tuple[str, ...] = ()
    asset: tuple[str, ...] = ()
    signal: tuple[str, ...] = ()


class InputSettings(Section, frozen=True, kw_only=True):
    """One topic pattern and the shape of its payloads. Topics under `spBv1.0/` are Sparkplug B."""

    topic: str
    preset: Literal["json", "kepware", "opcua", "telegraf", "thingsboard", "umh"] = "json"
    paths: PathSettings = field(default_factory=PathSettings)
    asset: str | None = None  # for a topic without {asset}
    signal: str | None = None  # for a topic without {signal}
    tag: str | None = None  # a pattern such as `{asset}.PV.{signal}`
    rename: dict[str, str] = {}  # tag: signal
    good: tuple[str, ...] = ()  # the quality values that mean good
    timezone: str | None = None  # of times that name no zone
    rebirth: bool = False  # whether a Sparkplug node may be asked to repeat its births
    replica: str | None = None


class ModelSettings(Section, frozen=True, kw_only=True):
    path: FilePath
    inputs: tuple[InputSettings, ...] = ()
    assets: tuple[str, ...] = ()  # expected from the start, so that one that never reports is noticed
    retired: tuple[str, ...] = ()  # no longer shown or exported; their messages are rejected
    wait: Seconds = 5.0  # How long a joined record waits for late readings.
    history: tuple[FilePath, ...] = ()
    training: TrainSettings | None = None


class BrokerSettings(Section, frozen=True, kw_only=True):
    url: str = "mqtt://127.0.0.1:1883"
    protocol: Literal["auto", "5", "3.1.1"] = "auto"
    client_id: str | None = None
    username: str | None = None
    password_env: str | None = None  # By default PLANTWATCH_MQTT_PASSWORD.
    password_file: FilePath | None = None
    ca_file: FilePath | None = None
    cert_file: FilePath | None = None
    key_file: FilePath | None = None
    keepalive: Seconds = 30.0
    session_expiry: Seconds = 30 * 86400.0  # How long the broker queues for us while we are away.


class ReplicaSettings(Section, frozen=True, kw_only=True):
    listen: str | None = None
    state: FilePath | None = None


class Settings(Section, frozen=True, kw_only=True):
    models: dict[str, ModelSettings]
    broker: BrokerSettings = field(default_factory=BrokerSettings)
    replicas: dict[str, ReplicaSettings] = {}
    state: FilePath = "plantwatch-state"
    listen: str = "127.0.0.1:9464"
    token_file: FilePath | None = None
    alarm_topic: str = "plantwatch/alarms/{asset}"
    retention: Seconds = 30 * 86400.0
    max_assets: Annotated[int, Meta(gt=0)] = 20_000
    max_future: Seconds = 60.0  # How far ahead of this machine's clock a timestamp may be.
