"""What cannot be read for certain is refused, with the place, the cause and the remedy."""

import gzip

import pytest

from monitor.errors import PlantwatchError
from offline.history import Layout
from tests.history.forms import csv, long, read, wall_clock, write


def rows(header, line, count=12):
    return "\n".join([header, *(line.format(n=n, m=f"{n:02}", odd=n % 2) for n in range(count))]) + "\n"


GOOD = rows("time,flow,fault", "2026-01-13 06:{m},2.{n},{odd}")
REFUSED = {
    "empty": ("", {}, "a.csv: it is empty; export"),
    "header only": ("time,flow\n", {}, "no rows of data"),
    "no header": (GOOD.partition("\n")[2], {}, "no row names the columns; add a header"),
    "binary": ("PK\3\4\0\0", {}, "it is not text; save it as CSV"),
    "no label column": (GOOD, {"label": "falt"}, "no column 'falt' for --label; did you mean 'fault'"),
    "no asset column": (GOOD, {"asset": "line"}, "no column 'line' for --asset; it has time, flow, fault"),
    "no time column": (GOOD, {"time": "when"}, "no column 'when' for --time"),
    "no ignored column": (GOOD, {"ignore": ("flwo",)}, "'flwo' for --ignore; did you mean 'flow'"),
    "same name twice": (rows("time,a,a", "2026-01-13 06:{m},1.{n},2"), {}, "columns 2 and 3 .* rename one"),
    "too many cells": (GOOD + "2026-01-13 07:00,2,5,0\n", {}, "row 14: it has 4 cells .* quotation marks"),
    "open quote": (GOOD.replace(",2.3,1", ',2.3,"1'), {}, "row 5: .* runs on into the next rows"),
    "day or month": (rows("time,a", "01/02/2026 06:{m},1.{n}"), {}, "row 2, column 'time': .* --date-order"),
    "year or day": (rows("time,a", "26/01/1{odd} 06:{m},1.{n}"), {}, "--date-order"),
    "both orders": ("time,a\n13/01/2026,1\n01/14/2026,2\n", {}, "row 3, .* write all dates one way"),
    "decimal or thousands": (
        rows("time,a", '2026-01-13 06:{m},"1,2{m}"'),
        {},
        "row 2, column 'a': .*--decimal",
    ),
    "points for thousands": ("time;a\n2026-01-13;987\n2026-01-14;1.012\n", {}, "row 3, .*--decimal"),
    "both marks": (GOOD.replace(",", ";").replace("2.7", "2,7"), {}, "row 9, column 'flow': .* one way"),
    "changing unit": ("time,a\n2026-01-13,950 W\n2026-01-14,1.2 kW\n", {}, "row 3, .* export unformatted"),
    "no date": (rows("time,a", "06:{m}:00,1.{n}"), {}, "column 'time': '06:00:00' is not a date .* --period"),
    "not times": (GOOD.replace("06:0", "66:0"), {}, "row 2, column 'time': '2026-01-13 66:00' is not a time"),
    "rounded epochs": (rows("time,a", "1.76725E+12,1.{n}"), {}, "lost its last digits"),
    "two times": (
        rows("a,made,sold", "1.{n},2026-01-13 06:{m},2026-01-14 06:{m}"),
        {},
        "choose one with --time",
    ),
    "one time": (rows("time,a", "2026-01-13 06:00,1.{n}"), {}, "never advance"),
    "zone name": (rows("time,a", "2026-01-13 06:{m} IST,1.{n}"), {}, "row 2, .* --timezone"),
    "some offsets": (GOOD.replace("06:03", "06:03+02:00"), {}, "not in UTC; name the zone with --timezone"),
    "skipped hour": (rows("time,a", "2026-03-29 02:{m},1.{n}"), {"timezone": "Europe/Berlin"}, "never came"),
    "unknown zone": (GOOD, {"timezone": "Berlin"}, "--timezone: 'Berlin' is not a zone"),
    "unknown encoding": (GOOD, {"encoding": "ansi-ish"}, "--encoding: 'ansi-ish' is not an encoding"),
    "two words": (
        rows("a,state", "1.{n},s{odd}"),
        {"label": "state"},
        "column 'state': .* s0, s1 .* --positive",
    ),
    "plus and minus one": ("a,y\n1.5,1\n2.5,-1\n", {"label": "y"}, "--positive"),
    "fractions as labels": (GOOD, {"label": "flow"}, "--positive"),
    "absent positive": (GOOD, {"label": "fault", "positive": "trip"}, "no label is 'trip'; .* one of 0, 1"),
    "label and events": (GOOD, {"label": "fault", "events": "e.csv"}, "give one of them"),
    "only text states": (
        rows("time,a", "2026-01-13 06:{m},Bad Input"),
        {},
        "no usable signal.*no good reading",
    ),
    "assets not named": (
        rows("time,line,a", "2026-01-13 06:{m},A,1.{n}\n2026-01-13 06:{m},B,2.{n}"),
        {},
        "column 'line': rows for A, B share their times; .* --asset 'line'",
    ),
    "assets not named, long": (
        rows("time,line,tag,value", "2026-01-13 06:{m},L{odd},flow,1.{n}"),
        {},
        "column 'line': the tag 'flow' comes with both 'L0' and 'L1'; .* --asset",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusal(name, tmp_path):
    text, options, message = REFUSED[name]
    with pytest.raises(PlantwatchError, match=message):
        read(write(tmp_path / "a.csv", text), **options)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.csv", "time,débit\n".encode("cp1252"), "--encoding"),
        ("a.csv.gz", gzip.compress(GOOD.encode())[:-20], "cannot be read"),
        ("a.xlsx", GOOD.encode(), "cannot be read"),
        ("a.parquet", GOOD.encode(), "cannot be read"),
        ("a.zip", GOOD.encode(), "cannot be read"),
        ("a.jsonl", b'{"a": 1}\n{"a": \n', "row 2: it is not a JSON record"),
        ("a.jsonl", b"[" * 100_000, "row 1: it is not a JSON record"),
        ("a.csv", b"a" * 5_000_000, "characters long"),
        ("a.csv", b"a," * 30_000, "columns"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_damaged_and_oversized_files(name, data, message, tmp_path):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(PlantwatchError, match=f"{name}.*{message}"):
        read(tmp_path / name)


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(PlantwatchError, match="no such file"):
        read(tmp_path / "a.csv")
    with pytest.raises(PlantwatchError, match="not a file"):
        read(tmp_path)


@pytest.mark.parametrize(
    "arranged", [lambda f: f, lambda f: f[::-1], long, lambda f: f.sort_values("time"), lambda f: f[::20]]
)
def test_a_repeated_hour_needs_a_zone(frame, arranged, tmp_path):
    with pytest.raises(PlantwatchError, match=r"row \d+, column 'time': '2025-10-26 02:.* --timezone"):
        read(write(tmp_path / "a.csv", csv(arranged(wall_clock(frame)))))


def test_files_must_have_the_same_signals(frame, clean):
    with pytest.raises(PlantwatchError, match=r"lacks 'acid', which another file has; .* --ignore"):
        read(frame, frame.drop(columns="acid"))
    with pytest.raises(PlantwatchError, match="lacks 'acid', which the model needs; did you mean 'acids'"):
        read(frame.rename(columns={"acid": "acids"}), like=(clean.schema, Layout()))
    with pytest.raises(PlantwatchError, match="no time column"):
        read(frame.drop(columns="time"), like=(clean.schema, Layout()))


def test_files_of_one_tag_each_must_name_it(frame):
    tags = [frame[["time", name]].rename(columns={name: "Value"}) for name in ("acid", "slurry")]
    with pytest.raises(PlantwatchError, match="name each after its tag"):
        read(*tags)
