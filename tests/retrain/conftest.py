import json

import pytest

import plantwatch
from offline import simulate
from tests.retrain import plant
from tests.support.programs import run_cli
from tests.support.service import Served, as_messages, publish

CONFIG = """
broker:
  url: {url}
state: state
models:
  acid:
    path: acid
    inputs:
      - topic: plant/{{asset}}
"""


class Site:
    """A folder with history, a model trained on it, and the settings that serve it."""

    def __init__(self, folder, broker):
        self.broker, self.model, self.config = broker, folder / "acid", folder / "plant.yaml"
        self.history, self.sent = folder / "history.csv", 0
        simulate.acid().to_csv(self.history, index=False)
        plantwatch.train(self.history, self.model, label="fault")
        self.config.write_text(CONFIG.format(url=broker.url))
        self.service = Served(folder, "--config", self.config)

    def stream(self, rows, recipe=plant.OLD, faults=()):
        """Returns the simulated rows beside the service's alarm column."""
        frame = plant.run(self.sent, rows, recipe, faults)
        publish(self.broker, as_messages(frame.drop(columns="fault")))
        self.sent += rows
        self.service.wait_for_records(self.sent)
        return frame, self.service.records()["alarm"].to_numpy()[-rows:]

    def dismiss_all(self):
        listed = run_cli("alarms", "list", "--unjudged", "--json", "--config", self.config).stdout
        run_cli("alarms", "dismiss", *(alarm["id"] for alarm in json.loads(listed)), "--config", self.config)

    def retrain(self, *options, status=0):
        return run_cli("retrain", "--config", self.config, *options, status=status)

    def wait_for_version(self, number):
        service = self.service
        service.wait_until(lambda: json.loads(service.get("/api/status"))["models"][0]["version"] == number)


@pytest.fixture
def site(tmp_path, broker):
    return Site(tmp_path, broker)
