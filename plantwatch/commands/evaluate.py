"""The evaluate command."""

from typing import Annotated

import typer

from monitor.settings import ReadSettings
from plantwatch.commands.options import Files, ModelFolder, reading_options


@reading_options(without=("period", "ignore", "independent"))
def evaluate(
    model: ModelFolder,
    files: Files,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    version: Annotated[int | None, typer.Option(metavar="N", help="By default the current version.")] = None,
    *,
    read: ReadSettings,
) -> None:
    """Show what a model catches, misses and costs on labelled files."""
    import json

    from monitor.models import load_version
    from offline.evaluate import describe, evaluate_files

    figures = evaluate_files(load_version(model, version), files, read)
    if as_json:
        print(json.dumps(figures, indent=2))
    else:
        typer.echo("\n".join([*figures["reading"], ""]), err=True)
        print("\n".join(f"{name:<22}{value}" for name, value in describe(figures)))
