// Durations as people type them, in the spellings that the delayq command takes too.

const UNIT_NAMES = {
  w: /^(wks?|weeks?)$/, d: /^days?$/, h: /^(hrs?|hours?)$/, m: /^(mins?|minutes?)$/, s: /^(secs?|seconds?)$/,
  ms: /^(msecs?|millis|milliseconds?)$/,
};
const ISO_8601 = /^p(?=.)([\d.,]+w)?([\d.,]+d)?(t(?=.)([\d.,]+h)?([\d.,]+m)?([\d.,]+s)?)?$/;

/** @param {string} word */
const unitNamed = (word) => Object.entries(UNIT_NAMES).find(([unit, names]) => word === unit || names.test(word))?.[0];

/**
 * In the server's spelling. What is not understood stays as typed, for the server to refuse.
 * @param {string} typed such as "5 minutes", "1 hour and 30 min" or "PT5M"
 */
export function respellDuration(typed) {
  const text = typed.normalize("NFKC").trim().toLowerCase();
  if (ISO_8601.test(text)) return text.replace(/[pt]/g, "").replaceAll(",", ".");
  const parts = text.replace(/(?<=[a-z])(,?\s+and\s|,)/g, " ");
  if (!parts.match(/[a-z]+/g)?.every(unitNamed)) return typed.trim();
  return parts.replace(/\s*([a-z]+)\s*/g, (_, word) => String(unitNamed(word)));
}

/** @param {string} typed */
export const hasMonthsOrYears = (typed) => /(?<![a-z])(mo[ns]?|month(s|ly)?|y|yrs?|year(s|ly)?)(?![a-z])|^\s*p\d+m/i.test(typed);

/**
 * Respells a list of waits. A comma between digits does not part them.
 * @param {string} typed
 */
export const respellWaits = (typed) => typed.split(/(?<!\d),|,(?!\d)/).map(respellDuration).join(",");
