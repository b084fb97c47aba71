"""The export command."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from plantwatch.commands.state import Config, State, open_state


def export(
    what: Annotated[
        Literal["records", "alarms"], typer.Argument(help="Scored records, or the alarm journal.")
    ],
    state: State = None,
    config: Config = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="By default standard output.")] = None,
) -> None:
    """Write what the service stored as CSV. The service may be running."""
    from monitor.csv_output import open_output
    from monitor.export import export_alarms, export_records

    with open_state(state, config) as connection, open_output(out) as file:
        (export_records if what == "records" else export_alarms)(connection, file)
