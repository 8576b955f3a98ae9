// When a job runs: its schedule and its retries in words, and its next runs.
import { run } from "./api.js";
import { show } from "./bytes.js";
import { absoluteIn, counted, duration } from "./format.js";
import { hasReplacement } from "./parts.js";

/** @typedef {import("./api.js").Job} Job */

/** @type {Record<string, string>} */
export const PERIODS = { d: "day", w: "week", mo: "month", y: "year" };

/** @param {Job} job */
function rhythmText(job) {
  const zone = job.tz ? show(job.tz) : "UTC";
  if (job.cron) return `${show(job.cron)} (${zone})`;
  if (!job.calendar) return `every ${duration(job.every)}${show(job.from) === "due" ? "" : ` from ${show(job.from)}`}`;
  const number = parseInt(show(job.calendar));
  const unit = PERIODS[show(job.calendar).replace(/^\d+/, "")];
  return `every ${number === 1 ? unit : counted(number, unit)} from ${absoluteIn(job.at, zone)} (${zone})`;
}

/** @param {Job} job */
export const spreadText = (job) => `${duration(job.offset)} later, by a spread of ${duration(job.spread)}`;

/** @param {Job} job */
export const scheduleText = (job) => rhythmText(job) + (job.spread ? `, ${spreadText(job)}` : "");

/** @param {Job | import("./api.js").Queue} owner of the BACKOFF */
export function backoffText(owner) {
  if (!owner["backoff-steps"]) return duration(owner.backoff);
  const waits = show(owner["backoff-steps"]).split(",");
  return `${waits.slice(0, -1).join(", ")}, then ${waits.at(-1)} each time`;
}

/**
 * Whether anything is known of its runs after the present one.
 * @param {Job} job
 */
const goesOn = (job) => job.ended === null && !job.paused && !hasReplacement(job) && !(job.why && show(job.why) === "zone-missing");

/**
 * The runs that the job's map gives a time for: the one that waits and, after an extra run, the planned one.
 * @param {Job} job
 * @returns {number[]}
 */
const plannedRuns = (job) => [...new Set([job["ready-at"], goesOn(job) ? job["planned-due"] : null])].filter((ms) => ms !== null);

/**
 * The time after which the job's slots are still to come.
 * @param {Job} job
 * @param {number} now
 */
const slotsAfter = (job, now) =>
  Math.floor(Math.max(job.slot - 1, ...(job.catchup ? [job["planned-due"] ?? job.due] : [now, ...plannedRuns(job)])));

/**
 * How many runs TIMES allows, but for one that has begun and will not be delivered again.
 * @param {Job} job
 */
function runsLeft(job) {
  const givesWay = job.attempt > 0 && job["ready-at"] === (job["planned-due"] ?? job.slot) && !job.catchup && !job.stoponfail;
  const left = (job.times ?? Infinity) - job.runs - job.failures + job["extra-runs"];
  return left - Number(job["ready-at"] === null || (givesWay && left > 1));
}

/**
 * The times of each job's next runs, as far as they are known.
 * @param {Job[]} jobs
 * @param {number} now
 * @param {number} most
 * @returns {Promise<number[][]>}
 */
export async function nextRuns(jobs, now, most) {
  const crons = jobs.filter((job) => job.cron && goesOn(job));
  /** @type {number[][]} */
  const matches = await run(crons.map((job) =>
    ["CRONNEXT", job.cron, "TZ", job.tz ?? "UTC", "AFTER", new Date(slotsAfter(job, now) - job.offset).toISOString(), "COUNT", most]));

  /** @param {Job} job */
  function laterSlots(job) {
    if (!goesOn(job) || job.slot === null) return [];
    if (job.cron) return matches[crons.indexOf(job)].map((ms) => ms + job.offset);
    // Only the server counts a calendar's days, and it tells of one slot.
    if (job.calendar) return job.slot > slotsAfter(job, now) ? [job.slot] : [];
    const passed = Math.floor((slotsAfter(job, now) - job.slot) / job.every) + 1;
    return Array.from({ length: most }, (_, i) => job.slot + (passed + i) * job.every);
  }

  return jobs.map((job) =>
    [...plannedRuns(job), ...laterSlots(job).filter((ms) => ms <= (job.until ?? Infinity))].slice(0, Math.max(Math.min(runsLeft(job), most), 0)));
}
