"""How a command finds and opens the service's state folder."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from monitor.errors import PlantwatchError
from monitor.settings import Settings
from monitor.store.database import connect

State = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The service's state folder.  [default: plantwatch-state]")
]
Config = Annotated[Path | None, typer.Option(metavar="FILE", help="Take the state folder from this file.")]


@contextmanager
def open_state(state: Path | None, config: Path | None) -> Iterator[sqlite3.Connection]:
    if state and config:
        raise PlantwatchError("--state and --config both name the state folder; give only one")
    if config:
        from monitor.config import load_settings

        state = Path(load_settings(config).state)
    state = state or Path(Settings(models={}).state)
    try:
        with closing(connect(state)) as connection:
            yield connection
    except sqlite3.OperationalError as error:
        raise PlantwatchError(f"{state}: {error}; check the folder's permissions and free space") from None
    except UnicodeEncodeError:
        raise PlantwatchError("an argument is not valid UTF-8; check the terminal's encoding") from None
