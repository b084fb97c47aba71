"""The page in Chromium, in situations that a hand-written status sets up more directly than a stream."""

import math

from playwright.sync_api import expect

from monitor.core.batches import UNSEEN
from monitor.core.schema import Schema, Signal
from monitor.status import Rejection
from monitor.store import journal


def test_a_refresh_keeps_focus_and_half_typed_text(plant, page):
    alarm = plant.alarm("line-1")
    page.goto(plant.url)
    page.locator("#journal").get_by_role("button", name="Acknowledge").press("Enter")
    expect(page.locator("#journal").get_by_role("button", name="Confirm…")).to_be_focused()
    plant.alarm("line-2")
    expect(page.locator("#alarm-list li")).to_have_count(2)

    page.keyboard.press("Enter")
    page.keyboard.type("valve ")
    plant.alarm("line-3")
    expect(page.locator("#alarm-list li")).to_have_count(3)
    page.keyboard.type("stuck\n")
    expect(page.locator("#alarm-list li").last).to_contain_text("valve stuck")
    assert journal.find_alarm(plant.db, alarm).verdict == "confirmed"
    expect(page.locator("#alarm-list li").last.get_by_role("button", name="Dismiss…")).to_be_focused()


def test_an_alarm_is_judged_beside_its_trends_which_mark_the_signal_it_names(plant, page):
    first = plant.records("line-1", [[0, 0], [2, 3], [0, 0]], reason="acid 3, expected 1 at this slurry t/h")
    old = plant.alarm("line-1", record=first + 1)
    plant.clear("line-1")
    active = plant.alarm("line-1")
    page.goto(plant.url)
    panel = page.locator("#asset-alarm")
    panel.get_by_role("button", name="Acknowledge").click()
    expect(panel).to_contain_text("Active · acknowledged")

    page.locator("#alarm-list li").last.get_by_role("link").click()
    expect(panel).to_contain_text(f"Alarm {old}")
    expect(page.locator("#charts figcaption:has([data-kind=alarm]) b")).to_have_text(["Score", "acid"])
    panel.get_by_role("button", name="Dismiss…").click()
    page.keyboard.press("Enter")
    expect(panel).to_contain_text("Cleared · dismissed")
    assert [journal.find_alarm(plant.db, alarm).verdict for alarm in (old, active)] == ["dismissed", None]


def test_shelving_and_reporting_a_missed_fault(plant, page):
    plant.alarm("line-1")
    page.goto(plant.url)
    page.get_by_role("button", name="Shelve…").click()
    page.get_by_label("Reason").fill("cleaning")
    page.get_by_label("Reason").press("Enter")
    expect(page.locator("#asset-list")).to_contain_text("Shelved alarm")
    page.get_by_role("button", name="Unshelve").click()
    expect(page.locator("#asset-list")).to_contain_text("New alarm")

    page.get_by_role("button", name="Report missed fault…").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_label("End")).to_have_value("2023-11-14T23:13:20")  # the latest record, in Berlin
    dialog.get_by_label("Start").fill("2026-03-01T14:30")
    dialog.get_by_label("End").fill("2026-03-01T14:00")
    dialog.get_by_role("button", name="Report").click()
    expect(dialog).to_contain_text("before it starts")
    dialog.get_by_label("End").fill("2026-03-01T15:00")
    dialog.get_by_role("button", name="Report").click()
    expect(page.locator("#alarm-list")).to_contain_text("Missed fault")
    assert journal.describe(journal.list_alarms(plant.db)[0])["start"] == "2026-03-01T13:30:00Z"


def test_trouble_is_announced_and_so_is_losing_the_service(plant, page):
    plant.asset("line-1", drifting=("slurry",))
    plant.report(
        problem="the disk is full", latest_rejection=Rejection("plant/x", "not_json", "cut short", 0)
    )
    page.goto(plant.url)
    expect(page.locator("#notices")).to_contain_text("the disk is full")
    expect(page.locator("#service")).to_contain_text("cut short")
    expect(page.locator("#asset")).to_contain_text("Drifted from the training data: slurry")

    plant.stop()
    expect(page.locator("#lost")).to_contain_text("Not live")
    plant.serve(plant.url.removeprefix("http://"))
    expect(page.locator("#lost")).to_be_hidden()


def test_independent_rows_with_categories_are_read_by_keyboard_on_a_phone(plant, page):
    schema = Schema(signals=(Signal(name="shift", categories=("day", "night")), Signal(name="n" * 200)))
    plant.records("crew", [[UNSEEN, math.nan], [0, 0.25], [1, 0.5]], schema)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(plant.url)
    values = page.locator("#charts .value")
    expect(values).to_have_text(["1", "night", "0.5"])
    page.locator("#trend").press("ArrowLeft")
    expect(values).to_have_text(["0.25", "day", "0.25"])
    page.keyboard.press("Home")
    expect(values).to_have_text(["no score", "new category", "no value"])
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_signing_in_keeps_the_link_to_an_asset(plant, page, monkeypatch):
    plant.alarm("line-1")
    plant.asset("line-2")
    monkeypatch.setenv("PLANTWATCH_TOKEN", "correct-horse-battery")
    plant.serve()
    page.goto(f"{plant.url}/#asset=line-2")
    page.get_by_label("Access token").fill("a guess")
    page.get_by_role("button").click()
    expect(page.get_by_text("That is not the token.")).to_be_visible()
    page.get_by_label("Access token").fill("correct-horse-battery")
    page.get_by_role("button").click()
    expect(page.locator("#asset h2")).to_have_text("line-2")
    page.locator("#journal").get_by_role("button", name="Acknowledge").click()
    expect(page.locator("#alarm-list")).to_contain_text("acknowledged")
    assert page.evaluate("document.cookie") == ""
