"""The tune command."""

from typing import Annotated

import typer

from monitor.errors import PlantwatchError
from plantwatch.commands.options import ModelFolder


def tune(
    model: ModelFolder,
    cost_miss: Annotated[float | None, typer.Option(metavar="N", help="What a missed fault costs.")] = None,
    cost_false_alarm: Annotated[
        float | None, typer.Option(metavar="N", help="What a false alarm costs.")
    ] = None,
    false_alarms: Annotated[
        str | None, typer.Option(metavar="RATE", help="A budget such as 1/day or 2/week.")
    ] = None,
) -> None:
    """Change a model's costs or budget without training again. It adds a version."""
    options = {"cost_miss": cost_miss, "cost_false_alarm": cost_false_alarm, "false_alarms": false_alarms}
    if all(value is None for value in options.values()):
        raise PlantwatchError("say what to change: --cost-miss, --cost-false-alarm or --false-alarms")

    import msgspec

    from monitor.models import load_version
    from monitor.settings import TrainSettings
    from offline.series.retune import retune
    from plantwatch.settings import with_options

    current = load_version(model)
    settings = with_options(msgspec.convert(current.details["settings"], TrainSettings), options)
    number, verdict = retune(current, settings)
    print(*verdict, f"Saved version {number} in {model}.", sep="\n")
