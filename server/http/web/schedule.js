// When a job runs: its schedule and its retries in words, and its next runs.
import { NO_GROUP, run, within } from "./api.js";
import { show, toUrl } from "./bytes.js";
import { absoluteIn, counted, exactDuration } from "./format.js";
import { openJobs } from "./holds.js";
import { givesWay, hasReplacement, retriesTooLate, whyOf } from "./parts.js";
import { may } from "./user.js";

/** @typedef {import("./api.js").Job} Job */

/** @type {Record<string, string>} */
export const PERIODS = { d: "day", w: "week", mo: "month", y: "year" };

/** @param {Job} job */
function rhythmText(job) {
  const zone = zoneOf(job) ?? "UTC";
  if (job.cron) return `${show(job.cron)} (${zone})`;
  if (!job.calendar) return `every ${exactDuration(job.every)}${show(job.from) === "due" ? "" : ` from ${show(job.from)}`}`;
  const number = parseInt(show(job.calendar));
  const unit = PERIODS[show(job.calendar).replace(/^\d+/, "")];
  return `every ${number === 1 ? unit : counted(number, unit)} from ${absoluteIn(job.at, zone)} (${zone})`;
}

/** @param {Job} job */
export const spreadText = (job) => `${exactDuration(job.offset)} later, by a spread of ${exactDuration(job.spread)}`;

/** @param {Job} job */
export const scheduleText = (job) => rhythmText(job) + (job.spread ? `, ${spreadText(job)}` : "");

/** @param {Job | import("./api.js").Queue} owner of the BACKOFF */
export function backoffText(owner) {
  if (!owner["backoff-steps"]) return exactDuration(owner.backoff);
  const waits = show(owner["backoff-steps"]).split(",");
  return `${waits.slice(0, -1).join(", ")}, then ${waits.at(-1)} each time`;
}

/**
 * The zone that its slots are counted in, if they are in one.
 * @param {Job} job
 */
export const zoneOf = (job) => (job.cron || job.calendar ? (job.tz ? show(job.tz) : "UTC") : null);

/**
 * Whether anything is known of its runs after the present one.
 * @param {Job} job
 */
const goesOn = (job) => job.ended === null && !job.paused && !hasReplacement(job) && whyOf(job) !== "zone-missing";

/**
 * When it is next delivered, if it waits for no more than a time and a worker.
 * @param {Job} job
 * @returns {number | null}
 */
const nextTry = (job) => (retriesTooLate(job) || whyOf(job) === "zone-missing" ? null : job["ready-at"]);

/**
 * The runs that the job's map gives a time for: the one that waits and, after an extra run, the planned one, which waits for that.
 * @param {Job} job
 * @returns {number[]}
 */
const plannedRuns = (job) =>
  [...new Set([nextTry(job), goesOn(job) ? job["planned-due"] : null])].filter((ms) => ms !== null).map((ms, _, [first]) => Math.max(ms, first));

/**
 * The time after which the job's slots are still to come.
 * @param {Job} job
 * @param {number} now
 */
const slotsAfter = (job, now) =>
  Math.floor(Math.max(job.slot - 1, ...(job.catchup ? [job["planned-due"] ?? job.due] : [now, ...plannedRuns(job)])));

/**
 * Slots that pass while a run is open merge into one run, which follows it at once.
 * @param {Job} job
 * @param {number} now
 */
const mergedRun = (job, now) =>
  job.attempt > 0 && !job.catchup && !givesWay(job) && job["planned-due"] === null && job.slot <= slotsAfter(job, now) ? [job.slot] : [];

/**
 * How many runs TIMES allows, but for one that has begun and will not be delivered again.
 * @param {Job} job
 */
function runsLeft(job) {
  if (job.stoponfail && retriesTooLate(job)) return 0;
  const left = (job.times ?? Infinity) - job.runs - job.failures + job["extra-runs"];
  return left - Number(nextTry(job) === null || (givesWay(job) && left > 1));
}

/**
 * For each job, until when a pause of its queue or its group lasts, or a dead job blocks its group: 0 for neither, or Infinity.
 * @param {Job[]} jobs of one queue
 */
async function holdEnds(jobs) {
  const groups = new Map(jobs.map((job) => [toUrl(job.group ?? NO_GROUP), job.group ?? NO_GROUP]));
  const keys = [...groups.keys()];
  const stats = await run(jobs.length ? [null, ...groups.values()].map((group) => ["QSTAT", jobs[0].queue, ...within(group)]) : []);
  const suspects = stats.filter((stat) => stat.open && stat.dead > 0);
  const open = await openJobs(jobs[0]?.queue, suspects);
  const blocked = suspects.filter((_, i) => open[i] && show(open[i].state) === "dead");
  const [ofQueue, ...ofGroups] = stats.map((stat) => (blocked.includes(stat) ? Infinity : stat.paused ? stat["paused-until"] ?? Infinity : 0));
  return jobs.map((job) => Math.max(ofQueue, ofGroups[keys.indexOf(toUrl(job.group ?? NO_GROUP))]));
}

/**
 * The jobs whose next try is held back with their queue or their group.
 * @param {Job[]} jobs of one queue
 * @param {number} now
 */
export async function heldBack(jobs, now) {
  const waiting = jobs.filter((job) => nextTry(job) !== null);
  const holds = await holdEnds(waiting);
  return waiting.filter((job, i) => Math.max(job["ready-at"], now) < holds[i]);
}

/**
 * The times of each job's next deliveries, as far as they are known, if a worker is there and each succeeds.
 * Null for a periodic job whose next one is held back with its queue or its group.
 * @param {Job[]} jobs of one queue
 * @param {number} now
 * @param {number} most
 * @returns {Promise<(number[] | null)[]>}
 */
export async function nextRuns(jobs, now, most) {
  const periodic = jobs.filter((job) => job.runs !== null);
  const crons = jobs.filter((job) => job.cron && goesOn(job) && may("CRONNEXT"));
  /** @type {[number[], number[][]]} */
  const [holds, matches] = await Promise.all([holdEnds(periodic), run(crons.map((job) =>
    ["CRONNEXT", job.cron, "TZ", job.tz ?? "UTC", "AFTER", new Date(slotsAfter(job, now) - job.offset).toISOString(), "COUNT", most]))]);

  /** @param {Job} job */
  function laterSlots(job) {
    if (job.cron) return matches[crons.indexOf(job)]?.map((ms) => ms + job.offset) ?? [];
    // Only the server counts a calendar's days, and it tells of one slot.
    if (job.calendar) return job.slot > slotsAfter(job, now) ? [job.slot] : [];
    const passed = Math.floor((slotsAfter(job, now) - job.slot) / job.every) + 1;
    return Array.from({ length: most }, (_, i) => job.slot + (passed + i) * job.every);
  }

  return jobs.map((job) => {
    const planned = plannedRuns(job);
    if (job.runs === null) return planned;
    const slots = goesOn(job) && job.slot !== null ? [...mergedRun(job, now), ...laterSlots(job)] : [];
    // Runs never overlap, so none comes before a retry that is ahead of it.
    const later = slots.filter((ms) => ms <= (job.until ?? Infinity)).map((ms) => Math.max(ms, ...planned));
    const runs = [...planned, ...later].slice(0, Math.max(Math.min(runsLeft(job), most), 0));
    return Math.max(runs[0], now) < holds[periodic.indexOf(job)] ? null : runs;
  });
}

export const HELD_BACK = "not while its queue or group is paused or blocked";
