"""The export command."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import typer


def export(
    what: Annotated[
        Literal["records", "alarms"], typer.Argument(help="Scored records, or the alarm journal.")
    ],
    state: Annotated[Path, typer.Option(metavar="DIR", help="The service's state folder.")] = Path(
        "plantwatch-state"
    ),
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="By default standard output.")] = None,
) -> None:
    """Write what the service stored as CSV. The service may be running."""
    from monitor.csv_output import open_output
    from monitor.export import export_alarms, export_records
    from monitor.store.database import connect

    with closing(connect(state)) as connection, open_output(out) as file:
        (export_records if what == "records" else export_alarms)(connection, file)
