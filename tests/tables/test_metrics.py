import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

from offline.metrics import Confusion, break_even, confusion, cost_interval, pr_auc, roc_auc


@pytest.mark.parametrize(
    ("caught", "false_alarms", "published"),
    [
        (11, 5, (0.9747, 0.6875, 0.2500, 0.3667)),
        (41, 239, (0.8387, 0.1464, 0.9318, 0.2531)),
        (40, 226, (0.8467, 0.1504, 0.9091, 0.2581)),
        (28, 90, (0.9293, 0.2373, 0.6364, 0.3457)),
    ],
)
def test_the_shift_study_counts_give_its_published_measures(caught, false_alarms, published):
    labels = np.repeat([1, 0], [44, 1456])
    counts = confusion(labels, np.concatenate([np.arange(44) < caught, np.arange(1456) < false_alarms]))
    assert (counts.accuracy, counts.precision, counts.recall, counts.f1) == pytest.approx(published, abs=5e-5)
    assert counts.cost(10, 1) == 10 * (44 - caught) + false_alarms


def test_unknown_labels_are_not_counted():
    assert confusion(np.array([1, -1, 0, -1]), np.array([1, 1, 0, 0])) == Confusion(1, 0, 0, 1)


def test_relative_cost_is_against_the_cheaper_trivial_policy():
    assert Confusion(0, 0, 5, 95).relative_cost(10, 1) == 1
    assert Confusion(50, 50, 0, 0).relative_cost(10, 1) == 1
    assert break_even(10, 1) == pytest.approx(1 / 11)


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 6)), max_size=40))
def test_areas_equal_scikit_learns_even_with_ties(pairs):
    labels, score = np.array([(0, 3), (1, 3), *pairs]).T
    assert pr_auc(labels, score) == pytest.approx(average_precision_score(labels, score))
    assert roc_auc(labels, score) == pytest.approx(roc_auc_score(labels, score))


def test_the_interval_covers_the_true_cost_and_stays_open_after_a_perfect_run():
    random, true_cost = np.random.default_rng(0), 10 * 30 * 0.2 + 500 * 0.05
    draws = zip(random.binomial(30, 0.2, 300), random.binomial(500, 0.05, 300), strict=True)
    intervals = [
        cost_interval(Confusion(30 - missed, wrong, missed, 500 - wrong), 10, 1) for missed, wrong in draws
    ]
    assert 0.9 < np.mean([low <= true_cost <= high for low, high in intervals]) < 0.99
    low, high = cost_interval(Confusion(6, 0, 0, 100), 10, 1)
    assert low == 0
    assert high > 10
