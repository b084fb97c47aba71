"""With no labels there is no contest: a row is scored by its distance from the usual ones."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from scipy.special import expit

from monitor.core.scorers import Classifier, Layer, Member, Quadratic
from offline.contest.rows import balanced_sample, stratified_folds
from offline.contest.run import Fitted
from offline.contest.terms import plain_terms
from offline.contest.views import standardised, whitening

ALARM_SHARE = 0.01
THRESHOLD = 0.5
MOST_ROWS = 100_000
TRIMMED = 0.02  # Unlabelled history holds faults too, and they must not pass for usual.


def fit_distance(columns: np.ndarray, labels: np.ndarray, categorical: Sequence[int], seed: int) -> Fitted:
    """Learn from the rows labelled 0, of which ALARM_SHARE score above THRESHOLD when held out."""

    def fit(rows: np.ndarray) -> Member:
        sample = columns[rows[balanced_sample(labels[rows], MOST_ROWS, seed)]]
        inputs = standardised(plain_terms(sample, categorical), sample, bend=0.0)
        values = inputs.of(sample)
        far = ((values @ whitening(values)) ** 2).sum(axis=1)
        usual = values[far <= np.quantile(far, 1 - TRIMMED)]
        axes = whitening(usual)
        layer = Layer(weights=axes, bias=-usual.mean(axis=0) @ axes)
        return Member(
            inputs=inputs, scorer=Quadratic(layer=layer, weights=np.ones(len(axes)), bias=0.0), link="squash"
        )

    distance = np.empty(len(columns))
    for train, test in stratified_folds(columns, labels, seed):
        distance[test] = fit(train).score(columns[test])
    limit = float(np.quantile(distance[labels == 0], 1 - ALARM_SHARE, method="higher")) + 1e-6
    steepness = 3.0  # Only so that scores use the range from 0 to 1.
    member = replace(fit(np.arange(len(columns))), weight=steepness)
    summary = (
        "No faults are labelled, so the score is a row's distance from the usual ones, not a chance. "
        f"The most unusual {ALARM_SHARE:.0%} of rows alarm. If a column marks faults, name it with --label."
    )
    classifier = Classifier(members=(member,), bias=-steepness * limit)
    return Fitted(classifier, expit(steepness * (distance - limit)), [], [summary])
