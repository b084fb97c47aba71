import numpy as np
import pandas as pd
import pytest

from monitor.errors import PlantwatchError
from offline.history import FAULT, NORMAL, UNKNOWN
from tests.history.forms import local, read, write


@pytest.mark.parametrize(
    ("cells", "positive", "expected"),
    [
        ([0, 1, None], None, [NORMAL, FAULT, UNKNOWN]),
        (["FALSE", "True", ""], None, [NORMAL, FAULT, UNKNOWN]),
        (["OK", "E101", "E205", "unsure"], None, [NORMAL, FAULT, FAULT, UNKNOWN]),
        (["0,0", "7,0", "Bad Input"], None, [NORMAL, FAULT, UNKNOWN]),
        (["run", "Trip", "idle", "leak", None], "trip, leak", [NORMAL, FAULT, NORMAL, FAULT, UNKNOWN]),
        ([1, -1], "-1", [NORMAL, FAULT]),
        (["yes", "no"], "no", [NORMAL, FAULT]),
    ],
)
def test_labels(cells, positive, expected):
    table = pd.DataFrame({"a": np.arange(len(cells)) / 3, "y": cells})
    assert read(table, label="y", positive=positive).labels.tolist() == expected


def test_a_later_file_may_have_no_faults_or_no_labels(frame):
    trained = read(
        frame.assign(fault=np.where(frame["fault"], "trip", "run")), label="fault", positive="trip"
    )
    like = trained.schema, trained.layout
    assert (read(frame.assign(fault="run"), like=like).labels == NORMAL).all()
    assert read(frame, like=like).labels.tolist() == frame["fault"].tolist()
    assert read(frame.drop(columns="fault"), like=like).labels is None


def test_events_give_the_labels_of_a_column(frame, clean, tmp_path):
    runs = frame[frame["fault"] == 1].groupby((frame["fault"] == 0).cumsum())["time"]
    runs.agg(["min", "max"]).set_axis(["Start Time", "End Time"], axis=1).to_excel(
        tmp_path / "e.xlsx", index=False
    )
    history = read(frame.drop(columns="fault"), events=str(tmp_path / "e.xlsx"))
    np.testing.assert_array_equal(history.labels, clean.labels)


def test_events_by_asset_and_kind(frame, tmp_path):
    events = write(
        tmp_path / "e.csv",
        "start;end;asset;kind\n"
        "25.10.2025 12:03;25.10.2025 12:06;a;leak\n"
        "25.10.2025 12:06;25.10.2025 12:09;;Unsure\n"
        "01.01.2020 00:00;02.01.2020 00:00;B;leak\n",
    )
    history = read(pd.concat([frame[:5].assign(asset=name) for name in "AB"]), events=str(events))
    assert history.labels.tolist() == [0, 1, 1, -1, 0, 0, 0, -1, -1, 0]
    note = f"cover no record: 1 of 3 (first in {events}, row 4, for 'B'); the history is of A, B, from 2025"
    assert note in history.summary[-1]


def test_an_event_in_days_includes_its_last(frame, tmp_path):
    events = write(tmp_path / "e.csv", "start,end\n2025-10-25,2025-10-25\n")
    assert read(frame, events=str(events)).labels.sum() == 240


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start,kind\n2025-10-25 13:00,leak\n", "no column 'end'"),
        ("start,end\n2025-10-25 13:00,soon\n", "row 2, column 'end': 'soon' is not a time"),
        ("start,end\n2025-10-25 13:00,2025-10-25 12:00\n", "row 2: it ends before it starts"),
        ("start,end\n2020-10-25 13:00,2020-10-25 14:00\n", "no event covers any record.* from 2025-10-25"),
    ],
)
def test_refused_events(frame, text, message, tmp_path):
    with pytest.raises(PlantwatchError, match=f"e.csv.*{message}"):
        read(frame, events=str(write(tmp_path / "e.csv", text)))


def test_events_with_no_zone_beside_history_with_one(frame, tmp_path):
    history = write(tmp_path / "a.csv", local(frame).to_csv(index=False))
    events = str(write(tmp_path / "e.csv", "start,end\n2025-10-25 14:00,2025-10-25 14:03\n"))
    with pytest.raises(PlantwatchError, match="--timezone"):
        read(history, events=events)
    assert read(history, events=events, timezone="Europe/Berlin").labels[:3].tolist() == [1, 1, 0]
