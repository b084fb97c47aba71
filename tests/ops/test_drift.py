import subprocess
import sys

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.drift import as_scored, follow, schema_of, wandering
from monitor.core.batches import State, take
from monitor.drift import DriftBaseline, DriftWatch, baseline

HISTORY = 3000


def signals(correlation=0.5, rows=6000, seed=0):
    return wandering(np.random.default_rng(seed), rows, 3, correlation)


def flows():
    """Three flows that share a load."""
    return (100 + 5 * signals(0.95, seed=1)[:, :1]) * [1, 0.06, 0.35] * (1 + 0.015 * signals(0))


@pytest.mark.parametrize("correlation", [0, 0.9, 0.99])
@pytest.mark.parametrize("seed", range(5))
def test_stationary_signals_do_not_drift(correlation, seed):
    values = signals(correlation, 30_000, seed)
    assert not any(follow(as_scored(values, correlation * np.roll(values, 1, axis=0)), HISTORY))


@pytest.mark.parametrize("shift", [2, -2, 1e6])
def test_a_lasting_shift_is_named_and_clears(shift):
    values = signals()
    values[HISTORY : HISTORY + 1000, 1] += shift
    verdicts = follow(as_scored(values), HISTORY)
    assert set(verdicts[8:20]) == {("s1",)}
    assert set(verdicts[25:]) == {()}


def test_a_slow_ramp_is_caught():
    values = signals()
    values[HISTORY:, 2] += np.linspace(0, 3, 3000)
    assert follow(as_scored(values), HISTORY)[-1] == ("s2",)


def test_a_short_fault_is_not_drift():
    values = signals()
    values[4000:4150] += 1000
    assert not any(follow(as_scored(values), HISTORY))


def test_a_biased_model_drifts_though_the_levels_are_usual():
    expected = np.zeros((6000, 3))
    expected[HISTORY:, 0] = 2
    assert follow(as_scored(signals(), expected), HISTORY)[-1] == ("s0",)


@pytest.mark.parametrize(("factors", "drifting"), [(1.5, ()), (0.5, ()), ([1, 1.5, 1], ("s1",))])
def test_a_change_of_rate_is_not_drift_but_a_change_of_one_flow_is(factors, drifting):
    values = flows()
    values[HISTORY:] *= factors
    assert follow(as_scored(values), HISTORY)[-1] == drifting


def test_faults_in_history_do_not_widen_the_tolerance():
    scored = as_scored(signals())
    scored.values[1000:1300] += 50
    scored.state[1000:1300] = State.ALARM
    scored.values[HISTORY:, 0] += 2
    assert follow(scored, HISTORY)[-1] == ("s0",)


def test_missing_values_and_unscored_records_count_for_nothing():
    scored = as_scored(signals() + 100)
    scored.values[::7, 0] = np.nan
    scored.values[4000:5000], scored.score[4000:5000] = 0, np.nan
    assert not any(follow(scored, HISTORY))
    scored.values[5000:, 0] += 3
    assert follow(scored, HISTORY)[-1] == ("s0",)


@pytest.mark.parametrize("history", [0, 1, 299])
def test_too_short_a_history_watches_nothing(history):
    values = signals()
    values[history:] += 10
    assert not any(follow(as_scored(values), history))


def test_a_constant_signal_drifts_only_when_it_changes():
    values = np.full((6000, 3), 0.1)
    values[HISTORY:, 0] = 0.2
    assert follow(as_scored(values, 0.1), HISTORY)[-1] == ("s0",)


@settings(max_examples=25)
@given(cuts=st.lists(st.integers(0, 6000), max_size=30))
def test_assets_are_followed_apart_however_the_stream_is_cut(cuts):
    learned = baseline(schema_of(3), as_scored(signals(seed=1)))
    watch = DriftWatch(schema_of(3), msgspec.json.decode(msgspec.json.encode(learned), type=DriftBaseline))
    scored = as_scored(signals(), assets=4)
    shifted = np.arange(6000) // 2000 != 1  # It drifts, clears and drifts again.
    scored.values[(scored.asset == 2) & shifted, 2] += 3
    scored.values[(scored.asset == 3) & (np.arange(6000) < 2000), 0] += 3
    for rows in np.split(np.arange(6000), sorted(cuts)):
        watch.observe(take(scored, rows))
    assert {asset: watch.drifting(asset) for asset in range(5) if watch.drifting(asset)} == {2: ("s2",)}


def test_watching_imports_no_heavy_library():
    script = (
        "import sys, monitor.drift as drift; drift._new_test();"
        "print(*{'pandas', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
