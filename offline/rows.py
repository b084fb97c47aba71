"""Train on independent rows."""

import numpy as np
from sklearn.model_selection import StratifiedKFold

from monitor.core.alarm import AlarmPolicy
from monitor.core.model import Model
from monitor.core.rows import RowDetector
from monitor.errors import PlantwatchError
from monitor.settings import TrainSettings
from offline.contest import fit_classifier
from offline.history import History
from offline.metrics import break_even, confusion
from offline.trained import Estimate, HeldOut, Trained


def fit_rows(history: History, settings: TrainSettings) -> Trained:
    if history.labels is None:
        raise PlantwatchError("independent rows need a label; name its column with --label")
    values, labels = history.records.values, np.where(history.usable, history.labels, -1)
    categorical = [at for at, signal in enumerate(history.schema.signals) if signal.categories]
    folds = list(StratifiedKFold(5, shuffle=True, random_state=settings.seed).split(values, labels == 1))
    fitted = fit_classifier(
        values, labels, folds, method=settings.method, seed=settings.seed, categorical=categorical
    )
    low, typical, high = np.nanquantile(values[labels == 0], [0.05, 0.5, 0.95], axis=0, method="nearest")
    low[categorical] = high[categorical] = np.nan
    detector = RowDetector(
        classifier=fitted.classifier, typical=typical, low=low, high=high, importance=np.ones(len(low))
    )
    threshold = break_even(settings.cost_miss, settings.cost_false_alarm)
    model = Model(
        schema=history.schema,
        detector=detector,
        policy=AlarmPolicy(threshold=threshold, clear_below=threshold),
    )
    alarm = fitted.out_of_fold >= threshold
    counts = confusion(labels, alarm)
    cost = counts.cost(settings.cost_miss, settings.cost_false_alarm)
    spread = (
        1.96
        * (settings.cost_miss**2 * counts.missed + settings.cost_false_alarm**2 * counts.false_alarms) ** 0.5
    )
    estimate = Estimate(
        cost=cost,
        low=max(cost - spread, 0.0),
        high=cost + spread,
        never_alarm=settings.cost_miss * counts.faults,
        always_alarm=settings.cost_false_alarm * counts.normals,
        faults=counts.faults,
        caught=counts.caught,
        false_alarms=counts.false_alarms,
    )
    return Trained(
        model=model,
        held_out=HeldOut(fitted.out_of_fold, alarm),
        estimate=estimate,
        standings=fitted.standings,
    )
