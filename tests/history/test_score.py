import csv as csv_module
import io

import numpy as np
import pandas as pd
import pytest

import plantwatch
from monitor.csv_output import open_output, text_cell
from monitor.errors import PlantwatchError
from offline import simulate
from offline.history import Layout
from offline.scoring import score_frame, write_scores
from tests.history.forms import csv, read, write
from tests.support.programs import run_cli


def scored(model, *sources):
    out = io.StringIO()
    write_scores(model, Layout(), sources, out)
    return pd.read_csv(io.StringIO(out.getvalue()), dtype=str, keep_default_na=False)


def test_rows_come_out_in_the_order_they_went_in(frame, model, tmp_path, small_chunks):
    both = pd.concat([frame.assign(asset="A"), frame[::-1].assign(asset="B", time=frame["time"].to_numpy())])
    expected = scored(model, write(tmp_path / "a.csv", csv(both)))
    order = np.r_[:900, 900 + np.random.default_rng(0).permutation(300)]
    mixed = scored(model, write(tmp_path / "b.csv", csv(both.iloc[order])))
    pd.testing.assert_frame_equal(mixed, expected.iloc[order].reset_index(drop=True))
    assert expected["asset"].tolist() == both["asset"].tolist()


def test_a_repeated_row_shares_its_result(frame, model, tmp_path, small_chunks):
    twice = np.repeat(np.arange(len(frame)), 1 + (frame.index % 3 == 0))
    result = scored(model, write(tmp_path / "a.csv", csv(frame.iloc[twice])))
    pd.testing.assert_frame_equal(result, scored(model, frame).iloc[twice].reset_index(drop=True))


def test_a_row_with_no_time_keeps_its_place(frame, model, caplog):
    result = scored(model, frame.assign(time=frame["time"].where(frame.index != 7)))
    assert len(result) == len(frame)
    assert result.loc[7, ["time", "score", "state"]].tolist() == ["", "", "bad_data"]
    assert "1 row with no readable time (first in the DataFrame, row 8)" in caplog.text


def test_a_frame_and_a_file_get_the_same_scores(frame, model):
    written, returned = scored(model, frame), score_frame(model, Layout(), [frame])
    np.testing.assert_array_equal(written["score"].replace("", "nan").map(float), returned["score"])
    assert returned["time"].tolist() == pd.to_datetime(written["time"]).tolist()


def test_separate_readings_are_scored_as_the_records_they_join_into(frame, model, tmp_path, small_chunks):
    rows = frame.drop(columns="fault").melt("time", var_name="tag")
    rows["time"] -= pd.to_timedelta(np.random.default_rng(0).integers(0, 170, len(rows)), unit="s")
    for arranged in (rows, rows.sort_values("time")):
        pd.testing.assert_frame_equal(
            scored(model, write(tmp_path / "a.csv", csv(arranged))), scored(model, frame)
        )
    assert read(rows).schema.period == 180


def test_identical_independent_rows_are_each_scored(shift_model):
    shifts = simulate.shifts(5).iloc[[0, 0, 1, 0]]
    result = plantwatch.load(shift_model).score(shifts)
    assert result["score"].notna().all()
    assert result["score"].duplicated().tolist() == [False, True, False, True]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", '=A1,"x"\n'])
def test_text_cannot_become_a_formula(text):
    assert next(csv_module.reader(io.StringIO(text_cell(text)))) == ["'" + text]


def test_an_asset_named_like_a_formula_stays_text(frame, model):
    assert set(scored(model, frame.assign(asset="=cmd|' /c calc'!A0"))["asset"]) == {"'=cmd|' /c calc'!A0"}


def test_the_command_leaves_no_half_written_file(acid_model, tmp_path):
    text, out = csv(simulate.acid(60_000, period=1)), write(tmp_path / "out.csv", "earlier")
    result = run_cli(
        "score", acid_model, write(tmp_path / "a.csv", text + "1,2,3,4,5,6,7\n"), "--out", out, status=2
    )
    assert "a.csv, row 60002" in result.stderr
    assert out.read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "out.csv"]

    lines = run_cli("score", acid_model, write(tmp_path / "a.csv", text)).stdout.splitlines()
    assert (lines[0], len(lines)) == ("time,asset,score,alarm,state,reason", 60_001)


def test_an_output_folder_that_is_not_there(tmp_path):
    with (
        pytest.raises(PlantwatchError, match=r"cannot write .*out\.csv"),
        open_output(tmp_path / "no/out.csv"),
    ):
        pass
