// The tabs of a queue's or a group's page: what comes next, schedules, failing jobs, and the jobs in one state.
import { jobButtons } from "./actions.js";
import { NO_GROUP, call, histories, run, within } from "./api.js";
import { bytesOf, fromShown, fromUrl, show, toUrl } from "./bytes.js";
import { toast } from "./dialog.js";
import { h } from "./dom.js";
import { absoluteIn, count } from "./format.js";
import { STRIP_LEGEND, strip } from "./history.js";
import { openJobs } from "./holds.js";
import { PAGE_JOBS, cursorPager, cursorsIn, skipIn, skipPager } from "./paging.js";
import {
  STATES, badge, empty, errorExcerpt, excerpt, finder, groupLink, isInTrouble, jobLink, mayList, name, nothing, ordering, stateBadge, table,
  tabs, when, whenReady,
} from "./parts.js";
import { linkTo, linkToGroup } from "./route.js";
import { HELD_BACK, heldBack, nextRuns, scheduleText, zoneOf } from "./schedule.js";
import { timeline } from "./timeline.js";
import { may } from "./user.js";

/** @typedef {import("./api.js").Job} Job */
/** @typedef {import("./route.js").Context & {queue: Uint8Array, stat: import("./api.js").Queue}} Context */
/** @typedef {[string, string, (job: Job) => import("./dom.js").Child]} Column */

const STRIP_DELIVERIES = 10;
const LIST_MAX_JOBS = 10000;

/** Up to this many jobs in a state are fetched at once, and so can be sorted. */
const SORTED_JOBS = 500;

/** @type {Column} */
const PAYLOAD = ["Payload", "wide", (job) => (job.payload ? excerpt(job.payload) : h("span.alarm", {}, "unreadable"))];
/** @type {Column} */
const ERROR = ["Error", "wide", (job) =>
  job.error?.length ? h("span", { class: isInTrouble(job) ? "error" : "faint" }, errorExcerpt(job.error)) : nothing()];
/** @type {Column} */
const ATTEMPT = ["Attempts", "number", (job) => count(job.attempt)];
/** @type {Column} */
const STATE = ["State", "", stateBadge];

/** @type {Column} */
const GROUP = ["Group", "group", (job) => (job.group ? groupLink(job.queue, job.group) : nothing())];

/**
 * @param {Job[]} jobs
 * @param {Column[]} columns
 * @param {Uint8Array | null} [group] that all of them are known to be in
 */
const jobTable = (jobs, columns, group = null) =>
  table(jobs, (job) => toUrl(job.id), [
    ["Job", "lead", jobLink],
    ...(!group && jobs.some((job) => job.group) ? [GROUP] : []),
    ...columns.filter((column) => column !== ERROR || jobs.some((job) => job.error)),
    ["Actions", "actions", jobButtons],
  ]);

/**
 * Puts each group's open run before its other jobs, which wait for it whatever their times.
 * @param {Uint8Array} queue an ordered one
 * @param {Job[]} jobs
 */
async function openRunsFirst(queue, jobs) {
  const groups = new Map(jobs.map((job) => [toUrl(job.group ?? NO_GROUP), job.group ?? NO_GROUP]));
  const open = await openJobs(queue, await run([...groups.values()].map((group) => ["QSTAT", queue, "GROUP", group])));
  const waiting = new Map([...groups.keys()].map((key, i) => [key, open[i]?.why ? [open[i]] : []]));
  const listed = jobs.flatMap((job) => [...(waiting.get(toUrl(job.group ?? NO_GROUP)) ?? []), job]);
  return [...new Map(listed.map((job) => [toUrl(job.id), job])).values()].slice(0, jobs.length);
}

/** @param {Context} context */
async function upcomingList(context) {
  const { queue, group, stat, now } = context;
  const total = stat.ready + stat.delayed;
  const skip = skipIn(context, Math.min(total, LIST_MAX_JOBS));
  /** @type {[Job[], Element | null]} */
  const [first, dots] = await Promise.all([
    call("PEEK", queue, ...within(group), "COUNT", Math.min(skip + PAGE_JOBS, LIST_MAX_JOBS)), timeline(context)]);
  if (!first.length) return empty("No job is waiting.");
  const jobs = (ordering(stat) || stat.open ? await openRunsFirst(queue, first) : first).slice(skip);
  return h("div", {},
    dots,
    jobTable(jobs, [STATE, ["Due", "", (job) => whenReady(job, now)], ATTEMPT, PAYLOAD, ERROR], group),
    skipPager(context, { skip, shown: jobs.length, total, reach: LIST_MAX_JOBS }));
}

