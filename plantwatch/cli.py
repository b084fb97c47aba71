"""The command line."""

import sys

import typer

from monitor.errors import PlantwatchError
from plantwatch.commands import (
    alarms,
    check,
    compare,
    evaluate,
    export,
    models,
    replay,
    retrain,
    score,
    serve,
    simulate,
    train,
    tune,
)

app = typer.Typer(
    help="Train on a plant's history, watch its MQTT stream, alert through Prometheus.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(serve.demo)
app.command()(simulate.simulate)
app.command()(train.train)
app.command()(tune.tune)
app.command()(score.score)
app.command()(evaluate.evaluate)
app.command()(compare.compare)
app.command()(check.check)
app.command()(serve.serve)
app.command()(replay.replay)
app.command()(export.export)
app.add_typer(alarms.app, name="alarms")
app.command()(retrain.retrain)
app.add_typer(models.app, name="models")


def main() -> None:
    try:
        app()
    except PlantwatchError as error:
        print(f"plantwatch: {error}", file=sys.stderr)
        sys.exit(2)
