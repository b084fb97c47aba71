"""The engine's promises, on generated streams. The fourth, file equals broker, is in tests/service."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.core.batches import BAD, NO_READINGS, Readings, concatenate, take
from monitor.core.engine import Engine
from monitor.core.join import FOREVER
from monitor.core.schema import SECOND
from monitor.models import load_version

ASSETS = 3
seeds = st.integers(0, 2**32)
few = settings(max_examples=25)


@pytest.fixture(scope="module", params=["acid_model", "label_free_model", "shift_model"])
def version(request):
    return load_version(request.getfixturevalue(request.param))


def messages(version, seed, count=400):
    """Whole rows and separate readings of several assets, with faults, holes, gaps, repeats and disorder."""
    random = np.random.default_rng(seed)
    rows, period = version.check.values, version.model.schema.period
    signals = rows.shape[1]
    steps, sent = np.zeros(ASSETS, int), []
    separate_share = random.choice([0, 0.1, 1]) if period else 0
    for _ in range(count):
        asset = random.integers(ASSETS)
        steps[asset] += random.choice([1, 0, 3, 40], p=[0.94, 0.03, 0.02, 0.01])
        time = round(
            (steps[asset] - random.choice([0, 2, 30], p=[0.96, 0.03, 0.01])) * (period or 1) * SECOND
        )
        values = rows[steps[asset] % len(rows)].copy()
        values[0] *= 1.4 if steps[asset] % 50 > 35 else 1
        values[random.integers(signals)] += random.choice([0, np.nan, BAD], p=[0.95, 0.03, 0.02])
        is_whole = random.random() >= separate_share
        times = np.full(signals, time) - (0 if is_whole else random.integers(0, period * SECOND, signals))
        row = np.full(signals, asset, np.int32), times, np.arange(signals, dtype=np.int32), values
        readings = Readings(*row, np.full(signals, is_whole))
        new = [readings] if is_whole else [take(readings, [signal]) for signal in range(signals)]
        sent += new * random.choice([1, 2], p=[0.97, 0.03])
    return sent


def cut(sent, seed):
    edges = np.unique(np.random.default_rng(seed).integers(1, len(sent), seed % 60 + 1)).tolist()
    return [concatenate(sent[start:end]) for start, end in zip([0, *edges], [*edges, len(sent)], strict=True)]


def run(model, batches, *, between=lambda engine: engine, finish=True):
    engine, outputs = Engine(model, wait=5), []
    for batch in batches:
        outputs.append(engine.push(batch)[0])
        engine = between(engine)
    if finish:
        outputs.append(engine.push(NO_READINGS, FOREVER)[0])
    scored = concatenate(outputs)
    return [take(scored, scored.asset == asset) for asset in range(ASSETS)]


def test_the_generated_streams_reach_alarms_and_bad_data(version):
    scored = concatenate([part for seed in range(3) for part in run(version.model, messages(version, seed))])
    assert 0 < scored.alarm.mean() < 1
    assert np.isnan(scored.values).any()


@few
@given(seeds, seeds)
def test_any_cut_into_batches_gives_the_same_output(version, seed, cut_seed):
    sent = messages(version, seed)
    np.testing.assert_equal(run(version.model, cut(sent, cut_seed)), run(version.model, [concatenate(sent)]))


@few
@given(seeds, seeds)
def test_saving_and_restoring_changes_nothing(version, seed, cut_seed):
    def restart(old):
        new, assets = Engine(version.model, wait=5), np.arange(ASSETS)
        new.memory.restore(assets, old.memory.save(assets))
        new.gate.joiner.resume(old.gate.joiner.waiting, old.gate.joiner.places, 0)
        return new

    batches = cut(messages(version, seed), cut_seed)
    np.testing.assert_equal(run(version.model, batches, between=restart), run(version.model, batches))


@few
@given(seeds, st.integers(1, 399))
def test_later_readings_never_change_earlier_output(version, seed, known):
    sent = messages(version, seed)
    early = run(version.model, [concatenate(sent[:known])], finish=False)
    for before, after in zip(early, run(version.model, [concatenate(sent)]), strict=True):
        np.testing.assert_equal(before, take(after, slice(len(before.time))))
