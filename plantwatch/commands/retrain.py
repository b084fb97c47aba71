"""The retrain command."""

import signal
import sys
import time
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.errors import PlantwatchError
from monitor.units import format_duration, parse_duration

if TYPE_CHECKING:
    from monitor.settings import Settings


def retrain(
    config: Annotated[Path, typer.Option(metavar="FILE", help="The settings that `serve` uses.")],
    every: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Keep running, and retrain this often, such as 24h.")
    ] = None,
    dask: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Train on this Dask scheduler's workers.")
    ] = None,
) -> None:
    """Train a challenger on operators' verdicts, and promote it only if it does better."""
    from monitor.config import load_settings

    interval = _interval(every) if every is not None else None
    settings = load_settings(config)
    if interval:
        _keep_retraining(settings, interval, dask)
    elif failed := _run_round(settings, None, dask):
        raise PlantwatchError("\n".join(failed))


def _interval(text: str) -> float:
    try:
        seconds = parse_duration(text)
    except ValueError as error:
        raise PlantwatchError(f"--every: {error}") from None
    if seconds < 1:
        raise PlantwatchError(f"--every: {text} is less than a second; write it like 24h")
    return seconds


def _keep_retraining(settings: "Settings", interval: float, dask: str | None) -> None:
    # Stopping in mid-round is safe: a version appears whole or not at all.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    from offline.retrain.rounds import seconds_until_due

    while True:
        if wait := seconds_until_due(settings, interval):
            print(f"The next retraining is in {format_duration(wait)}.", file=sys.stderr)
            time.sleep(wait)
        for failure in _run_round(settings, interval, dask):
            print(f"plantwatch: {failure}", file=sys.stderr)


def _run_round(settings: "Settings", interval: float | None, dask: str | None) -> list[str]:
    """Print each decision, and return the failures."""
    from offline.retrain.rounds import retrain_all

    failed = []
    for entry in retrain_all(settings, interval):
        if entry.outcome == "failed":
            failed.append(f"retraining {entry.model} failed: {entry.summary}")
        else:
            print(f"{entry.model}: {entry.outcome.replace('_', ' ')}. {entry.summary}", flush=True)
    return failed
