// Who is logged in, and what the server would let them do. This only decides what is offered.

/** @typedef {{name: Uint8Array, queues: Uint8Array[], commands: Uint8Array[], "needs-login": number}} User */

const CHANGES = /^(ENQUEUE|RESCHEDULE|RUNNOW|RETRY|SKIPFAILED|CANCEL|PAUSE|RESUME|PURGE)/;

/** One piece of a pattern: an escaped byte, a set, or any other byte. */
const PIECE = /\\(.)|\[([!^]?)((?:\\.|[^\\])(?:\\.|[^\\\]])*)\]|(.)/gs;

/** @type {string[]} */
let commands = [];
/** @type {RegExp[]} */
let patterns = [];
/** @type {Uint8Array[]} */
let queues = [];

/** @param {Uint8Array} bytes */
const letterEach = (bytes) => Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");

/** @param {string} letter */
const escaped = (letter) => `\\x${letter.charCodeAt(0).toString(16).padStart(2, "0")}`;

/** @param {string} members as they stand between the brackets */
const setOf = (members) =>
  members.replace(/\\?(.)(?:-\\?(.))?/gs, (_, from, to = from) => (from > to ? "" : `${escaped(from)}-${escaped(to)}`));

/** @param {Uint8Array} pattern */
function compile(pattern) {
  const source = letterEach(pattern).replace(PIECE, (_, quoted, not, members, plain) =>
    members ? `[${not && "^"}${setOf(members)}]` : plain === "*" ? ".*" : plain === "?" ? "." : escaped(quoted ?? plain));
  return new RegExp(`^${source}$`, "s");
}

/** @param {User} user */
export function setUser(user) {
  commands = user.commands.map(letterEach);
  queues = user.queues;
  patterns = queues.map(compile);
}

/** @param {string[]} names of commands, or "PAUSE ID" or "RESUME ID" */
export const may = (...names) => names.every((name) => commands.includes(name));

/** @param {Uint8Array} queue */
export const mayName = (queue) => patterns.some((pattern) => pattern.test(letterEach(queue)));

export const mayAdd = () => may("ENQUEUE") && queues.length > 0;

export const isReadOnly = () => !commands.some((name) => CHANGES.test(name));

/** The patterns that the user is limited to, or null if there is no limit. */
export const queueLimits = () => (queues.some((pattern) => letterEach(pattern) === "*") ? null : queues);

/** The commands that each page cannot do without. */
export const PAGE_NEEDS = { overview: ["QUEUES", "QSTAT"], queue: ["QSTAT"], job: ["JOB", "QSTAT"] };

/**
 * @param {"queue" | "job"} page
 * @param {Uint8Array} queue
 */
export const mayOpen = (page, queue) => may(...PAGE_NEEDS[page]) && mayName(queue);
