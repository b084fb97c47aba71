"""The simulate command."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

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
    period: Annotated[str, typer.Option(metavar="DURATION", help="The spacing of acid's records.")] = "3min",
) -> None:
    """Write simulated, labelled history to try plantwatch on."""
    import numpy as np

    from offline.simulate import acid, shifts

    make = partial(acid, period=_period(period)) if plant == "acid" else partial(shifts)
    frame = make(rows, seed) if rows else make(seed=seed)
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
