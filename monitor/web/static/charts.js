// What the chart of a score, a number or a category shows: its scale, its paths and its read-out.

import { quantity } from "./format.js";
import * as paths from "./paths.js";

const NO_VALUE = { value: "no value" };
const CATEGORIES_LABELLED = 6;
// A huge score would flatten the threshold onto the floor, so the scale stops at this multiple of it.
const SCORE_HEADROOM = 4;

function extent(...columns) {
  const known = columns.flat().filter((value) => value !== null);
  return known.length ? [Math.min(...known), Math.max(...known)] : [0, 0];
}

function trace(axis, y, values, connected) {
  return { line: connected ? paths.line(axis, y, values) : "", dots: paths.dots(axis, y, values, !connected) };
}

export function scoreChart({ score, threshold, period }, axis) {
  const [bottom, highest] = extent(score, threshold, [0]);
  const top = Math.min(highest, bottom + SCORE_HEADROOM * (Math.max(...threshold) - bottom));
  const y = paths.valueAxis(bottom, top);
  return {
    key: "score",
    name: "Score",
    scale: [(top < highest ? "≥ " : "") + quantity(top), quantity(bottom)],
    paths: { ...trace(axis, y, score, period), threshold: paths.line(axis, y, threshold) },
    read: (row) => ({
      value: score[row] === null ? "no score" : quantity(score[row]),
      context: `threshold ${quantity(threshold[row])}`,
    }),
  };
}

export function signalChart(signal, axis, period) {
  const chart = signal.categories.length ? categoryChart(signal, axis) : numberChart(signal, axis, period);
  return { key: `signal ${signal.name}`, name: signal.name, named: signal.named, ...chart };
}

function numberChart({ values, low, high, unit }, axis, period) {
  const [bottom, top] = extent(values, low, high);
  const y = paths.valueAxis(bottom, top);
  const text = (value) => quantity(value, top - bottom || value);
  return {
    scale: top > bottom ? [text(top), text(bottom)] : [],
    paths: { ...trace(axis, y, values, period), band: paths.band(axis, y, low, high) },
    read(row) {
      if (values[row] === null) return NO_VALUE;
      const value = `${text(values[row])} ${unit}`.trim();
      if (low[row] === null || high[row] === null) return { value };
      const side = values[row] > high[row] ? "above " : values[row] < low[row] ? "below " : "";
      return { value, context: `${side}expected ${text(low[row])} to ${text(high[row])}` };
    },
  };
}

function categoryChart({ values, categories }, axis) {
  const name = (value) => categories[value] ?? "new category";
  const present = [...new Set(values)].filter((value) => value !== null).sort((a, b) => a - b);
  const levels = values.map((value) => (value === null ? null : present.indexOf(value)));
  const y = paths.valueAxis(0, present.length - 1);
  return {
    scale: present.length > 1 && present.length <= CATEGORIES_LABELLED ? present.map(name).reverse() : [],
    paths: trace(axis, y, levels, false),
    read: (row) => (values[row] === null ? NO_VALUE : { value: name(values[row]) }),
  };
}
