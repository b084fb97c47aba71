// The counts and the list of assets, most urgent first.

import { byId, field, fill, mark, setText, showList } from "./dom.js";
import { count, counted, joined, some } from "./format.js";
import { LABELS, TONES, condition } from "./states.js";
import { changed, linkTo, selection } from "./view.js";

const PAGE = 50;
const MOST = 500;
let group = "all";
let limit = PAGE;

export function assetsQuery() {
  return { search: byId("asset-search").value.trim(), group: group !== "all" && group, limit };
}

export function showAssets({ counts, matching, assets }) {
  const { all, alarm, ...others } = counts;
  showList(byId("groups"), "group-template", Object.entries({ all, alarm, ...others }), ([name]) => name, showGroup);
  showList(byId("asset-list"), "asset-template", assets, (asset) => asset.name, showAsset);
  fill(byId("assets"), { count: coverage(counts.all, matching, assets.length) });
  byId("more-assets").hidden = matching === assets.length || limit >= MOST;
  setText(byId("announcement"), counts.unacknowledged ? counted(counts.unacknowledged, "new alarm") : "");
  document.title = counts.alarm ? `▲ ${count(counts.alarm)} in alarm · plantwatch` : "plantwatch";
}

function coverage(all, matching, shown) {
  if (!all) return "No asset has reported yet.";
  if (!matching) return "No asset matches.";
  return matching > shown ? `${count(shown)} of ${count(matching)}` : "";
}

function showGroup(button, [name, size]) {
  fill(button, { count: count(size), label: LABELS[name] });
  mark(field(button, "label"), "data-kind", size && (name === "unacknowledged" ? "alarm" : name));
  mark(button, "data-tone", size && TONES[name]);
  button.toggleAttribute("data-empty", !size);
  button.setAttribute("aria-pressed", name === group);
  button.onclick = () => {
    group = name === group ? "all" : name;
    limit = PAGE;
    changed();
  };
}

function showAsset(item, asset) {
  const { kind, label } = condition(asset);
  const drifts = asset.drifting.length > 0;
  // Drift is news only where nothing more urgent is.
  const badge = kind === "normal" && drifts ? { kind: "drifting", label: LABELS.drifting } : { kind, label };
  const remarks = joined(
    asset.alarm && asset.state === "bad_data" && LABELS.bad_data,
    asset.shelf && `Shelved: ${asset.shelf.reason}`,
    asset.reason,
    drifts && `Drift in ${some(asset.drifting)}`,
  );
  fill(item, { name: asset.name, state: badge.label, remarks });
  mark(field(item, "state"), "data-kind", badge.kind);
  mark(item, "data-tone", badge.kind !== "drifting" && TONES[badge.kind]);
  const link = item.querySelector("a");
  link.href = linkTo(asset.name);
  mark(link, "aria-current", asset.name === selection().asset && "true");
}

byId("asset-search").oninput = changed;
byId("more-assets").onclick = () => {
  limit = Math.min(2 * limit, MOST);
  changed();
};
