"""The serve and demo commands."""

import gc
import logging
import os
import signal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.errors import PlantwatchError

if TYPE_CHECKING:
    from monitor.settings import Settings

Listen = Annotated[
    str | None,
    typer.Option(metavar="HOST:PORT", help="For the page and /metrics. By default 127.0.0.1:9464."),
]


def serve(
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A YAML file that describes the plant.")
    ] = None,
    replica: Annotated[
        str | None, typer.Option(metavar="NAME", help="Serve only this replica's topics.")
    ] = None,
    model: Annotated[Path | None, typer.Option(metavar="FOLDER", help="A folder written by `train`.")] = None,
    broker: Annotated[
        str | None, typer.Option(metavar="URL", help="By default mqtt://127.0.0.1:1883.")
    ] = None,
    topic: Annotated[
        list[str] | None, typer.Option(metavar="PATTERN", help="By default 'plant/{asset}'. May be repeated.")
    ] = None,
    state: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For records and alarms. By default plantwatch-state.")
    ] = None,
    listen: Listen = None,
) -> None:
    """Score an MQTT stream, and serve the page and the metrics."""
    if bool(config) == bool(model) or (config and topic):
        raise PlantwatchError("give either --config FILE, or --model FOLDER with its --topic")
    if replica and not config:
        raise PlantwatchError("--replica names a replica in the file given by --config")

    def read_settings() -> "Settings":
        from msgspec.structs import replace

        from monitor.config import check_settings, load_settings
        from monitor.settings import InputSettings, ModelSettings, Settings

        if model:
            inputs = tuple(InputSettings(topic=pattern) for pattern in topic or ["plant/{asset}"])
            settings = Settings(models={model.resolve().name: ModelSettings(path=str(model), inputs=inputs)})
        else:
            settings = load_settings(Path(config or ""), replica)
        settings = replace(
            settings,
            broker=replace(settings.broker, url=broker or settings.broker.url),
            state=str(state or settings.state),
            listen=listen or settings.listen,
        )
        check_settings(settings)
        return settings

    # Nothing is in flight during start-up, so these need no more than to leave, or to be put off.
    signal.signal(signal.SIGTERM, _leave)
    on_hangup = getattr(signal, "SIGHUP", None)
    if on_hangup:
        signal.signal(on_hangup, signal.SIG_IGN)
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")

    from monitor.service import Service

    with Service(read_settings) as service:
        for stopping in (signal.SIGTERM, signal.SIGINT):
            signal.signal(stopping, lambda *_: service.stop())
        if on_hangup:
            signal.signal(on_hangup, lambda *_: service.reload())
        # A batch makes many short-lived objects, and each would hasten a search of all the libraries' own.
        gc.freeze()
        gc.set_threshold(100_000)
        service.run()


def demo(
    seconds: Annotated[int, typer.Option(min=1, max=86_400, metavar="N", help="How long to stream.")] = 90,
    listen: Listen = None,
) -> None:
    """Simulate a plant, train on its history and watch it live. Needs no broker or settings."""
    for stopping in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM), signal.SIGINT):
        signal.signal(stopping, _leave)
    with TemporaryDirectory(prefix="plantwatch-demo-") as folder:
        os.environ.setdefault("MPLCONFIGDIR", folder)  # or the report's plots leave a font cache behind
        from plantwatch.demo.show import run_demo

        run_demo(Path(folder), seconds, listen)


def _leave(*_: object) -> None:
    raise SystemExit(0)
