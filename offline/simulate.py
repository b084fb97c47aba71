"""Made-up plant data, for the demo and for trying things out. The same seed gives the same rows."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
import pandas as pd

FLOWS = ("slurry", "catalyst", "acid")
FULL_RATE = 100.0  # slurry flow at the plant's usual load
ROWS_BETWEEN_RATE_CHANGES = 120
DEFAULT_END = datetime(2025, 1, 1, tzinfo=UTC)

# The share of its full size that a fault has reached, as it progresses from 0 to 1.
SHAPES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "step": np.ones_like,
    "drift": lambda progress: np.minimum(1, 2 * progress),
    "surge": lambda progress: np.minimum(1, 1.5 * np.sin(np.pi * progress)),
    "hunting": lambda progress: np.clip(2 * np.sin(2 * np.pi * progress), -1, 1),
}


class Fault(NamedTuple):
    """One flow leaves its ratio to the others in rows `start` up to, not including, `end`."""

    start: int
    end: int
    flow: str
    kind: str
    size: float  # at its worst, as a signed share of the flow


def acid(
    rows: int = 1440,
    seed: int = 0,
    *,
    faults: Sequence[Fault] | None = None,
    noise: float = 0.015,
    recipe: tuple[float, float] = (0.06, 0.35),
    start: datetime | None = None,
    period: float = 180.0,
) -> pd.DataFrame:
    """Three flows that follow one load. `recipe` is catalyst and acid per unit of slurry.

    `faults` is by default `plan_faults(rows, seed)`; give `[]` for a fault-free run.
    """
    random = np.random.default_rng([seed, 0])
    flows = FULL_RATE * np.outer(_load(rows, random), (1, *recipe))
    flows *= 1 + noise * random.standard_normal(flows.shape)
    label = np.zeros(rows, np.int8)
    for fault in plan_faults(rows, seed) if faults is None else faults:
        length = fault.end - fault.start
        shape = SHAPES[fault.kind]((np.arange(length) + 0.5) / length)
        flows[fault.start : fault.end, FLOWS.index(fault.flow)] *= 1 + fault.size * shape
        label[fault.start : fault.end] = 1
    step = pd.Timedelta(seconds=period).as_unit("us")
    time = pd.date_range(start or DEFAULT_END - rows * step, periods=rows, freq=step, unit="us")
    return pd.DataFrame({"time": time, **dict(zip(FLOWS, flows.round(3).T, strict=True)), "fault": label})


def plan_faults(
    rows: int = 1440,
    seed: int = 0,
    *,
    share: float = 140 / 1440,
    size: float | None = None,
    length: int = 14,
    kinds: Sequence[str] = tuple(SHAPES),
) -> list[Fault]:
    """Separate faults of about `length` rows that cover about `share` of the rows (at most a third).

    Without a `size`, each gets its own, between 4% and 15%.
    """
    random = np.random.default_rng([seed, 1])
    count = round(rows * share / length)
    lengths = np.maximum(1, np.rint(length * random.uniform(0.7, 1.3, count)))
    starts = (np.arange(count) + random.uniform(0.3, 0.55, count)) * rows / max(count, 1)
    sizes = np.full(count, size) if size else np.exp(random.uniform(np.log(0.04), np.log(0.15), count))
    sizes *= random.choice([-1, 1], count)
    # Dealt, not drawn, so that even a short run has every flow and kind.
    flows, shapes = (random.permutation(np.resize(names, count)) for names in (FLOWS, kinds))
    return [
        Fault(int(first), int(first + span), str(flow), str(kind), float(worst))
        for first, span, flow, kind, worst in zip(starts, lengths, flows, shapes, sizes, strict=True)
    ]


def _load(rows: int, random: np.random.Generator) -> np.ndarray:
    """Production rate: set points that change now and then, reached with a lag, and a slow wander."""
    stretch = np.cumsum(random.random(rows) < 1 / ROWS_BETWEEN_RATE_CHANGES)
    set_point = random.uniform(0.75, 1.15, stretch[-1] + 1)[stretch]
    shocks = random.normal(0, 0.06, rows)
    shocks[0] = 0  # The average starts at its first value.
    return _lagged(set_point, 0.5) * (1 + _lagged(shocks, 0.05))


def _lagged(values: np.ndarray, speed: float) -> np.ndarray:
    return pd.Series(values).ewm(alpha=speed, adjust=False).mean().to_numpy()


def shifts(rows: int = 5000, seed: int = 0) -> pd.DataFrame:
    """Independent shifts, about 3% of them with an incident drawn from a logistic risk."""
    random = np.random.default_rng(seed)
    overtime = random.gamma(4, 5, rows).round(1)  # hours a month
    experience = random.integers(1, 121, rows)  # months
    consec_days = random.integers(1, 11, rows)
    maint = random.integers(0, 61, rows)  # days since maintenance
    noise = random.normal(82, 6, rows).round(1)  # dB
    risk = (
        -5.95
        + 0.13 * (overtime - 20)
        - 0.035 * (experience - 60)
        + 0.4 * (consec_days - 5.5)
        + 0.06 * (maint - 30)
        + 0.16 * (noise - 82)
    )
    return pd.DataFrame(
        {
            "overtime": overtime,
            "experience": experience,
            "consec_days": consec_days,
            "maint": maint,
            "noise": noise,
            "incident": (random.logistic(size=rows) < risk).astype(np.int8),
        }
    )
