// A periodic job's schedule, in words and as its next runs.
import { run } from "./api.js";
import { show } from "./bytes.js";
import { duration } from "./format.js";

/** @typedef {import("./api.js").Job} Job */

/** @param {Job} job */
export function scheduleText(job) {
  if (job.cron) return `${show(job.cron)} (${job.tz ? show(job.tz) : "UTC"})`;
  return `every ${duration(job.every)}${show(job.from) === "due" ? "" : ` from ${show(job.from)}`}`;
}

/**
 * The times of each job's next runs, as far as they can be known.
 * @param {Job[]} jobs
 * @param {number} now
 * @param {number} most
 * @returns {Promise<number[][]>}
 */
export async function nextRuns(jobs, now, most) {
  /** @param {Job} job */
  const after = (job) => (job.catchup ? job.due : Math.max(job["ready-at"] ?? now, now));
  const crons = jobs.filter((job) => job.cron && job.ended === null);
  const slots = await run(crons.map((job) =>
    ["CRONNEXT", job.cron, "TZ", job.tz ?? "UTC", "AFTER", new Date(after(job)).toISOString(), "COUNT", most]));

  return jobs.map((job) => {
    if (job.ended !== null) return [];
    /** @type {number[]} */
    let later = slots[crons.indexOf(job)] ?? [];
    if (job.every && job.slot !== null) {
      const passed = Math.max(Math.floor((after(job) - job.slot) / job.every) + 1, 0);
      later = Array.from({ length: most }, (_, i) => job.slot + (passed + i) * job.every);
    }
    const waiting = job["ready-at"] === null ? [] : [job["ready-at"]];
    const left = job.times === null ? most : job.times - job.runs - job.failures - (1 - waiting.length);
    return [...waiting, ...later.filter((ms) => ms <= (job.until ?? Infinity))].slice(0, Math.max(Math.min(left, most), 0));
  });
}
