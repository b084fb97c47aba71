"""The replay command."""

from typing import Annotated

import typer

from monitor.settings import BrokerSettings, ReadSettings
from plantwatch.commands.options import LABELS, Files, reading_options


@reading_options(without=LABELS)
def replay(
    files: Files,
    broker: Annotated[str, typer.Option(metavar="URL")] = BrokerSettings().url,
    topic: Annotated[str, typer.Option(metavar="PATTERN")] = "plant/{asset}",
    speed: Annotated[float | None, typer.Option(metavar="N", min=0)] = None,
    live: Annotated[bool, typer.Option("--live")] = False,
    *,
    read: ReadSettings,
) -> None:
    """Publish files to a broker, as the plant would have."""
    from offline.replay import replay_files

    sent = replay_files(files, BrokerSettings(url=broker), topic, read=read, speed=speed, live=live)
    print(f"Published {sent:,} messages.")
