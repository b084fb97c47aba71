"""The model folder: numbered, immutable versions and a pointer to the current one."""

import hashlib
import io
import os
import shutil
import time
import uuid
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from monitor.core.batches import Records
from monitor.core.model import Model
from monitor.errors import PlantwatchError
from monitor.units import DAY

FORMAT = 1
POINTER = "current"  # The versions that have been current, one a line, the present one last.
MANIFEST = "manifest.json"
ARRAYS = "arrays.npz"
REPORT = "report.html"
CHECK_ROWS = 200


class Manifest(msgspec.Struct, kw_only=True):
    format: int
    trained_at: float
    sha256: dict[str, str]  # of the model, the details and the arrays' file
    model: msgspec.Raw
    details: msgspec.Raw


@dataclass(frozen=True)
class Version:
    number: int
    path: Path
    model: Model
    trained_at: float
    details: dict[str, Any]
    check: Records


def versions(folder: Path) -> list[int]:
    return sorted(
        int(path.parent.name) for path in folder.glob(f"*/{MANIFEST}") if path.parent.name.isdecimal()
    )


def current_version(folder: Path) -> int:
    return _promotions(folder)[-1]


def save_version(
    folder: Path,
    model: Model,
    *,
    check: Records,
    details: dict[str, Any],
    files: Mapping[str, bytes] = {},
    promote: bool = True,
) -> int:
    """Add a version. It is written aside, read back and only then renamed, so a crash leaves no half."""
    draft = folder / f".draft-{uuid.uuid4().hex}"
    try:
        draft.mkdir(parents=True)
        _sweep_drafts(folder)
        for name, content in {**files, **_encode(model, check, details)}.items():
            _write(draft / name, content)
        _read(draft, 0)
        number = _number(draft)
    except OSError as error:
        raise PlantwatchError(f"{folder}: cannot write a model here ({error.strerror})") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    if promote:
        _point(folder, number)
    return number


def load_version(folder: Path, version: int | None = None) -> Version:
    """Load a version, by default the current one, after verifying its hashes and check rows."""
    number = current_version(folder) if version is None else version
    path = folder / str(number)
    if not path.is_dir():
        known = ", ".join(map(str, versions(folder))) or "none"
        raise PlantwatchError(f"{folder}: there is no version {number}; its versions are: {known}")
    try:
        return _read(path, number)
    except (OSError, ValueError, KeyError, zipfile.BadZipFile, msgspec.MsgspecError) as error:
        raise PlantwatchError(
            f"{path}: the model is damaged ({error}); use `plantwatch models rollback` or train again"
        ) from error


def promote(folder: Path, version: int) -> None:
    load_version(folder, version)
    _point(folder, version)


def rollback(folder: Path) -> int:
    """Make the version that was current before this one current again."""
    earlier = _promotions(folder)[:-1]
    if not earlier:
        raise PlantwatchError(
            f"{folder}: no version was current before this one; see `plantwatch models list`"
        )
    load_version(folder, earlier[-1])
    _write_pointer(folder, earlier)
    return earlier[-1]


def _sweep_drafts(folder: Path) -> None:
    """Remove what killed trainings left. A recent draft may be a running one's."""
    for draft in folder.glob(".draft-*"):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > DAY:
                shutil.rmtree(draft)


def _promotions(folder: Path) -> list[int]:
    try:
        numbers = [int(line) for line in (folder / POINTER).read_text().split()]
    except (OSError, ValueError):
        numbers = []
    if numbers:
        return numbers
    if versions(folder):
        raise PlantwatchError(f"{folder}: no version is current; choose one with `plantwatch models promote`")
    if folder.is_file():
        raise PlantwatchError(f"{folder}: this is a file; a model is a folder written by `plantwatch train`")
    raise PlantwatchError(f"{folder}: no model here; make one with `plantwatch train FILE --out {folder}`")


def _point(folder: Path, number: int) -> None:
    try:
        earlier = _promotions(folder)
    except PlantwatchError:
        earlier = []
    if earlier[-1:] != [number]:
        _write_pointer(folder, [*earlier, number])


def _write_pointer(folder: Path, numbers: list[int]) -> None:
    draft = folder / f".{POINTER}-{uuid.uuid4().hex}"
    _write(draft, "".join(f"{number}\n" for number in numbers).encode())
    draft.replace(folder / POINTER)


def _write(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _number(draft: Path) -> int:
    """Give the draft the next free number, also while another process does the same."""
    number = max(versions(draft.parent), default=0) + 1
    while True:
        target = draft.with_name(str(number))
        try:
            draft.rename(target)
        except OSError:
            if not target.exists():
                raise
            number += 1
        else:
            return number


def _check_scores(model: Model, check: Records) -> np.ndarray:
    memory = np.zeros((int(check.asset.max(initial=0)) + 1, model.detector.memory_size))
    return model.detector.detect(memory, check).score


def _encode(model: Model, check: Records, details: dict[str, Any]) -> dict[str, bytes]:
    arrays: dict[str, Any] = {}

    def set_aside(value: np.ndarray | np.generic) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        name = f"model_{len(arrays)}"
        arrays[name] = value
        return {"array": name}

    encoded = msgspec.json.encode(model, enc_hook=set_aside)
    check = Records(*(column[:CHECK_ROWS].copy() for column in check))
    arrays |= {f"check_{name}": column for name, column in check._asdict().items()}
    archive = io.BytesIO()
    np.savez_compressed(archive, check_score=_check_scores(model, check), **arrays)
    manifest = Manifest(
        format=FORMAT,
        trained_at=time.time(),
        sha256={},
        model=msgspec.Raw(encoded),
        details=msgspec.Raw(msgspec.json.encode(details, enc_hook=lambda scalar: scalar.item())),
    )
    manifest.sha256 = _hashes(manifest, archive.getvalue())
    return {ARRAYS: archive.getvalue(), MANIFEST: msgspec.json.format(msgspec.json.encode(manifest))}


def _hashes(manifest: Manifest, archive: bytes) -> dict[str, str]:
    """JSON is hashed without its white space, which a checkout on another system may change."""
    model, details = (msgspec.json.format(part, indent=-1) for part in (manifest.model, manifest.details))
    parts = {"model": model, "details": details, ARRAYS: archive}
    return {name: hashlib.sha256(content).hexdigest() for name, content in parts.items()}


def _read(path: Path, number: int) -> Version:
    text = (path / MANIFEST).read_bytes()
    if (found := msgspec.json.decode(text, type=_Format).format) > FORMAT:
        raise PlantwatchError(
            f"{path}: model format {found} is newer than this release reads; upgrade plantwatch"
        )
    manifest = msgspec.json.decode(text, type=Manifest)
    archive = (path / ARRAYS).read_bytes()
    for name, digest in _hashes(manifest, archive).items():
        if digest != manifest.sha256.get(name):
            raise ValueError(f"`{name}` does not match its hash")
    arrays = dict(np.load(io.BytesIO(archive), allow_pickle=False))
    model = msgspec.json.decode(manifest.model, type=Model, dec_hook=lambda _, stub: arrays[stub["array"]])
    check = Records(*(arrays[f"check_{name}"] for name in Records._fields))
    if not np.allclose(
        _check_scores(model, check), arrays["check_score"], rtol=1e-6, atol=1e-9, equal_nan=True
    ):
        raise ValueError("its check rows score differently than they did in training")
    return Version(number, path, model, manifest.trained_at, msgspec.json.decode(manifest.details), check)


class _Format(msgspec.Struct):
    format: int
