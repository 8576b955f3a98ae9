// Options as the words of commands, and replies as objects. The server judges the values.
import { inspect } from "node:util";

/** @import * as api from "../types/index.js" */
/** @typedef {string | number | Uint8Array} Word */
/** @typedef {Record<string, (value: any, name: string) => Word[] | null>} Grammar */

/** @type {Record<string, number>} */
const UNIT_MS = { ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5, w: 6048e5 };
/** Date.now() has been above this since 2001. */
const LEAST_TIMESTAMP = 1e12;
const DURATION_PART = /(\d*\.?\d+)\s*(ms|[smhdw])\s*/gi;
const TIME_FIELDS = new Set([
  "created", "due", "ready-at", "ended", "at", "until", "planned-due", "slot", "last-slot", "last-success",
  "last-failure", "taken", "lease-until", "paused-since", "paused-until", "first-enqueued", "next-due",
]);
const ENCODED_FIELDS = new Set(["payload", "next-payload", "result", "progress"]);

/** @type {(name: string, expected: string, value: unknown) => never} */
export function refuse(name, expected, value) {
  throw new TypeError(`${name} must be ${expected}, not ${inspect(value)}`);
}

/** @type {(options: object, known: string[]) => void} */
export function checkNames(options, known) {
  if (typeof options !== "object" || !options) refuse("options", "an object", options);
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown) throw new TypeError(`there is no option ${unknown}; the options are ${known.join(", ")}`);
}

/** @type {(name: string) => string} */
export function queueName(name) {
  const fits = typeof name === "string" && name && Buffer.byteLength(name) <= 255;
  return fits ? name : refuse("a queue's name", "a string of 1 to 255 bytes", name);
}

/** @type {(id: string) => string} */
export function jobId(id) {
  if (Object(id) instanceof Promise) throw new TypeError("the job's id is a Promise; is an await missing?");
  return `${plain(id, "the job's id")[0]}`;
}

/** @type {(codec: api.Codec | undefined) => void} */
export function checkCodec(codec) {
  if (codec && (typeof codec.encode !== "function" || typeof codec.decode !== "function")) {
    refuse("codec", "json, text or bytes as imported from delayq, or { encode, decode }", codec);
  }
}

/** @type {(value: api.Duration, name: string) => number} */
export function milliseconds(value, name) {
  if (value === "0") return 0;
  if (typeof value === "number" && value >= 0) return Math.ceil(value);
  if (typeof value !== "string" || !value.trim() || value.replace(DURATION_PART, "").trim()) {
    refuse(name, 'milliseconds, or text with units such as "30s"', value);
  }
  const parts = [...value.matchAll(DURATION_PART)];
  return Math.ceil(parts.reduce((sum, [, count, unit]) => sum + Number(count) * UNIT_MS[unit.toLowerCase()], 0));
}

/** @type {(value: api.Duration, name: string) => string} */
export function duration(value, name) {
  if (typeof value === "string") return value;
  if (Number.isFinite(value) && value >= LEAST_TIMESTAMP) {
    throw new TypeError(`${name} must be a length of time, but ${value} looks like a timestamp`);
  }
  return Number.isFinite(value) ? `${Math.ceil(value)}ms` : refuse(name, 'milliseconds, or text such as "30s"', value);
}

/** @type {(value: api.Time, name: string) => string} */
export function time(value, name) {
  if (typeof value === "string") return value;
  return value instanceof Date && !isNaN(+value) ? value.toISOString() : refuse(name, "a valid Date, or text", value);
}

/** @type {(value: unknown, name: string) => Word[]} */
const plain = (value, name) =>
  typeof value === "string" || typeof value === "number" ? [value] : refuse(name, "a string or a number", value);
/** @type {Grammar[string]} */
const flag = (value, name) => (typeof value !== "boolean" ? refuse(name, "true or false", value) : value ? [] : null);
/** @type {Grammar[string]} */
const choice = (value, name) => (typeof value === "boolean" ? [value ? "yes" : "no"] : plain(value, name));
/** @type {Grammar[string]} */
const span = (value, name) => [duration(value, name)];
/** @type {Grammar[string]} */
const instant = (value, name) => [time(value, name)];

/** @type {Grammar} */
const RUN = {
  lease: span,
  attempts: (value, name) => (value === Infinity ? ["UNLIMITED"] : plain(value, name)),
  backoff: (value, name) => [[value].flat().map((wait) => duration(wait, name)).join()],
  keep: span,
  history: plain,
};

/** @type {Grammar} */
export const JOB = {
  ...RUN,
  id: plain, replace: flag, delay: span, at: instant, tz: plain, priority: plain, group: plain,
  maxLate: span, maxWait: span, spread: span, paused: flag, optional: flag,
  parent: (value) => [...plain(value?.queue, "parent.queue"), ...plain(value.id, "parent.id")],
};

/** @type {Grammar} */
export const SCHEDULE = {
  ...JOB,
  every: span, from: plain, calendar: flag, cron: plain, catchUp: flag, times: plain, until: instant, stopOnFail: flag,
};

/** @type {(grammar: Grammar) => Grammar} */
const resettable = (grammar) => Object.fromEntries(Object.entries(grammar).map(([option, words]) => [
  option,
  (value, name) => (value === null ? ["DEFAULT"] : words(value, name)),
]));

export const LIMITS = resettable({ concurrency: plain, rate: plain, maxLen: plain });
export const SETTINGS = resettable({
  ...RUN, ...LIMITS,
  keepDead: span, ordered: choice, groupConcurrency: plain, groupRate: plain, groupMaxLen: plain,
});
export const PAUSE = { group: plain, id: plain, for: span };
export const OF_GROUP = { group: plain };
export const IN_STATE = { state: plain };
export const WITH_CHILDREN = { children: flag };

/** @type {(grammar: Grammar, options?: object) => Word[]} */
export function wordsOf(grammar, options = {}) {
  if (typeof options !== "object" || !options) refuse("options", "an object", options);
  return Object.entries(options).flatMap(([name, value]) => {
    if (!Object.hasOwn(grammar, name)) checkNames(options, Object.keys(grammar));
    const words = value === undefined ? null : grammar[name](value, name);
    return words ? [name.toUpperCase(), ...words] : [];
  });
}

/** @type {(reply: any) => any} */
export const asText = (reply) => (Array.isArray(reply) ? reply.map(asText) : Buffer.isBuffer(reply) ? `${reply}` : reply);

/** @type {(map: any[], codec: api.Codec) => any} */
export function objectOf(map, codec) {
  /** @type {Record<string, unknown>} */
  const object = {};
  for (let i = 0; i < map.length; i += 2) {
    const [field, value] = [`${map[i]}`, map[i + 1]];
    const name = field.replace(/-(.)/g, (_, letter) => letter.toUpperCase());
    if (value !== null && ENCODED_FIELDS.has(field)) object[name] = decodeOrKeep(value, codec);
    else object[name] = value !== null && TIME_FIELDS.has(field) ? new Date(value) : asText(value);
  }
  return object;
}

/**
 * A job that died of its payload must still be possible to look at.
 * @type {(data: Buffer, codec: api.Codec) => unknown}
 */
function decodeOrKeep(data, codec) {
  try {
    return codec.decode(data);
  } catch {
    return data;
  }
}
