"""The few primitives that every trained classifier is exported to.

Each row is summed on its own in a fixed order, so its score never depends on the batch it came in.
"""

from typing import Literal

import numpy as np
from msgspec import Struct
from numba import njit

from monitor.core.inputs import Inputs, affine

BLOCK = 128  # Rows that go down a tree together, so that their memory reads overlap.
STRIDE = 2  # Levels they go down between looks at which have arrived.
CHUNK = 2048  # Rows scored at once, so that what passes between the steps stays in the cache.
VOTE_SMOOTHING = 0.01

Link = Literal["none", "votes", "squash"]


class Layer(Struct, frozen=True, kw_only=True):
    weights: np.ndarray  # inputs × outputs
    bias: np.ndarray


class Dense(Struct, frozen=True, kw_only=True, tag="dense"):
    """Linear layers with a rectifier between them. The last has one output."""

    layers: tuple[Layer, ...]

    def score(self, inputs: np.ndarray) -> np.ndarray:
        for layer in self.layers[:-1]:
            inputs = np.maximum(affine(inputs, layer.weights, layer.bias), 0.0)
        return affine(inputs, self.layers[-1].weights, self.layers[-1].bias)[:, 0]


class Trees(Struct, frozen=True, kw_only=True, tag="trees"):
    """The sum of one leaf from each tree. A leaf is its own child on both sides."""

    roots: np.ndarray  # uint32
    feature: np.ndarray  # uint32, one per node
    threshold: np.ndarray
    children: np.ndarray  # uint32, nodes × (at or below the threshold, above it)
    value: np.ndarray

    def score(self, inputs: np.ndarray) -> np.ndarray:
        return _walk(inputs, self.roots, self.feature, self.threshold, self.children, self.value)


class Kernel(Struct, frozen=True, kw_only=True, tag="kernel"):
    """A weighted sum of bumps: exp(-γ d²) at a distance d, or 1 / (1 + γ d²) if heavy-tailed."""

    centres: np.ndarray  # inputs × bumps
    weights: np.ndarray
    gamma: float
    bias: float
    heavy_tailed: bool = False

    def score(self, inputs: np.ndarray) -> np.ndarray:
        return _bumps(inputs, self.centres, self.weights, self.gamma, self.heavy_tailed) + self.bias


class Quadratic(Struct, frozen=True, kw_only=True, tag="quadratic"):
    """A weighted sum of the squares of a layer's outputs."""

    layer: Layer
    weights: np.ndarray
    bias: float

    def score(self, inputs: np.ndarray) -> np.ndarray:
        squares = affine(inputs, self.layer.weights, self.layer.bias) ** 2
        return affine(squares, self.weights.reshape(-1, 1), np.full(1, self.bias))[:, 0]


Scorer = Dense | Trees | Kernel | Quadratic


class Member(Struct, frozen=True, kw_only=True):
    """One scorer in a blend."""

    inputs: Inputs
    scorer: Scorer
    weight: float = 1.0
    link: Link = "none"  # What brings the scorer's output to a scale like that of log odds.

    def score(self, columns: np.ndarray) -> np.ndarray:
        score = self.scorer.score(self.inputs.of(columns))
        if self.link == "votes":
            return np.log((score + VOTE_SMOOTHING) / (1 - score + VOTE_SMOOTHING))
        return np.arcsinh(score) if self.link == "squash" else score


class Classifier(Struct, frozen=True, kw_only=True):
    """A blend whose weights and bias make its output the calibrated chance of a fault."""

    members: tuple[Member, ...]
    bias: float

    def log_odds(self, columns: np.ndarray) -> np.ndarray:
        total = np.full(len(columns), self.bias)
        for start in range(0, len(columns), CHUNK):
            rows = slice(start, start + CHUNK)
            for member in self.members:
                total[rows] += member.weight * member.score(columns[rows])
        return total

    def probability(self, columns: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp(np.minimum(-self.log_odds(columns), 700.0)))


@njit(cache=True, nogil=True)
def _walk(
    inputs: np.ndarray,
    roots: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    children: np.ndarray,
    value: np.ndarray,
) -> np.ndarray:
    """A row that has reached its leaf is overwritten in the list of walkers, which needs no branch."""
    out = np.zeros(len(inputs))
    nodes, walkers = np.empty(BLOCK, np.uint32), np.empty(BLOCK, np.uint32)
    for start in range(0, len(inputs), BLOCK):
        block = inputs[start : start + BLOCK]
        for root in roots:
            count = np.uintp(len(block))
            for at in range(len(block)):
                nodes[at], walkers[at] = root, at
            while count:
                still = np.uintp(0)
                for at in range(count):
                    row = walkers[at]
                    node = nodes[row]
                    for _ in range(STRIDE):
                        node = children[node, np.uint8(block[row, feature[node]] > threshold[node])]
                    nodes[row], walkers[still] = node, row
                    still += np.uintp(children[node, 0] != node)
                count = still
            for at in range(len(block)):
                out[start + at] += value[nodes[at]]
    return out


@njit(cache=True, nogil=True, error_model="numpy")
def _bumps(
    inputs: np.ndarray, centres: np.ndarray, weights: np.ndarray, gamma: float, heavy_tailed: bool
) -> np.ndarray:
    out, heights = np.empty(len(inputs)), np.empty(len(weights))
    for row in range(len(inputs)):
        for bump in range(len(weights)):
            heights[bump] = 0.0
        for column in range(len(centres)):
            value = inputs[row, column]
            for bump in range(len(weights)):
                gap = value - centres[column, bump]
                heights[bump] += gap * gap
        if heavy_tailed:
            for bump in range(len(weights)):
                heights[bump] = 1 / (1 + gamma * heights[bump])
        else:
            for bump in range(len(weights)):
                heights[bump] = np.exp(-gamma * heights[bump])
        total = 0.0
        for bump in range(len(weights)):
            total += weights[bump] * heights[bump]
        out[row] = total
    return out
