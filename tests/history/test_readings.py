"""Bad readings, history stored on change, and what is learned of healthy signals."""

import numpy as np
import pandas as pd
import pytest

from monitor.core.batches import UNSEEN, State
from monitor.settings import RunningSettings, SignalSettings, TrainSettings
from offline.history import read_history
from offline.scoring import backtest
from tests.history.forms import SIGNALS, csv, long, read, write


def column(history, name):
    return history.records.values[:, history.schema.names.index(name)]


def signal(history, name):
    return history.schema.signals[history.schema.names.index(name)]


def on_change(rows=3000):
    """A flow that changes at every scan, and a level and a set point that seldom do."""
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "time": pd.date_range("2026-01-13", periods=rows, freq="10s"),
            "flow": random.normal(50, 1, rows),
            "level": 10 + (random.random(rows) < 0.1).cumsum() / 8,
            "setpoint": np.where(np.arange(rows) < 700, 50.0, 55.5),
        }
    )


def stored(frame):
    rows = frame.melt("time", var_name="tag")
    return rows[rows["value"] != rows.groupby("tag")["value"].shift()]


def test_a_text_state_is_a_bad_reading_that_ends_the_hold(frame, model, tmp_path):
    cells = frame.astype({"acid": object})
    cells.loc[[100, 101, 200], "acid"] = ["I/O Timeout", "", "Störung"]
    cells.loc[300, "acid"] = ""
    history = read(write(tmp_path / "a.csv", csv(cells)), label="fault")

    assert not signal(history, "acid").categories
    assert np.flatnonzero(~history.usable).tolist() == [100, 101, 200]
    assert column(history, "acid")[300] == frame["acid"][299]
    assert "Unfit to use: 3 records (3 where acid has bad quality)." in history.summary
    assert np.flatnonzero(backtest(model, history).state == State.BAD_DATA).tolist() == [100, 101, 200]


def test_mostly_text_states_make_no_categories():
    history = read(pd.DataFrame({"a": ["Bad Input"] * 40 + ["Fehler"] * 40 + ["1.5", "2.5"], "b": 1.5}))
    assert not signal(history, "a").categories
    assert np.isnan(column(history, "a")[:80]).all()


def test_a_digital_tag_keeps_its_words_but_not_its_states(frame):
    pump = np.where(frame.index % 50 < 25, "Running", "Stopped").astype(object)
    pump[60] = "Comm Fail"
    history = read(frame.assign(pump=pump), label="fault")
    assert signal(history, "pump").categories == ("Running", "Stopped")
    assert np.flatnonzero(~history.usable).tolist() == [60]


@pytest.mark.parametrize(("good", "bad"), [("Good", "Bad"), (192, 0), (1, 0), (0, 2147483648), (True, False)])
def test_quality(frame, good, bad):
    rows = long(frame).reset_index(drop=True).assign(quality=good)
    rows.loc[30, "quality"] = bad
    assert np.flatnonzero(~read(rows, label="fault").usable).tolist() == [10]


@pytest.mark.parametrize("shape", ["long", "wide with blanks", "side by side"])
def test_history_stored_on_change_is_held_forward_and_healthy(shape, tmp_path):
    full = on_change()
    rows = stored(full)
    if shape == "wide with blanks":
        rows = rows.pivot(index="time", columns="tag", values="value").reset_index()
    elif shape == "side by side":
        pairs = [
            own[["time", "value"]].add_prefix(f"{tag} ").reset_index(drop=True)
            for tag, own in rows.groupby("tag")
        ]
        rows = pd.concat(pairs, axis=1)
    history = read(write(tmp_path / "a.csv", csv(rows)))

    assert history.schema.period == 10
    assert history.usable.all()
    np.testing.assert_array_equal(history.records.values, full[["flow", "level", "setpoint"]])
    assert signal(history, "flow").max_age == 50
    assert signal(history, "flow").frozen_after == 300
    assert signal(history, "level").frozen_after > 5 * 300
    assert signal(history, "setpoint").frozen_after is None


def test_an_outage_is_not_learned_as_normal():
    rows = on_change()
    rows.loc[1000:1199, "flow"] = np.nan
    history = read(rows)
    assert signal(history, "flow").max_age == 50
    assert np.flatnonzero(~history.usable).tolist() == list(range(1005, 1200))


