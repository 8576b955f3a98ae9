// Talks to the server, in RESP both ways.
import { bytesOf, show, toUrl } from "./bytes.js";
import { may } from "./user.js";

/** @typedef {string | number | Uint8Array} Word */

/**
 * The maps of JOB, QSTAT and HISTORY, as docs/commands.md lists them. Strings are bytes.
 * @typedef {Record<string, any>} Job
 * @typedef {Record<string, any>} Queue
 * @typedef {Record<string, any>} Group
 * @typedef {Record<string, any>} Delivery
 */

/** The server's answer to a command, as opposed to a failure to reach it. */
export class Refusal extends Error {}

/** A refusal for want of a right. */
class Forbidden extends Refusal {}

const PATIENCE_MS = 15000;

/**
 * In place of the errors that are worded for programs.
 * @type {Record<string, string>}
 */
const PLAIN_WORDS = {
  MOVED: "Another node serves that queue, so nothing was done. Use that node's dashboard.",
  READONLY: "This node is a standby, so nothing was done. Use the leader's dashboard.",
  CLUSTERDOWN: "No node can commit at the moment, so nothing was done. Try again.",
  LOADING: "The server is loading its jobs, so nothing was done. Try again.",
  DEAD: "A dead job has this id. Retry or cancel that job, or choose to replace it.",
};

/** @param {string} text */
const refusalOf = (text) =>
  new (text.startsWith("NOPERM ") ? Forbidden : Refusal)(PLAIN_WORDS[text.split(" ")[0]] ?? text.replace(/^(ERR|NOJOB|NOPERM) /, ""));

/**
 * For `catch`, where only the server knows which queues a command reaches.
 * @param {unknown} error
 */
export function nullIfForbidden(error) {
  if (error instanceof Forbidden) return null;
  throw error;
}

/** @param {Word[][]} commands */
function encode(commands) {
  const parts = commands.flatMap((words) => [
    `*${words.length}\r\n`,
    ...words.flatMap((word) => {
      const bytes = word instanceof Uint8Array ? word.slice() : bytesOf(String(word));
      return [`$${bytes.length}\r\n`, bytes, "\r\n"];
    }),
  ]);
  return new Blob(parts);
}

/**
 * @param {Uint8Array} bytes
 * @param {boolean} mayBeGone whether NOJOB reads as null
 */
function decode(bytes, mayBeGone) {
  let at = 0;

  /**
   * Makes no view and spreads none, which is slow: a survey of 1,000 queues has a great many numbers and keys.
   * @param {Uint8Array} source
   */
  function ascii(source, start = 0, end = source.length) {
    let text = "";
    for (let i = start; i < end; i++) text += String.fromCharCode(source[i]);
    return text;
  }

  /** @returns {any} */
  function next() {
    const type = String.fromCharCode(bytes[at]);
    const end = bytes.indexOf(13, at);
    if (end < 0) throw new Error("The answer is not from delayq.");
    const start = at + 1;
    const number = "+-".includes(type) ? 0 : Number(ascii(bytes, start, end));
    at = end + 2;
    if (type === "$" || type === "=") return bytes.subarray(at, (at += number + 2) - 2);
    if (type === "*") return Array.from({ length: number }, next);
    if (type === "%") return Object.fromEntries(Array.from({ length: number }, () => [ascii(next()), next()]));
    if (type === ":") return number;
    const line = bytes.subarray(start, end);
    if (type === "-" && mayBeGone && show(line).startsWith("NOJOB ")) return null;
    if (type === "-") throw refusalOf(show(line));
    return type === "+" ? line : null;
  }

  const replies = [];
  while (at < bytes.length) replies.push(next());
  return replies;
}

/**
 * @param {string} path
 * @param {Blob} [body]
 * @param {{mayBeGone?: boolean, signal?: AbortSignal | null}} [terms]
 */
async function request(path, body, { mayBeGone = false, signal = AbortSignal.timeout(PATIENCE_MS) } = {}) {
  // A page that was opened with a password in its address may not fetch relative to that.
  const url = new URL(path, location.origin + location.pathname);
  const response = await fetch(url, { method: body ? "POST" : "GET", body, signal });
  if (response.status >= 400 && response.status < 500) throw refusalOf((await response.text()).slice(0, 300));
  if (!response.ok) throw new Error(response.statusText);
  return decode(new Uint8Array(await response.arrayBuffer()), mayBeGone);
}

/**
 * Runs commands, and gives their replies. The first error is thrown.
 * @param {Word[][]} commands
 * @param {number} [excerpt] the most bytes of each payload
 */
export async function run(commands, excerpt = 160) {
  const body = encode(commands);
  if (body.size > 1 << 20) throw new Refusal("The dashboard sends at most 1 MiB. Use a client for more.");
  return commands.length ? request(`api/commands?excerpt=${excerpt}`, body) : [];
}

/**
 * The same, but a command whose job has gone gives null.
 * @param {Word[][]} commands
 */
export const runIfThere = async (commands) => (commands.length ? request("api/commands?excerpt=160", encode(commands), { mayBeGone: true }) : []);

/**
 * The job with nothing cut, however long that takes to arrive.
 * @param {Job} job
 * @returns {Promise<Job | null>}
 */
export const wholeJob = async ({ queue, id }) =>
  (await request(`api/commands?excerpt=${Number.MAX_SAFE_INTEGER}`, encode([["JOB", queue, id]]), { signal: null }))[0];

/**
 * Each job's last deliveries, the newest first. A job that has gone meanwhile has none.
 * @param {Job[]} jobs
 * @param {number} most
 * @returns {Promise<Delivery[][]>}
 */
export async function histories(jobs, most) {
  if (!may("HISTORY")) return jobs.map(() => []);
  const replies = await runIfThere(jobs.map((job) => ["HISTORY", job.queue, job.id, "COUNT", most]));
  return replies.map((deliveries) => deliveries ?? []);
}

/** @param {Word[]} words */
export const call = async (...words) => (await run([words]))[0];

/**
 * @param {Uint8Array} match
 * @param {string} only a kind of trouble, or "" for all queues
 * @param {number} skip
 * @param {number} count
 */
export const survey = async (match, only, skip, count) =>
  (await request(`api/overview?match=${toUrl(match)}&only=${only}&skip=${skip}&count=${count}`))[0];

/**
 * The largest groups and those that are held. `age` is the time since the server looked at all of them.
 * @param {Uint8Array} queue
 * @param {number} count
 * @returns {Promise<{age: number, largest: Group[], held: Group[]}>}
 */
export const surveyGroups = async (queue, count) => (await request(`api/groups?queue=${toUrl(queue)}&count=${count}`))[0];

/** The name of the group of the jobs that name none. */
export const NO_GROUP = new Uint8Array();

/**
 * The words that narrow a command to a group, if there is one.
 * @param {Uint8Array | null} group
 * @returns {Word[]}
 */
export const within = (group) => (group ? ["GROUP", group] : []);

/** @returns {Promise<import("./user.js").User>} */
export const whoIsLoggedIn = async () => (await request("api/user"))[0];

/** @returns {Promise<Record<string, string>>} */
export async function info() {
  const lines = show(await call("INFO"), true).split("\r\n");
  return Object.fromEntries(lines.map((line) => line.split(/:(.*)/)));
}
