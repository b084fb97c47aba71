"""The simulate command."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from monitor.errors import PlantwatchError

MAX_ROWS = 20_000_000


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
) -> None:
    """Write simulated, labelled history to try plantwatch on."""
    import numpy as np

    from offline.simulate import acid, shifts

    make = acid if plant == "acid" else shifts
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
