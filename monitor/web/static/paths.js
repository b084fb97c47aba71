// SVG paths for a chart that is 1000 wide and 100 high.

export const WIDTH = 1000;
const HEIGHT = 100;
const MARGIN = 9;
const GAP_IN_STEPS = 5;

/** Where each record stands: by time in a series, else by order. A long silence breaks the lines. */
export function timeAxis({ time, period }) {
  const places = period ? time : time.map((_, row) => row);
  const steps = places.slice(1).map((place, row) => place - places[row]);
  const step = steps.sort((a, b) => a - b)[steps.length >> 1] || 1;
  const scale = WIDTH / (places.at(-1) - places[0] + step);
  return {
    x: places.map((place) => (place - places[0] + step / 2) * scale),
    half: Math.max(1, (step * scale) / 2),
    follows: places.map((place, row) => row > 0 && place - places[row - 1] <= GAP_IN_STEPS * step),
  };
}

/** Maps a value to its height. Values past the ends are drawn at the ends. */
export function valueAxis(bottom, top) {
  const share = (value) => (top > bottom ? Math.min(1, Math.max(0, (value - bottom) / (top - bottom))) : 0.5);
  return (value) => HEIGHT - MARGIN - share(value) * (HEIGHT - 2 * MARGIN);
}

/** Unbroken runs of rows for which `holds` is true. */
function runs(axis, holds) {
  const found = [];
  axis.x.forEach((_, row) => {
    if (!holds(row)) return;
    if (axis.follows[row] && holds(row - 1)) found.at(-1).push(row);
    else found.push([row]);
  });
  return found;
}

const point = (x, y) => `${x.toFixed(1)} ${y.toFixed(1)}`;

export function line(axis, y, values) {
  const trace = (rows) => `M${rows.map((row) => point(axis.x[row], y(values[row]))).join("L")}`;
  return runs(axis, (row) => values[row] !== null).map(trace).join("");
}

/** A dot for every value, or only for those that a line cannot show because they stand alone. */
export function dots(axis, y, values, every) {
  const rows = runs(axis, (row) => values[row] !== null).filter((run) => every || run.length === 1);
  return rows.flat().map((row) => `M${point(axis.x[row], y(values[row]))}h0.01`).join("");
}

export function band(axis, y, low, high) {
  const edge = (rows, values) => rows.map((row) => point(axis.x[row], y(values[row])));
  const outline = (rows) => `M${[...edge(rows, high), ...edge(rows, low).reverse()].join("L")}Z`;
  return runs(axis, (row) => low[row] !== null && high[row] !== null).map(outline).join("");
}

/** Shading, a top bar and a bottom bar for the rows where `holds` is true. */
export function spans(axis, holds) {
  const ends = runs(axis, holds).map((rows) => [axis.x[rows[0]] - axis.half, axis.x[rows.at(-1)] + axis.half]);
  const draw = (shape) => ends.map(([left, right]) => shape(left, right)).join("");
  return {
    area: draw((left, right) => `M${left} 0H${right}V${HEIGHT}H${left}Z`),
    top: draw((left, right) => `M${left} 0H${right}`),
    bottom: draw((left, right) => `M${left} ${HEIGHT}H${right}`),
  };
}

export const upright = (x) => `M${x} 0V${HEIGHT}`;
