"""From history to a series model."""

import numpy as np

from monitor.core.alarm import MEMORY_SIZE, AlarmPolicy, apply_policy
from monitor.core.batches import State, take
from monitor.core.model import Model
from monitor.core.series import SeriesDetector
from monitor.settings import TrainSettings
from offline.history import History
from offline.trained import HeldOut, Trained


def fit_series(history: History, settings: TrainSettings) -> Trained:
    normal = history.usable if history.labels is None else history.usable & (history.labels == 0)
    values = history.records.values[normal]
    floor = np.diag(1e-6 * values.var(axis=0) + 1e-12)
    precision = np.linalg.inv(np.atleast_2d(np.cov(values.T)) + floor)
    own = np.diag(precision)
    detector = SeriesDetector(centre=values.mean(axis=0), weights=precision / own[:, None], spread=own**-0.5)
    stretches = len(history.assets)
    score = np.full(len(normal), np.nan)
    memory = np.zeros((stretches, detector.memory_size))
    score[history.usable] = detector.detect(memory, take(history.records, history.usable)).score
    limit = 1.2 * float(np.quantile(score[normal], 0.995))
    policy = AlarmPolicy(threshold=limit, clear_below=0.7 * limit)
    state = np.full(len(score), State.NORMAL, np.int8)
    alarm, _ = apply_policy(
        policy, np.zeros((stretches, MEMORY_SIZE), np.int64), history.records.asset, score, state
    )
    model = Model(schema=history.schema, detector=detector, policy=policy)
    return Trained(model=model, held_out=HeldOut(score, alarm))
