"""Without labels."""

import numpy as np
import pandas as pd
import pytest

from monitor.errors import PlantwatchError
from monitor.settings import RatioSettings, SignalSettings
from offline import simulate
from offline.simulate import Fault, acid
from tests.series.plants import PROCESSES, RECORDS_A_DAY, Plant, first_reason, raises


@pytest.fixture(scope="module")
def flows():
    return Plant(acid(faults=[]), signals={"catalyst": SignalSettings(unit="kg/h")})


def steps(rows, seed):
    return simulate.plan_faults(rows, seed, size=0.05, kinds=["step"])


def assert_catches_ratio_faults(plant, **recipe):
    plan = steps(3000, 7)
    scored = plant.score(acid(3000, 7, faults=plan, **recipe))
    reasons = [first_reason(scored, fault.start, fault.end) for fault in plan]
    assert all(reasons)
    assert np.mean([reason.startswith(f.flow) for reason, f in zip(reasons, plan, strict=True)]) >= 0.9
    assert raises(scored) <= 1.25 * len(plan)


def test_small_ratio_faults_are_caught_once_and_blamed_on_the_right_flow(flows):
    assert_catches_ratio_faults(flows)


@pytest.mark.parametrize("budget", [None, 0.2])
def test_false_alarms_keep_to_the_budget(budget):
    scored = Plant(acid(faults=[]), false_alarms=budget).score(acid(50 * RECORDS_A_DAY, 3, faults=[]))
    assert raises(scored) / 50 <= 2 * (budget or 1)
    assert scored["alarm"].mean() <= 0.01


@pytest.mark.parametrize("rate", [0.55, 1.4])
def test_a_new_production_rate_at_the_right_ratios_is_quiet(flows, rate):
    frame = acid(400, 4, faults=[])
    frame.loc[200:, list(simulate.FLOWS)] *= rate
    assert flows.score(frame)["alarm"][195:].sum() <= 4


def test_a_unit_in_the_name_is_not_said_twice():
    frame = pd.DataFrame(
        {"heat [K]": np.random.default_rng(0).normal(size=500) + 50 * (np.arange(500) > 450)}
    )
    assert Plant(frame[:400]).score(frame)["reason"].iloc[-1].count("K") == 1


def test_flows_that_all_stop_are_an_alarm(flows):
    frame = acid(300, 4, faults=[])
    frame.loc[200:, list(simulate.FLOWS)] = 0
    assert flows.score(frame)["alarm"][203:].all()


def test_a_sustained_fault_is_never_learned_and_its_alarm_clears_promptly(flows):
    scored = flows.score(acid(5200, 5, faults=[Fault(100, 5000, "catalyst", "step", -0.15)]))
    assert scored["alarm"][102:5000].all()
    assert not scored["alarm"][5005:5100].any()
    assert (
        scored["reason"][102:5000]
        .str.fullmatch(r"catalyst [\d.]+ kg/h, expected [\d.]+ to [\d.]+ kg/h at this acid and slurry")
        .mean()
        > 0.99
    )


def test_unlabelled_faults_in_the_history_do_not_make_it_deaf():
    plant = Plant(acid())
    assert "look like unlabelled faults" in plant.said
    assert "leaving out those that look faulty" in plant.said
    assert_catches_ratio_faults(plant)


def test_two_recipes_are_both_normal_and_both_watched():
    other = {"recipe": (0.07, 0.35)}
    frame = acid(2000, faults=[])
    frame.loc[1100:, "catalyst"] *= 0.07 / 0.06
    plant = Plant(frame)
    assert "2 operating modes" in plant.said
    for recipe in ({}, other):
        assert plant.score(acid(2000, 9, faults=[], **recipe))["alarm"].mean() < 0.01
        assert_catches_ratio_faults(plant, **recipe)


def test_a_rare_recipe_is_normal_only_if_it_is_known_to_be():
    frame = acid(2000, faults=[])
    frame.loc[1750:, "catalyst"] *= 1.15
    later = acid(1000, 9, faults=[], recipe=(0.069, 0.35))
    assert Plant(frame).score(later)["alarm"].mean() > 0.95
    frame["fault"] = np.where(frame.index >= 1750, 0, np.nan)
    assert Plant(frame, label="fault").score(later)["alarm"].mean() < 0.01


