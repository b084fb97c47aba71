"""The retrain command."""

import signal
import sys
import time
from contextlib import closing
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
        str | None, typer.Option(metavar="DURATION", help="Keep running, and retrain this often: 24h.")
    ] = None,
    replica: Annotated[
        str | None, typer.Option(metavar="NAME", help="Learn from this replica's records and verdicts.")
    ] = None,
    dask: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Train on this Dask scheduler's workers.")
    ] = None,
    log: Annotated[bool, typer.Option("--log", help="Only print past decisions, as JSON Lines.")] = False,
) -> None:
    """Learn from operators' verdicts, and promote the result only if it does better."""
    from monitor.config import load_settings
    from offline.cluster import workers

    interval = _interval(every) if every is not None else None
    settings = load_settings(config, replica)
    if not replica and any(one.replica for model in settings.models.values() for one in model.inputs):
        raise PlantwatchError(f"{config}: each replica has its own records; name one with --replica")
    if log:
        _print_decisions(Path(settings.state))
        return
    with workers(dask):
        if interval:
            _keep_retraining(settings, interval)
        elif failed := _run_round(settings, None):
            raise PlantwatchError("\n".join(failed))


def _interval(text: str) -> float:
    try:
        seconds = parse_duration(text)
    except ValueError as error:
        raise PlantwatchError(f"--every: {error}") from None
    if not 1 <= seconds <= parse_duration("1year"):
        raise PlantwatchError(f"--every: {text} is not between a second and a year; write it like 24h")
    return seconds


def _print_decisions(state: Path) -> None:
    from msgspec import json

    from monitor.store.database import connect
    from monitor.store.retrainings import all_retrainings

    with closing(connect(state)) as connection:
        print(json.Encoder().encode_lines(all_retrainings(connection)).decode(), end="")


def _keep_retraining(settings: "Settings", interval: float) -> None:
    # Stopping in mid-round is safe: a version appears whole or not at all.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    from offline.retrain.rounds import seconds_until_due

    while True:
        if wait := seconds_until_due(settings, interval):
            print(f"The next retraining is in {format_duration(wait)}.", file=sys.stderr)
            time.sleep(wait)
        for failure in _run_round(settings, interval):
            print(f"plantwatch: {failure}", file=sys.stderr)


def _run_round(settings: "Settings", interval: float | None) -> list[str]:
    """Print each decision, and return the failures."""
    from offline.retrain.rounds import retrain_all

    failed = []
    for entry in retrain_all(settings, interval):
        if entry.outcome == "failed":
            failed.append(f"retraining {entry.model} failed: {entry.summary}")
        else:
            print(f"{entry.model}: {entry.outcome.replace('_', ' ')}. {entry.summary}", flush=True)
    return failed
