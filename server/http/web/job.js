// A job's page.
import { jobButtons } from "./actions.js";
import { call, histories, run } from "./api.js";
import { show } from "./bytes.js";
import { SHOWN_BYTES, contentCard } from "./content.js";
import { h } from "./dom.js";
import { absolute, absoluteIn, count, exactDuration, relative } from "./format.js";
import { historyCard } from "./history.js";
import { holdOf, openJobs, queuePauseNotice } from "./holds.js";
import {
  REASONS, badge, card, empty, facts, givesWay, groupLink, hasReplacement, isInTrouble, name, pauseEnd, queueLink, reason, retriesTooLate,
  trail, whyOf,
} from "./parts.js";
import { HELD_BACK, backoffText, nextRuns, scheduleText, spreadText, zoneOf } from "./schedule.js";
import { ancestry, treeParts } from "./tree.js";

/** @typedef {import("./api.js").Job} Job */

const HISTORY_MAX = 100;

/**
 * @param {Job} job
 * @param {import("./api.js").Queue} stat
 * @param {number} now
 */
function situation(job, stat, now) {
  if (whyOf(job).startsWith("child")) return REASONS[whyOf(job)] + (job.due > now ? ` It is not due before ${absolute(job.due)}.` : "");
  if (retriesTooLate(job)) return `An attempt failed, and a retry would be too late. The run is given up ${relative(job.due + job.maxlate, now)}.`;
  if (job.why) {
    const due = relative(job["ready-at"], now);
    if (givesWay(job)) return `An attempt failed, and the next run comes before a retry would. That run is due ${due}.`;
    return [reason(whyOf(job), job.queue, stat), ` It ${job.remaining > 0 || due === "now" ? "is" : "was"} due ${due}.`];
  }
  if (job.taken !== null) {
    return [job.worker ? name(job.worker) : "A worker", ` took it ${relative(job.taken, now)}. The lease ends ${relative(job["lease-until"], now)}.`];
  }
  /** @type {Record<string, string>} */
  const ends = { dead: "It failed for good", done: "It was done", expired: "It was too late to run, and expired" };
  return `${ends[show(job.state)]} ${relative(job.ended, now)}.`;
}

/**
 * @param {Job} job
 * @param {number} now
 */
function pauseNotice(job, now) {
  const effect =
    job["passes-pause"] ? "This run was asked for, and goes ahead all the same."
    : job.taken !== null ? "The delivery that is under way goes on."
    : job.ended !== null ? "If it is retried, it waits for that."
    : job.slot === null ? `It is not delivered meanwhile, and ${job.due < now ? "was" : "is"} due ${relative(job.due, now)}.`
    : job.catchup ? "Runs that fall due meanwhile are made up afterwards."
    : "Runs that fall due meanwhile are missed.";
  return h("p.notice.paused", {}, `The job is paused${pauseEnd(job, now) || " until it is resumed"}. ${effect}`);
}

/**
 * The server tells of the queue's pause only once the job is due.
 * @param {Job} job
 * @param {import("./api.js").Queue} stat
 * @param {number} now
 */
const queueNotice = (job, stat, now) => job.why && whyOf(job) !== "paused" && queuePauseNotice(stat, now);

/**
 * What holds the job's group, if the job waits for that or will when it is due.
 * @param {Job} job
 * @param {number} now
 */
async function groupNotice(job, now) {
  if (!job.why) return null;
  const stat = await call("QSTAT", job.queue, "GROUP", job.group ?? "");
  const [open] = await openJobs(job.queue, [stat]);
  const hold = holdOf(stat, open, now);
  const matters = hold && (/^(order$|group-)/.test(whyOf(job)) || ["paused", "blocked"].includes(hold.kind));
  return matters && h("p.notice", { class: hold.kind }, groupLink(job.queue, stat.group), ": ", hold.words);
}

/**
 * @param {import("./route.js").Context} context
 * @param {Uint8Array} queue
 * @param {Uint8Array} id
 */
