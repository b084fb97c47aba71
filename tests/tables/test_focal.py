import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

from offline.focal import focal_loss
from plantwatch import FocalLossClassifier


@parametrize_with_checks([FocalLossClassifier(), FocalLossClassifier(hidden_layer_sizes=())])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("layers", [(), (4,), (3, 2)])
@pytest.mark.parametrize("gamma", [0, 0.5, 2])
def test_the_gradient_matches_finite_differences(layers, gamma):
    random = np.random.default_rng(0)
    values, positive = random.normal(size=(30, 3)), random.random(30) < 0.3
    model = FocalLossClassifier(gamma=gamma, hidden_layer_sizes=layers, random_state=0).fit(values, positive)
    start = model._start()
    numerical = approx_fprime(start, lambda at: model._objective(at, values, positive)[0], 1e-7)
    assert model._objective(start, values, positive)[1] == pytest.approx(numerical, abs=1e-4)


def test_the_loss_is_the_published_formula_and_stays_finite():
    chance = 1 / (1 + np.exp(-0.7))
    expected = -0.9 * (1 - chance) ** 2 * np.log(chance) - 0.1 * chance**2 * np.log(1 - chance)
    assert focal_loss(np.full(2, 0.7), np.array([True, False]), 0.9, 2)[0] == pytest.approx(expected)
    loss, slope = focal_loss(np.array([-1e4, 1e4]), np.array([True, True]), 0.9, 0.5)
    assert np.isfinite([loss, *slope]).all()


def test_without_gamma_it_is_weighted_logistic_regression():
    random = np.random.default_rng(0)
    values = random.normal(5, 3, (300, 2))
    labels = values[:, 0] + random.normal(0, 3, 300) > 9
    focal = FocalLossClassifier(gamma=0, hidden_layer_sizes=(), l2=0, random_state=0).fit(values, labels)
    weighted = LogisticRegression(C=1e9, class_weight={True: 0.9, False: 0.1}, tol=1e-8).fit(values, labels)
    assert focal.predict_proba(values) == pytest.approx(weighted.predict_proba(values), abs=1e-3)