/** @param {Context} context */
async function failingList(context) {
  const { queue, stat, now } = context;
  const skip = skipIn(context, Math.min(stat.failing, LIST_MAX_JOBS));
  /** @type {Job[]} */
  const jobs = (await call("FAILING", queue, "COUNT", Math.min(skip + PAGE_JOBS, LIST_MAX_JOBS))).slice(skip);
  const held = await heldBack(jobs, now);
  return h("div", {},
    jobs.length
      ? jobTable(jobs, [STATE, ["Next try", held.length ? "wide" : "", (job) => (held.includes(job) ? HELD_BACK : whenReady(job, now))], ATTEMPT, ERROR, PAYLOAD])
      : empty(`No ${skip ? "more " : ""}failing jobs.`),
    skipPager(context, { skip, shown: jobs.length, total: stat.failing, reach: LIST_MAX_JOBS, order: "newest first" }));
}

/**
 * @param {Job} job
 * @param {number[] | null} runs
 * @param {number} now
 */
function runsCell(job, runs, now) {
  if (!runs) return HELD_BACK;
  if (!runs.length) return whenReady(job, now);
  const zone = zoneOf(job);
  return [...runs.map((ms, i) => [i > 0 && ", ", when(ms, now)]), zone && h("div.faint", {}, absoluteIn(runs[0], zone))];
}

/** @param {Context} context */
async function scheduleList(context) {
  const { queue, now } = context;
  const after = cursorsIn(context).at(-1);
  /** @type {Job[]} */
  const jobs = await call("SCHEDULES", queue, "COUNT", PAGE_JOBS, ...(after ? ["AFTER", fromUrl(after)] : []));
  // Long results can cut a page short, so its length does not tell whether it is the last.
  const last = jobs.at(-1)?.id;
  const hasMore = last && (await call("SCHEDULES", queue, "COUNT", 1, "AFTER", last)).length > 0;
  const [runs, deliveries] = await Promise.all([nextRuns(jobs, now, 3), histories(jobs, STRIP_DELIVERIES)]);
  return h("div", {},
    jobs.length
      ? jobTable(jobs, [
          ["Schedule", "wide schedule", (job) => [
            h("code", {}, scheduleText(job)), " ",
            show(job.state) !== "delayed" && badge(show(job.state)), " ",
            job.paused > 0 && badge("paused"),
            strip(deliveries[jobs.indexOf(job)])]],
          ["Next runs", "wide", (job) => runsCell(job, runs[jobs.indexOf(job)], now)],
          ["Last success", "", (job) => when(job["last-success"], now)],
          ["Last failed run", "", (job) =>
            h("span", { class: job["last-failure"] > job["last-success"] && "alarm" }, when(job["last-failure"], now))],
          ["Missed", "number", (job) => count(job.missed)],
          ERROR,
        ])
      : empty("No periodic jobs."),
    cursorPager(context, Boolean(hasMore) && toUrl(last), deliveries.flat().length ? STRIP_LEGEND : ""));
}

/**
 * @param {Context} context
 * @param {string} state
 */
async function sortedPage(context, state) {
  const { queue, group } = context;
  /** @type {[Uint8Array, Job[]]} */
  const [cursor, all] = await call("JOBS", queue, ...within(group), "STATE", state, "COUNT", SORTED_JOBS);
  if (show(cursor) !== "0") return scannedPage(context, state);
  const skip = skipIn(context, all.length);
  const readyAt = (/** @type {Job} */ job) => job["ready-at"] ?? Number.MAX_SAFE_INTEGER;
  const jobs = all.sort((a, b) => b.ended - a.ended || readyAt(a) - readyAt(b)).slice(skip, skip + PAGE_JOBS);
  return { jobs, pager: skipPager(context, { skip, shown: jobs.length, total: all.length }) };
}

/**
 * @param {Context} context
 * @param {string} state
 */
