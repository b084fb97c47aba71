"""What Prometheus scrapes. A value that is not known now is left out, never exported as zero."""

import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, get_args

import msgspec
from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from prometheus_client.registry import Collector

from monitor.core.batches import STATE_NAMES
from monitor.status import AssetStatus, Status
from monitor.store import journal
from monitor.store.retrainings import Outcome, latest_retrainings

CONTENT_TYPE = CONTENT_TYPE_PLAIN_0_0_4
PREFIX = "plantwatch_"
OUTCOMES = get_args(Outcome)
VERDICTS = ("confirmed", "dismissed", "missed")
# By state, an asset's plantwatch_state lines, cut where its label goes.
_STATE_LINES = {
    own: "".join(f'{PREFIX}state{{@,state="{state}"}} {state == own:d}\n' for state in STATE_NAMES).split("@")
    for own in STATE_NAMES
}

# The text of each metric, by its name after the prefix. A name ending in _total is a counter.
HELP = {
    "ready": "1 while subscribed and healthy, with every model loaded.",
    "healthy": "0 while the service cannot do its work, as on a full disk.",
    "broker_connected": "1 while connected to the broker.",
    "settings_refused": "1 if the latest reload of the settings was refused.",
    "broker_queues_lost_total": "Times the broker had forgotten this client and its queue.",
    "messages_received_total": "Messages taken from the broker.",
    "messages_rejected_total": "Messages that could not be used.",
    "readings_dropped_total": "Readings left out of otherwise usable messages.",
    "sequence_gaps_total": "Sparkplug messages that never came.",
    "model_version": "The version in use.",
    "model_refused": "1 if the version that the model's folder points to was refused.",
    "model_threshold": "The score at which an alarm is raised.",
    "model_period_seconds": "Time between records; absent for independent rows.",
    "model_trained_timestamp_seconds": "When the version in use was trained.",
    "recent_verdicts": "Alarms confirmed or dismissed, and faults reported missed, in the last 30 days.",
    "precision_ratio": "The share of alarms judged in the last 30 days that were confirmed.",
    "retraining_outcome": "1 for the outcome of the latest retraining, 0 for the others.",
    "retraining_finished_timestamp_seconds": "When the latest retraining finished.",
    "retraining_due_timestamp_seconds": "When the next scheduled retraining is due.",
    "asset_info": "Always 1; names the asset's model.",
    "state": "1 for the asset's state, 0 for the others.",
    "score": "The latest score, higher is worse; absent while withdrawn.",
    "alarm_active": "1 while the asset is in alarm, shelved or not.",
    "alarm_shelved": "1 while the asset's alarms are shelved.",
    "alarms_total": "Alarms raised.",
    "last_alarm_age_seconds": "Time since the latest raise that was not shelved.",
    "records_scored_total": "Records scored.",
    "last_message_age_seconds": "Time since the asset's latest message arrived.",
    "lag_seconds": "Time from the latest record's own timestamp to its scoring.",
    "drifting_signals": "How many of the asset's signals are drifting.",
}


def render_metrics(status: Status, connection: sqlite3.Connection) -> bytes:
    now = time.time()
    registry = CollectorRegistry()
    registry.register(_ServiceCollector(status, connection, now))
    ProcessCollector(registry=registry)
    shelves = journal.active_shelves(connection, now)
    return generate_latest(registry) + "".join(_asset_text(status.assets, shelves, now)).encode()


