"""What retraining decides, for simulated plants and operators."""

import pandas as pd
import pytest

from monitor.settings import ReadSettings, TrainSettings
from offline import simulate
from offline.retrain.challenge import challenge
from offline.retrain.experience import DISMISSED
from offline.simulate import Fault
from tests.retrain.plant import (
    LABEL_FREE,
    LABELLED,
    NEW,
    OLD,
    Plant,
    caught,
    dismiss,
    ignore,
    ratio_faults,
    run,
    truthful,
)


@pytest.fixture(scope="module", params=["labelled", "label-free"])
def acid(request):
    if request.param == "labelled":
        return Plant(simulate.acid(), LABELLED)
    return Plant(simulate.acid(faults=[]), LABEL_FREE)


def joined(*frames):
    return pd.concat(frames, ignore_index=True)


def promoted(case):
    decision = challenge(case)
    assert decision.outcome == "promoted", decision.summary
    return decision.winner


def assert_quiet_and_sharp(plant, model, recipe):
    assert plant.score(run(9000, 1000, recipe), model).alarm.mean() < 0.05
    faulty = run(9000, 1440, recipe, ratio_faults(1440))
    assert all(caught(faulty, plant.score(faulty, model).alarm))


@pytest.mark.parametrize("recipe", [(0.064, 0.35), (0.072, 0.31)])
def test_a_dismissed_recipe_change_is_learned(acid, recipe):
    winner = promoted(acid.case(joined(run(0, 200), run(200, 600, recipe)), dismiss))
    assert_quiet_and_sharp(acid, winner.trained.model, recipe)


def test_an_unjudged_recipe_change_is_not(acid):
    assert challenge(acid.case(run(0, 600, NEW), ignore)).outcome == "too_little_evidence"


def test_one_short_false_alarm_is_too_little_evidence(acid):
    frame = run(0, 300, faults=[Fault(150, 165, "acid", "step", 0.1)])
    decision = challenge(acid.case(frame, dismiss))
    assert decision.outcome == "too_little_evidence"
    assert "so far" in decision.summary


def test_replayed_history_is_no_evidence():
    plant = Plant(simulate.acid(), LABELLED)
    assert (
        "beyond those that the model was trained on"
        in challenge(plant.case(simulate.acid(), dismiss)).summary
    )


def test_a_challenger_taught_that_faults_are_normal_is_refused(acid):
    decision = challenge(acid.case(run(0, 1500, faults=ratio_faults(1500)), dismiss))
    assert decision.outcome == "refused"
    assert decision.figures["current"]["cost"] > 0


@pytest.mark.parametrize("hidden", [False, True], ids=["in its own unjudged alarm", "in the dismissed alarm"])
def test_a_slow_unlabelled_fault_is_not_learned_as_normal(acid, hidden):
    drift = [Fault(500, 1200, "acid", "drift", 0.1)]
    if hidden:
        case = acid.case(run(0, 1200, NEW, drift), dismiss)
    else:
        frame = joined(run(0, 1200, OLD, drift), run(1200, 200), run(1400, 600, NEW))
        case = acid.case(frame, lambda rows: (ignore if rows["fault"].any() else dismiss)(rows))
    winner = promoted(case)

    taught = winner.history.usable[len(acid.history.usable) :]
    assert not taught[600:1200].any()  # By record 600 the fault is under 3%, and no alarm need be on yet.
    again = run(9000, 1200, NEW, drift)
    assert acid.score(again, winner.trained.model).alarm[850:].mean() > 0.95


@pytest.mark.parametrize("recipe", [(NEW[0], 0.3), OLD], ids=["onwards", "back again"])
def test_a_second_change_builds_on_the_first(acid, recipe):
    first = run(0, 600, NEW, ratio_faults(600))
    winner = promoted(acid.case(first, dismiss))
    case = acid.case(joined(first, run(600, 600, recipe)), dismiss)
    case.experience.mark[600:] = DISMISSED
    winner = promoted(case._replace(model=winner.trained.model, lineage=winner.lineage))
    assert_quiet_and_sharp(acid, winner.trained.model, recipe)


def test_the_same_evidence_is_not_used_twice(acid):
    case = acid.case(run(0, 900, NEW, ratio_faults(900)), dismiss)
    winner = promoted(case)
    again = challenge(case._replace(model=winner.trained.model, lineage=winner.lineage))
    assert again.outcome == "too_little_evidence"


@pytest.fixture(scope="module")
def shifts():
    settings = TrainSettings(read=ReadSettings(label="incident"), method="plain+logistic")
    return Plant(simulate.shifts(), settings)


def test_independent_rows_that_have_not_changed_keep_their_model(shifts):
    assert challenge(shifts.case(simulate.shifts(4000, 1), truthful)).outcome == "refused"


def test_dismissing_every_row_does_not_buy_a_deaf_model(shifts):
    assert challenge(shifts.case(simulate.shifts(4000, 1), dismiss)).outcome == "refused"


def test_label_free_rows_learn_from_dismissals():
    plant = Plant(simulate.shifts(1000), TrainSettings(read=ReadSettings(ignore=("incident",))))
    louder, fresh = (simulate.shifts(500, seed).eval("noise = noise + 20") for seed in (1, 2))
    model = promoted(plant.case(louder, dismiss)).trained.model
    assert plant.score(fresh, model).alarm.mean() < plant.score(fresh).alarm.mean() / 2
