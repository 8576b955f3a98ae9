// Numbers, durations and times, for people.

const UNITS = /** @type {const} */ ([["d", 86400000], ["h", 3600000], ["m", 60000], ["s", 1000]]);

const numbers = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 });

/** @param {number} number */
export const count = (number) => numbers.format(number);

/**
 * @param {number} number
 * @param {string} noun
 */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 4);
  return `${count(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/**
 * Its two largest units.
 * @param {number} ms
 */
export function duration(ms) {
  const index = UNITS.findIndex(([, length]) => ms >= length);
  if (index < 0) return `${Number(ms.toPrecision(ms < 100 ? 2 : 3))}ms`;
  const [unit, length] = UNITS[index];
  if (unit === "s") return `${Math.floor(ms / 100) / 10}s`;
  const [lesser, lesserLength] = UNITS[index + 1];
  const rest = Math.floor((ms % length) / lesserLength);
  return `${Math.floor(ms / length)}${unit}${rest ? ` ${rest}${lesser}` : ""}`;
}

/**
 * With all its units, for what somebody has set.
 * @param {number} ms
 */
export function exactDuration(ms) {
  const parts = UNITS.map(([unit, length], i) => [Math.floor((ms % (UNITS[i - 1]?.[1] ?? Infinity)) / length), unit]);
  return [...parts, [ms % 1000, "ms"]].filter(([number]) => number).map((part) => part.join("")).join(" ") || "0ms";
}

/**
 * @param {number} ms
 * @param {number} now
 */
export function relative(ms, now) {
  const whole = Math.round(Math.abs(ms - now) / 1000) * 1000;
  return !whole ? "now" : ms > now ? `in ${duration(whole)}` : `${duration(whole)} ago`;
}

/** @type {Intl.DateTimeFormatOptions} */
const DATE_STYLE = {
  weekday: "short", year: "numeric", month: "short", day: "numeric",
  hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23", timeZoneName: "short",
};
const dates = new Intl.DateTimeFormat(undefined, DATE_STYLE);

/** @param {number} ms */
export const absolute = (ms) => dates.format(ms);

/**
 * In the browser's own zone if it does not know this one.
 * @param {number} ms
 * @param {string} timeZone
 */
export function absoluteIn(ms, timeZone) {
  try {
    return new Date(ms).toLocaleString(undefined, { ...DATE_STYLE, timeZone });
  } catch {
    return absolute(ms);
  }
}
