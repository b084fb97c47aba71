import numpy as np
import pytest

from monitor.core.inputs import IS_CATEGORY, RATIO
from monitor.errors import PlantwatchError
from offline.contest import field, fit_classifier
from offline.contest.blend import fit_blend, held_out_chances
from offline.contest.candidates import METHODS, Candidate
from offline.contest.heats import Heats
from offline.contest.resample import SAMPLERS, resample
from offline.contest.rows import balanced_sample, stratified_folds
from offline.contest.terms import choose_terms, plain_terms
from offline.contest.views import standardised
from offline.metrics import roc_auc


def rows(count=200, seed=0):
    """A telling number, an idle one and a category."""
    random = np.random.default_rng(seed)
    values = np.column_stack([random.normal(size=(count, 2)), random.integers(3, size=count)])
    return values, (values[:, 0] + random.normal(0, 0.3, count) > 1.1).astype(int)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_exports_a_scorer_that_has_learned(method):
    (entry,) = Heats(*rows(), [2], pairs=False, seed=0).final(field(method))
    values, labels = rows(seed=1)
    assert roc_auc(labels, entry.member.score(values)) > 0.75


def test_methods_may_be_spelled_as_users_would():
    assert field("K-means SMOTE-LOF + Naive_Bayes") == field("kmeans-smote-lof+naive-bayes")
    assert field("random forest") == field("plain+forest")
    assert {one.sampler for one in field("smote")} == {"smote"}
    with pytest.raises(PlantwatchError, match=r"no 'smot\+svm'.*kmeans-smote-lof.*adaboost"):
        field("smot+svm")


@pytest.mark.parametrize("light", [False, True])
def test_auto_always_holds_both_studied_methods(light):
    assert {"kmeans-smote-lof+logistic", "focal"} <= {one.name for one in field("auto", light=light)}


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("faults", [1, 3, 30])
def test_samplers_keep_categories_valid_and_cope_with_few_faults(sampler, faults):
    values, _ = rows()
    labels = (np.arange(len(values)) < faults).astype(int)
    inputs = standardised(plain_terms(values, [2]), values)
    grown = resample(sampler, inputs, inputs.of(values), labels, seed=0)
    flags = (grown.values + inputs.centre)[:, inputs.terms[:, 0] == IS_CATEGORY]
    assert np.allclose(np.sort(flags), [0, 0, 1], atol=1e-6)
    assert (len(grown.values) > len(values)) == ("made" in grown.note) == (sampler not in SAMPLERS[:2])


def test_a_ratio_that_goes_wrong_is_found_among_many_columns():
    random = np.random.default_rng(0)
    values, labels = random.uniform(50, 150, (1000, 30)), (np.arange(1000) < 100).astype(int)
    values[:, 20] = values[:, 7] * (random.normal(0.5, 0.005, 1000) + 0.03 * labels)
    assert [RATIO, 7, 20] in choose_terms(values, labels, [], pairs=True, seed=0).pairs.tolist()


def test_copies_of_a_row_share_a_fold_and_faults_are_spread_evenly():
    values, labels = (np.concatenate([part, part]) for part in rows())
    folds = stratified_folds(values, labels, seed=0)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(400))
    assert not any(set(train % 200) & set(test % 200) for train, test in folds)
    assert np.ptp([labels[test].sum() for _, test in folds]) <= 2


def test_a_sample_keeps_rare_faults_and_no_unknown_rows():
    labels = np.repeat([1, 0, -1], [20, 1000, 50])
    assert np.bincount(labels[balanced_sample(labels, 100, seed=0)]).tolist() == [80, 20]


def test_the_blend_is_calibrated_and_passes_over_noise():
    random = np.random.default_rng(0)
    log_odds = random.normal(-4, 2, 100_000)
    labels = (random.logistic(size=len(log_odds)) < log_odds).astype(int)
    blend = fit_blend(np.column_stack([3 * log_odds + 5, random.normal(size=len(labels))]), labels)
    assert (*blend.weights, blend.bias) == pytest.approx((1 / 3, 0, -5 / 3), abs=0.05)


def test_a_folds_own_labels_do_not_set_its_blend():
    values, labels = rows()
    folds = stratified_folds(values, labels, seed=0)
    test, flipped = folds[0][1], labels.copy()
    flipped[test] = 1 - labels[test]
    assert np.array_equal(*(held_out_chances(values, one, folds)[test] for one in (labels, flipped)))


def test_large_data_is_sampled_by_size_and_still_calibrated(monkeypatch):
    monkeypatch.setattr(Candidate, "row_limit", lambda self, width: 1000)
    values, labels = rows(8000)
    fitted = fit_classifier(values, labels, stratified_folds(values, labels, 0), method="logistic", seed=0)
    assert "sample of 1,000 of the 8,000 rows" in fitted.standings[0].note
    assert fitted.classifier.probability(values).mean() == pytest.approx(labels.mean(), rel=0.1)


def test_unknown_rows_are_scored_and_a_fold_with_no_faults_to_learn_from_is_not():
    values, labels = rows()
    labels[100:], labels[-5:] = 0, -1
    early, late = np.arange(100), np.arange(100, 200)
    fitted = fit_classifier(values, labels, [(early, late), (late, early)], method="auto", seed=0, light=True)
    assert np.isnan(fitted.out_of_fold[early]).all()
    assert np.isfinite(fitted.out_of_fold[late]).all()
    assert roc_auc(labels[early], fitted.classifier.probability(values[early])) > 0.9
