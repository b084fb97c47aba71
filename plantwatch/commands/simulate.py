"""The simulate command."""

import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from monitor.errors import PlantwatchError
from monitor.units import parse_duration

MAX_ROWS = 10_000_000
LONGEST_PERIOD = 3600


def simulate(
    plant: Annotated[
        Literal["acid", "shifts"],
        typer.Argument(
            help="acid: three flows with ratio faults. shifts: shift records with rare incidents."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.")],
    rows: Annotated[
        int | None, typer.Option(min=1, max=MAX_ROWS, help="By default 1,440 for acid and 5,000 for shifts.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same file.")] = 0,
    period: Annotated[
        str | None, typer.Option(metavar="DURATION", help="acid: the spacing of records. By default 3min.")
    ] = None,
    start: Annotated[
        datetime | None, typer.Option(metavar="DATE", help="acid: the first record's time, in UTC.")
    ] = None,
    recipe: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="CATALYST ACID", help="acid: flows per unit of slurry. By default 0.06 0.35."),
    ] = None,
    no_faults: Annotated[bool, typer.Option("--no-faults", help="acid: normal running only.")] = False,
) -> None:
    """Write simulated, labelled history to try plantwatch on."""
    import numpy as np

    from offline.simulate import acid, shifts

    given: dict[str, Any] = {
        "period": period and _period(period),
        "start": start and start.replace(tzinfo=UTC),
        "recipe": recipe,
        "faults": [] if no_faults else None,
    }
    options = {name: value for name, value in given.items() if value not in (None, "")}
    if plant == "shifts" and options:
        raise PlantwatchError("shifts takes only --out, --rows and --seed; the other options are for acid")
    if rows:
        options["rows"] = rows
    frame = acid(seed=seed, **options) if plant == "acid" else shifts(seed=seed, **options)
    if "time" in frame:
        frame["time"] = np.datetime_as_string(frame["time"].to_numpy("datetime64[s]"), timezone="UTC")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        frame.to_csv(out, index=False)
    except OSError as error:
        raise PlantwatchError(f"{out}: {error.strerror}; choose another --out") from error
    label = frame.columns[-1]
    print(f"{out}: {len(frame):,} simulated rows, {frame[label].sum():,} with {label} = 1", file=sys.stderr)


def _period(text: str) -> float:
    try:
        seconds = parse_duration(text)
    except ValueError as error:
        raise PlantwatchError(f"--period: {error}") from None
    if not (seconds.is_integer() and 1 <= seconds <= LONGEST_PERIOD):
        raise PlantwatchError(f"--period: {text} cannot be simulated; give whole seconds from 1s to 1h")
    return seconds
