import pytest

from monitor.settings import TrainSettings
from offline.train import fit
from tests.history.forms import plant, read


@pytest.fixture(scope="session")
def frame():
    return plant()


@pytest.fixture(scope="session")
def clean(frame):
    return read(frame.assign(time=frame["time"].dt.tz_localize("UTC")), label="fault")


@pytest.fixture(scope="session")
def model(frame):
    calm = frame[frame["fault"] == 0].drop(columns="fault")
    return fit(read(calm.assign(time=calm["time"].dt.tz_localize("UTC"))), TrainSettings()).model


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr("offline.history.delimited.CHUNK_CHARACTERS", 2500)
    monkeypatch.setattr("offline.history.delimited.CHARACTERS_PER_COLUMN", 1)
    monkeypatch.setattr("offline.history.arrange.JUDGED_ROWS", 30)
