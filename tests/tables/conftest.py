import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def make_table():
    """Simulated rows that are faults when it is hot, more so on the night shift. `noise` is idle."""

    def make(rows=400, seed=0):
        random = np.random.default_rng(seed)
        heat, shift = random.normal(60, 5, rows), random.choice(["day", "late", "night"], rows)
        risk = (heat - 60) / 5 + 0.5 * (shift == "night") + random.normal(0, 0.3, rows)
        columns = {"heat": heat, "noise": random.normal(size=rows), "shift": shift}
        return pd.DataFrame(columns | {"fault": (risk > 1.6).astype(int)})

    return make
