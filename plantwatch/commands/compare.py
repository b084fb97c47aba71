"""The compare command."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from plantwatch.commands.options import Files, reading_options

if TYPE_CHECKING:
    from monitor.settings import ReadSettings
    from offline.compare import Result

HEADINGS = "Accuracy", "Precision", "Recall", "F1", "G-mean", "ROC AUC", "PR AUC", "Cost"


@reading_options()
def compare(
    files: Files,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    plot: Annotated[
        Path, typer.Option(metavar="FILE", help="Where to draw each sampler's rows: PNG, SVG or PDF.")
    ] = Path("samplers.png"),
    cost_miss: Annotated[float, typer.Option(metavar="N", help="What a missed fault costs.")] = 10,
    cost_false_alarm: Annotated[float, typer.Option(metavar="N", help="What a false alarm costs.")] = 1,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same table.")] = 0,
    keep: Annotated[str, typer.Option(metavar="A,B", help="Suspect columns to learn from anyway.")] = "",
    *,
    read: "ReadSettings",
) -> None:
    """Try every sampler with every classifier on labelled history."""
    import json

    from monitor.settings import TrainSettings
    from offline import audit, compare
    from offline.history import read_history
    from offline.sampler_plot import plot_samplers
    from plantwatch.settings import with_options

    options = {"cost_miss": cost_miss, "cost_false_alarm": cost_false_alarm, "seed": seed}
    kept = tuple(name.strip() for name in keep.split(",") if name.strip())
    settings = with_options(TrainSettings(read=read, keep=kept), options)
    history = audit.screen(read_history(files, settings), settings)
    results = compare.compare(history, settings)
    findings = [*compare.conclusions(results), *audit.suspicions(history)]
    if as_json:
        methods = [result._asdict() for result in results]
        print(json.dumps({"methods": methods, "findings": findings, "reading": history.summary}, indent=2))
    else:
        print(*history.summary, *_tables(results), "", *findings, sep="\n")
    plot_samplers(history, plot, settings.seed % 2**32)
    print(f"{plot} shows where each sampler puts its rows.", file=sys.stderr)


def _tables(results: list["Result"]) -> list[str]:
    lines = []
    for title, part in ("At 0.5", "at_half"), ("At the tuned threshold", "tuned"):
        lines += ["", f"{title:<30}" + "".join(f"{heading:>10}" for heading in HEADINGS)]
        for result in results:
            *rates, cost = getattr(result, part).values()
            cells = "".join(f"{value:>10.3f}" for value in (*rates, result.roc_auc, result.pr_auc))
            lines.append(f"{result.method:<30}{cells}{cost:>10,g}")
    return lines
