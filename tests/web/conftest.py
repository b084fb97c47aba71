import json
import time
from contextlib import closing
from dataclasses import replace
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import urlsplit

import numpy as np
import pytest
from msgspec import structs
from playwright.sync_api import expect, sync_playwright

from monitor.core.batches import Scored
from monitor.core.schema import SECOND, Schema, Signal
from monitor.settings import Settings
from monitor.status import AssetStatus, ModelStatus, Status
from monitor.store import journal, records
from monitor.store.database import connect
from monitor.web import WebServer
from tests.support.programs import program

FLOWS = Schema(signals=(Signal(name="slurry", unit="t/h"), Signal(name="acid")), period=60.0)
START = 1_700_000_000


class Answer(NamedTuple):
    code: int
    headers: dict
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Plant:
    """A real database and web server, with a status that the test writes in place of the service."""

    def __init__(self, folder):
        self.state = folder / "state"
        self.db = connect(self.state, create=True)
        model = ModelStatus("acid", folder / "model", 1, FLOWS, 1.0, START)
        self.status = Status(connected=True, ready=True, models=(model,))
        self.server = None

    def serve(self, listen="127.0.0.1:0", **settings):
        self.stop()
        settings = Settings(models={}, state=str(self.state), listen=listen, **settings)
        self.server = WebServer(settings, lambda: self.status)
        self.server.start()
        self.url = self.server.url

    def stop(self):
        if self.server:
            self.server.stop()
            self.server = None

    def report(self, **changes):
        self.status = replace(self.status, **changes)

    def asset(self, name, **changes):
        """Add or change an asset, and return its id."""
        self.db.execute("INSERT OR IGNORE INTO assets (name, model) VALUES (?, 'acid')", (name,))
        asset = structs.replace(
            AssetStatus(name, "acid", "normal", "", False, 0.2, START, START, 0.1, 1, 0), **changes
        )
        self.report(assets=(*(other for other in self.status.assets if other.name != name), asset))
        return journal.find_asset(self.db, name)

    def alarm(self, name, reason="acid is high", record=1):
        asset = self.asset(name, state="alarm", alarm=True, reason=reason)
        details = {"start": START * SECOND, "record": record, "score": 2.5, "reason": reason}
        return journal.open_alarm(self.db, asset, **details, now=time.time())[0]

    def clear(self, name):
        return journal.close_alarm(self.db, self.asset(name), end=(START + 600) * SECOND, record=2)

    def records(self, name, values, schema=FLOWS, reason=""):
        """Store a record a minute. Each signal is expected within -1 to 1, and anything above is an alarm."""
        values = np.array(values, float)
        rows, alarm = len(values), (values > 1).any(axis=1)
        scored = Scored(
            asset=np.full(rows, self.asset(name)),
            time=(START + 60 * np.arange(rows)) * SECOND,
            values=values,
            low=-np.ones_like(values),
            high=np.ones_like(values),
            score=values.max(axis=1),
            alarm=alarm,
            state=alarm.astype(np.int8),
            change=np.zeros(rows, np.int8),
            reason=np.where(alarm, reason, "").astype(object),
        )
        return records.append(
            self.db, records.layout_id(self.db, records.Layout("acid", 1, 1.0, schema)), scored
        )

    def request(self, method, path, body=None, headers=None):
        with closing(HTTPConnection("127.0.0.1", urlsplit(self.url).port)) as connection:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return Answer(response.status, dict(response.headers), response.read().decode())

    def get(self, path, headers=None):
        return self.request("GET", path, headers=headers)

    def post(self, path, body=None, headers=None):
        headers = {"Content-Type": "application/json", **(headers or {})}
        return self.request("POST", path, json.dumps(body) if body else None, headers)


@pytest.fixture
def plant(tmp_path, monkeypatch):
    monkeypatch.delenv("PLANTWATCH_TOKEN", raising=False)
    plant = Plant(tmp_path)
    plant.serve()
    yield plant
    plant.stop()
    plant.db.close()


@pytest.fixture(scope="module")
def browser():
    executable = program("chromium", "chromium-browser", "google-chrome")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def page(browser):
    """A tab that fails the test on a script error or a breach of the page's own security policy."""
    with browser.new_context(locale="en-GB", timezone_id="Europe/Berlin") as context:
        context.set_default_timeout(20_000)
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("console", lambda line: faults.append(line.text) if "-src" in line.text else None)
        yield page
    assert not faults