@dataclass(eq=False)
class _ServiceCollector(Collector):
    """Every metric that is not labelled by asset."""

    status: Status
    connection: sqlite3.Connection
    now: float

    def collect(self) -> Iterator[Metric]:
        yield from self._intake()
        yield from self._models()
        yield from self._verdicts()
        yield from self._retrainings()

    def _intake(self) -> Iterator[Metric]:
        status = self.status
        for name, value in {
            "ready": status.ready,
            "healthy": not status.problem,
            "broker_connected": status.connected,
            "settings_refused": bool(status.settings_problem),
            "broker_queues_lost_total": status.queues_lost,
            "messages_received_total": status.received,
            "sequence_gaps_total": status.sequence_gaps,
        }.items():
            yield _family(name, [], [(value,)])
        yield _family("messages_rejected_total", ["reason"], list(status.rejected.items()))
        yield _family("readings_dropped_total", ["reason"], list(status.dropped.items()))

    def _models(self) -> Iterator[Metric]:
        return _by_model(
            {model.name: model for model in self.status.models},
            model_version=lambda model: model.version,
            model_refused=lambda model: bool(model.refused),
            model_threshold=lambda model: model.threshold,
            model_period_seconds=lambda model: model.schema.period,
            model_trained_timestamp_seconds=lambda model: model.trained_at,
        )

    def _verdicts(self) -> Iterator[Metric]:
        judged = journal.recent_precision(self.connection, self.now)
        recent = {
            model.name: judged.get(model.name, journal.Precision(0, 0, 0)) for model in self.status.models
        }
        counts = [(name, kind, getattr(own, kind)) for name, own in recent.items() for kind in VERDICTS]
        yield _family("recent_verdicts", ["model", "verdict"], counts)
        yield from _by_model(recent, precision_ratio=lambda own: own.share)

    def _retrainings(self) -> Iterator[Metric]:
        recorded = latest_retrainings(self.connection)
        latest = {model.name: recorded[model.name] for model in self.status.models if model.name in recorded}
        flags = [(name, kind, run.outcome == kind) for name, run in latest.items() for kind in OUTCOMES]
        yield _family("retraining_outcome", ["model", "outcome"], flags)
        yield from _by_model(
            latest,
            retraining_finished_timestamp_seconds=lambda run: run.finished_at,
            retraining_due_timestamp_seconds=lambda run: run.next_due_at,
        )


def _by_model(subjects: Mapping[str, Any], **metrics: Callable[[Any], float | None]) -> Iterator[Metric]:
    for name, read in metrics.items():
        yield _family(name, ["model"], [(model, read(subject)) for model, subject in subjects.items()])


def _family(name: str, labels: list[str], samples: list[Any]) -> Metric:
    """Each sample is its label values, then its value or None."""
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(PREFIX + name, HELP[name], labels=labels)
    for *label_values, value in samples:
        if value is not None:
            family.add_metric(label_values, value)
    return family


def _asset_text(assets: tuple[AssetStatus, ...], shelves: Mapping[str, object], now: float) -> Iterator[str]:
    """Write the assets' samples directly, since a collector takes too long over thousands of assets."""

    def age(moment: float | None) -> float | None:
        return None if moment is None else max(now - moment, 0.0)

    labels = [f"asset={_quoted(asset.name)}" for asset in assets]
    models = {model: _quoted(model) for model in {asset.model for asset in assets}}
    yield _header("asset_info")
    for label, asset in zip(labels, assets, strict=True):
        yield f"{PREFIX}asset_info{{{label},model={models[asset.model]}}} 1\n"
    yield _header("state")
    for label, asset in zip(labels, assets, strict=True):
        yield label.join(_STATE_LINES[asset.state])
    columns: dict[str, list[float | None]] = {
        "score": [asset.score for asset in assets],
        "alarm_active": [int(asset.alarm) for asset in assets],
        "alarm_shelved": [int(asset.name in shelves) for asset in assets],
        "alarms_total": [asset.alarms for asset in assets],
        "last_alarm_age_seconds": [age(asset.alarmed_at) for asset in assets],
        "records_scored_total": [asset.records_scored for asset in assets],
        "last_message_age_seconds": [age(asset.heard_at) for asset in assets],
        "lag_seconds": [asset.lag for asset in assets],
        "drifting_signals": [len(asset.drifting) for asset in assets],
    }
    for name, values in columns.items():
        # JSON's numbers are Prometheus's too, and msgspec writes them much faster than str().
        texts = msgspec.json.encode(values).decode()[1:-1].split(",") if values else []
        samples = zip(labels, texts, strict=True)
        yield _header(name)
        yield "".join([f"{PREFIX}{name}{{{label}}} {text}\n" for label, text in samples if text != "null"])


def _header(name: str) -> str:
    kind = "counter" if name.endswith("_total") else "gauge"
    return f"# HELP {PREFIX}{name} {HELP[name]}\n# TYPE {PREFIX}{name} {kind}\n"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
