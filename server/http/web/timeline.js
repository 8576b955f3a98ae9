// A queue's or a group's coming deliveries, as dots on a line through the present.
import { call, within } from "./api.js";
import { show, toUrl } from "./bytes.js";
import { h } from "./dom.js";
import { absolute, count, relative } from "./format.js";
import { isInTrouble } from "./parts.js";
import { nextRuns } from "./schedule.js";
import { may } from "./user.js";

/** @typedef {import("./api.js").Job} Job */

const MOST_JOBS = 200;
const MOST_RUNS = 12;
const STACK_DOTS = 6;

/**
 * PEEK lists ready jobs first, so behind many of those the delayed ones have to be asked for by state.
 * @param {import("./lists.js").Context} context
 * @returns {Promise<{jobs: Job[], isSample: boolean}>}
 */
async function waitingJobs({ queue, group, stat }) {
  const half = MOST_JOBS / 2;
  const hidesDelayed = stat.ready > half && stat.delayed > 0 && may("JOBS");
  const first = await call("PEEK", queue, ...within(group), "COUNT", hidesDelayed ? half : MOST_JOBS, "NOPAYLOAD");
  const [cursor, delayed] = hidesDelayed ? await call("JOBS", queue, ...within(group), "STATE", "delayed", "COUNT", half, "NOPAYLOAD") : [null, []];
  return { jobs: [...new Map([...first, ...delayed].map((job) => [toUrl(job.id), job])).values()], isSample: cursor && show(cursor) !== "0" };
}

/**
 * Null if no delivery has a time.
 * @param {import("./lists.js").Context} context
 */
export async function timeline(context) {
  const { stat, now } = context;
  const { jobs, isSample } = await waitingJobs(context);
  const runs = await nextRuns(jobs, now, MOST_RUNS);
  const rows = jobs.map((job, i) => ({ job, times: runs[i] ?? [] })).filter(({ times }) => times.length);
  if (!rows.length) return null;

  // It reaches every job's next delivery, and the later runs of the most frequent schedule.
  const seriesEnds = rows.filter(({ times }) => times.length > 1).map(({ times }) => times[times.length - 1]);
  const first = Math.min(now, ...rows.map(({ times }) => times[0]));
  const last = Math.max(now + 1000, ...rows.map(({ times }) => times[0]), seriesEnds.length ? Math.min(...seriesEnds) : now);
  const share = (/** @type {number} */ ms) => (ms - first) / (last - first);
  const x = (/** @type {number} */ ms) => `${1 + 98 * share(ms)}%`;
  /** @type {number[]} */
  const heights = [];
  const dots = rows.flatMap(({ job, times }) => times.filter((ms) => ms <= last).map((ms, i) => {
    const column = Math.round(share(ms) * 100);
    heights[column] = Math.min((heights[column] ?? 0) + 1, STACK_DOTS);
    const kind = i > 0 ? "delayed later" : isInTrouble(job) ? "dead" : show(job.state);
    return h("circle", { class: kind, cx: x(ms), cy: 66 - 9 * heights[column], r: 4 },
      h("title", {}, `${show(job.id)}, ${relative(ms, now)}: ${absolute(ms)}`));
  }));
  const waiting = stat.ready + stat.delayed;
  const notes = [
    jobs.length < waiting && `The timeline has ${count(rows.length)} of ${count(waiting)} jobs.`,
    isSample && "Its delayed jobs are a sample.",
    seriesEnds.length > 0 && `Rings are a schedule's later runs, up to ${MOST_RUNS - 1}.`,
  ];
  return h("div.upcoming", { "data-key": "timeline" },
    h("svg.timeline", { role: "img", "aria-label": "When the next jobs fall due" },
      h("line", { x1: 0, x2: "100%", y1: 66, y2: 66 }),
      h("line.now", { x1: x(now), x2: x(now), y1: 2, y2: 72 }, h("title", {}, "now")),
      dots),
    h("div.axis", {}, [first, (first + last) / 2, last].map((ms) => h("span", {}, relative(ms, now)))),
    h("small.faint", {}, notes.filter(Boolean).join(" ")));
}
