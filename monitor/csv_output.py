"""The one writer of CSV results. Text is written so that no spreadsheet runs it as a formula."""

import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

import numpy as np

from monitor.core.batches import STATE_NAMES
from monitor.core.schema import SECOND
from monitor.errors import PlantwatchError

COLUMNS = ("time", "asset", "score", "alarm", "state", "reason")
NO_TIME = np.iinfo(np.int64).min  # Written as an empty cell. It is also NumPy's NaT.

_FORMULA_STARTS = ("=", "+", "-", "@")


@contextmanager
def open_output(path: Path | None) -> Iterator[TextIO]:
    """A draft that reaches `path`, or standard output, only once it is complete."""
    target = path.resolve() if path and (path.is_file() or not path.exists()) else None
    try:
        with TemporaryDirectory(prefix=".plantwatch-", dir=target and target.parent) as folder:
            draft = Path(folder, "draft.csv")
            with draft.open("w", encoding="utf-8", newline="") as out:
                yield out
            if target:
                draft.replace(target)
                return
            # A pipe or a device is written to, never replaced.
            with (
                draft.open("rb") as done,
                path.open("wb") if path else nullcontext(sys.stdout.buffer) as sink,
            ):
                shutil.copyfileobj(done, sink)
                sink.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise PlantwatchError(
            f"cannot write {path or 'the output'}: {error.strerror}; name another file with --out"
        ) from None


def text_cell(text: str) -> str:
    """One CSV cell that stays text. Semicolons and tabs are quoted too, as some locales split on them."""
    if text.startswith(("\t", "\r")) or text.lstrip().startswith(_FORMULA_STARTS):
        text = "'" + text
    if any(mark in text for mark in ',;"\t\r\n'):
        return '"' + text.replace('"', '""') + '"'
    return text


def write_row(out: TextIO, cells: Iterable[str | float | None]) -> None:
    """Write a header, or a row of any other table."""
    written = ("" if c is None else text_cell(c) if isinstance(c, str) else str(c) for c in cells)
    out.write(",".join(written) + "\n")


def write_records(
    out: TextIO,
    *,
    time: np.ndarray,
    asset: Sequence[str] | np.ndarray,
    score: np.ndarray,
    alarm: np.ndarray,
    state: np.ndarray,
    reason: Sequence[str] | np.ndarray,
) -> None:
    """Write rows under COLUMNS. `time` is in microseconds, `asset` holds names, a NaN score is left empty."""
    scores = ["" if value != value else repr(value) for value in score.tolist()]
    verdicts = np.array([f"{flag},{name}" for name in STATE_NAMES for flag in (0, 1)], object)
    columns = time_texts(time), _texts(asset), scores, verdicts[2 * state + alarm].tolist(), _texts(reason)
    if scores:
        out.write("\n".join(map(",".join, zip(*columns, strict=True))) + "\n")


def time_texts(time: np.ndarray) -> list[str]:
    """As `format_time` writes them, for a whole column at once."""
    stamps = time.astype("datetime64[us]")
    texts = np.datetime_as_string(stamps, unit="s", timezone="UTC").astype(object)
    fractional = time % SECOND != 0
    texts[fractional] = np.datetime_as_string(stamps[fractional], timezone="UTC")
    texts[time == NO_TIME] = ""
    return texts.tolist()


def _texts(column: Sequence[str] | np.ndarray) -> list[str]:
    cells = {text: text_cell(text) for text in set(column)}
    return [cells[text] for text in column]
