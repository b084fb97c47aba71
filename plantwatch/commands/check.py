"""The check command."""

import os
from pathlib import Path
from typing import Annotated

import typer

from monitor.errors import PlantwatchError


def check(
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="A YAML settings file.")],
    topic: Annotated[
        str | None, typer.Option(metavar="NAME", help="Show how a message on this topic would be read.")
    ] = None,
    payload: Annotated[str | None, typer.Option(metavar="TEXT", help="That message's payload.")] = None,
    payload_file: Annotated[
        typer.FileBinaryRead | None, typer.Option(metavar="FILE", help="Its payload in a file; - is stdin.")
    ] = None,
) -> None:
    """List every problem in a settings file, and show how a message would be read."""
    if (payload is not None) + (payload_file is not None) != (topic is not None):
        raise PlantwatchError("to try a message, give --topic with either --payload or --payload-file")

    from monitor.config import raise_problems
    from monitor.mqtt import MAX_PAYLOAD, parse_url
    from monitor.preflight import inspect, read_message
    from monitor.settings import TrainSettings
    from monitor.yaml_file import YamlFile

    file = YamlFile(config)
    if topic is None and "models" not in file.keys and set(file.keys) & set(TrainSettings.__struct_fields__):
        file.read(TrainSettings)
        raise_problems(file.problems)
        print(f"{config} holds valid training settings.")
        return
    settings, schemas = inspect(file)
    if topic is not None:
        content = payload_file.read(MAX_PAYLOAD + 1) if payload_file else os.fsencode(payload or "")
        for line in read_message(settings, schemas, topic, content):
            print(line)
        return
    print(f"{config} is valid. Broker: {parse_url(settings.broker.url)}")
    for name, model in settings.models.items():
        print(f"Model {name}: {', '.join(schemas[name].names)}")
        for one in model.inputs:
            print(f"  from {one.topic}" + (f" (replica {one.replica})" if one.replica else ""))
