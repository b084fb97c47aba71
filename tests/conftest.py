import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import plantwatch
from offline import simulate
from tests.support.programs import ROOT, Broker

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path / "broker") as started:
        yield started


@pytest.fixture(scope="session")
def public_data():
    folder = Path(os.environ.get("PLANTWATCH_DATA", ROOT.parent / "shared" / "data"))
    if not (folder / "skab").is_dir():
        pytest.skip("the public data sets are absent; PLANTWATCH_DATA names their folder")
    return folder


def _trained(tmp_path_factory, name, frame, **options):
    folder = tmp_path_factory.mktemp("models") / name
    plantwatch.train(frame, folder, **options)
    return folder


# Shared by many tests: copy one before changing it.
@pytest.fixture(scope="session")
def acid_model(tmp_path_factory):
    return _trained(tmp_path_factory, "acid", simulate.acid(period=1), label="fault")


@pytest.fixture(scope="session")
def label_free_model(tmp_path_factory):
    return _trained(tmp_path_factory, "acid", simulate.acid(period=1, faults=[]), ignore=["fault"])


@pytest.fixture(scope="session")
def shift_model(tmp_path_factory):
    return _trained(tmp_path_factory, "shifts", simulate.shifts(2000), label="incident")
