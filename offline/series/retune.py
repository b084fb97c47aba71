"""Change a model's costs or false-alarm budget from the held-out scores that were stored with it."""

import html
import io
import re
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import msgspec
import numpy as np

from monitor import models
from monitor.core.alarm import AlarmPolicy
from monitor.errors import PlantwatchError
from monitor.settings import TrainSettings
from offline.series.outcome import FAULT
from offline.series.summary import describe_alarm
from offline.series.tuning import Trace, tune

STORED = "held-out.npz"


def pack(trace: Trace, usual: AlarmPolicy, description: list[str]) -> dict[str, bytes]:
    """`description` is the part of the summary that tuning leaves as it is."""
    archive = io.BytesIO()
    rest = np.frombuffer(msgspec.json.encode((usual, description)), np.uint8)
    arrays: dict[str, Any] = trace._asdict()
    np.savez(archive, rest=rest, **arrays)
    return {STORED: archive.getvalue()}


def retune(version: models.Version, settings: TrainSettings) -> tuple[int, list[str]]:
    """Add a version with the same detector and a new alarm policy. Return its number and how it would do."""
    model, folder = version.model, version.path.parent
    if not model.schema.period:
        raise PlantwatchError(
            f"{folder}: this model judges rows one by one; train it again with the new costs"
        )
    trace, usual, description = _unpack(version.path / STORED)
    if FAULT not in trace.label and settings.false_alarms == version.details["settings"]["false_alarms"]:
        raise PlantwatchError(
            f"{folder}: without labelled faults only a new budget changes this model; use --false-alarms"
        )
    tuned = tune(trace, usual, model.schema.period, settings)
    estimate, verdict = describe_alarm(tuned, trace, model.schema.period, settings)
    changed = {
        "settings": settings,
        "estimate": estimate,
        "summary": [*description, *verdict],
        "tuned_from": version.number,
    }
    written = models.MANIFEST, models.ARRAYS
    files = {path.name: path.read_bytes() for path in version.path.iterdir() if path.name not in written}
    files[models.REPORT] = _with_notice(files[models.REPORT].decode(), verdict).encode()
    number = models.save_version(
        folder,
        msgspec.structs.replace(model, policy=tuned.policy),
        check=version.check,
        details=version.details | msgspec.to_builtins(changed),
        files=files,
    )
    return number, verdict


def _unpack(path: Path) -> tuple[Trace, AlarmPolicy, list[str]]:
    try:
        with np.load(path) as stored:
            usual, description = msgspec.json.decode(
                stored["rest"].tobytes(), type=tuple[AlarmPolicy, list[str]]
            )
            return Trace(*(stored[name] for name in Trace._fields)), usual, description
    except (OSError, ValueError, EOFError, KeyError, BadZipFile) as error:
        raise PlantwatchError(f"{path}: the held-out scores are missing or damaged; train again") from error


def _with_notice(report: str, verdict: list[str]) -> str:
    """The plots need the history, which tuning does not read, so they stay as training drew them."""
    notice = (
        f'<div id="tuned"><h2>Tuned after training</h2><p>{html.escape(" ".join(verdict))}</p>'
        '<p class="note">The rest of this report describes the alarm as it was first trained.</p></div>'
    )
    return re.sub(r'<div id="tuned">.*?</div>', "", report).replace("</h1>", f"</h1>{notice}", 1)
