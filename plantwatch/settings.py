"""Training settings from keyword options, from a settings file, or from both."""

from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from monitor.config import load_settings, raise_problems
from monitor.errors import PlantwatchError
from monitor.settings import ReadSettings, TrainSettings
from monitor.units import parse_duration, parse_rate
from monitor.yaml_file import YamlFile

_TEXT_FORMS: dict[str, Callable[[str], Any]] = {
    "period": parse_duration,
    "false_alarms": parse_rate,
    **dict.fromkeys(["ignore", "keep"], lambda text: [name.strip() for name in text.split(",")]),
}


def with_options(base: TrainSettings, options: Mapping[str, Any]) -> TrainSettings:
    """`base`, with each option that is not None in place of its setting."""
    merged = msgspec.to_builtins(base)
    for name, value in options.items():
        section = merged["read"] if name in ReadSettings.__struct_fields__ else merged
        if name not in section or name == "read":
            known = ", ".join(sorted({*merged, *merged["read"]} - {"read"}))
            raise PlantwatchError(f"there is no option {name!r}; the options are {known}")
        if value is not None:
            section[name] = _plain(name, value)
    try:
        return msgspec.convert(merged, TrainSettings)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).rpartition(" - at `$.")
        cause = cause.replace("Expected `float` >", "give a number above")
        raise PlantwatchError(f"{place.rstrip('`').removeprefix('read.')}: {cause}") from None


def from_file(config: Path, out: Path) -> TrainSettings:
    """A file of training settings alone, or the `training` of the plant's model that lives in `out`."""
    file = YamlFile(config)
    if "models" not in file.keys:
        settings = file.read(TrainSettings)
        raise_problems(file.problems)
        return settings or TrainSettings()
    models = list(load_settings(config).models.values())
    chosen = [model for model in models if Path(model.path).resolve() == out.resolve()] or models
    if any(model.training != chosen[0].training for model in chosen):
        raise PlantwatchError(f"{config}: no model has the path {out}; give one model's path as --out")
    return chosen[0].training or TrainSettings()


def _plain(name: str, value: Any) -> Any:
    if name == "events" and isinstance(value, str | PathLike):
        return str(Path(value).absolute())  # Retraining reads it again, from another folder.
    if isinstance(value, str) and name in _TEXT_FORMS:
        try:
            return _TEXT_FORMS[name](value)
        except ValueError as error:
            raise PlantwatchError(f"{name}: {error}") from None
    return value
