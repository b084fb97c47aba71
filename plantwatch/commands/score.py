"""The score command."""

from pathlib import Path
from typing import Annotated

import typer

from monitor.errors import PlantwatchError
from monitor.settings import ReadSettings
from plantwatch.commands.options import LABELS, Files, ModelFolder, reading_options


@reading_options(without=(*LABELS, "period", "ignore", "independent"))
def score(
    model: ModelFolder,
    files: Files,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="By default standard output.")] = None,
    version: Annotated[int | None, typer.Option(metavar="N", help="By default the current version.")] = None,
    *,
    read: ReadSettings,
) -> None:
    """Score files, and write time, asset, score, alarm, state and reason as CSV."""
    import msgspec

    from monitor.csv_output import open_output
    from monitor.models import load_version
    from offline.history import Layout
    from offline.scoring import write_scores

    if out and out.resolve() in [file.resolve() for file in files]:
        raise PlantwatchError(f"{out}: the scores would replace this input; name another file with --out")
    stored = load_version(model, version)
    with open_output(out) as output:
        write_scores(stored.model, msgspec.convert(stored.details["layout"], Layout), files, output, read)
