"""Run the contest."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from threadpoolctl import threadpool_limits

from monitor.core.scorers import Classifier, Member
from offline.contest.export import export
from offline.contest.inputs import plain_terms, standardised
from offline.trained import Standing

Fold = tuple[np.ndarray, np.ndarray]  # positions of the training rows and of the test rows


class Fitted(NamedTuple):
    classifier: Classifier
    out_of_fold: np.ndarray  # each row's chance of a fault from fits that never saw it; NaN if there is none
    standings: list[Standing]


def fit_classifier(
    features: np.ndarray,
    labels: np.ndarray,
    folds: Sequence[Fold],
    *,
    method: str,
    seed: int,
    light: bool = False,
    categorical: Sequence[int] = (),
) -> Fitted:
    """Rows labelled -1 are scored but not learned from."""

    def fit(rows: np.ndarray) -> Member:
        inputs = standardised(plain_terms(features[rows], categorical), features[rows])
        values = inputs.of(features[rows])
        boosting = HistGradientBoostingClassifier(
            max_iter=60, max_depth=4, early_stopping=False, random_state=seed
        )
        with threadpool_limits(1):
            return Member(inputs=inputs, scorer=export(boosting.fit(values, labels[rows]), values[:64])[0])

    known = np.flatnonzero(labels >= 0)
    score = np.full(len(labels), np.nan)
    for train, test in folds:
        train = np.intersect1d(train, known)
        if len(np.unique(labels[train])) == 2:
            score[test] = fit(train).score(features[test])
    scored = (labels >= 0) & np.isfinite(score)
    line = LogisticRegression().fit(score[scored, None], labels[scored])
    weight, bias = float(line.coef_[0, 0]), float(line.intercept_[0])
    member = fit(known)
    classifier = Classifier(
        members=(Member(inputs=member.inputs, scorer=member.scorer, weight=weight),), bias=bias
    )
    standing = Standing(
        name="boosting", pr_auc=float(average_precision_score(labels[scored], score[scored])), weight=1.0
    )
    return Fitted(classifier, 1 / (1 + np.exp(-weight * score - bias)), [standing])
