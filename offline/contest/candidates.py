"""What may enter the contest, and what each `--method` stands for."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from sklearn.ensemble import (
    AdaBoostClassifier,
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from monitor.errors import PlantwatchError
from offline.contest import views
from offline.contest.kernel import KernelLogistic
from offline.contest.resample import SAMPLERS
from offline.focal import FocalLossClassifier

USUAL_WIDTH = 30  # With more columns than this, a candidate learns from fewer rows in proportion.
FEWEST_ROWS = 2000
LARGE = 10_000  # rows


class Candidate(NamedTuple):
    name: str
    build: Callable[[int, int], Any]  # from a seed and the number of rows, an unfitted estimator
    most_rows: int  # Beyond this it learns from a sample. Size decides, never the clock, so a seed repeats.
    view: views.View = views.straight
    sampler: str = "plain"

    def row_limit(self, width: int) -> int:
        return max(self.most_rows * USUAL_WIDTH // max(width, USUAL_WIDTH), FEWEST_ROWS)


def _logistic(seed: int, rows: int) -> Any:
    return LogisticRegression(solver="newton-cholesky")


def _cautious_logistic(seed: int, rows: int) -> Any:
    return LogisticRegression(C=0.02, solver="newton-cholesky")


def _focal(seed: int, rows: int) -> Any:
    return FocalLossClassifier(max_iter=60, random_state=seed)


def _extra_trees(seed: int, rows: int) -> Any:
    return ExtraTreesClassifier(
        50,
        criterion="entropy",
        min_samples_leaf=2,
        max_leaf_nodes=300 if rows > LARGE else None,  # Larger trees outgrow the cache, and score slowly.
        max_features=0.33,
        random_state=seed,
    )


def _boosting(seed: int, rows: int) -> Any:
    large = rows > LARGE
    return HistGradientBoostingClassifier(
        max_iter=150 if large else 60,
        max_depth=6 if large else 4,
        min_samples_leaf=20 if large else 8,
        learning_rate=0.12,
        l2_regularization=1.0,
        max_features=0.4,
        early_stopping=False,
        random_state=seed,
    )


# As scikit-learn sets them by default, which is how the studies ran them.
CLASSIFIERS = (
    Candidate("logistic", _logistic, 200_000),
    Candidate("svm", lambda seed, rows: SVC(), 5000),
    Candidate("naive-bayes", lambda seed, rows: GaussianNB(), 200_000),
    Candidate("tree", lambda seed, rows: DecisionTreeClassifier(random_state=seed), 100_000),
    Candidate("adaboost", lambda seed, rows: AdaBoostClassifier(random_state=seed), 30_000),
    Candidate("forest", lambda seed, rows: RandomForestClassifier(random_state=seed), 30_000),
    Candidate(
        "boosting",
        lambda seed, rows: HistGradientBoostingClassifier(early_stopping=False, random_state=seed),
        200_000,
    ),
)
FOCAL = Candidate("focal", lambda seed, rows: FocalLossClassifier(random_state=seed), 50_000)
METHODS = {
    f"{sampler}+{one.name}": one._replace(name=f"{sampler}+{one.name}", sampler=sampler)
    for sampler in SAMPLERS
    for one in CLASSIFIERS
} | {FOCAL.name: FOCAL}

# These two differ only in the sampler, so they show whether resampling helps.
UNSAMPLED = Candidate("logistic", _logistic, 20_000, views.bent)
SAMPLED = UNSAMPLED._replace(name="kmeans-smote-lof+logistic", sampler="kmeans-smote-lof")
LIGHT_FIELD = (
    Candidate("boosting", lambda seed, rows: _boosting(seed, rows=0), 100_000, views.bent),  # the small one
    SAMPLED,
    Candidate("focal", _focal, 30_000, views.narrowed),
    UNSAMPLED,
)
FIELD = (
    Candidate("rotated extra trees", _extra_trees, 25_000, views.rotated),
    Candidate("kernel logistic", lambda seed, rows: KernelLogistic(seed), 15_000, views.stretched),
    Candidate("weighted svm", lambda seed, rows: SVC(class_weight="balanced"), 2500, views.whitened),
    Candidate("boosting", _boosting, 100_000, views.paired),
    SAMPLED,
    Candidate("focal", _focal, 30_000, views.whitened),
    UNSAMPLED,
    Candidate("cautious logistic", _cautious_logistic, 100_000, views.bent),
)

_SPELLINGS = {
    "none": "plain",
    "class-weighted": "weighted",
    "random-oversampling": "oversample",
    "oversampling": "oversample",
    "k-means-smote": "kmeans-smote",
    "k-means-smote-lof": "kmeans-smote-lof",
    "logistic-regression": "logistic",
    "decision-tree": "tree",
    "random-forest": "forest",
    "focal-loss": "focal",
}


def field(method: str, *, light: bool = False) -> tuple[Candidate, ...]:
    """The candidates that a method names. A sampler alone enters with three unlike classifiers."""
    parts = [re.sub(r"[\s_]+", "-", part.strip()) for part in method.lower().split("+")]
    name = "+".join(_SPELLINGS.get(part, part) for part in parts)
    if name == "auto":
        return LIGHT_FIELD if light else FIELD
    if name in SAMPLERS:
        return tuple(METHODS[f"{name}+{classifier}"] for classifier in ("forest", "boosting", "logistic"))
    if found := METHODS.get(name) or METHODS.get(f"plain+{name}"):
        return (found,)
    raise PlantwatchError(
        f"--method: there is no {method!r}; use auto, focal or SAMPLER+CLASSIFIER, from the samplers "
        f"{', '.join(SAMPLERS)} and the classifiers {', '.join(one.name for one in CLASSIFIERS)}"
    )
