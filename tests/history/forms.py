"""One simulated history, and the many forms in which plants save it."""

import gzip
import zipfile

import numpy as np
import pandas as pd

from monitor.settings import ReadSettings, TrainSettings
from offline import simulate
from offline.history import read_history

SIGNALS = ["slurry", "catalyst", "acid"]
FORMS = {}


def plant(rows=600):
    """Three-minute rows through the night when European clocks go back. Slurry is above a thousand."""
    frame = simulate.acid(rows, seed=3)[[*SIGNALS, "fault"]]
    frame["slurry"] *= 100
    frame.insert(0, "time", pd.date_range("2025-10-25 12:00", periods=rows, freq="3min"))
    return frame.round(dict.fromkeys(SIGNALS, 2))


def read(*sources, like=None, **options):
    return read_history(sources, TrainSettings(read=ReadSettings(**options)), like)


def write(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return path


def csv(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def long(frame):
    melted = frame.melt(["time", "fault"], var_name="tag")
    return melted.sort_values("time", kind="stable")[["time", "tag", "value", "fault"]]


def tall(frame):
    """The label is a tag like the others."""
    return frame.melt("time", var_name="tag")


def serials(times):
    return (times - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)


def local(frame):
    return frame.assign(time=frame["time"].dt.tz_localize("UTC").dt.tz_convert("Europe/Berlin"))


def wall_clock(frame):
    return frame.assign(time=local(frame)["time"].dt.tz_localize(None))


def german(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


def spelled(frame, spell):
    return frame.assign(**{name: frame[name].map(spell) for name in SIGNALS})


def below_header(text, lines):
    return text.replace("\n", f"\n{lines}\n", 1)


def text_form(name, make, saved_as="utf-8", suffix=".csv", **options):
    FORMS[name] = lambda frame, folder: write(folder / f"plant{suffix}", make(frame), saved_as), options


def time_form(name, spell, **options):
    text_form(f"time as {name}", lambda f: csv(f.assign(time=spell(f["time"]))), **options)


def file_form(name, **options):
    def register(make):
        FORMS[name] = make, options

    return register


text_form("clean", csv)
text_form("tabs", lambda f: csv(f, sep="\t"), suffix=".tsv")
text_form("bars", lambda f: csv(f, sep="|"))
text_form("decimal commas", lambda f: csv(f, sep=";", decimal=","))
text_form("quoted decimal commas", lambda f: csv(f, decimal=","))
text_form("thousands with points", lambda f: csv(spelled(f, german), sep=";"))
text_form("thousands with commas", lambda f: csv(spelled(f, "{:,.2f}".format)))
text_form(
    "thousands with spaces", lambda f: csv(spelled(f, lambda n: german(n).replace(".", "\u202f")), sep=";")
)
text_form("units in cells", lambda f: csv(spelled(f, "{} m³/h".format)))
text_form("all quoted", lambda f: csv(f, quoting=1))
text_form("spaces after commas", lambda f: csv(f, quoting=1).replace(",", ", "))
text_form("Windows lines and mark", lambda f: csv(f).replace("\n", "\r\n"), "utf-8-sig")
text_form("old Mac lines", lambda f: csv(f).replace("\n", "\r"))
text_form("Grafana for Excel", lambda f: csv(f, sep="\t"), "utf-16")
text_form("sep line", lambda f: "sep=;\n" + csv(f, sep=";"))
text_form("title rows", lambda f: "Acid plant, line 2\nExported;2025-11-01 08:00\n\n" + csv(f, sep=";"))
text_form("padded title rows", lambda f: "Plant:,Acid,,,\nDate,2025-11-01,,,\n,,,,\n" + csv(f))
text_form("units row", lambda f: below_header(csv(f), ",m3/h,kg/h,m3/h,"))
text_form("blank rows", lambda f: below_header(csv(f), "\n,,,,") + "\n,,,,\n")
text_form("blank columns", lambda f: "".join(f",{line},,\n" for line in csv(f).splitlines()))
text_form("trailing delimiter", lambda f: csv(f).replace("\n", ",\n").replace(",\n", "\n", 1))
text_form("totals", lambda f: csv(f) + "\nTotal,1,2,3,4\nAverage,1,2,3,0\nEnd of report\n")
text_form("two exports pasted", lambda f: csv(f[:200]) + csv(f[200:]))
text_form("row numbers", lambda f: f.to_csv())
text_form("columns in another order", lambda f: csv(f[f.columns[::-1]]))
text_form("newest first", lambda f: csv(f[::-1]))
text_form("shuffled", lambda f: csv(f.sample(frac=1, random_state=0)))
text_form("notes column", lambda f: csv(f.assign(comment=['said "ok",\nthen left'] + [""] * (len(f) - 1))))
text_form("quality columns", lambda f: csv(f.assign(**{f"{name} Quality": "Good" for name in SIGNALS})))
text_form("quality of the row", lambda f: csv(f.assign(Quality="Good")))
text_form("constant text", lambda f: csv(f.assign(site="North")))
text_form("sign-off", lambda f: csv(f) + "Std Dev,1,2,3,0\nExported by,night shift\n")
text_form("true and false", lambda f: csv(f.assign(fault=f["fault"] > 0)))
text_form("yes and no", lambda f: csv(f.assign(fault=np.where(f["fault"], "Yes", "no"))))
text_form("fault codes", lambda f: csv(f.assign(fault=f["fault"] * (1 + f.index // 100))))
text_form("two words", lambda f: csv(f.assign(fault=np.where(f["fault"], "trip", "run"))), positive="trip")
text_form("Latin-1", lambda f: "Süd\n" + csv(f), "cp1252", encoding="cp1252")

for pattern in (
    "%Y-%m-%dT%H:%M:%SZ",
    "%Y-%m-%dT%H:%M:%S.0000000Z",
    "%Y-%m-%d %H:%M:%S,000 UTC",
    "%Y/%m/%d %H:%M",
    "%d.%m.%Y %H:%M:%S",
    "%d.%m.%y %H.%M.%S",
    "%d/%m/%Y %H:%M",
    "%m/%d/%Y %I:%M:%S %p",
    "%m/%d/%y %I:%M %p",
    "%d-%b-%y %H:%M:%S",
    "%A, %B %d, %Y %I:%M %p",
    "%a %b %d %H:%M:%S GMT %Y",
    "%H:%M:%S %d/%m/%Y",
    "%Y年%m月%d日 %H:%M:%S",
    "%Y%m%d%H%M%S",
    "%Y%m%dT%H%M%SZ",
):
    time_form(pattern, lambda times, pattern=pattern: times.dt.strftime(pattern))
for unit in ("s", "ms", "us", "ns"):
    time_form(f"epoch {unit}", lambda times, unit=unit: times.dt.as_unit(unit).astype("int64"))
time_form("Excel days", serials)
time_form("rounded Excel days", lambda times: serials(times).round(5))
text_form("offsets", lambda f: csv(local(f)))
text_form("local time", lambda f: csv(wall_clock(f)), timezone="Europe/Berlin")
text_form("local time, newest first", lambda f: csv(wall_clock(f)[::-1]), timezone="Europe/Berlin")
text_form(
    "sorted by local time",
    lambda f: csv(wall_clock(f).sort_values("time", kind="stable")),
    timezone="Europe/Berlin",
)
text_form("zone names", lambda f: csv(local(f), date_format="%Y-%m-%d %H:%M %Z"), timezone="Europe/Berlin")
text_form("local time by tag", lambda f: csv(tall(wall_clock(f))), timezone="Europe/Berlin")
text_form(
    "date and time apart",
    lambda f: csv(f.assign(Date=f["time"].dt.strftime("%d.%m.%Y"), time=f["time"].dt.time), sep=";"),
)

text_form("long", lambda f: csv(long(f)))
text_form("long by tag", lambda f: csv(tall(f)))
text_form("long shuffled", lambda f: csv(long(f).sample(frac=1, random_state=0)))
text_form("long, newest first", lambda f: csv(long(f)[::-1]))


def ignition(frame):
    rows = tall(frame).rename(columns={"tag": "path", "time": "timestamp"}).assign(quality="Good")
    return csv(rows[["path", "value", "quality", "timestamp"]])


def wincc(frame):
    rows = [
        f'"{tag}";"{time:%d.%m.%Y %H:%M:%S}";{german(value).replace(".", "")};1;{serials(time) * 1e6:.1f}'
        for time, tag, value in tall(frame).sort_values("time", kind="stable").itertuples(index=False)
    ]
    rows = [row[:-2] + "," + row[-1] for row in rows]
    rows.insert(8, '"$RT_OFF$";"25.10.2025 12:04:00";0;2;45955502777,8')
    header = '"VarName";"TimeString";"VarValue";"Validity";"Time_ms"'
    return "\r\n".join([header, *rows, '"$RT_COUNT$";2401', ""])


def influx(frame):
    def section(number, tag):
        head = "#group,false,false,true,true,false,false,true,true\n"
        head += (
            "#datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,dateTime:RFC3339,double,string,string\n"
        )
        head += "#default,_result,,,,,,,\n,result,table,_start,_stop,_time,_value,_field,_measurement\n"
        span = "2025-10-01T00:00:00Z,2025-11-01T00:00:00Z"
        rows = zip(frame["time"], frame[tag], strict=True)
        return head + "".join(f",,{number},{span},{t:%Y-%m-%dT%H:%M:%SZ},{v},{tag},acid\n" for t, v in rows)

    return "\n".join(section(*numbered) for numbered in enumerate([*SIGNALS, "fault"]))


def side_by_side(frame, head):
    times = frame["time"].dt.strftime("%d-%b-%y %H:%M:%S")
    columns = [column for name in (*SIGNALS, "fault") for column in (times, frame[name])]
    return head + csv(pd.concat(columns, axis=1), header=False)


text_form("Ignition", ignition)
text_form("WinCC", wincc, "utf-16")
text_form("InfluxDB", influx)
text_form(
    "PI DataLink",
    lambda f: side_by_side(
        f, "slurry,,catalyst,,acid,,fault,\n" + "Number of Values:,600," * 3 + "Number of Values:,600\n"
    ),
)
text_form(
    "PI with two headers",
    lambda f: side_by_side(f, "slurry,,catalyst,,acid,,fault,\n" + ",".join(["Timestamp,Value"] * 4) + "\n"),
)
text_form(
    "WinCC trend",
    lambda f: side_by_side(f, ",".join(f"{n} Time,{n} ValueY" for n in (*SIGNALS, "fault")) + "\n"),
)
text_form("JSON Lines", lambda f: f.to_json(orient="records", lines=True, date_format="iso"), suffix=".jsonl")


@file_form("gzip")
def _gzip(frame, folder):
    (folder / "plant.csv.gz").write_bytes(gzip.compress(csv(frame).encode()))
    return folder / "plant.csv.gz"


@file_form("zip")
def _zip(frame, folder):
    with zipfile.ZipFile(folder / "plant.zip", "w") as archive:
        archive.writestr("plant.csv", csv(frame))
    return folder / "plant.zip"


@file_form("Parquet")
def _parquet(frame, folder):
    local(frame).set_index("time").to_parquet(folder / "plant.parquet")
    return folder / "plant.parquet"


@file_form("Excel")
def _excel(frame, folder):
    with pd.ExcelWriter(folder / "plant.xlsx") as book:
        pd.DataFrame({"About": ["Exported by the night shift"]}).to_excel(book, sheet_name="Cover")
        frame.to_excel(book, sheet_name="Data", startrow=3, startcol=1, index=False)
    return folder / "plant.xlsx"


@file_form("DataFrame")
def _frame(frame, folder):
    return frame.set_index("time")


@file_form("a file for each tag")
def _per_tag(frame, folder):
    return [write(folder / f"{name}.csv", csv(frame[["time", name, "fault"]])) for name in SIGNALS]
