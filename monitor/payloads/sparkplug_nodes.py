"""What Sparkplug's data messages leave out: each edge node's births, and how far its sequence has come."""

from collections.abc import Mapping

from msgspec import Struct, msgpack

from monitor.payloads.limits import MAX_SPARKPLUG_NAMES, Rejected


class Birth(Struct, array_like=True):
    types: dict[bytes, int] = {}  # by metric name
    aliases: dict[int, bytes] = {}


class Position(Struct, array_like=True):
    session: int | None = None  # the birth's bdSeq
    sequence: int | None = None
    sent_at: int = 0  # of the message with that number
    read_at: dict[str, int] = {}  # by device: the time of its latest current value


class Node(Struct, eq=False):
    name: str  # group/node
    births: dict[str, Birth]  # by device; the node's own is under ""
    position: Position
    asked_at: int = 0  # for a rebirth

    def count_missed(self, sequence: int, sent_at: int) -> int:
        position = self.position
        missed = 0 if position.sequence is None else (sequence - position.sequence - 1) % 256
        if missed > 127 and sent_at <= position.sent_at:
            return 0  # A repeat, or overtaken on its way.
        position.sequence, position.sent_at = sequence, sent_at
        return missed


class Nodes:
    """Births are large and seldom change, so they are saved apart from positions."""

    def __init__(self) -> None:
        self.heard: set[Node] = set()  # since the last `save`
        self._born: set[Node] = set()
        self._nodes: dict[str, Node] = {}
        self._size = 0

    def get(self, name: str) -> Node:
        if name not in self._nodes:
            self._grow(1)
            self._nodes[name] = Node(name, {}, Position())
        return self._nodes[name]

    def set_births(self, node: Node, births: dict[str, Birth]) -> None:
        """Add or replace these devices' births."""
        self._grow(_size(births) - _size({name: node.births[name] for name in births if name in node.births}))
        node.births |= births
        self._born.add(node)

    def forget_births(self, node: Node) -> None:
        self._size -= _size(node.births)
        node.births = {}

    def save(self) -> dict[str, bytes]:
        saved = {f"births/{node.name}": msgpack.encode(node.births) for node in self._born}
        saved |= {f"position/{node.name}": msgpack.encode(node.position) for node in self.heard}
        self._born.clear()
        self.heard.clear()
        return saved

    def restore(self, saved: Mapping[str, bytes]) -> None:
        for key, content in saved.items():
            part, _, name = key.partition("/")
            if part == "births":
                self.set_births(self.get(name), msgpack.decode(content, type=dict[str, Birth]))
            else:
                self.get(name).position = msgpack.decode(content, type=Position)
        self._born.clear()

    def _grow(self, names: int) -> None:
        if self._size + names > MAX_SPARKPLUG_NAMES:
            cause = f"more than {MAX_SPARKPLUG_NAMES:,} nodes, devices and metrics; subscribe to fewer nodes"
            raise Rejected("too_large", cause)
        self._size += names


def _size(births: dict[str, Birth]) -> int:
    return sum(1 + max(len(birth.types), len(birth.aliases)) for birth in births.values())
