"""Reads YAML into settings. The setting's type decides what a word means, so `no` and `007` can be names."""

import difflib
import math
import os
from pathlib import Path
from typing import Any, TypeVar

import yaml
from msgspec import inspect as types

from monitor.errors import PlantwatchError
from monitor.units import parse_duration, parse_rate

MAX_BYTES = 4 << 20
MAX_VALUES = 500_000  # with every alias written out
_BOOLEANS = dict.fromkeys(["true", "yes", "on"], True) | dict.fromkeys(["false", "no", "off"], False)
_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"
_WRONG = object()  # stands in for what could not be read; the reason is already noted
Result = TypeVar("Result")


class YamlFile:
    """Collects problems instead of stopping at the first. None quotes a line, which may hold a password."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._problems: list[tuple[int, str]] = []
        self._lines: dict[str, int] = {}
        self._unreadable: set[str] = set()
        self._count = 0
        try:
            with path.open("rb") as file:
                content = file.read(MAX_BYTES + 1)
            if len(content) > MAX_BYTES:
                raise PlantwatchError(f"{path}: larger than {MAX_BYTES >> 20} MiB; is it a settings file?")
            self._root = yaml.compose(content, yaml.SafeLoader)
        except OSError as error:
            raise PlantwatchError(f"{path}: {error.strerror}; give the path of a YAML file") from None
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise PlantwatchError(f"{path}:{line}: {_syntax_advice(error)}") from None
        except yaml.YAMLError:
            raise PlantwatchError(f"{path}: not plain text; save it as UTF-8") from None
        except (RecursionError, ValueError, OverflowError):
            raise PlantwatchError(f"{path}: nested too deeply, or not YAML") from None

    @property
    def keys(self) -> list[str]:
        root = self._root
        return [str(key.value) for key, _ in root.value] if isinstance(root, yaml.MappingNode) else []

    def read(self, kind: type[Result]) -> Result | None:
        """As much as could be read: a wrong value is left at its default. None if nothing could."""
        root = self._root or yaml.MappingNode("", [], yaml.Mark("", 0, 0, 0, None, 0))
        value = self._convert(root, types.type_info(kind), "")
        return None if value is _WRONG else value

    def note(self, problem: str) -> None:
        """Add a problem that starts with its key, such as `broker.url: ...`, unless that was unreadable."""
        if (key := problem.partition(": ")[0]) in self._unreadable:
            return
        while key and key not in self._lines:
            key = key[:-1]
        self._problems.append((self._lines.get(key, 1), problem))

    @property
    def problems(self) -> list[str]:
        return [f"{self.path}:{line}: {text}" for line, text in sorted(dict.fromkeys(self._problems))]

    def _wrong(self, node: yaml.Node, key: str, cause: str) -> Any:
        self._unreadable.add(key)
        self._problems.append((node.start_mark.line + 1, f"{key}: {cause}" if key else cause))
        return _WRONG

    def _tally(self) -> None:
        self._count += 1
        if self._count > MAX_VALUES:
            raise PlantwatchError(f"{self.path}: its aliases make more than {MAX_VALUES:,} values")

    def _convert(self, node: yaml.Node, kind: types.Type, key: str, text_form: str = "") -> Any:
        self._tally()
        self._lines.setdefault(key, node.start_mark.line + 1)
        match kind:
            case types.Metadata():
                return self._convert(node, kind.type, key, (kind.extra or {}).get("text", ""))
            case types.UnionType():
                return None if node.tag == _NULL else self._convert(node, kind.types[0], key)
            case types.StructType():
                return self._section(node, kind, key)
            case types.DictType():
                entries = self._entries(node, key) or {}
                self._lines |= {f"{key}.{n}": label.start_mark.line + 1 for n, (label, _) in entries.items()}
                values = {n: self._convert(v, kind.value_type, f"{key}.{n}") for n, (_, v) in entries.items()}
                return {name: value for name, value in values.items() if value is not _WRONG}
            case types.VarTupleType():
                return self._list(node, kind.item_type, key)
        if not isinstance(node, yaml.ScalarNode):
            return self._wrong(node, key, "expected one value; put quotes around one that starts with { or [")
        if node.tag == _NULL or not node.value.strip():
            return self._wrong(node, key, "has no value; put quotes around one that starts with #")
        try:
            return self._scalar(node.value, kind, text_form)
        except ValueError as error:
            return self._wrong(node, key, str(error))

    def _list(self, node: yaml.Node, kind: types.Type, key: str) -> Any:
        """One item needs no list around it."""
        nodes = node.value if isinstance(node, yaml.SequenceNode) else [] if node.tag == _NULL else [node]
        items = tuple(self._convert(item, kind, f"{key}[{index}]") for index, item in enumerate(nodes))
        return _WRONG if _WRONG in items else items

    def _section(self, node: yaml.Node, kind: types.StructType, key: str) -> Any:
        if (entries := self._entries(node, key)) is None:
            return _WRONG
        fields, values, prefix = {field.name: field for field in kind.fields}, {}, f"{key}." if key else ""
        for name, (label, value) in entries.items():
            if name not in fields:
                name = name.partition(":")[0]  # What follows may be a value typed without its space.
                self._wrong(label, prefix + name, _unknown_key_advice(name, list(fields)))
                continue
            self._lines[prefix + name] = label.start_mark.line + 1
            if (converted := self._convert(value, fields[name].type, prefix + name)) is not _WRONG:
                values[name] = converted
        for name, field in fields.items():
            if field.required and name not in values:
                if name not in entries:
                    self._wrong(node, prefix + name, "is required; add it")
                # Left empty, so that the rest of the section is still checked.
                values[name] = {} if isinstance(field.type, types.DictType) else ""
        return kind.cls(**values)

    def _entries(
        self, node: yaml.Node, key: str, depth: int = 0
    ) -> dict[str, tuple[yaml.Node, yaml.Node]] | None:
        """A mapping's key and value nodes by name, with those merged in by `<<`."""
        if node.tag == _NULL:
            return {}
        if not isinstance(node, yaml.MappingNode) or depth > 20:
            self._wrong(node, key, "expected lines of `key: value`, with a plain space after each colon")
            return None
        merged: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for label, value in node.value:
            self._tally()
            if label.tag == _MERGE:
                for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    merged = (self._entries(source, key, depth + 1) or {}) | merged
            elif not isinstance(label, yaml.ScalarNode):
                self._wrong(label, key, "put quotes around a key or value that starts with { or [")
            elif label.value in own:
                first = own[label.value][0].start_mark.line + 1
                self._wrong(
                    label, f"{key}.{label.value}".lstrip("."), f"already set on line {first}; keep one"
                )
            else:
                own[label.value] = label, value
        return merged | own

    def _scalar(self, text: str, kind: types.Type, text_form: str) -> Any:
        match kind:
            case types.BoolType():
                if text.lower() not in _BOOLEANS:
                    raise ValueError(f"{text!r} is neither true nor false")
                return _BOOLEANS[text.lower()]
            case types.LiteralType():
                if text.lower() not in kind.values:
                    raise ValueError(f"{text!r} is not one of {', '.join(map(repr, kind.values))}")
                return text.lower()
            case types.IntType() | types.FloatType():
                return _number(text, kind, text_form)
        if text_form != "path":
            return text
        if not text.isprintable():
            raise ValueError("holds a control character; put a Windows path in single quotes")
        return str(self.path.absolute().parent / os.path.expanduser(text))  # noqa: PTH111 (never raises)


