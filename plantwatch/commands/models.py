"""The models commands: see a model's versions, and choose the current one."""

from pathlib import Path
from typing import Annotated

import typer

from monitor.errors import PlantwatchError
from monitor.units import format_time
from plantwatch.commands.options import ModelFolder

app = typer.Typer(help="List a model's versions, or change the current one.", no_args_is_help=True)


@app.command("list")
def list_versions(model: ModelFolder) -> None:
    """Show every version. A star marks the current one."""
    from monitor import models

    numbers = models.versions(model)
    # With a lost pointer, this list is what the user needs to choose a version.
    lost = numbers and not (model / models.POINTER).exists()
    current = None if lost else models.current_version(model)
    for number in numbers:
        print(f"{'*' if number == current else ' '} {number:>3}  {_describe(model, number)}")


@app.command()
def promote(model: ModelFolder, version: Annotated[int, typer.Argument(metavar="VERSION")]) -> None:
    """Make a version current. A running service changes to it by itself."""
    from monitor import models

    models.promote(model, version)
    print(f"Version {version} of {model} is current.")


@app.command()
def rollback(model: ModelFolder) -> None:
    """Go back to the version that was current before this one."""
    from monitor import models

    print(f"Version {models.rollback(model)} of {model} is current.")


def _describe(folder: Path, number: int) -> str:
    from monitor.models import load_version

    try:
        version = load_version(folder, number)
    except PlantwatchError as error:
        return f"unusable: {error}"
    when, details = format_time(int(version.trained_at) * 1_000_000), version.details
    if parent := details.get("tuned_from"):
        when += f"  Tuned from version {parent}."
    if retraining := details.get("retraining"):
        return f"{when}  Retrained from version {retraining['parent']}. {retraining['summary']}"
    threshold = f"Threshold {version.model.policy.threshold:.3g}."  # What tells tuned versions apart.
    if estimate := details["estimate"]:
        held_out = "caught {caught:,} of {faults:,} faults, false alarms {false_alarms:,}, cost {cost:,.1f}"
        return f"{when}  Trained with labels. {threshold} Held out: {held_out.format(**estimate)}."
    return f"{when}  Trained without labels. {threshold}"
