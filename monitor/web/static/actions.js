// The operator's actions. Their dialogs are outside what refreshes, so typing is never disturbed.

import { post } from "./api.js";
import { byId, fill } from "./dom.js";
import { joined, moment } from "./format.js";
import { changed } from "./view.js";

const VERDICTS = {
  alarm: {
    confirm: { submit: "Confirm as a real fault", effect: "Retraining will take these records as a fault." },
    dismiss: { submit: "Dismiss as a false alarm", effect: "Retraining will take these records as normal." },
  },
  missed: {
    confirm: { submit: "Restore the report", effect: "Retraining will take this span as a fault." },
    dismiss: { submit: "Withdraw the report", effect: "Retraining will ignore this report." },
  },
};

/** An action that needs no form. */
export async function perform(path, body) {
  try {
    await post(path, body);
  } catch (error) {
    fill(byId("failure-dialog"), { error: error.message });
    byId("failure-dialog").showModal();
  }
  changed();
}

export function askVerdict(entry, action) {
  const texts = {
    title: `${entry.kind === "missed" ? "Missed fault" : "Alarm"} ${entry.id} on ${entry.asset}`,
    subject: joined(moment(entry.start), entry.reason),
    ...VERDICTS[entry.kind][action],
  };
  ask("verdict-dialog", texts, (values) => post(`alarms/${entry.id}/${action}`, values));
}

export function askShelve(asset) {
  ask("shelve-dialog", { title: `Shelve ${asset}` }, (values) => post("shelve", { asset, ...values }));
}

export function askMissed({ name: asset, time }) {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const texts = {
    title: `Missed fault on ${asset}`,
    effect: `Retraining will take this span as a fault. Times are in ${zone}.`,
  };
  const latest = new Date(time ?? Date.now());
  const end = new Date(latest - 60_000 * latest.getTimezoneOffset()).toISOString().slice(0, 19);
  byId("missed-dialog").querySelector("[name=end]").defaultValue = end;
  const iso = (local) => new Date(local).toISOString();
  ask("missed-dialog", texts, ({ start, end, note }) => post("missed", { asset, start: iso(start), end: iso(end), note }));
}

/** Open a dialog. A refusal is shown inside it, with the operator's entries kept. */
function ask(id, texts, send) {
  const dialog = byId(id);
  const form = dialog.querySelector("form");
  form.reset();
  fill(dialog, { ...texts, error: "" });
  form.querySelector("[data-cancel]").onclick = () => dialog.close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    try {
      await send(Object.fromEntries(new FormData(form)));
      dialog.close();
      changed();
    } catch (error) {
      fill(dialog, { error: error.message });
    }
  };
  dialog.showModal();
}
