"""Models and state that earlier releases stored still open whole."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import plantwatch
from monitor.store.database import DATABASE
from tests.stored.make import STORED_RECORDS, serving
from tests.support.service import as_messages, publish

pytestmark = pytest.mark.parametrize(
    "sample",
    [path.parent for path in Path(__file__).parent.glob(f"*/{DATABASE}")],
    ids=lambda path: path.name,
)
OUTPUT = ["score", "alarm"]


@pytest.mark.parametrize("kind", ["series", "rows"])
def test_a_model_scores_as_it_did(sample, kind):
    then = pd.read_csv(sample / f"{kind}.csv")
    now = plantwatch.load(sample / kind).score(then.drop(columns=OUTPUT))
    np.testing.assert_allclose(now[OUTPUT], then[OUTPUT], rtol=1e-6)


def test_a_service_goes_on_where_it_stopped(sample, broker, tmp_path):
    then, service = pd.read_csv(sample / "series.csv"), serving(sample, tmp_path, broker)
    service.state.mkdir()
    shutil.copy(sample / DATABASE, service.state)
    with service:
        publish(broker, as_messages(then.drop(columns=OUTPUT)[STORED_RECORDS:]))
        service.wait_for_records(len(then))
    np.testing.assert_allclose(service.records()[OUTPUT], then[OUTPUT], rtol=1e-6)
    alarms = service.alarms().to_dict("records")
    assert len(alarms) == (then["alarm"].diff() > 0).sum()
    judged, *_, carried_over = alarms
    assert (judged["verdict"], judged["note"]) == ("confirmed", "acid valve")
    assert then["alarm"][STORED_RECORDS - 1] == 1
    assert pd.notna(carried_over["end"])
