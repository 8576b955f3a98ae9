// A queue's page.
import { queueButtons } from "./actions.js";
import { run } from "./api.js";
import { show } from "./bytes.js";
import { h } from "./dom.js";
import { count, counted, duration, exactDuration } from "./format.js";
import { groupsCard } from "./groups.js";
import { jobsCard } from "./lists.js";
import {
  badge, card, empty, errorExcerpt, facts, isBlocked, jobLink, lagAlarms, lagKind, name, ordering, pauseEnd, reason, retriesTooLate,
  stateTiles, tabLink, tile, trail, whyOf,
} from "./parts.js";
import { backoffText } from "./schedule.js";
import { may } from "./user.js";

/** @typedef {import("./api.js").Queue} Queue */

/** @type {Record<string, string>} */
const ORDERINGS = { yes: "yes: a group goes on past a dead job", strict: "strict: a group waits for a dead job" };

/**
 * @param {Uint8Array} queue
 * @param {Queue} stat
 */
const causeOfLag = (queue, stat) =>
  stat.groups > 0 && /^(order$|group-)/.test(show(stat.why)) ? "Every group that has a ready job is held back." : reason(show(stat.why), queue, stat);

/** @param {import("./api.js").Job} failed */
function outlook(failed) {
  if (whyOf(failed) === "child-failed") return "is held by a failed child";
  if (whyOf(failed) === "children") return "waits for its children";
  if (retriesTooLate(failed)) return "is too late for a retry";
  return failed.paused ? "is paused" : "will run again";
}

/**
 * @param {Uint8Array} queue
 * @param {Queue} stat
 * @param {import("./api.js").Job | undefined} failed the newest of the failing jobs
 * @param {number} now
 */
function diagnosis(queue, stat, failed, now) {
  return h("div", { "data-key": "diagnosis" },
    stat.paused > 0 && h("p.notice", {}, `The queue is paused${pauseEnd(stat, now)}. It accepts jobs and delivers none.`),
    lagKind(stat) && h("p.notice", { class: lagAlarms(stat) ? "alarm" : "limited" },
      `A job has been ready for ${duration(stat.oldest)}. `, causeOfLag(queue, stat)),
    failed && h("p.notice.failing", {},
      tabLink(queue, null, "failing", counted(stat.failing, "failing job")),
      ". The latest, ", jobLink(failed), `, ${outlook(failed)}`,
      failed.error?.length && !whyOf(failed).startsWith("child") ? [": ", errorExcerpt(failed.error)] : "."),
    stat.dead > 0 && h("p.notice.alarm", {},
      tabLink(queue, null, "dead", counted(stat.dead, "dead job")),
      " will not run again unless retried.", isBlocked(stat) && " The order is strict, so a group waits for its dead job."));
}

/** @param {Queue} stat */
const settings = (stat) =>
  h("div.pair", { "data-key": "settings" },
    card("Settings", facts([
      ["Lease", exactDuration(stat.lease)],
      ["Attempts", stat.attempts < 0 ? "unlimited" : count(stat.attempts)],
      ["Backoff", backoffText(stat)],
      ["History", `${count(stat.history)} for each job`],
      ["Keep", stat.keep > 0 && exactDuration(stat.keep)],
      ["Keep dead", stat.keepdead === null ? "for ever" : exactDuration(stat.keepdead)],
      ["Most waiting", stat.maxlen && count(stat.maxlen)],
      ["Concurrency", stat.concurrency && count(stat.concurrency)],
      ["Rate", stat.rate && show(stat.rate)],
      ["Ordered", ORDERINGS[ordering(stat)]],
      ["Most waiting per group", stat.groupmaxlen && count(stat.groupmaxlen)],
      ["Concurrency per group", stat.groupconcurrency && count(stat.groupconcurrency)],
      ["Rate per group", stat.grouprate && show(stat.grouprate)],
    ])),
    card("Since the server started", facts([
      ["Added", count(stat["total-enqueued"])],
      ["Delivered", count(stat["total-delivered"])],
      ["Acknowledged", count(stat["total-acked"])],
      ["Failed attempts", count(stat["total-failed"])],
      ["Expired", count(stat["total-expired"])],
      ["Missed runs", count(stat["total-missed"])],
    ])));

/** @param {Uint8Array} queue */
const unknownQueue = (queue) =>
  h("div", {},
    trail(),
    h("div.heading", {}, h("h1", { tabindex: -1 }, name(queue)), h("span")),
    h("section.card", {},
      empty("No such queue", h("p", {}, "It has no jobs, workers or settings. Check the name: a queue appears with its first job or worker."))));

/**
 * @param {import("./route.js").Context} context
 * @param {Uint8Array} queue
 */
export async function queuePage(context, queue) {
  const [stat, unnamed, [failed] = []] = await run([
    ["QSTAT", queue], ["QSTAT", queue, "GROUP", ""], ...(may("FAILING") ? [["FAILING", queue, "COUNT", 1, "NOPAYLOAD"]] : [])]);
  if (!stat.listed) return unknownQueue(queue);
  const hasGroups = stat.groups > 0 || stat["groups-held"] > 0 || unnamed.paused > 0 || unnamed.open !== null;
  const [groups, jobs] = await Promise.all([
    hasGroups && may("GROUPS") && groupsCard({ ...context, queue, stat }), jobsCard({ ...context, queue, stat })]);

  return h("div", {},
    trail(),
    h("div.heading", {}, h("h1", { tabindex: -1 }, name(queue)), stat.paused > 0 && badge("paused"), queueButtons(queue, stat)),
    diagnosis(queue, stat, failed, context.now),
    h("div.tiles", {}, stateTiles(stat), tile("lag", duration(stat.oldest), lagAlarms(stat)), tile("idle workers", count(stat.waiters))),
    groups,
    jobs,
    settings(stat));
}
