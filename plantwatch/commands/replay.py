"""The replay command."""

from pathlib import Path
from typing import Annotated

import typer

from monitor.settings import BrokerSettings, ReadSettings
from plantwatch.commands.options import LABELS, Files, reading_options

LOCAL_BROKER = BrokerSettings().url
Broker = Annotated[str, typer.Option(metavar="URL", help="Such as mqtt://host:1883 or mqtts://user@host.")]
Topic = Annotated[str, typer.Option(metavar="PATTERN", help="With {signal} each reading is sent alone.")]
Speed = Annotated[
    float | None,
    typer.Option(metavar="N", min=0, help="N times real time. By default as fast as possible, or 1 if live."),
]
Live = Annotated[bool, typer.Option("--live", help="Move the times up to the present.")]
AssetName = Annotated[str | None, typer.Option(metavar="NAME", help="The asset of files that name none.")]
Model = Annotated[Path | None, typer.Option(metavar="FOLDER", help="Read the files as this model's were.")]


@reading_options(without=LABELS)
def replay(
    files: Files,
    broker: Broker = LOCAL_BROKER,
    topic: Topic = "plant/{asset}",
    speed: Speed = None,
    live: Live = False,
    asset_name: AssetName = None,
    model: Model = None,
    *,
    read: ReadSettings,
) -> None:
    """Publish files to a broker, as the plant would have."""
    import msgspec

    from monitor.models import load_version
    from offline.history import Layout
    from offline.replay import replay_files

    stored = load_version(model) if model else None
    like = (stored.model.schema, msgspec.convert(stored.details["layout"], Layout)) if stored else None
    sent = replay_files(
        files,
        BrokerSettings(url=broker),
        topic,
        read=read,
        like=like,
        speed=speed,
        live=live,
        asset_name=asset_name,
    )
    print(f"Published {sent:,} messages.")
