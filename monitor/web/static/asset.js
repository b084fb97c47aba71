// The selected asset: its condition and what can be done about it.

import { askMissed, askShelve, perform } from "./actions.js";
import { byId, field, fill, mark } from "./dom.js";
import { duration, joined, moment, some } from "./format.js";
import { TONES, condition } from "./states.js";
import { selection } from "./view.js";

const LAG_WORTH_SHOWING_S = 10;
const panel = byId("asset");

export function showSelected(asset) {
  byId("asset-detail").hidden = !asset;
  if (!asset) {
    const { asset: name } = selection();
    fill(panel, { absent: name ? `No asset named “${name}” is being watched.` : "Trends appear with the first record." });
    return;
  }
  const { kind, label } = condition(asset);
  fill(panel, {
    absent: "",
    name: asset.name,
    state: label,
    reason: asset.reason,
    drift: asset.drifting.length ? `Drifted from the training data: ${some(asset.drifting, 12)}` : "",
    shelf: asset.shelf && `Shelved until ${moment(asset.shelf.ends_at)}: ${asset.shelf.reason}`,
    facts: joined(
      `Model ${asset.model}`,
      asset.time && `latest record ${moment(asset.time)}`,
      asset.lag > LAG_WORTH_SHOWING_S && `scored ${duration(asset.lag)} later`,
      !asset.heard_at && "no message since the service started",
    ),
  });
  mark(field(panel, "state"), "data-kind", kind);
  mark(field(panel, "reason"), "data-tone", asset.state === "bad_data" ? "doubt" : TONES[kind]);
  byId("shelf").hidden = !asset.shelf;
  byId("shelve").onclick = () => askShelve(asset.name);
  byId("report-missed").onclick = () => askMissed(asset);
  byId("unshelve").onclick = () => {
    byId("shelve").focus();
    perform("unshelve", { asset: asset.name });
  };
}
