import tracemalloc

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from imblearn.pipeline import make_pipeline
from imblearn.utils.estimator_checks import parametrize_with_checks
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import LocalOutlierFactor

from offline.neighbours import nearest
from offline.sampler import outlier_factors
from plantwatch import KMeansSMOTELOF


def blobs(normals=300, faults=30, seed=0):
    labels = np.repeat([0, 1], [normals, faults])
    return np.random.default_rng(seed).normal(size=(len(labels), 3)) + 2.0 * labels[:, None], labels


def resampled(values, labels, **options):
    sampler = KMeansSMOTELOF(random_state=0, **options)
    grown, _ = sampler.fit_resample(values, labels)
    return grown[len(values) :], sampler.report_[1]


@parametrize_with_checks([KMeansSMOTELOF(random_state=0)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_it_works_in_a_pipeline():
    pipeline = make_pipeline(KMeansSMOTELOF(random_state=0), LogisticRegression())
    assert cross_val_score(pipeline, *blobs(), scoring="recall").mean() > 0.8


@settings(max_examples=40)
@given(st.integers(1, 25), st.integers(26, 120), st.integers(1, 4), st.sampled_from([1, 2, 1000]))
def test_real_rows_stay_and_new_ones_are_counted_and_within_bounds(faults, normals, width, levels):
    labels = np.repeat([0, 1], [normals, faults])
    values = np.random.default_rng(normals).integers(levels, size=(len(labels), width)).astype(float)
    sampler = KMeansSMOTELOF(random_state=0)
    grown, grown_labels = sampler.fit_resample(values, labels)
    report, new, real = sampler.report_[1], grown[len(values) :], values[labels == 1]
    assert np.array_equal(grown[: len(values)], values)
    assert report.asked == report.made == normals - faults
    assert len(new) == report.made - report.removed == grown_labels.sum() - faults
    assert ((real.min(axis=0) <= new) & (new <= real.max(axis=0))).all()


def test_each_dimension_is_drawn_on_its_own():
    values, labels = blobs(200, 2)
    values[-2:] = [[9, 9, 9], [10, 10, 10]]
    new, _ = resampled(values, labels)
    assert np.abs(new[:, 0] - new[:, 1]).mean() > 0.1
    assert 9.047 < new.min() < new.max() < 9.953  # sigmoid(-3) and sigmoid(3)


def test_a_stray_fault_among_normal_rows_has_no_offspring():
    values, labels = blobs()
    values[labels == 1] += 10
    values[-1] = 0
    assert resampled(values, labels)[0].min() > 5


def test_outliers_are_removed():
    strict, loose = (resampled(*blobs(), lof_threshold=limit)[1] for limit in (1.5, 1e9))
    assert strict.removed > 0 == loose.removed


def test_fallbacks_are_stated():
    values, labels = blobs()
    new, report = resampled(values, labels, n_clusters=1, imbalance_threshold=1)
    assert len(new)
    assert "no cluster qualified" in report.fallback
    values[labels == 1] = 7.0
    new, report = resampled(values, labels)
    assert new.tolist() == [[7.0] * 3] * 270
    assert "copied" in report.fallback


def test_categories_are_copied():
    values, labels = blobs()
    values[:, 0] = np.arange(len(values)) % 3
    assert set(resampled(values, labels, categorical_features=[0])[0][:, 0]) <= {0, 1, 2}


def test_memory_is_not_quadratic_even_in_one_cluster():
    values, labels = blobs(6000, 5000)
    resampled(*blobs())
    tracemalloc.start()
    resampled(values, labels, n_clusters=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000**2


@settings(max_examples=40)
@given(st.integers(2, 300), st.integers(1, 9), st.sampled_from([2, 10, 10**6]), st.sampled_from([0, 1e9]))
def test_neighbours_are_exact(count, width, levels, offset):
    rows = np.random.default_rng(count).integers(levels, size=(count, width)) + float(offset)
    apart = cdist(rows, rows) + np.diag(np.full(count, np.inf))
    distance, others = nearest(rows, 5)
    exact = np.sort(apart)[:, : min(5, count - 1)]
    assert np.allclose(distance, exact, atol=levels * 1e-6)
    assert np.allclose(np.take_along_axis(apart, others, 1), exact, atol=levels * 1e-6)


def test_outlier_factors_equal_scikit_learns():
    rows = np.random.default_rng(0).normal(size=(20_000, 3))
    expected = -LocalOutlierFactor(5).fit(rows).negative_outlier_factor_
    assert np.isclose(outlier_factors(rows, 5), expected, rtol=1e-4).mean() > 0.999


def test_it_never_fails_on_the_public_tables(public_data):
    from benchmarks.tables import as_numbers, tables

    for name, table in tables(public_data):
        new, report = resampled(as_numbers(table), table["label"].to_numpy())
        assert np.isfinite(new).all(), name
        assert len(new) > report.asked / 2, name
