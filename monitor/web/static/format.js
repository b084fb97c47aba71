// Numbers and times as people read them. Times are in the browser's zone.

const DECIMAL = new Intl.NumberFormat(undefined, { maximumFractionDigits: 3 });
const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

export const count = (number) => DECIMAL.format(number);
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const joined = (...parts) => parts.filter(Boolean).join(" · ");
export const words = (name) => name.replaceAll("_", " ");

/** With enough digits to tell apart values within a range as wide as `span`. */
export function quantity(value, span = value) {
  const magnitude = (number) => Math.floor(Math.log10(Math.abs(number) || 1));
  const decimals = Math.max(0, 2 - magnitude(span));
  if (value !== 0 && (decimals > 8 || magnitude(value) > 8)) return value.toExponential(3);
  return value.toLocaleString(undefined, { maximumFractionDigits: Math.min(decimals, 8) });
}

/** An ISO text or milliseconds. Today's date is left out. */
export function moment(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return today ? TIME.format(date) : `${DATE.format(date)}, ${TIME.format(date)}`;
}

export const secondsBetween = (start, end) => (new Date(end) - new Date(start)) / 1000;

export function duration(seconds) {
  for (const [unit, length] of [["d", 86400], ["h", 3600], ["min", 60]]) {
    if (seconds >= 2 * length) return `${count(Math.round((10 * seconds) / length) / 10)} ${unit}`;
  }
  return `${count(Number(seconds.toPrecision(3)))} s`;
}

/** The first few of many names. */
export function some(names, limit = 5) {
  const rest = names.length - limit;
  return names.slice(0, limit).join(", ") + (rest > 0 ? ` and ${count(rest)} more` : "");
}
