"""How columns and tags are recognised by name."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import lru_cache

_UNIT = re.compile(r"(.+?)\s*[\[(]([^\[\]()]*)[\])]")


@lru_cache(maxsize=1 << 16)
def key(name: str) -> str:
    """Equal for names that differ only in case, spacing and underscores."""
    return re.sub(r"[\s_\u200b\ufeff]", "", unicodedata.normalize("NFKC", name)).casefold()


def _keys(names: str) -> tuple[str, ...]:
    return tuple(map(key, names.split()))


# In each list an earlier name is preferred to a later one.
TIME = _keys(
    "time timestamp datetime date/time t_stamp ts timestring epoch date t zeit zeitstempel datum uhrzeit "
    "fecha hora heure 时间 日期 时间戳"
)
TAG = _keys(
    "_field tag tagname tagpath path varname signal signalname variable point pointname tagid sensor "
    "sensorname sensorid metric parameter attribute channel item name measurement 位号 标签 变量名 测点"
)
VALUE = _keys("value varvalue tagvalue val reading wert messwert valor valeur 值 数值")
TYPED_VALUES = _keys("floatvalue intvalue stringvalue")
QUALITY = _keys("quality qualitycode validity dataintegrity isgood good status statuscode qualität 质量")
UNIT = _keys("unit units uom engunits einheit 单位")
NOTES = _keys("comment comments note notes remark remarks description annotation bemerkung kommentar 备注")
LABEL = _keys("label labels anomaly is_anomaly fault is_fault faulty incident")
BOOKKEEPING = _keys("result table _start _stop datevalue checksum questionable substituted annotated")


def natural(name: str) -> list[str]:
    """A key by which T2 sorts before T10."""
    return [part.zfill(20) if part.isdecimal() else part for part in [*re.split(r"(\d+)", key(name)), name]]


def split_unit(name: str) -> tuple[str, str]:
    found = _UNIT.fullmatch(name)
    return (found[1], found[2]) if found else (name, "")


def find(name: str, names: Sequence[str]) -> int | None:
    """Where `name` stands. A unit in brackets may be absent on one side, but may not differ."""
    if name in names:
        return names.index(name)
    wanted, bare = key(name), key(split_unit(name)[0])
    same = [at for at, other in enumerate(names) if key(other) == wanted] or [
        at for at, other in enumerate(names) if key(other) == bare or key(split_unit(other)[0]) == wanted
    ]
    return same[0] if len(same) == 1 else None


def listed(names: Iterable[str], most: int = 8) -> str:
    shown = [name if len(name) <= 60 else name[:57] + "..." for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def suggest(name: str, names: Sequence[str]) -> str:
    close = get_close_matches(name, names, 1)
    return f"did you mean {close[0]!r}?" if close else f"it has {listed(filter(None, names))}"


def counted(count: int, noun: str) -> str:
    """`noun` may mark the place of its plural's s, as in `row{s} of notes`."""
    return f"{count:,} " + (noun if "{s}" in noun else noun + "{s}").replace("{s}", "" if count == 1 else "s")
