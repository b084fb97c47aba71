"""The train command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from monitor.errors import PlantwatchError
from plantwatch.commands.options import reading_options

if TYPE_CHECKING:
    from monitor.settings import ReadSettings


def _option(placeholder: str, description: str) -> Any:
    return typer.Option(metavar=placeholder, help=description, show_default=False)


@reading_options()
def train(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="FILE...", help="CSV, Excel, Parquet or JSON Lines.")
    ] = None,
    out: Annotated[
        Path | None, _option("MODEL", "The model folder. An existing one gains a version.")
    ] = None,
    method: Annotated[str | None, _option("NAME", "By default auto; or one such as smote+forest.")] = None,
    cost_miss: Annotated[float | None, _option("N", "What a missed fault costs. By default 10.")] = None,
    cost_false_alarm: Annotated[float | None, _option("N", "What a false alarm costs. By default 1.")] = None,
    false_alarms: Annotated[str | None, _option("RATE", "A budget such as 1/day or 2/week.")] = None,
    keep: Annotated[
        str | None, _option("A,B", "Columns to use though they look like an id or the label.")
    ] = None,
    seed: Annotated[int | None, _option("N", "The same seed gives the same model.")] = None,
    config: Annotated[
        Path | None, _option("FILE", "Settings in YAML. With no FILE, trains each model on its `history`.")
    ] = None,
    dask: Annotated[str | None, _option("ADDRESS", "Train on this Dask scheduler's workers.")] = None,
    *,
    read: "ReadSettings",
) -> None:
    """Train a model on history, with or without labels."""
    from joblib import Parallel, delayed
    from msgspec.structs import asdict

    from offline.cluster import workers
    from plantwatch import api

    options = {name: value for name, value in asdict(read).items() if value} | {
        "method": method,
        "cost_miss": cost_miss,
        "cost_false_alarm": cost_false_alarm,
        "false_alarms": false_alarms,
        "keep": keep,
        "seed": seed,
        "config": config,
    }
    if files and out:
        jobs = {out: files}
    elif config and not files:
        jobs = _listed_history(config, out)
    else:
        raise PlantwatchError("give the history and a model folder: plantwatch train FILE --out MODEL")

    with workers(dask):
        spread = Parallel(n_jobs=-1 if dask and len(jobs) > 1 else 1, return_as="generator")
        for model in spread(delayed(api.train)(data, folder, **options) for folder, data in jobs.items()):
            print(*model.reading, "", *model.summary, *model.findings, "", sep="\n")
            print(f"Saved version {model.version} in {model.report.parents[1]}. Its report: {model.report}")


def _listed_history(config: Path, out: Path | None) -> dict[Path, list[Path]]:
    from monitor.config import load_settings

    jobs = {
        Path(model.path): [Path(file) for file in model.history]
        for model in load_settings(config).models.values()
        if model.history and (out is None or out.resolve() == Path(model.path).resolve())
    }
    if not jobs:
        raise PlantwatchError(f"{config}: no such model lists `history`; add it, or give FILE and --out")
    return jobs
