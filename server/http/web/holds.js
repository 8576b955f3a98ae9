// What holds a group back, in plain words.
import { run } from "./api.js";
import { show } from "./bytes.js";
import { h } from "./dom.js";
import { counted, relative } from "./format.js";
import { REASONS, jobLink, pauseEnd } from "./parts.js";
import { may } from "./user.js";

/** @typedef {import("./api.js").Job} Job */
/** @typedef {import("./api.js").Group} Group */

/**
 * `kind` is the word on its badge.
 * @typedef {{kind: string, words: import("./dom.js").Part[]}} Hold
 */

/**
 * For each group, the job whose run is open, or null.
 * @param {Uint8Array} queue
 * @param {Group[]} groups
 * @returns {Promise<(Job | null)[]>}
 */
export async function openJobs(queue, groups) {
  if (!may("JOB")) return groups.map(() => null);
  const jobs = await run(groups.filter((group) => group.open).map((group) => ["JOB", queue, group.open]));
  return groups.map((group) => (group.open ? jobs.shift() : null));
}

/**
 * @param {Group} group
 * @param {Job | null} open
 * @param {number} now
 * @returns {Hold | null}
 */
function holdOfReady(group, open, now) {
  const state = open && show(open.state);
  if (open && state === "leased") return { kind: "ordered", words: ["Waits for ", jobLink(open), ", which a worker has now."] };
  if (open && state === "delayed" && open["ready-at"] === null) {
    return { kind: "ordered", words: ["Waits for ", jobLink(open), `, which is paused${pauseEnd(open, now)}.`] };
  }
  if (open && state === "delayed") {
    return { kind: "ordered", words: ["Waits for ", jobLink(open), `, which is tried again ${relative(open["ready-at"], now)}.`] };
  }
  if (group.concurrency && group.leased >= group.concurrency) {
    return { kind: "limited", words: [`Has ${counted(group.leased, "job")} leased, and its limit is ${group.concurrency}.`] };
  }
  const why = show(group.why);
  if (why === "group-rate") return { kind: "limited", words: [`Has used up its rate of ${show(group.rate)} for now.`] };
  return why === "no-worker" ? null : { kind: "limited", words: [REASONS[why]] };
}

/**
 * Null if nothing does.
 * @param {Group} group
 * @param {Job | null} open
 * @param {number} now
 * @returns {Hold | null}
 */
export function holdOf(group, open, now) {
  const pause = group.paused > 0 && `Paused${pauseEnd(group, now) || " until it is resumed"}.`;
  if (open && show(open.state) === "dead") {
    return { kind: "blocked", words: ["Waits for ", jobLink(open), ", which is dead. Retry or cancel that job to go on.", pause && ` ${pause}`] };
  }
  if (pause) return { kind: "paused", words: [pause] };
  return group.ready > 0 ? holdOfReady(group, open, now) : null;
}

/**
 * @param {import("./api.js").Queue} stat
 * @param {number} now
 */
export const queuePauseNotice = (stat, now) =>
  stat.paused > 0 &&
  h("p.notice.paused", {}, `The queue is paused${pauseEnd(stat, now) || " until it is resumed"}, and delivers nothing meanwhile.`);