export async function jobPage(context, queue, id) {
  const { options, now } = context;
  const [job, stat] = await run([["JOB", queue, id], ["QSTAT", queue]], SHOWN_BYTES);
  const back = trail(queueLink(queue));
  if (!job) {
    return h("div", {}, back, h("section.card", {},
      options.has("added")
        ? empty("The job was added, and is gone", h("p", {}, name(id), " has finished and was not kept, or was cancelled or purged."))
        : empty("No such job", h("p", {}, name(id), " has finished and was not kept, was cancelled or purged, or never existed."))));
  }

  const periodic = job.runs !== null;
  const [runs] = periodic ? await nextRuns([job], now, 5) : [[]];
  const [deliveries] = await histories([job], HISTORY_MAX);
  const [ancestors, [holders, children]] = await Promise.all([ancestry(job), treeParts(job, context)]);
  const isAlarming = show(job.state) === "dead" || ["child-failed", "payload-unreadable"].includes(whyOf(job));
  const attempts = job.attempts ?? stat.attempts;
  const zone = zoneOf(job);
  /** @param {number | null} ms */
  const time = (ms) => ms !== null && [h("time", { datetime: new Date(ms).toISOString() }, zone ? absoluteIn(ms, zone) : absolute(ms)), " ", h("span.faint", {}, relative(ms, now))];
  return h("div", {},
    back,
    h("div.heading", {}, h("h1", { tabindex: -1 }, name(id)), badge(show(job.state)), job.paused > 0 && badge("paused"), jobButtons(job)),
    ancestors,
    whyOf(job) !== "job-paused" && h("p.notice", { class: isAlarming && "alarm" }, situation(job, stat, now)),
    job.paused > 0 && pauseNotice(job, now),
    queueNotice(job, stat, now),
    await groupNotice(job, now),
    holders,
    children,
    job.error && card(isInTrouble(job) ? "Latest error" : "An earlier error", h("pre", { class: isInTrouble(job) && "alarm", tabindex: 0 }, show(job.error, true))),
    job.progress && card("Progress", h("pre", { tabindex: 0 }, show(job.progress, true))),
    contentCard(context, job, "payload", "Payload"),
    job.result && contentCard(context, job, "result", "Result"),
    hasReplacement(job) && contentCard(context, job, "next-payload", "Payload that replaces it after this delivery"),
    h("div.pair", { "data-key": "facts" },
      card("Details", facts([
        ["Group", job.group && groupLink(queue, job.group)],
        ["Moves to", job["moves-to"] && [groupLink(queue, job["moves-to"]), " when this run ends"]],
        ["Attempts", `${count(job.attempt)} of ${attempts < 0 ? "unlimited" : count(attempts)}`],
        [whyOf(job) === "backoff" ? "First due" : "Due", !(periodic && job["ready-at"] === null && job.why) && time(job.due)],
        ["Spread", !periodic && job.spread && spreadText(job)],
        ["Longest wait", job.maxwait !== null && `${exactDuration(job.maxwait)} from the first time that it was added`],
        ["Worker", job.worker && name(job.worker)],
        ["Lease ends", time(job["lease-until"])],
        ["Ended", time(job.ended)],
        ["Created", time(job.created)],
        ["Priority", job.priority],
        ["Lease", exactDuration(job.lease ?? stat.lease)],
        ["Backoff", backoffText(job.backoff === null ? stat : job)],
        ["History", `${count(job.history ?? stat.history)} kept at most`],
        ["Latest start", job.maxlate && `${exactDuration(job.maxlate)} after it is due`],
      ])),
      periodic && card("Schedule", facts([
        ["Runs", h("code", {}, scheduleText(job))],
        ["Next", runs ? runs.length > 0 && runs.map((ms) => h("div", {}, time(ms))) : HELD_BACK],
        ["Until", time(job.until)],
        ["Times", job.times && count(job.times)],
        ["Runs so far", `${count(job.runs)} done, ${count(job.failures)} failed, ${count(job.missed)} missed`],
        ["Last success", time(job["last-success"])],
        ["Last failed run", time(job["last-failure"])],
      ]))),
    deliveries.length > 0 && historyCard(deliveries, now));
}
