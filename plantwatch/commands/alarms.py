"""The operator's commands. They work on the state folder, whether or not the service is running."""

import json
import sqlite3
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from monitor.store import journal
from plantwatch.commands.state import Config, State, open_state

HEADER = ("ID", "ASSET", "START", "END", "STATUS", "REASON AND NOTE")

app = typer.Typer(help="List, acknowledge, shelve and judge alarms.", no_args_is_help=True)

Ids = Annotated[list[int], typer.Argument(metavar="ID...", help="Numbers that `alarms list` shows.")]
Asset = Annotated[str, typer.Argument(metavar="ASSET", help="The asset's name.")]
Note = Annotated[str, typer.Option(help="What was found.")]


@app.command("list")
def list_alarms(
    asset: Annotated[str | None, typer.Option(help="Only this asset's.")] = None,
    active: Annotated[bool, typer.Option("--active", help="Only those that have not cleared.")] = False,
    unjudged: Annotated[bool, typer.Option("--unjudged", help="Only those without a verdict.")] = False,
    limit: Annotated[int, typer.Option(min=1, max=10**9, help="At most this many.")] = 50,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    state: State = None,
    config: Config = None,
) -> None:
    """Show the journal, newest first, and the shelves in force."""
    with open_state(state, config) as connection:
        found = journal.list_alarms(
            connection, asset=asset, active=active, unjudged=unjudged, limit=limit + 1
        )
        shelves = journal.active_shelves(connection, time.time())
    entries = [journal.describe(alarm) for alarm in found[:limit]]
    if as_json:
        print(json.dumps(entries, indent=2))
    elif entries:
        _print_table([HEADER, *map(_cells, entries)])
    else:
        typer.echo("No alarms.", err=True)
    if len(found) > limit:
        typer.echo(f"These are the newest {limit}; raise --limit for more.", err=True)
    for name, shelf in shelves.items():
        if asset in (None, name):
            typer.echo(_shelf_line(name, shelf), err=True)


@app.command()
def ack(ids: Ids, state: State = None, config: Config = None) -> None:
    """Acknowledge alarms: someone has seen them."""
    with open_state(state, config) as connection:
        for alarm in _find_all(connection, ids):
            _report(journal.acknowledge(connection, alarm.id, now=time.time()), "acknowledged")


@app.command()
def confirm(ids: Ids, note: Note = "", state: State = None, config: Config = None) -> None:
    """Judge alarms to be real faults."""
    _judge(ids, "confirmed", note, state, config)


@app.command()
def dismiss(ids: Ids, note: Note = "", state: State = None, config: Config = None) -> None:
    """Judge alarms to be false, or withdraw a missed fault."""
    _judge(ids, "dismissed", note, state, config)


@app.command()
def missed(
    asset: Asset,
    start: Annotated[str, typer.Option(metavar="TIME", help="With its zone, like 2026-03-01T14:30+02:00.")],
    end: Annotated[str, typer.Option(metavar="TIME", help="When the fault was over.")],
    note: Note = "",
    state: State = None,
    config: Config = None,
) -> None:
    """Report a fault that raised no alarm."""
    with open_state(state, config) as connection:
        entry = journal.report_missed(connection, asset, start, end, note, now=time.time())
    _report(entry, "recorded as a missed fault")


@app.command()
def shelve(
    asset: Asset,
    duration: Annotated[str, typer.Option("--for", metavar="DURATION", help="Like 30min, 8h or 7d.")],
    reason: Annotated[str, typer.Option(help="Why, for the next shift.")],
    state: State = None,
    config: Config = None,
) -> None:
    """Silence an asset's alarms for a time. They are still evaluated and recorded."""
    with open_state(state, config) as connection:
        print(_shelf_line(asset, journal.shelve(connection, asset, duration, reason, now=time.time())))


@app.command()
def unshelve(asset: Asset, state: State = None, config: Config = None) -> None:
    """End an asset's shelf early."""
    with open_state(state, config) as connection:
        journal.unshelve(connection, asset)
    print(f"{_printable(asset)} is not shelved now")


def _find_all(connection: sqlite3.Connection, ids: list[int]) -> list[journal.Alarm]:
    """Before any change, so that one mistyped number changes nothing."""
    return [journal.find_alarm(connection, alarm_id) for alarm_id in ids]


def _judge(
    ids: list[int], verdict: journal.Verdict, note: str, state: Path | None, config: Path | None
) -> None:
    with open_state(state, config) as connection:
        for alarm in _find_all(connection, ids):
            _report(journal.judge(connection, alarm.id, verdict, note, now=time.time()), verdict)


def _report(alarm: journal.Alarm, outcome: str) -> None:
    print(f"{alarm.id} on {_printable(alarm.asset)}: {outcome}")


def _shelf_line(asset: str, shelf: journal.Shelf) -> str:
    return _printable(f"{asset} is shelved until {journal.format_clock(shelf.ends_at)}: {shelf.reason}")


def _cells(entry: dict[str, Any]) -> tuple[str, ...]:
    if entry["kind"] == "missed":
        status = "missed fault" if entry["verdict"] == "confirmed" else "withdrawn"
    else:
        status = entry["verdict"] or ("acknowledged" if entry["acknowledged_at"] else "new")
    return (
        str(entry["id"]),
        _printable(entry["asset"]),
        _to_second(entry["start"]),
        _to_second(entry["end"]) if entry["end"] else "active",
        status + (", shelved" if entry["shelved"] else ""),
        _printable(" | ".join(filter(None, (entry["reason"], entry["note"])))),
    )


def _to_second(moment: str) -> str:
    return moment[:19] + "Z"


def _print_table(rows: list[tuple[str, ...]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def _printable(text: str) -> str:
    """Names come from the network, and must not steer the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