def test_jitter_leaves_a_round_period():
    rows = on_change()
    rows["time"] += pd.to_timedelta(np.random.default_rng(1).integers(0, 400, len(rows)), unit="ms")
    assert read(rows).schema.period == 10


def test_readings_within_one_stamp_are_kept_and_true_repeats_counted(frame):
    coarse = frame.assign(time=frame["time"].dt.floor("15min"))
    history = read(pd.concat([coarse, coarse[-2:]]), label="fault")
    assert len(history.usable) == len(frame)
    assert history.schema.period == 180
    assert "Left out: 2 repeated rows." in history.summary


def test_every_row_is_counted(frame, tmp_path):
    lines = csv(frame.assign(batch=[f"B{n}" for n in frame.index], spare=None)).splitlines()
    lines[10] = "2025-13-45 00:00:00" + lines[10][19:]
    text = "\n".join(["Plant", "", *lines[:50], "", lines[0], *lines[50:], "Total,1,2,3,4,,"])
    history = read(write(tmp_path / "a.csv", text), label="fault")
    summary = "\n".join(history.summary)
    assert "Read 600 rows" in summary
    assert "599 records, every 3 min, from 2025-10-25T12:00:00Z to 2025-10-26T17:57:00Z" in summary
    for part in ("2 title or units rows", "1 blank row", "1 repeated header row", "1 row of totals or notes"):
        assert part in summary
    assert f"1 row with no readable time (first in {tmp_path / 'a.csv'}, row 13)" in summary
    assert "batch (is free text or an identifier); spare (has no good reading)" in summary


def test_a_label_that_is_not_named_is_no_signal(frame):
    history = read(frame)
    assert history.schema.names == sorted(SIGNALS)
    assert "Not signals: fault (looks like a label, for --label)." in history.summary


def test_a_signal_that_is_mostly_absent_does_not_spoil_the_rest(frame):
    history = read(frame.assign(new=frame["acid"].where(frame.index > 500)), label="fault")
    assert history.schema.names == sorted(SIGNALS)
    assert history.usable.all()


def test_each_file_and_asset_is_a_stretch(frame):
    both = pd.concat([frame.assign(line="B"), frame.assign(line="A")]).sort_values("time")
    history = read(both, frame[:10].assign(line="A"), asset="line", label="fault")
    assert history.assets == ["A", "B", "A"]
    assert history.records.asset.tolist() == [0] * 600 + [1] * 600 + [2] * 10


def test_rows_with_no_time_are_a_series_only_with_a_period(frame):
    untimed = frame.drop(columns="time")
    assert read(untimed).schema.period is None
    assert read(frame, independent=True).schema.period is None
    assert read(untimed, period=180.0).records.time[:2].tolist() == [0, 180_000_000]
    assert read(untimed.assign(**{"Time [min]": untimed.index * 3})).schema.period == 180


def test_independent_rows_keep_missing_cells_and_unseen_categories():
    trained = read(pd.DataFrame({"crew": ["a", "b", "None", "2"], "hours": [8.5, 9, 10, 8]}))
    later = pd.DataFrame({"crew": ["b", "z", None, 2.0, "b"], "hours": [None, 8, "ill", 7, None]})
    history = read(later, like=(trained.schema, trained.layout))
    assert signal(trained, "crew").categories == ("2", "None", "a", "b")
    np.testing.assert_array_equal(column(history, "crew"), [3, UNSEEN, np.nan, 0, 3])
    assert history.usable.tolist() == [True, True, False, True, True]


def test_units_come_from_a_row_a_name_or_the_cells(tmp_path):
    text = "time,a,b [bar],c\n,m3/h,,\n2026-01-13,1.5,2.5,3 °C\n2026-01-14,2.5,3.5,4 °C\n"
    assert [s.unit for s in read(write(tmp_path / "a.csv", text)).schema.signals] == ["m3/h", "bar", "°C"]


