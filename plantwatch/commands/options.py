"""The options that say how to read history, shared by every command that reads it."""

import functools
import inspect
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from monitor.errors import PlantwatchError
from monitor.units import parse_duration

Command = Callable[..., None]
Files = Annotated[list[Path], typer.Argument(metavar="FILE...", help="CSV, Excel, Parquet or JSON Lines.")]
ModelFolder = Annotated[Path, typer.Argument(metavar="MODEL", help="A folder written by `train`.")]


class DateOrder(StrEnum):
    DMY = "dmy"
    MDY = "mdy"
    YMD = "ymd"


class DecimalMark(StrEnum):
    POINT = "."
    COMMA = ","


# Field of ReadSettings: its type on the command line, its placeholder and its help.
_OPTIONS: dict[str, tuple[Any, str | None, str]] = {
    "label": (str, "COL", "The column that marks faults."),
    "positive": (str, "WORD", "The label that means a fault; several may be joined by commas."),
    "events": (Path, "FILE", "Faults as rows of start, end and optionally asset and kind."),
    "time": (str, "COL", "The time column, or DATE,TIME for two. Usually found without this."),
    "period": (str, "DURATION", "The spacing of records, such as 3min."),
    "asset": (str, "COL", "The column that names each row's line, unit or crew."),
    "ignore": (list[str], "A,B", "Columns or tags to leave out."),
    "independent": (bool, None, "Judge rows one by one, even if they have times."),
    "timezone": (str, "ZONE", "The zone of times that name none, such as Europe/Berlin. By default UTC."),
    "encoding": (str, "NAME", "For text that is not UTF-8 or UTF-16, such as cp1252 or gbk."),
    "date_order": (DateOrder, None, "Whether 01/02/2026 has the day or the month first."),
    "decimal": (DecimalMark, None, "The decimal mark, where 1,234 could be read both ways."),
}
LABELS = ("label", "positive", "events")


def reading_options(*, without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Replace a command's keyword `read: ReadSettings` by one option for each of its fields."""
    names = [name for name in _OPTIONS if name not in without]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_options(**arguments: Any) -> None:
            from monitor.settings import ReadSettings

            given = {name: arguments.pop(name) for name in names}
            fields = {name: _setting(name, value) for name, value in given.items() if value}
            command(**arguments, read=ReadSettings(**fields))

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "read"]
        parameters = [*own, *map(_parameter, names)]
        with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_options.__annotations__ = {p.name: p.annotation for p in parameters}
        return with_options

    return decorate


def _parameter(name: str) -> inspect.Parameter:
    kind, placeholder, description = _OPTIONS[name]
    option = typer.Option("--" + name.replace("_", "-"), metavar=placeholder, help=description)
    annotation: Any = Annotated[kind | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _setting(name: str, value: Any) -> Any:
    if name == "ignore":
        return tuple(part.strip() for listed in value for part in listed.split(",") if part.strip())
    if name == "events":  # Retraining reads it again, from another folder.
        return str(value.absolute())
    if name == "period":
        try:
            return parse_duration(value)
        except ValueError as error:
            raise PlantwatchError(f"--period: {error}") from None
    return value if isinstance(value, bool) else str(value)
