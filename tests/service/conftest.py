import pytest

from tests.support.service import Served


@pytest.fixture
def serve(tmp_path, broker):
    """Makes a service for one model, not yet started."""

    def make(model, topic="plant/{asset}", **popen):
        return Served(tmp_path, "--model", model, "--broker", broker.url, "--topic", topic, **popen)

    return make