def test_the_settings_override_what_is_learned(frame):
    settings = TrainSettings(
        signals={"Acid": SignalSettings(unit="t/h", max_age=7200.0, frozen_after=0.0, valid_max=1000.0)},
        running=RunningSettings(signal="slurry", above=5.0),
    )
    changed = frame.copy()
    changed.loc[100:104, "slurry"], changed.loc[300, "acid"] = 0, 9999
    history = read_history([changed], settings)
    acid = signal(history, "acid")
    assert (acid.unit, acid.max_age, acid.frozen_after) == ("t/h", 7200, 0)
    assert np.flatnonzero(~history.usable).tolist() == [*range(100, 115), 300]


def test_the_model_remembers_what_a_later_file_leaves_open(tmp_path):
    first = 'time,a\n13/01/2026 06:00,"1,5"\n13/01/2026 06:01,"2,5"\n'
    trained = read(write(tmp_path / "a.csv", first), timezone="Asia/Shanghai")
    like = trained.schema, trained.layout
    later = read(write(tmp_path / "b.csv", 'time,a\n01/02/2026 08:00,"1,234"\n'), like=like)
    assert (later.records.time[0], later.records.values[0, 0]) == (
        pd.Timestamp("2026-02-01").value // 1000,
        1.234,
    )
    other = read(write(tmp_path / "c.csv", "time,a\n02/13/2026 08:00,1.234\n"), like=like)
    assert (other.records.time[0], other.records.values[0, 0]) == (
        pd.Timestamp("2026-02-13").value // 1000,
        1.234,
    )


def test_one_file_settles_the_date_order_of_another(tmp_path):
    early = write(tmp_path / "a.csv", "time,a\n02/01/2026 06:00,1.5\n02/01/2026 06:01,2.5\n")
    late = write(tmp_path / "b.csv", "time,a\n02/13/2026 06:00,1.5\n")
    assert read(early, late).records.time[0] == pd.Timestamp("2026-02-01 06:00").value // 1000


def test_ignition_tables_have_a_value_column_for_each_type(tmp_path):
    lines = ["tagid,intvalue,floatvalue,stringvalue,datevalue,dataintegrity,t_stamp"]
    for n in range(3):
        stamp = 1768284000000 + 1000 * n
        lines += [
            f"7,,{n}.5,,,192,{stamp}",
            f"8,{n * 2},,,,192,{stamp}",
            f"9,,,Auto,,{192 * (n < 2)},{stamp}",
        ]
    history = read(write(tmp_path / "a.csv", "\n".join(lines)))
    assert history.schema.names == ["7", "8", "9"]
    np.testing.assert_array_equal(history.records.values, [[0.5, 0, 0], [1.5, 2, 0], [2.5, 4, np.nan]])


def test_healthy_public_data_is_all_usable(public_data):
    skab = read(*sorted(public_data.glob("skab/valve*/*.csv")), label="anomaly", ignore=("changepoint",))
    unseen = read(*sorted(public_data.glob("skab/other/*.csv")), like=(skab.schema, skab.layout))
    assert skab.usable.all()
    assert unseen.usable.mean() > 0.99


def test_codes_are_categories_but_errors_among_whole_numbers_are_not(tmp_path):
    text = "doors,trips,y\n" + "5more,0,no\n2,1,no\n4,Error,yes\n" * 6
    history = read(write(tmp_path / "a.csv", text), label="y")
    assert len(history.usable) == 18
    assert [one.categories for one in history.schema.signals] == [("2", "4", "5more"), ()]
    assert "Text among numbers was taken as 6 bad readings: 'Error'." in history.summary


@pytest.mark.parametrize(
    "rows", [lambda: stored(on_change()), lambda: on_change().melt("time", var_name="tag")]
)
def test_repeated_long_rows_are_counted(rows):
    assert "Left out: 7 repeated rows." in read(pd.concat([rows(), rows()[50:57]])).summary


def test_sheets_with_the_same_columns_are_all_read(frame, tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        for name, part in {
            "Mon": frame[:20],
            "Limits": frame[SIGNALS].describe(),
            "Tue": frame[20:50],
        }.items():
            part.to_excel(book, sheet_name=name, index=False)
    history = read(tmp_path / "a.xlsx", label="fault")
    assert history.records.asset.tolist() == [0] * 20 + [1] * 30
    assert "Left out for having other columns: the sheets Limits." in history.summary
