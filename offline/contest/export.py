"""Turn fitted scikit-learn estimators into the primitives that are served."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import AdaBoostClassifier, HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from monitor.core.scorers import Dense, Kernel, Layer, Link, Quadratic, Scorer, Trees
from offline.contest.kernel import KernelLogistic
from offline.focal import FocalLossClassifier


class _Tree(NamedTuple):
    leaf: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    value: np.ndarray


def export(estimator: Any, check: np.ndarray) -> tuple[Scorer, Link]:
    """Return the scorer and its link, having made sure that it agrees on the `check` rows."""
    scorer = _convert(estimator)
    link: Link = "none"
    if isinstance(estimator, GaussianNB):
        expected, link = np.diff(estimator.predict_joint_log_proba(check))[:, 0], "squash"
    elif hasattr(estimator, "decision_function"):
        expected = estimator.decision_function(check)
    else:
        expected, link = estimator.predict_proba(check)[:, 1], "votes"
    if not np.allclose(scorer.score(check), expected, rtol=1e-6, atol=1e-6):
        raise RuntimeError(f"the exported {type(estimator).__name__} does not score as scikit-learn's does")
    return scorer, link


def _convert(estimator: Any) -> Scorer:
    match estimator:
        case LogisticRegression():
            return Dense(layers=(_layer(estimator.coef_.T, estimator.intercept_),))
        case FocalLossClassifier():
            return Dense(layers=tuple(map(_layer, estimator.coefs_, estimator.intercepts_)))
        case SVC():
            return Kernel(
                centres=np.ascontiguousarray(estimator.support_vectors_.T),
                weights=estimator.dual_coef_[0].copy(),
                gamma=float(estimator._gamma),
                bias=float(estimator.intercept_[0]),
            )
        case KernelLogistic():
            return Kernel(
                centres=np.ascontiguousarray(estimator.centres_.T),
                weights=estimator.weights_,
                gamma=estimator.gamma_,
                bias=estimator.bias_,
                heavy_tailed=True,
            )
        case GaussianNB():
            return _naive_bayes(estimator)
        case HistGradientBoostingClassifier():
            return _boosted(estimator)
        case AdaBoostClassifier():
            says = 2 * estimator.estimator_weights_ / estimator.estimator_weights_.sum()
            stumps = zip(estimator.estimators_, says, strict=False)  # It may have stopped early.
            return _join([_tree(one, np.where(_fault_share(one) > 0.5, say, -say)) for one, say in stumps])
    forest = getattr(estimator, "estimators_", [estimator])
    return _join([_tree(one, _fault_share(one) / len(forest)) for one in forest])


def _layer(weights: np.ndarray, bias: np.ndarray) -> Layer:
    return Layer(weights=np.array(weights, np.float64, order="C"), bias=np.array(bias, np.float64))


def _naive_bayes(bayes: GaussianNB) -> Quadratic:
    deviation = np.sqrt(bayes.var_)
    return Quadratic(
        layer=_layer(np.hstack([np.diag(1 / one) for one in deviation]), (-bayes.theta_ / deviation).ravel()),
        weights=np.repeat([0.5, -0.5], bayes.n_features_in_),
        bias=float(np.diff(np.log(bayes.class_prior_) - np.log(deviation).sum(axis=1))[0]),
    )


def _boosted(boosting: HistGradientBoostingClassifier) -> Trees:
    trees: list[_Tree] = []
    for (predictor,) in boosting._predictors:
        nodes = predictor.nodes
        value = nodes["value"] + (0.0 if trees else boosting._baseline_prediction.item())
        splits = nodes["feature_idx"], nodes["num_threshold"], nodes["left"], nodes["right"]
        trees.append(_Tree(nodes["is_leaf"] == 1, *splits, value))
    return _join(trees)


def _fault_share(estimator: Any) -> np.ndarray:
    return estimator.tree_.value[:, 0, 1]


def _tree(estimator: Any, value: np.ndarray) -> _Tree:
    tree = estimator.tree_
    splits = tree.feature, tree.threshold, tree.children_left, tree.children_right
    return _Tree(tree.children_left < 0, *splits, value)


def _join(trees: Sequence[_Tree]) -> Trees:
    leaf, feature, threshold, left, right, value = map(np.concatenate, zip(*trees, strict=True))
    sizes = np.array([len(tree.leaf) for tree in trees])
    roots = sizes.cumsum() - sizes
    children = np.column_stack([left, right]) + roots.repeat(sizes)[:, None]
    children[leaf] = np.flatnonzero(leaf)[:, None]
    return Trees(
        roots=roots.astype(np.uint32),
        feature=np.where(leaf, 0, feature).astype(np.uint32),
        threshold=threshold,
        children=children.astype(np.uint32),
        value=value,
    )
