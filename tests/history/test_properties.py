from datetime import datetime

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.errors import PlantwatchError
from offline.history.numbers import spelled_number
from tests.history.forms import csv, long, plant, read, write

TEXTS = [csv(plant(100)[:12]), csv(plant(100)[:12], sep=";", decimal=","), csv(long(plant(100)[:6]))]
PIECES = [
    *',;\t\n"#.-:/ 09eTZ\0',
    "",
    "Bad",
    "1e999",
    "9" * 30,
    "time",
    "2026-01-01",
    "\n\n",
    "é",
    "#datatype",
]
edits = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 40), st.sampled_from(PIECES)), max_size=4)


@given(st.floats(-1e12, 1e12), st.sampled_from([".,", ",.", ", ", ".'"]))
def test_a_number_survives_any_locale(number, marks):
    text = f"{number:,.3f}".translate(str.maketrans(".,", marks))
    assert spelled_number(text, marks[0]) == (float(f"{number:.3f}"), "")


@settings(max_examples=60)
@given(
    st.lists(st.datetimes(datetime(1990, 1, 1), datetime(2060, 1, 1)), min_size=2, max_size=5, unique=True),
    st.sampled_from(["%d/%m/%Y %H:%M:%S.%f", "%m/%d/%Y %I:%M:%S.%f %p", "%d %B %Y %H:%M:%S,%f"]),
)
def test_a_time_is_read_rightly_or_refused(times, pattern):
    table = pd.DataFrame({"time": [time.strftime(pattern) for time in times], "a": np.arange(len(times)) / 3})
    try:
        history = read(table)
    except PlantwatchError as error:
        assert "--date-order" in str(error)  # noqa: PT017
        assert all(time.day <= 12 for time in times)
    else:
        assert history.records.time.astype("datetime64[us]").tolist() == sorted(times)


@settings(max_examples=300)
@given(st.sampled_from(TEXTS), edits)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path_factory, text, changes):
    for place, length, piece in changes:
        at = int(place * len(text))
        text = text[:at] + piece + text[at + length :]
    try:
        history = read(write(tmp_path_factory.getbasetemp() / "damaged.csv", text), label="fault")
    except PlantwatchError as error:
        assert "damaged.csv" in str(error)  # noqa: PT017
    else:
        assert len(history.usable) == len(history.labels) == len(history.records.time) > 0
