import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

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