@pytest.mark.parametrize("process", PROCESSES)
def test_other_kinds_of_process_are_quiet_until_a_fault(process):
    frame = pd.DataFrame(process(np.random.default_rng(0), 6000))
    plant, later = Plant(frame[:3000]), frame[3000:].reset_index(drop=True)
    scored = plant.score(later)
    assert raises(scored) <= 2 * len(later) / RECORDS_A_DAY
    assert scored["alarm"].mean() < 0.04
    later.loc[2000:2099, "y"] += 4
    scored = plant.score(later)
    assert scored["alarm"][2000:2100].mean() > 0.8
    assert scored["reason"][2000:2100].str.startswith("y ").mean() > 0.7


@pytest.mark.parametrize(("gain", "word"), [(2.2, "noisier"), (0.0, "steadier")])
def test_a_change_of_noise_alone_is_noticed(gain, word):
    frame = pd.DataFrame(np.random.default_rng(1).normal(size=(5000, 2)), columns=["a", "b"])
    plant, later = Plant(frame[:4000]), frame[4000:].reset_index(drop=True)
    later.loc[300:, "a"] *= gain + 0.01
    assert plant.score(later)["reason"][300:].str.contains(f"^a .*{word}").any()


def test_live_values_rounded_more_coarsely_than_history_are_quiet():
    level = np.random.default_rng(2).normal(50, 5, 3000)
    frame = pd.DataFrame({"level": level, "valve": 2 * level - 30})
    plant = Plant(frame[:1500])
    assert plant.score(frame[1500:].round(1))["alarm"].equals(plant.score(frame[1500:])["alarm"])


def test_signals_that_leave_their_range_in_step_are_said_to():
    level = np.random.default_rng(2).normal(50, 5, 2000) + 10 * (np.arange(2000) >= 1900)
    frame = pd.DataFrame({"level": level, "valve": 2 * level - 30})
    reasons = Plant(frame[:1500]).score(frame)["reason"][1920:]
    assert reasons.str.contains("running higher than usual, but as expected at this").all()


def test_gaps_and_uneven_sampling_raise_nothing_and_hide_nothing():
    random = np.random.default_rng(3)
    frame = pd.DataFrame(
        PROCESSES[0](random, 6000), pd.date_range("2026", periods=6000, freq="3min", name="time")
    )
    frame = frame.reset_index()
    plant = Plant(frame[:3000])
    later = frame[3000:][(random.random(3000) < 0.7) & (np.arange(3000) % 500 < 430)].reset_index(drop=True)
    assert raises(plant.score(later)) <= 8
    later.loc[1000:, "y"] += 5
    assert plant.score(later)["alarm"][1000:].mean() > 0.85


def test_declared_limits_alarm_whatever_the_model_thinks():
    ratio = RatioSettings(numerator="catalyst", denominator="slurry", alarm_below=0.055)
    plant = Plant(
        acid(faults=[]), ratios=(ratio,), signals={"slurry": SignalSettings(unit="t/h", alarm_above=130)}
    )
    frame = acid(300, 4, faults=[Fault(200, 220, "catalyst", "step", -0.2)])
    frame.loc[100:120, list(simulate.FLOWS)] = 135, 8.1, 47.25
    reason = plant.score(frame)["reason"]
    assert reason[110] == "slurry 135 t/h, above its alarm limit of 130 t/h"
    assert reason[210].startswith("catalyst / slurry 0.04")


def test_a_declared_ratio_frees_a_rate_that_history_never_changed():
    noise = np.random.default_rng(4).normal(1, 0.015, (1500, 2))
    frame = pd.DataFrame(noise * (100, 6), columns=["slurry", "catalyst"])
    plant = Plant(frame[:1000], ratios=(RatioSettings(numerator="catalyst", denominator="slurry"),))
    assert Plant(frame[:1000]).score(frame[1000:] * 1.3)["alarm"].mean() > 0.95
    assert plant.score(frame[1000:] * 1.3)["alarm"].mean() < 0.05
    assert plant.score(frame[1000:] * [1.3, 1.2])["alarm"].mean() > 0.9


def test_a_short_history_works_and_a_tiny_one_is_refused():
    frame = pd.DataFrame(np.random.default_rng(5).normal(size=(160, 2)), columns=["a", "b"])
    frame.loc[120:, "b"] += 6
    plant = Plant(frame[:60])
    assert "extrapolated" in plant.said
    alarm = plant.score(frame)["alarm"]
    assert (alarm[:120].mean() < 0.05, alarm[123:].all()) == (True, True)
    with pytest.raises(PlantwatchError, match="too few"):
        Plant(acid(20, faults=[]))
