import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import plantwatch
from monitor.settings import ReadSettings, TrainSettings
from offline import simulate
from offline.history import read_history
from offline.report.limits import held_out_alarms

MARKUP = '<img src="x" onerror="alert(1)">$\\frac{$ {{ 7*7 }}'


class Page(HTMLParser):
    def __init__(self, model):
        super().__init__()
        self.tags, self.sources, words = set(), [], []
        self.handle_data = words.append
        self.feed(model.report.read_text(encoding="utf-8"))
        self.text = " ".join("".join(words).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]


def assert_self_contained(page):
    assert not page.tags & {"script", "link", "iframe"}
    assert page.sources
    for source in page.sources:
        kind, content = source.split(",")
        assert kind == "data:image/svg+xml;base64"
        assert ElementTree.fromstring(base64.b64decode(content)).tag.endswith("svg")


def assert_in_order(text, *phrases):
    places = [text.index(phrase) for phrase in phrases]
    assert places == sorted(places)


def test_a_labelled_series(acid_model):
    model = plantwatch.load(acid_model)
    page = Page(model)
    assert_self_contained(page)
    lead = "caught {caught} of {faults} faults".format(**model.estimate)
    sections = "Timeline", "Faults, worst first", "Cost against threshold", "ROC curve", "The data"
    assert_in_order(page.text, lead, "Simple limits", "Never alarm", *sections)


def test_a_label_free_series_claims_no_catches(label_free_model):
    page = Page(plantwatch.load(label_free_model))
    assert_self_contained(page)
    assert_in_order(page.text, "no faults were labelled", "Timeline", "How small a fault it notices")
    assert "Faults caught" not in page.text


def test_independent_rows(shift_model):
    model = plantwatch.load(shift_model)
    page = Page(model)
    assert_self_contained(page)
    lead = "caught {caught} of {faults} faults".format(**model.estimate)
    sections = "Cost against threshold", "Precision and recall", "ROC curve", "Calibration", "Row by row"
    assert_in_order(
        page.text, lead, *sections, "How the model was chosen", "Which signals matter", "The data"
    )


def test_a_model_that_learned_nothing_is_not_recommended(tmp_path):
    frame = simulate.shifts(1500)
    frame["incident"] = np.random.default_rng(0).permutation(frame["incident"])
    text = Page(plantwatch.train(frame, tmp_path, label="incident", method="plain+logistic")).text
    assert "Do not rely on this model" in text or "The lead is not yet certain" in text


def test_users_text_stays_text(tmp_path):
    frames = [simulate.acid(400, seed).assign(line=f"{MARKUP}{seed}") for seed in (0, 1)]
    frame = pd.concat(frames).rename(columns={"catalyst": f"{MARKUP}流量"})
    page = Page(plantwatch.train(frame, tmp_path, label="fault", asset="line"))
    assert_self_contained(page)
    assert f"{MARKUP}流量" in page.text
    assert f"{MARKUP}1, 2024-12-31" in page.text


@pytest.mark.parametrize(
    "frame",
    [
        simulate.acid(60, faults=[]),
        simulate.acid(300, faults=[])[["time", "slurry"]],
        simulate.acid(300, faults=[]).assign(
            valve=np.arange(300) // 50 % 2, spare=0.0, grade=["A", "B", "C"] * 100
        ),
        simulate.acid(300, faults=[]).drop(index=range(100, 200)),
    ],
    ids=["short", "one signal", "switch, constant and category", "gap"],
)
def test_awkward_history_gets_a_report_without_stray_values(frame, tmp_path):
    page = Page(plantwatch.train(frame.drop(columns="fault", errors="ignore"), tmp_path))
    assert_self_contained(page)
    assert not {"nan", "inf", "None", "nan%", "inf%"} & set(page.text.split())


def test_simple_limits_get_credit_where_they_work():
    frame = simulate.shifts(2000).assign(incident=lambda rows: (rows["noise"] > 94).astype(int))
    settings = TrainSettings(read=ReadSettings(label="incident"))
    history = read_history([frame], settings)
    alarm = held_out_alarms(history, history.labels, settings)
    assert alarm[history.labels == 1].all()
    assert alarm[history.labels == 0].mean() < 0.03
