// The selected asset's charts, with one cursor across all of them.

import { scoreChart, signalChart } from "./charts.js";
import { byId, field, fill, mark, showList } from "./dom.js";
import { count, joined, moment } from "./format.js";
import { WIDTH, spans, timeAxis, upright } from "./paths.js";
import { LABELS } from "./states.js";
import { changed, linkTo, selection } from "./view.js";

const FEWEST_SIGNALS = 6;
const MOST_SIGNALS = 96;
const panel = byId("asset");
const area = byId("trend");
let shown = null;
let signalLimit = FEWEST_SIGNALS;
let cursorRecord = null; // Without a cursor the read-outs show the latest record.

export function trendQuery() {
  const search = byId("signal-search").value.trim();
  return { ...selection(), search, signals: signalLimit, limit: byId("trend-length").value };
}

export function showTrend(trend) {
  const { asset, alarm } = selection();
  byId("go-live").hidden = !alarm;
  byId("go-live").href = linkTo(asset);
  area.hidden = !trend;
  byId("more-signals").hidden = !trend || trend.signals.length === trend.matching || signalLimit >= MOST_SIGNALS;
  if (!trend) {
    fill(panel, { moment: alarm ? `The records of alarm ${alarm} are not stored.` : "No recent records.", coverage: "" });
    return;
  }
  const axis = timeAxis(trend);
  const signals = [...trend.signals].sort((a, b) => b.named.includes(true) - a.named.includes(true));
  const charts = [scoreChart(trend, axis), ...signals.map((signal) => signalChart(signal, axis, trend.period))];
  shown = { trend, axis, charts };
  const alarms = spans(axis, (row) => trend.alarm[row]);
  const blind = spans(axis, (row) => trend.state[row] === "bad_data");
  const shared = { "alarm-span": alarms.area, "blind-mark": blind.bottom };
  showList(byId("charts"), "chart-template", charts, (chart) => chart.key, (figure, chart) => draw(figure, chart, shared));

  byId("signal-search").hidden = trend.signal_count <= FEWEST_SIGNALS && !byId("signal-search").value;
  fill(panel, { from: moment(1000 * trend.time[0]), to: moment(1000 * trend.time.at(-1)), coverage: coverage(trend) });
  showCursor();
}

function coverage({ signals, matching }) {
  if (!matching) return "No signal matches.";
  if (matching === signals.length) return "";
  return `${signals.length} of ${count(matching)} signals, chosen by their part in alarms`;
}

/** One bad signal pulls its neighbours' bands away too, so only the score and those the reason names are marked. */
function isBlamed(chart, row) {
  return shown.trend.alarm[row] && (chart.named?.[row] ?? true);
}

function draw(figure, chart, shared) {
  const blamed = spans(shown.axis, (row) => isBlamed(chart, row));
  const outlines = { ...shared, "alarm-mark": blamed.top, ...chart.paths };
  for (const path of figure.querySelectorAll("path")) path.setAttribute("d", outlines[path.classList[0]] ?? "");
  const labels = chart.scale.map((text) => Object.assign(document.createElement("span"), { textContent: text }));
  field(figure, "scale").replaceChildren(...labels);
  fill(figure, { name: chart.name });
}

function cursorRow() {
  return shown.trend.record.indexOf(cursorRecord);
}

function showCursor() {
  const { trend, axis, charts } = shown;
  const { alarm } = selection();
  const pointed = cursorRow() >= 0;
  const row = pointed ? cursorRow() : (trend.raised ?? trend.time.length - 1);
  const heading = alarm ? `Around alarm ${alarm}` : "Live";
  fill(panel, { moment: joined(heading, `values at ${moment(1000 * trend.time[row])}`, LABELS[trend.state[row]].toLowerCase()) });
  charts.forEach((chart, place) => {
    const figure = byId("charts").children[place];
    const { value, context } = chart.read(row);
    fill(figure, { value, context });
    mark(field(figure, "value"), "data-kind", isBlamed(chart, row) && "alarm");
    figure.querySelector(".cursor").setAttribute("d", pointed || alarm ? upright(axis.x[row]) : "");
  });
}

function moveCursor(row) {
  cursorRecord = shown.trend.record[row] ?? null;
  showCursor();
}

area.onpointermove = area.onpointerdown = (event) => {
  const box = area.querySelector("svg").getBoundingClientRect();
  const distances = shown.axis.x.map((x) => Math.abs(x - (WIDTH * (event.clientX - box.left)) / box.width));
  moveCursor(distances.indexOf(Math.min(...distances)));
};
area.onpointerleave = (event) => {
  if (event.pointerType === "mouse") moveCursor(null);
};
area.onblur = () => moveCursor(null);
area.onkeydown = (event) => {
  const last = shown.trend.time.length - 1;
  const row = cursorRow() < 0 ? (shown.trend.raised ?? last) : cursorRow();
  const stride = event.shiftKey ? 10 : 1;
  const target = { ArrowLeft: row - stride, ArrowRight: row + stride, Home: 0, End: last }[event.key];
  if (target === undefined || event.altKey) return;
  event.preventDefault();
  moveCursor(Math.min(last, Math.max(0, target)));
};
byId("signal-search").oninput = changed;
byId("trend-length").onchange = changed;
byId("more-signals").onclick = () => {
  signalLimit *= 2;
  changed();
};
