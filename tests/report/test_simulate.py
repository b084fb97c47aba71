import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offline import simulate
from tests.support.programs import run_cli


def test_the_acid_plant_has_about_140_faulty_records_that_no_single_flow_shows():
    frame = simulate.acid()
    assert len(frame) == 1440
    assert 120 <= frame["fault"].sum() <= 160
    normal, faulty = (frame[frame["fault"] == label] for label in (0, 1))
    assert (normal["catalyst"] / normal["slurry"]).mean() == pytest.approx(0.06, rel=0.005)
    for flow in simulate.FLOWS:
        assert faulty[flow].between(normal[flow].min(), normal[flow].max()).mean() > 0.8


def test_about_three_percent_of_shifts_have_an_incident():
    frame = simulate.shifts(50_000)
    assert frame["incident"].mean() == pytest.approx(0.03, abs=0.003)
    signs = np.sign(frame.corr()["incident"].drop("incident")).to_dict()
    assert signs == {"overtime": 1, "experience": -1, "consec_days": 1, "maint": 1, "noise": 1}


@given(rows=st.integers(1, 3000), seed=st.integers(0, 2**40))
def test_faults_change_exactly_the_labelled_rows(rows, seed):
    faulty, clean = simulate.acid(rows, seed), simulate.acid(rows, seed, faults=[])
    changed = (faulty != clean)[list(simulate.FLOWS)].sum(axis=1)
    assert (changed <= faulty["fault"]).all()
    assert changed.sum() >= 0.8 * faulty["fault"].sum()


def test_the_command_writes_what_it_was_asked_for(tmp_path):
    out = tmp_path / "new" / "acid.csv"
    options = [
        "--rows",
        300,
        "--recipe",
        0.07,
        0.3,
        "--no-faults",
        "--start",
        "2025-03-01",
        "--period",
        "10s",
    ]
    run_cli("simulate", "acid", "--out", out, *options)
    frame = pd.read_csv(out)
    assert frame["time"][:2].tolist() == ["2025-03-01T00:00:00Z", "2025-03-01T00:00:10Z"]
    assert (len(frame), frame["fault"].sum()) == (300, 0)
    assert (frame["catalyst"] / frame["slurry"]).mean() == pytest.approx(0.07, rel=0.01)
    assert "for acid" in run_cli("simulate", "shifts", "--out", out, "--no-faults", status=2).stderr
