// The refresh loop.

import { get } from "./api.js";
import { showSelected } from "./asset.js";
import { assetsQuery, showAssets } from "./assets.js";
import { byId, setText } from "./dom.js";
import { moment } from "./format.js";
import { journalQuery, selectedAlarmQuery, showJournal, showSelectedAlarm } from "./journal.js";
import { showService } from "./service.js";
import { showTrend, trendQuery } from "./trend.js";
import { changed, linkTo, selection } from "./view.js";

const SHORTEST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 5000;
const PAUSE_PER_WORK = 15;
const TYPING_PAUSE_MS = 100;
let round = 0; // Answers to an earlier round are dropped.
let timer;
let updatedAt = null;

function schedule(pause) {
  clearTimeout(timer);
  timer = setTimeout(refresh, pause, ++round);
}

async function refresh(thisRound) {
  const started = performance.now();
  try {
    const answers = await load();
    if (thisRound !== round) return;
    show(...answers);
    showContact(null);
  } catch (error) {
    if (thisRound !== round) return;
    showContact(error);
  }
  // A busy service is asked less often.
  const pause = PAUSE_PER_WORK * (performance.now() - started);
  if (thisRound === round) schedule(Math.min(LONGEST_PAUSE_MS, Math.max(SHORTEST_PAUSE_MS, pause)));
}

function load() {
  const { asset } = selection();
  return Promise.all([
    get("status"),
    get("assets", { ...assetsQuery(), selected: asset }),
    get("alarms", journalQuery()).catch(unlessUnknown),
    asset ? get("trend", trendQuery()).catch(unlessUnknown) : {},
    asset ? get("alarms", selectedAlarmQuery()).catch(unlessUnknown) : {},
  ]);
}

/** A link may name an asset or alarm that does not exist. */
function unlessUnknown(error) {
  if (error.status === 400 || error.status === 404) return {};
  throw error;
}

function show(status, overview, { alarms = [] }, { trend }, { alarms: own = [] }) {
  showService(status);
  showAssets(overview);
  showJournal(alarms);
  if (!selection().asset && overview.assets.length) {
    history.replaceState(null, "", linkTo(overview.assets[0].name));
    changed();
  } else {
    showSelected(overview.selected);
    showSelectedAlarm(own);
    showTrend(trend);
  }
}

function showContact(error) {
  document.body.classList.toggle("stale", Boolean(error));
  byId("lost").hidden = !error;
  if (error) {
    const age = updatedAt ? ` What you see is from ${moment(updatedAt)}.` : "";
    setText(byId("lost"), `Not live: ${error.message}.${age} Retrying…`);
    document.title = "Not live · plantwatch";
  } else {
    updatedAt = Date.now();
    setText(byId("updated"), `Updated ${moment(updatedAt)}`);
  }
}

function jumpTo(id) {
  byId(id).focus({ preventScroll: true });
  const { top } = byId(id).getBoundingClientRect();
  if (top < 0 || top > innerHeight / 3) byId(id).scrollIntoView();
}

for (const button of document.querySelectorAll("[data-jump]")) button.onclick = () => jumpTo(button.dataset.jump);
document.addEventListener("viewchange", () => schedule(TYPING_PAUSE_MS));
document.addEventListener("visibilitychange", changed);
document.addEventListener("click", (event) => {
  if (event.target.closest("a[href^='#']")) jumpTo("asset");
});
addEventListener("hashchange", () => schedule(0));
schedule(0);
