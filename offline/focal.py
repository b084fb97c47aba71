"""A classifier trained on the focal loss of Lin et al. (2017)."""

from collections.abc import Sequence
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

Layers = list[tuple[np.ndarray, np.ndarray]]


def focal_loss(
    logit: np.ndarray, positive: np.ndarray, alpha: float, gamma: float
) -> tuple[float, np.ndarray]:
    """The summed loss, and its slope with respect to each logit."""
    sign = np.where(positive, 1.0, -1.0)
    log_right = -np.logaddexp(0.0, -sign * logit)
    right = np.exp(log_right)
    weight = np.where(positive, alpha, 1 - alpha) * (1 - right) ** gamma
    return -float(weight @ log_right), sign * weight * (gamma * right * log_right - (1 - right))


class FocalLossClassifier(ClassifierMixin, BaseEstimator):
    """A linear model or small rectifier network for two classes, fitted by L-BFGS on standardised inputs.

    Its outputs rank rows well but are not calibrated probabilities.

    Parameters
    ----------
    alpha : weight of the positive class, `classes_[1]`; the other has `1 - alpha`.
    gamma : how strongly easy rows are discounted. At 0 the loss is weighted cross-entropy.
    hidden_layer_sizes : units in each hidden layer; `()` gives a linear model.
    l2 : penalty on the squared weights, against the loss summed over rows.
    max_iter : most L-BFGS iterations.
    random_state : seeds the starting weights.

    Attributes
    ----------
    coefs_, intercepts_ : each layer's weights and biases, for inputs in their original units.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "alpha": [Interval(Real, 0, 1, closed="neither")],
        "gamma": [Interval(Real, 0, None, closed="left")],
        "hidden_layer_sizes": ["array-like"],
        "l2": [Interval(Real, 0, None, closed="left")],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        alpha: float = 0.9,
        gamma: float = 2.0,
        hidden_layer_sizes: Sequence[int] = (16,),
        l2: float = 0.1,
        max_iter: int = 100,
        random_state: Any = None,
    ) -> None:
        self.alpha = alpha
        self.gamma = gamma
        self.hidden_layer_sizes = hidden_layer_sizes
        self.l2 = l2
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        self._validate_params()
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        if (kind := type_of_target(y)) != "binary":
            raise ValueError(f"Only binary classification is supported. The type of the target is {kind}.")
        self.classes_ = np.unique(y)
        if len(self.classes_) < 2:
            raise ValueError("y holds one class; a classifier needs two")
        scaler = StandardScaler().fit(X)
        data = scaler.transform(X), y == self.classes_[1]
        options = {"maxiter": self.max_iter}
        result = minimize(self._objective, self._start(), data, "L-BFGS-B", jac=True, options=options)
        (weights, bias), *rest = self._layers(result.x)
        weights = weights / scaler.scale_[:, None]
        layers = [(weights, bias - scaler.mean_ @ weights), *rest]
        self.coefs_, self.intercepts_ = (list(part) for part in zip(*layers, strict=True))
        self.n_iter_ = result.nit
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return _forward(list(zip(self.coefs_, self.intercepts_, strict=True)), X)[-1][:, 0]

    def predict_proba(self, X: Any) -> np.ndarray:
        positive = expit(self.decision_function(X))
        return np.column_stack([1 - positive, positive])

    def predict(self, X: Any) -> np.ndarray:
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _shapes(self) -> list[tuple[int, int]]:
        return list(pairwise([self.n_features_in_, *self.hidden_layer_sizes, 1]))

    def _start(self) -> np.ndarray:
        random = check_random_state(self.random_state)
        return np.concatenate([random.normal(0, n**-0.5, (n + 1) * units) for n, units in self._shapes()])

    def _layers(self, parameters: np.ndarray) -> Layers:
        """Views of the flat parameters: each layer's weights, then its biases."""
        layers, start = [], 0
        for inputs, units in self._shapes():
            block = parameters[start : start + (inputs + 1) * units].reshape(inputs + 1, units)
            layers.append((block[:-1], block[-1]))
            start += block.size
        return layers

    def _objective(
        self, parameters: np.ndarray, X: np.ndarray, positive: np.ndarray
    ) -> tuple[float, np.ndarray]:
        layers = self._layers(parameters)
        *inputs, logit = _forward(layers, X)
        loss, slope = focal_loss(logit[:, 0], positive, self.alpha, self.gamma)
        slope, gradient = slope[:, None], []
        for (weights, _), below in zip(reversed(layers), reversed(inputs), strict=True):
            loss += self.l2 / 2 * float(np.vdot(weights, weights))
            gradient += [slope.sum(axis=0), (below.T @ slope + self.l2 * weights).ravel()]
            if below is not X:
                slope = np.dot(slope, weights.T)
                slope *= below > 0
        return loss, np.concatenate(gradient[::-1])


def _forward(layers: Layers, X: np.ndarray) -> list[np.ndarray]:
    """What each layer reads, and last the logits."""
    outputs = [X]
    for depth, (weights, bias) in enumerate(layers, 1):
        output = outputs[-1] @ weights
        output += bias
        outputs.append(output if depth == len(layers) else np.maximum(output, 0.0, out=output))
    return outputs
