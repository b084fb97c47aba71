// The alarm journal.

import { askVerdict, perform } from "./actions.js";
import { byId, field, fill, mark, setText, showList } from "./dom.js";
import { count, duration, joined, moment, secondsBetween } from "./format.js";
import { LABELS, TONES } from "./states.js";
import { changed, linkTo, selection } from "./view.js";

const PAGE = 20;
const MOST = 500;
const BUTTONS = {
  alarm: { confirm: "Confirm…", dismiss: "Dismiss…" },
  missed: { confirm: "Restore…", dismiss: "Withdraw…" },
};
let limit = PAGE;

export function journalQuery() {
  const filter = byId("journal-filter").value;
  const asset = byId("journal-selected").checked && selection().asset;
  // One more than is shown tells whether older entries exist.
  return { asset, active: filter === "active", unjudged: filter === "unjudged", limit: limit + 1 };
}

export function showJournal(entries) {
  showList(byId("alarm-list"), "alarm-template", entries.slice(0, limit), (entry) => entry.id, showEntry);
  const more = entries.length > limit;
  fill(byId("journal"), { count: more ? `The newest ${count(limit)}` : entries.length ? "" : "No entries." });
  byId("more-alarms").hidden = !more || limit >= MOST;
}

/** The alarm that the trends stand around, or else the selected asset's active one. */
export function selectedAlarmQuery() {
  const { asset, alarm } = selection();
  return { asset, active: !alarm, before: alarm && alarm + 1, limit: 1 };
}

export function showSelectedAlarm(entries) {
  const { alarm } = selection();
  const shown = entries.filter((entry) => !alarm || entry.id === alarm);
  showList(byId("asset-alarm"), "alarm-template", shown, (entry) => entry.id, showEntry);
}

function showEntry(item, entry) {
  const { kind, label } = status(entry);
  const length = entry.end && secondsBetween(entry.start, entry.end);
  fill(item, {
    asset: entry.asset,
    status: label,
    when: joined(`${entry.kind === "alarm" ? "Alarm" : "Report"} ${entry.id}`, moment(entry.start), length && `lasted ${duration(length)}`),
    reason: entry.reason,
    note: entry.note,
  });
  mark(field(item, "status"), "data-kind", kind);
  mark(item, "data-tone", TONES[kind]);
  mark(item, "aria-current", entry.id === selection().alarm && "true");
  field(item, "asset").href = linkTo(entry.asset, entry.kind === "alarm" && entry.id);

  const [ack, ...verdicts] = item.querySelectorAll("button");
  ack.hidden = Boolean(entry.acknowledged_at);
  ack.onclick = () => perform(`alarms/${entry.id}/ack`);
  for (const button of verdicts) {
    const { action } = button.dataset;
    setText(button, BUTTONS[entry.kind][action]);
    button.hidden = entry.verdict === `${action}ed`;
    button.onclick = () => askVerdict(entry, action);
  }
}

function status(entry) {
  if (entry.kind === "missed") return { label: entry.verdict === "confirmed" ? "Missed fault" : "Withdrawn" };
  const handling = entry.verdict ?? (entry.acknowledged_at && "acknowledged");
  if (entry.shelved) return { kind: "shelved", label: joined(entry.end ? "Cleared" : "Active", "shelved", handling) };
  if (entry.end) return { label: joined("Cleared", handling || "not acknowledged") };
  if (handling) return { kind: "alarm", label: joined("Active", handling) };
  return { kind: "unacknowledged", label: LABELS.unacknowledged };
}

byId("journal-filter").onchange = changed;
byId("journal-selected").onchange = changed;
byId("more-alarms").onclick = () => {
  limit = Math.min(2 * limit, MOST);
  changed();
};