async function scannedPage(context, state) {
  const { queue, group, stat } = context;
  /** @type {Map<string, Job>} */
  const jobs = new Map();
  let cursor = cursorsIn(context).at(-1) ?? "0";
  do {
    /** @type {[Uint8Array, Job[]]} */
    const [next, page] = await call("JOBS", queue, ...within(group), "STATE", state, "CURSOR", cursor, "COUNT", PAGE_JOBS - jobs.size);
    for (const job of page) jobs.set(toUrl(job.id), job);
    cursor = show(next);
  } while (cursor !== "0" && jobs.size < PAGE_JOBS);
  const note = `${jobs.size} of ${count(stat[state])}, in no particular order.`;
  return { jobs: [...jobs.values()], pager: cursorPager(context, cursor !== "0" && cursor, note) };
}

/** @param {string} state */
const noJobs = (state) =>
  empty(`No ${state} jobs.`, state === "done" && h("p", {}, "A job that is done is removed, unless KEEP or its parent holds it."));

/**
 * @param {Context} context
 * @param {string} state
 */
async function stateList(context, state) {
  const { group, options, stat, now } = context;
  // To find none, the server might have to page through the whole queue.
  if (group && !stat[state]) return noJobs(state);
  const scans = stat[state] > SORTED_JOBS || options.has("cursor");
  const { jobs, pager } = await (scans ? scannedPage : sortedPage)(context, state);
  /** @type {Column} */
  const due = ["Due", "", (job) => whenReady(job, now)];
  /** @type {Column} */
  const ended = ["Ended", "", (job) => when(job.ended, now)];
  /** @type {Record<string, Column[]>} */
  const columns = {
    delayed: [due, ATTEMPT, PAYLOAD, ERROR],
    ready: [due, ATTEMPT, PAYLOAD, ERROR],
    leased: [
      ["Worker", "", (job) => (job.worker ? name(job.worker) : nothing())],
      ["Taken", "", (job) => when(job.taken, now)],
      ["Lease ends", "", (job) => when(job["lease-until"], now)],
      ATTEMPT, PAYLOAD, ERROR],
    dead: [ended, ATTEMPT, ERROR, PAYLOAD],
    done: [ended, ATTEMPT, PAYLOAD, ["Result", "wide", (job) => excerpt(job.result)]],
    expired: [ended, PAYLOAD],
  };
  return h("div", {},
    jobs.length ? jobTable(jobs, columns[state], group) : options.has("cursor") ? empty(`No more ${state} jobs.`) : noJobs(state),
    pager);
}

/**
 * @param {Uint8Array} queue
 * @param {string} typed
 */
async function goToJob(queue, typed) {
  const ids = [bytesOf(typed), fromShown(typed.trim())].filter((id) => id.length);
  const job = (await run(ids.map((id) => ["JOB", queue, id]))).find(Boolean);
  if (job) location.hash = linkTo(queue, job.id);
  else toast("This queue has no job with that id.", true);
}

/** The server cannot narrow these to a group. */
const QUEUE_LISTS = new Map([["schedules", scheduleList], ["failing", failingList]]);

/** @param {Context} context whose `stat` is the group's, if it has one */
export async function jobsCard(context) {
  const { queue, group, options, stat } = context;
  const offered = ["", ...(group ? [] : QUEUE_LISTS.keys()), ...STATES].filter(mayList);
  const tab = offered.find((key) => key === options.get("tab")) ?? offered.at(0);
  if (tab === undefined) return null;
  const list = await (STATES.includes(tab) ? stateList : QUEUE_LISTS.get(tab) ?? upcomingList)(context, tab);
  /** @param {string} key */
  const title = (key) => (key === "" ? "Next" : key === "schedules" ? "Schedules" : [key, stat[key] > 0 && h("small", {}, count(stat[key]))]);

  list.setAttribute("data-key", tab);
  return h("section.card", { "data-key": "jobs" },
    h("div.heading", { "data-key": "tabs" },
      tabs("Jobs", offered.map((key) => [linkToGroup(queue, group, { tab: key }), title(key), key === tab])),
      !may("JOB") ? h("span") : finder("Find a job by id", (typed) => goToJob(queue, typed))),
    list);
}
