// A job's page.
import { jobButtons } from "./actions.js";
import { call, histories, run } from "./api.js";
import { hexDump, indentedJson, show, textOf } from "./bytes.js";
import { h } from "./dom.js";
import { absolute, count, duration, relative, size } from "./format.js";
import { historyCard } from "./history.js";
import { holdOf, openJobs } from "./holds.js";
import { REASONS, badge, card, empty, facts, groupLink, hasReplacement, name, pauseEnd, queueLink, tabs, trail, whyOf } from "./parts.js";
import { linkTo } from "./route.js";
import { backoffText, nextRuns, scheduleText, spreadText } from "./schedule.js";
import { ancestry, treeParts } from "./tree.js";

/** @typedef {import("./api.js").Job} Job */

const SHOWN_BYTES = 65536;
const HISTORY_MAX = 100;

/**
 * @param {Job} job
 * @param {string} field
 * @param {string} title
 * @param {URLSearchParams} options
 */
function content(job, field, title, options) {
  /** @type {Uint8Array | null} */
  const bytes = job[field];
  if (!bytes) return card(title, h("p.alarm", {}, "Unreadable: its copy on disk cannot be read. A restart mends it from the log."));
  const whole = job[`${field}-bytes`] ?? bytes.length;
  const json = indentedJson(bytes);
  const views = json ? ["json", "text", "hex"] : ["text", "hex"];
  // A cut may have split a character.
  const isText = [0, 1, 2, 3].some((less) => (!less || whole > bytes.length) && textOf(bytes.subarray(0, bytes.length - less)) !== null);
  const view = views.find((each) => each === options.get(field)) ?? (json ? "json" : isText ? "text" : "hex");
  return h("section.card", { "data-key": field },
    h("div.heading", {},
      h("h2", {}, title),
      h("span.faint", {}, whole > bytes.length ? `the first ${size(bytes.length)} of ${size(whole)}` : size(whole)),
      tabs(`${title} as`, views.map((each) =>
        [linkTo(job.queue, job.id, { ...Object.fromEntries(options), [field]: each }), each === "json" ? "JSON" : each, each === view]))),
    bytes.length
      ? h("pre", { class: view, tabindex: 0 }, view === "json" ? json : view === "hex" ? hexDump(bytes) : show(bytes, true))
      : h("p.faint", {}, "Empty."));
}

/**
 * @param {Job} job
 * @param {number} now
 */
function situation(job, now) {
  if (whyOf(job).startsWith("child")) return REASONS[whyOf(job)] + (job.due > now ? ` It is not due before ${absolute(job.due)}.` : "");
  if (job.why) {
    const due = relative(job["ready-at"], now);
    return `${REASONS[show(job.why)]} It ${job.remaining > 0 || due === "now" ? "is" : "was"} due ${due}.`;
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
 * What holds the job's group, if that is what the job waits for.
 * @param {Job} job
 * @param {number} now
 */
async function groupNotice(job, now) {
  if (!job.why || !/^(order$|group-)/.test(show(job.why))) return null;
  const stat = await call("QSTAT", job.queue, "GROUP", job.group ?? "");
  const [open] = await openJobs(job.queue, [stat]);
  const hold = holdOf(stat, open, now);
  return hold && h("p.notice", { class: hold.kind }, groupLink(job.queue, stat.group), ": ", hold.words);
}

/**
 * @param {import("./route.js").Context} context
 * @param {Uint8Array} queue
 * @param {Uint8Array} id
 */
export async function jobPage({ options, now }, queue, id) {
  const [job, stat] = await run([["JOB", queue, id], ["QSTAT", queue]], SHOWN_BYTES);
  const back = trail(queueLink(queue));
  if (!job) {
    return h("div", {}, back, h("section.card", {},
      options.has("added")
        ? empty("The job was added and has finished", h("p", {}, name(id), " is done and was not kept, or has been cancelled."))
        : empty("No such job", h("p", {}, name(id), " is done and was not kept, was cancelled, or never existed."))));
  }

  const periodic = job.runs !== null;
  const [runs] = periodic ? await nextRuns([job], now, 5) : [[]];
  const [deliveries] = await histories([job], HISTORY_MAX);
  const [ancestors, [holders, children]] = await Promise.all([ancestry(job), treeParts(job, options, now)]);
  const isAlarming = show(job.state) === "dead" || ["child-failed", "payload-unreadable"].includes(whyOf(job));
  const attempts = job.attempts ?? stat.attempts;
  /** @param {number | null} ms */
  const time = (ms) => ms !== null && [absolute(ms), " ", h("span.faint", {}, relative(ms, now))];
  return h("div", {},
    back,
    h("div.heading", {}, h("h1", {}, name(id)), badge(show(job.state)), job.paused > 0 && badge("paused"), jobButtons(job)),
    ancestors,
    whyOf(job) !== "job-paused" && h("p.notice", { class: isAlarming && "alarm" }, situation(job, now)),
    job.paused > 0 && pauseNotice(job, now),
    await groupNotice(job, now),
    holders,
    children,
    job.error && card("Latest error", h("pre.alarm", { tabindex: 0 }, show(job.error, true))),
    job.progress && card("Progress", h("pre", { tabindex: 0 }, show(job.progress, true))),
    content(job, "payload", "Payload", options),
    job.result && content(job, "result", "Result", options),
    hasReplacement(job) && content(job, "next-payload", "Payload that replaces it after this delivery", options),
    h("div.pair", { "data-key": "facts" },
      card("Details", facts([
        ["Group", job.group && groupLink(queue, job.group)],
        ["Moves to", job["moves-to"] && [groupLink(queue, job["moves-to"]), " when this run ends"]],
        ["Attempts", `${count(job.attempt)} of ${attempts < 0 ? "unlimited" : count(attempts)}`],
        ["Due", !(periodic && job["ready-at"] === null && job.why) && time(job.due)],
        ["Spread", !periodic && job.spread && spreadText(job)],
        ["Longest wait", job.maxwait !== null && `${duration(job.maxwait)} from the first time that it was added`],
        ["Worker", job.worker && name(job.worker)],
        ["Lease ends", time(job["lease-until"])],
        ["Ended", time(job.ended)],
        ["Created", time(job.created)],
        ["Priority", job.priority],
        ["Lease", duration(job.lease ?? stat.lease)],
        ["Backoff", backoffText(job.backoff === null ? stat : job)],
        ["History", `${count(job.history ?? stat.history)} kept at most`],
        ["Latest start", job.maxlate && `${duration(job.maxlate)} after it is due`],
      ])),
      periodic && card("Schedule", facts([
        ["Runs", h("code", {}, scheduleText(job))],
        ["Next", runs.length > 0 && runs.map((ms) => h("div", {}, time(ms)))],
        ["Until", time(job.until)],
        ["Times", job.times && count(job.times)],
        ["So far", `${count(job.runs)} done, ${count(job.failures)} failed, ${count(job.missed)} missed`],
        ["Last success", time(job["last-success"])],
        ["Last failure", time(job["last-failure"])],
      ]))),
    deliveries.length > 0 && historyCard(deliveries, now));
}
