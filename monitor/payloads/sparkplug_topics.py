"""Sparkplug's topics are `spBv1.0/group/type/node`, and one level more for a device."""

from monitor.mqtt.topics import PLACEHOLDER, TopicPattern

NAMESPACE = "spBv1.0"


def is_sparkplug(pattern: str) -> bool:
    return pattern.startswith(f"{NAMESPACE}/")


def sparkplug_problem(pattern: str) -> str | None:
    levels = pattern.split("/")
    if len(levels) > 5 + (levels[-1] == "#") or (len(levels) < 4 and levels[-1] != "#"):
        return f"write a Sparkplug topic like {NAMESPACE}/group/+/node/{{asset}} or {NAMESPACE}/group/#"
    if "{signal}" in pattern or PLACEHOLDER.search("".join(levels[2:3])):
        return "in a Sparkplug topic only {asset} may stand in braces, for the group, node or device"
    return None


class SparkplugPattern(TopicPattern):
    """Matches every type of message, whichever the pattern names, as data needs its births and deaths."""

    def __init__(self, pattern: str) -> None:
        levels = pattern.split("/")
        if len(levels) > 3:
            levels[2] = "+"
        super().__init__("/".join(levels))
        group, _, node, device = ["+" if level == "#" else level for level in [*levels, *"+++"][1:5]]
        self._open = [level == "+" for level in (group, node, device)]
        # A node numbers its own messages and all its devices' in one sequence.
        self.subscription = TopicPattern(f"{NAMESPACE}/{group}/+/{node}/#").filter

    def default_asset(self, group: str, node: str, device: str) -> str:
        """The levels that the pattern leaves open, so that no two sources share a name."""
        names = [name for name, is_open in zip((group, node, device), self._open, strict=True) if is_open]
        return "/".join(filter(None, names)) or device or node


def input_pattern(topic: str) -> TopicPattern:
    return SparkplugPattern(topic) if is_sparkplug(topic) else TopicPattern(topic)
