"""The few primitives that every trained classifier is exported to.

Each row is summed on its own in a fixed order, so its score never depends on the batch it came in.
"""

import numpy as np
from msgspec import Struct
from numba import njit

from monitor.core.inputs import Inputs

BLOCK = 128  # Rows that go down a tree together, so that their memory reads overlap.


class Layer(Struct, frozen=True, kw_only=True):
    weights: np.ndarray  # inputs × outputs
    bias: np.ndarray


class Dense(Struct, frozen=True, kw_only=True, tag="dense"):
    """Linear layers with a rectifier between them. The last has one output."""

    layers: tuple[Layer, ...]

    def score(self, inputs: np.ndarray) -> np.ndarray:
        for layer in self.layers[:-1]:
            inputs = np.maximum(_affine(inputs, layer.weights, layer.bias), 0.0)
        return _affine(inputs, self.layers[-1].weights, self.layers[-1].bias)[:, 0]


class Trees(Struct, frozen=True, kw_only=True, tag="trees"):
    """The sum of one leaf from each tree. A leaf is its own child on both sides."""

    roots: np.ndarray  # uint32
    depths: np.ndarray  # uint32
    feature: np.ndarray  # uint32, one per node
    threshold: np.ndarray
    children: np.ndarray  # uint32, nodes × (at or below the threshold, above it)
    value: np.ndarray

    def score(self, inputs: np.ndarray) -> np.ndarray:
        return _walk(inputs, self.roots, self.depths, self.feature, self.threshold, self.children, self.value)


class Kernel(Struct, frozen=True, kw_only=True, tag="kernel"):
    """A weighted sum of Gaussian bumps."""

    centres: np.ndarray  # inputs × bumps
    weights: np.ndarray
    gamma: float
    bias: float

    def score(self, inputs: np.ndarray) -> np.ndarray:
        return _bumps(inputs, self.centres, self.weights, self.gamma) + self.bias


class Quadratic(Struct, frozen=True, kw_only=True, tag="quadratic"):
    """A weighted sum of the squares of a layer's outputs."""

    layer: Layer
    weights: np.ndarray
    bias: float

    def score(self, inputs: np.ndarray) -> np.ndarray:
        squares = _affine(inputs, self.layer.weights, self.layer.bias) ** 2
        return _affine(squares, self.weights.reshape(-1, 1), np.full(1, self.bias))[:, 0]


Scorer = Dense | Trees | Kernel | Quadratic


class Member(Struct, frozen=True, kw_only=True):
    """One scorer in a blend."""

    inputs: Inputs
    scorer: Scorer
    weight: float = 1.0
    smoothing: float = 0.0  # Above 0 the scorer gives a share of votes, and this is added to both sides.

    def score(self, columns: np.ndarray) -> np.ndarray:
        score = self.scorer.score(self.inputs.of(columns))
        if self.smoothing:
            return np.log((score + self.smoothing) / (1 - score + self.smoothing))
        return score


class Classifier(Struct, frozen=True, kw_only=True):
    """A blend whose weights and bias make its output the calibrated chance of a fault."""

    members: tuple[Member, ...]
    bias: float

    def log_odds(self, columns: np.ndarray) -> np.ndarray:
        total = np.full(len(columns), self.bias)
        for member in self.members:
            total += member.weight * member.score(columns)
        return total

    def probability(self, columns: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp(np.minimum(-self.log_odds(columns), 700.0)))


@njit(cache=True, nogil=True)
def _affine(inputs: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> np.ndarray:
    out = np.empty((len(inputs), len(bias)))
    for row in range(len(inputs)):
        for unit in range(len(bias)):
            out[row, unit] = bias[unit]
        for column in range(len(weights)):
            value = inputs[row, column]
            for unit in range(len(bias)):
                out[row, unit] += value * weights[column, unit]
    return out


@njit(cache=True, nogil=True)
def _walk(
    inputs: np.ndarray,
    roots: np.ndarray,
    depths: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    children: np.ndarray,
    value: np.ndarray,
) -> np.ndarray:
    out = np.zeros(len(inputs))
    nodes = np.empty(BLOCK, np.uint32)
    for start in range(0, len(inputs), BLOCK):
        block = inputs[start : start + BLOCK]
        for tree in range(len(roots)):
            for row in range(len(block)):
                nodes[row] = roots[tree]
            for _ in range(depths[tree]):
                for row in range(len(block)):
                    node = nodes[row]
                    nodes[row] = children[node, np.uint8(block[row, feature[node]] > threshold[node])]
            for row in range(len(block)):
                out[start + row] += value[nodes[row]]
    return out


@njit(cache=True, nogil=True)
def _bumps(inputs: np.ndarray, centres: np.ndarray, weights: np.ndarray, gamma: float) -> np.ndarray:
    out = np.zeros(len(inputs))
    distance = np.zeros(len(weights))
    for row in range(len(inputs)):
        for column in range(len(centres)):
            value = inputs[row, column]
            for bump in range(len(weights)):
                gap = value - centres[column, bump]
                distance[bump] += gap * gap
        for bump in range(len(weights)):
            out[row] += weights[bump] * np.exp(-gamma * distance[bump])
            distance[bump] = 0.0
    return out
