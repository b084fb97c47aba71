"""From the broker to a stored verdict: real Mosquitto, `plantwatch serve` and Chromium."""

import json
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

import plantwatch
from offline.simulate import Fault, acid
from tests.support.programs import run_cli
from tests.support.service import Served, as_messages, publish

ASSET = '<img src=x onerror=document.body.remove()> & "Süd"'
SIGNAL = "<b onclick=alert(1)>acid"
NOTE = "<i>valve</i> stuck"


def test_an_alarm_appears_is_confirmed_and_stays_so_with_markup_as_text(broker, page, tmp_path):
    history = acid(1440, seed=1, faults=[])
    start = datetime.now(UTC).replace(microsecond=0) - timedelta(days=1)
    live = acid(120, seed=2, faults=[Fault(100, 120, "acid", "step", 0.3)], start=start)
    history, live = (rows.drop(columns="fault").rename(columns={"acid": SIGNAL}) for rows in (history, live))
    plantwatch.train(history, tmp_path / "model")
    service = Served(tmp_path, "--model", tmp_path / "model", "--broker", broker.url)
    entry = page.locator("#alarm-list li").first

    with service:
        page.goto(service.url)
        expect(page.locator("#service")).to_contain_text("Connected and subscribed")
        expect(page.locator("#assets")).to_contain_text("No asset has reported yet")

        publish(broker, [*as_messages(live.assign(asset=ASSET)), ("plant/<u>other", "<u>not JSON")])
        expect(entry).to_contain_text("New alarm")
        expect(entry).to_contain_text(SIGNAL)
        expect(page.locator("#asset h2")).to_have_text(ASSET)
        expect(page.locator("#charts figcaption b").get_by_text(SIGNAL, exact=True)).to_be_visible()
        expect(page.locator("#charts .band").last).to_be_visible()
        expect(page.locator("#notices")).to_contain_text("plant/<u>other")

        entry.get_by_role("button", name="Confirm…").click()
        page.get_by_role("dialog").get_by_label("Note").fill(NOTE)
        page.get_by_role("button", name="Confirm as a real fault").click()
        expect(entry).to_contain_text(NOTE)
        expect(page.locator("#models")).to_contain_text("100%")
        expect(page.locator("img, i, u, [onclick]")).to_have_count(0)

        entry.get_by_role("link").click()
        expect(page.locator("#asset")).to_contain_text("Around alarm")
        with page.expect_popup() as report:
            page.get_by_role("link", name="Training report").click()
        expect(report.value.locator("body")).to_contain_text(SIGNAL)

    expect(page.locator("#lost")).to_be_visible()
    stored = json.loads(run_cli("alarms", "list", "--json", "--state", service.state).stdout)[0]
    assert (stored["asset"], stored["verdict"], stored["note"]) == (ASSET, "confirmed", NOTE)

    with service:
        expect(page.locator("#lost")).to_be_hidden()
        expect(entry).to_contain_text("Active · confirmed")
