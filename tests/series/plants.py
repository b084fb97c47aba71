"""Small simulated plants, and training and scoring them in memory."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from monitor.settings import ReadSettings, TrainSettings
from offline.history import read_history
from offline.scoring import score_frame
from offline.train import fit

RECORDS_A_DAY = 480


class Plant:
    def __init__(self, frame, label=None, **settings):
        ignore = ("fault",) if "fault" in frame and not label else ()
        read = ReadSettings(label=label, ignore=ignore, period=None if "time" in frame else 180.0)
        self.settings = TrainSettings(read=read, **settings)
        self.history = read_history([frame], self.settings)
        self.trained = fit(self.history, self.settings)
        self.model = self.trained.model
        self.said = " ".join(self.trained.summary + self.trained.findings)

    def score(self, frame):
        return score_frame(self.model, self.history.layout, [frame.reset_index(drop=True)])


def raises(scored):
    return int((np.diff(scored["alarm"], prepend=0) > 0).sum())


def first_reason(scored, start, end):
    reasons = scored["reason"][start:end][scored["alarm"][start:end] == 1]
    return reasons.iloc[0] if len(reasons) else ""


def wander(random, rows, correlation):
    noise = random.normal(size=rows + 2000)
    return lfilter([(1 - correlation**2) ** 0.5], [1, -correlation], noise)[2000:]


def lagged(values, speed):
    return pd.Series(values).ewm(alpha=speed, adjust=False).mean().to_numpy()


# Each returns its signals. `y` is the one that tests disturb, and its noise has a spread of about 1.
def daily_cycle(random, rows):
    ambient = 10 + 20 * np.sin(2 * np.pi * np.arange(rows) / RECORDS_A_DAY) + 5 * wander(random, rows, 0.999)
    return {
        "ambient": ambient + random.normal(0, 0.5, rows),
        "y": lagged(ambient, 0.1) + random.normal(size=rows),
    }


def on_and_off(random, rows):
    on, spare = (np.cumsum(random.random(rows) < 1 / every) % 2 for every in (60, 150))
    return {
        "pump": on,
        "y": 30 + 40 * lagged(on, 0.3) + random.normal(size=rows),
        "current": on * random.normal(12, 0.3, rows),
        "spare": spare * random.normal(5, 0.1, rows),
        "set_point": np.full(rows, 7.0),
    }


def rounded(random, rows):
    coarse = np.round(20.3 + 0.25 * wander(random, rows, 0.95))
    return {
        "coarse": coarse,
        "y": np.round(random.normal(50, 1, rows)),
        "level": wander(random, rows, 0.99).round(1),
    }


def spiky(random, rows):
    glitches = np.where(random.random(rows) < 0.002, 500, random.standard_t(3, rows))
    return {
        "glitches": glitches,
        "skewed": random.lognormal(size=rows),
        "y": 0.7 * random.standard_t(4, rows),
    }


def wanderers(random, rows):
    walk = np.cumsum(random.normal(0, 0.05, rows)) + random.normal(0, 0.1, rows)
    return {"walk": walk, "slow": wander(random, rows, 0.999), "y": random.normal(size=rows)}


def fixed_meter_noise(random, rows):
    step = np.cumsum(random.random(rows) < 0.01)
    load = random.uniform(0.3, 1.2, step[-1] + 1)[step]
    flows = {"a": 200, "y": 80, "c": 20}
    return {name: size * (load + random.normal(0, 0.01, rows)) for name, size in flows.items()}


def products(random, rows):
    product = np.cumsum(random.random(rows) < 0.01) % 3
    return {
        "product": np.array(["a", "b", "c"])[product],
        "y": np.array([10, 40, 25])[product] + random.normal(size=rows),
    }


def many_signals(random, rows):
    causes = np.column_stack([wander(random, rows, 0.97) for _ in range(5)])
    values = 3 * causes @ random.normal(size=(5, 120)) + random.normal(size=(rows, 120))
    return {f"s{at}" if at else "y": column for at, column in enumerate(values.T)}


PROCESSES = (daily_cycle, on_and_off, rounded, spiky, wanderers, fixed_meter_noise, products, many_signals)