def _number(text: str, kind: types.IntType | types.FloatType, text_form: str) -> float:
    whole = isinstance(kind, types.IntType)
    if text_form:
        value = (parse_duration if text_form == "duration" else parse_rate)(text)
    else:
        try:
            value = int(text) if whole else float(text)
        except ValueError:
            raise ValueError(f"{text!r} is not a {'whole number' if whole else 'number like 1.5'}") from None
    if not abs(value) < (1e11 if text_form or whole else math.inf):
        raise ValueError(f"{text!r} is too large")
    if kind.gt is not None and value <= kind.gt:
        raise ValueError(f"must be above {kind.gt}")
    if kind.ge is not None and value < kind.ge:
        raise ValueError(f"must be at least {kind.ge}")
    return value


def _unknown_key_advice(name: str, known: list[str]) -> str:
    if name == "password":
        return "a password does not belong in this file; use password_env or password_file"
    if name in known:
        return "put a space after the colon"
    close = difflib.get_close_matches(name.lower(), known, 1)
    return f"unknown key; {f'did you mean {close[0]}?' if close else 'the keys here are ' + ', '.join(known)}"


def _syntax_advice(error: yaml.MarkedYAMLError) -> str:
    problem = error.problem or ""
    if "'\\t'" in problem:
        return "YAML allows no tabs here; use spaces"
    if "another document" in problem:
        return "the file holds a second document; remove the `---`"
    if "escape" in problem or "double-quoted" in (error.context or ""):
        return "a text in double quotes is not closed, or holds a backslash; use single quotes"
    if "alias" in problem + (error.context or ""):
        return "no anchor of that name is defined above; put quotes around a value that starts with *"
    return f"not valid YAML ({problem}); check the indentation, and quote values that hold {{, [ or `: `"
