"""Topic patterns such as `plant/{asset}/{signal}`, and the MQTT filters they become."""

import re
from collections.abc import Iterable
from itertools import zip_longest
from urllib.parse import quote, unquote

PLACEHOLDER = re.compile(r"\{(asset|signal)\}")
MAX_PATTERN = 1000
# Brokers hang up on control characters and Unicode's non-characters.
_FORBIDDEN = "\x00-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef" + "".join(
    chr(plane << 16 | last) for plane in range(17) for last in (0xFFFE, 0xFFFF)
)
_UNSAFE = re.compile(f"[/+#{_FORBIDDEN}]|^\\$|%(?=[0-9A-Fa-f]{{2}})")


def fill_topic(pattern: str, asset: str = "", signal: str = "") -> str:
    """The topic for these names. Whatever would add a level or a wildcard is percent-encoded."""
    names = {"asset": asset, "signal": signal}
    return PLACEHOLDER.sub(lambda found: _UNSAFE.sub(_escape, names[found[1]]), pattern)


def _escape(found: re.Match[str]) -> str:
    return quote(found[0], safe="", errors="replace")


def pattern_problem(pattern: str, *, wildcards: bool = True) -> str | None:
    """What is wrong with a pattern. One that is published to may hold no wildcards."""
    levels = pattern.split("/")
    if not 0 < len(pattern) <= MAX_PATTERN or re.search(f"[{_FORBIDDEN}]", pattern):
        return f"a topic has 1 to {MAX_PATTERN} characters and no control characters"
    if levels[0] in ("$share", "$queue"):
        return (
            "a shared subscription deals one asset's readings out to several services; "
            "give each replica its own topics instead"
        )
    if re.search("[{}]", PLACEHOLDER.sub("", pattern)):
        return "only {asset} and {signal} may stand in braces"
    if "}{" in pattern or any(len(PLACEHOLDER.findall(level)) > 2 for level in levels):
        return "a level may hold two placeholders at most, with some text between them"
    if not wildcards and re.search("[+#]", pattern):
        return "a topic that is published to cannot hold + or #"
    if "#" in levels[:-1] or any(len(level) > 1 and re.search("[+#]", level) for level in levels):
        return "+ must be a whole level, and # the whole last level"
    return None


class TopicPattern:
    def __init__(self, pattern: str) -> None:
        levels = pattern.split("/")
        self.filter = "/".join("+" if PLACEHOLDER.search(level) else level for level in levels)
        self.subscription = self.filter
        self._kinds = PLACEHOLDER.findall(pattern)
        rest = levels[-1] == "#"
        fixed = "/".join(map(_level_expression, levels[:-1] if rest else levels))
        self._expression = re.compile(".*" if pattern == "#" else fixed + "(?:/.*)?" * rest, re.DOTALL)

    def match(self, topic: str) -> dict[str, str] | None:
        """The names in a topic, by placeholder. A repeated placeholder's parts are joined with `/`."""
        if not (found := self._expression.fullmatch(topic)):
            return None
        parts: dict[str, list[str]] = {}
        for kind, text in zip(self._kinds, found.groups(), strict=True):
            parts.setdefault(kind, []).append(unquote(text))
        return {kind: "/".join(texts) for kind, texts in parts.items()}


def _level_expression(level: str) -> str:
    return "[^/]*" if level == "+" else "([^/]*)".join(map(re.escape, PLACEHOLDER.split(level)[::2]))


def overlap(first: str, second: str) -> bool:
    """Whether some topic matches both filters."""
    if first.startswith("$") != second.startswith("$"):
        return False
    for one, other in zip_longest(first.split("/"), second.split("/")):
        if "#" in (one, other):
            return True
        if None in (one, other) or (one != other and "+" not in (one, other)):
            return False
    return True


def cover(first: str, second: str) -> str:
    """The narrowest filter that matches all that either does."""
    levels: list[str] = []
    for one, other in zip_longest(first.split("/"), second.split("/"), fillvalue="#"):
        if "#" in (one, other):
            return "/".join([*levels, "#"])
        levels.append(one if one == other else "+")
    return "/".join(levels)


def disjoint(filters: Iterable[str]) -> list[str]:
    """Filters that match as much, but no topic twice: a broker may send one copy per matching filter."""
    kept: list[str] = []
    for new in filters:
        while old := next((old for old in kept if overlap(old, new)), None):
            kept.remove(old)
            new = cover(old, new)
        kept.append(new)
    return sorted(kept)
