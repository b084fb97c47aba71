"""A folder with a model, the settings that serve it, and the real service."""

import json

from typer.testing import CliRunner

from plantwatch.cli import app
from tests.retrain import plant
from tests.support.service import Served, as_messages, publish


def command(*arguments):
    """Run the command line in this process, which spares the imports, and return what it printed."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


class Site:
    def __init__(self, folder, broker):
        self.broker, self.model, self.config = broker, folder / "acid", folder / "plant.yaml"
        self.config.write_text(f"broker:\n  url: {broker.url}\nstate: state\nmodels:\n")
        self.add_model("acid", "plant/{asset}")
        self.service = Served(folder, "--config", self.config)
        self.sent = 0

    def add_model(self, name, topic):
        with self.config.open("a") as config:
            config.write(f"  {name}:\n    path: {name}\n    inputs:\n      - topic: {topic}\n")

    def send(self, frame, topic="plant/{asset}"):
        """Returns the service's alarm column for these rows."""
        publish(self.broker, as_messages(frame, topic))
        self.sent += len(frame)
        self.service.wait_for_records(self.sent)
        return self.service.records()["alarm"].to_numpy()[-len(frame) :]

    def stream(self, rows, recipe=plant.OLD, faults=()):
        frame = plant.run(self.sent, rows, recipe, faults)
        return frame, self.send(frame.drop(columns="fault"))

    def run(self, *arguments):
        return command(*arguments, "--config", self.config)

    def unjudged(self):
        return json.loads(self.run("alarms", "list", "--unjudged", "--json", "--limit", 10_000))

    def dismiss_all(self):
        self.run("alarms", "dismiss", *(alarm["id"] for alarm in self.unjudged()))

    def decisions(self):
        return [json.loads(line) for line in self.run("retrain", "--log").splitlines()]

    def wait_for_version(self, number):
        service = self.service
        service.wait_until(lambda: json.loads(service.get("/api/status"))["models"][0]["version"] == number)
