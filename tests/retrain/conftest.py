import shutil

import pytest

import plantwatch
from offline import simulate
from tests.retrain.site import Site


@pytest.fixture(scope="session")
def trained_from_a_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    simulate.acid().to_csv(folder / "history.csv", index=False)
    plantwatch.train(folder / "history.csv", folder / "acid", label="fault")
    return folder


@pytest.fixture
def site(trained_from_a_file, tmp_path, broker):
    shutil.copytree(trained_from_a_file, tmp_path, dirs_exist_ok=True)
    return Site(tmp_path, broker)
