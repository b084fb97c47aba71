"""One history, saved in each form, gives the clean file's records, scores and alarms."""

import io

import numpy as np
import pytest
from msgspec.structs import replace

from offline.history import Layout
from offline.scoring import write_scores
from tests.history.forms import FORMS, csv, read, write


def saved(name, frame, folder):
    make, options = FORMS[name]
    made = make(frame, folder)
    return made if isinstance(made, list) else [made], options


def scores(model, layout, sources):
    out = io.StringIO()
    write_scores(model, layout, sources, out)
    return out.getvalue().splitlines()


@pytest.fixture(scope="module")
def clean_scores(model, frame):
    lines = scores(model, Layout(), [frame.assign(time=frame["time"].dt.tz_localize("UTC"))])
    assert any(",1,alarm," in line for line in lines)
    return lines


@pytest.mark.parametrize("name", FORMS)
def test_a_form_reads_and_scores_as_the_clean_file(name, frame, clean, model, clean_scores, tmp_path):
    sources, options = saved(name, frame, tmp_path)
    history = read(*sources, label="fault", **options)

    assert [replace(signal, unit="") for signal in history.schema.signals] == list(clean.schema.signals)
    assert history.schema.period == 180
    for column, expected in zip(
        (*history.records, history.labels), (*clean.records, clean.labels), strict=True
    ):
        np.testing.assert_array_equal(column, expected)
    assert history.usable.all()
    assert sorted(scores(model, history.layout, sources)) == sorted(clean_scores)


@pytest.mark.parametrize("name", [name for name in FORMS if not name.startswith("time as %")])
def test_where_chunks_end_changes_nothing(name, frame, model, clean_scores, tmp_path, small_chunks):
    sources, options = saved(name, frame, tmp_path)
    layout = read(*sources, label="fault", **options).layout
    assert sorted(scores(model, layout, sources)) == sorted(clean_scores)


def test_headers_may_differ_in_case_and_spacing(frame, model, clean_scores, tmp_path):
    renamed = frame.rename(columns={"slurry": " SLURRY ", "catalyst": "Cata lyst", "acid": "Acid [m3/h]"})
    assert scores(model, Layout(), [write(tmp_path / "a.csv", csv(renamed))]) == clean_scores


@pytest.mark.parametrize(("saved_as", "encoding"), [("utf-8", None), ("utf-16", None), ("gbk", "gbk")])
def test_chinese_and_accented_names(frame, tmp_path, saved_as, encoding):
    names = {"time": "时间", "slurry": "矿浆流量", "catalyst": "débit", "fault": "故障"}
    path = write(tmp_path / "a.csv", csv(frame.rename(columns=names)), saved_as)
    history = read(path, label="故障", encoding=encoding)
    assert history.schema.names == ["acid", "débit", "矿浆流量"]
    assert history.labels.sum() == frame["fault"].sum()
