// What several pages are made of.
import { show, showName, toUrl } from "./bytes.js";
import { explain, toast } from "./dialog.js";
import { h, valueIn } from "./dom.js";
import { absolute, count, counted, relative } from "./format.js";
import { linkTo, linkToGroup } from "./route.js";
import { PAGE_NEEDS, may, mayOpen, queueLimits } from "./user.js";

/** @typedef {import("./dom.js").Child} Child */

export const STATES = ["delayed", "ready", "leased", "dead", "done", "expired"];

/** @param {string} tab of a queue's page, with "" for the first */
export const mayList = (tab) => may(STATES.includes(tab) ? "JOBS" : tab.toUpperCase() || "PEEK");

/** The server puts a queue first in the overview from this lag on. */
const STUCK_MS = 5000;

/**
 * The word for a queue that lags, or "" if it does not. Groups take turns, so its next job may be a
 * fresh one, and the oldest is what counts.
 * @param {import("./api.js").Queue} stat
 */
export function lagKind(stat) {
  if (stat.paused || stat.oldest < STUCK_MS) return "";
  if (/^(rate|concurrency|order|group-.*)$/.test(show(stat.why))) return "limited";
  return stat.leased ? "behind" : "stuck";
}

/** @param {import("./api.js").Queue} stat */
export const lagAlarms = (stat) => ["stuck", "behind"].includes(lagKind(stat));

/** @param {import("./api.js").Queue} stat */
export const isBlocked = (stat) => stat["groups-blocked"] > 0;

/**
 * "yes" or "strict", or "" if the queue is not ordered.
 * @param {import("./api.js").Queue} stat
 */
export const ordering = (stat) => (stat.ordered && show(stat.ordered) !== "no" ? show(stat.ordered) : "");

/** @type {Record<string, string>} */
export const REASONS = {
  "not-due": "It is not due yet.",
  backoff: "An attempt failed, and it waits to be retried.",
  "job-paused": "The job is paused.",
  children: "It waits for its children.",
  "child-failed": "A child has failed or is missing. It does not run until you deal with that.",
  paused: "The queue is paused.",
  concurrency: "The queue has as many jobs leased as its CONCURRENCY allows.",
  rate: "The queue has delivered as many jobs as its RATE allows for now.",
  "group-paused": "Its group is paused.",
  order: "Its group runs in order, and another job's run has not ended.",
  "group-concurrency": "Its group has as many jobs leased as its limit allows.",
  "group-rate": "Its group has delivered as many jobs as its rate allows for now.",
  "zone-missing": "The server's tzdata lacks the job's time zone. The job goes on when it is installed.",
  "payload-unreadable": "A payload cannot be read from disk. Its job waits until a read works or the server restarts.",
  "no-worker": "No worker is waiting on the queue.",
};

/**
 * Empty for a job that is not waiting.
 * @param {import("./api.js").Job} job
 */
export const whyOf = (job) => (job.why ? show(job.why) : "");

/**
 * Whether its error is news: a job keeps the latest one after a later run has succeeded.
 * @param {import("./api.js").Job} job
 */
export const isInTrouble = (job) =>
  show(job.state) === "dead" || job["last-failure"] > job["last-success"] || (job.ended === null && job.attempt > Number(job.taken !== null));

/**
 * Whether MAXLATE ends its run before the retry that it waits for.
 * @param {import("./api.js").Job} job
 */
export const retriesTooLate = (job) => whyOf(job) === "backoff" && job.maxlate !== null && job["ready-at"] >= job.due + job.maxlate && !givesWay(job);

/**
 * Whether its run will not be tried again, as the next one comes first.
 * @param {import("./api.js").Job} job
 */
export const givesWay = (job) =>
  job.attempt > 0 && job["ready-at"] !== null && job["ready-at"] === (job["planned-due"] ?? job.slot) && !job.catchup && !job.stoponfail;

/** @param {import("./api.js").Job} job */
export const unfinishedChildren = (job) => job.children - job["children-done"] - job["children-failed"];

/**
 * A pause hides this from its `why`.
 * @param {import("./api.js").Job} job
 */
export const awaitsChildren = (job) =>
  whyOf(job).startsWith("child") || (whyOf(job) === "job-paused" && unfinishedChildren(job) + job["children-removed"] + job["children-missing"] > 0);

/** @param {number} number */
export const childCount = (number) => `${count(number)} ${number === 1 ? "child" : "children"}`;

/**
 * Tells it from the jobs of every queue.
 * @param {import("./api.js").Job} job
 */
export const jobKey = (job) => `${toUrl(job.queue)}/${toUrl(job.id)}`;

/** @param {Uint8Array} bytes */
export const name = (bytes) => h("bdi.name", {}, showName(bytes));

/**
 * On one line, and without its middle if it is long: a traceback ends with what went wrong.
 * @param {Uint8Array} bytes
 */
export function errorExcerpt(bytes) {
  const letters = [...show(bytes, true).replace(/\s+/g, " ").trim()];
  const parts = letters.length > 160 ? [...letters.slice(0, 50), " … ", ...letters.slice(-100)] : letters;
  return h("bdi.excerpt.whole", {}, parts.join(""));
}

/** @param {import("./api.js").Job} job */
export const jobLink = (job) => (mayOpen("job", job.queue) ? h("a", { href: linkTo(job.queue, job.id) }, name(job.id)) : name(job.id));

/** @param {Uint8Array} queue */
export const queueLink = (queue) => (mayOpen("queue", queue) ? h("a", { href: linkTo(queue) }, name(queue)) : name(queue));

/**
 * Leads to a tab of a queue's or a group's page, if the user may see that tab.
 * @param {Uint8Array} queue
 * @param {Uint8Array | null} group
 * @param {string} tab
 * @param {string} text
 */
export const tabLink = (queue, group, tab, text) =>
  h(mayList(tab) ? "a" : "span", { href: mayList(tab) && linkToGroup(queue, group, { tab }), class: tab === "dead" && "alarm" }, text);

/**
 * Why a ready job is not taken. A lease says nothing of whether its holder is still there.
 * @param {string} why
 * @param {Uint8Array} queue
 * @param {import("./api.js").Queue} stat
 */
export function reason(why, queue, stat) {
  if (why !== "no-worker" || !stat.leased) return REASONS[why];
  const leased = `${counted(stat.leased, "job")} ${stat.leased === 1 ? "is" : "are"} leased`;
  return h("span", {}, tabLink(queue, null, "leased", leased), ", and no worker is waiting. The workers are all busy, or gone.");
}

/** Which queues the user has. Null for one who has all. */
export function limitWords() {
  const patterns = queueLimits();
  if (!patterns) return null;
  if (!patterns.length) return "You have no queues.";
  return h("span", {}, "You have the queues that match ", patterns.map((pattern, i) => [i > 0 && " or ", h("code", {}, name(pattern))]), ".");
}

/** @param {Uint8Array} group */
export const groupName = (group) => (group.length ? name(group) : h("i", {}, "no group"));

/**
 * @param {Uint8Array} queue
 * @param {Uint8Array} group
 */
export const groupLink = (queue, group) => h("a", { href: linkToGroup(queue, group) }, groupName(group));

/**
 * The end of a timed pause, to follow the word "paused".
 * @param {import("./api.js").Queue | import("./api.js").Group | import("./api.js").Job} stat
 * @param {number} now
 */
export const pauseEnd = ({ "paused-until": until }, now) => (until === null ? "" : ` until ${absolute(until)} (${relative(until, now)})`);

/** @param {string} word */
export const badge = (word) => h("span.badge", { class: word }, word);

/**
 * The badges of jobs that wait for something other than their due time.
 * @type {Record<string, string>}
 */
const WAITS = { backoff: "retrying", "job-paused": "paused", children: "waiting", "child-failed": "blocked", "payload-unreadable": "blocked" };

/** @param {import("./api.js").Job} job */
export const stateBadge = (job) => badge(WAITS[whyOf(job)] ?? show(job.state));

export const nothing = () => h("span.faint", {}, "–");

/** @param {Uint8Array | null} bytes */
export const excerpt = (bytes) => (bytes?.length ? h("bdi.excerpt", {}, show(bytes.subarray(0, 400))) : nothing());

/**
 * Whether a REPLACE waits for the end of its delivery.
 * @param {import("./api.js").Job} job
 */
export const hasReplacement = (job) => "next-payload" in job;

/**
 * @param {number | null} ms
 * @param {number} now
 */
export const when = (ms, now) => (ms === null ? nothing() : h("time", { title: absolute(ms) }, relative(ms, now)));

/**
 * When a job may next be delivered, or what keeps it from that.
 * @param {import("./api.js").Job} job
 * @param {number} now
 */
export function whenReady(job, now) {
  if (whyOf(job) === "child-failed") return h("span.alarm", {}, "held by a failed child");
  if (whyOf(job) === "children") return h("span", {}, `after ${childCount(unfinishedChildren(job))}`, job.due > now && [", and ", when(job.due, now), " at the earliest"]);
  if (whyOf(job) === "zone-missing") return h("span.alarm", {}, "when its time zone is back");
  if (retriesTooLate(job)) return h("span.alarm", {}, "too late for a retry");
  if (job["ready-at"] !== null || !job.paused || job.ended !== null) return when(job["ready-at"], now);
  return h("span", {}, job["paused-until"] === null ? "paused until resumed" : ["paused, resumes ", when(job["paused-until"], now)]);
}

/**
 * @param {string} title
 * @param {Child[]} children
 */
export const card = (title, ...children) => h("section.card", { "data-key": title }, h("h2", {}, title), ...children);

/**
 * @param {string} title
 * @param {Child[]} children
 */
export const empty = (title, ...children) => h("div.empty", {}, h("h2", {}, title), ...children);

/**
 * @param {string} label
 * @param {Child} value
 * @param {boolean} [alarming]
 */
export const tile = (label, value, alarming = false) =>
  h("div.tile", { class: alarming && "alarm" }, h("span", {}, label), h("strong", {}, value));

/** @param {import("./api.js").Queue | import("./api.js").Group} stat */
export const stateTiles = (stat) =>
  ["delayed", "ready", "leased", "dead"].map((state) => tile(state, count(stat[state]), state === "dead" && stat.dead > 0));

/**
 * A form of one field.
 * @param {string} label
 * @param {(typed: string) => Promise<void>} search
 */
export function finder(label, search) {
  /** @param {SubmitEvent & {target: HTMLFormElement}} event */
  function onsubmit(event) {
    event.preventDefault();
    search(valueIn(event.target, "wanted")).catch((error) => toast(explain(error), true));
  }
  return h("form.finder", { role: "search", onsubmit },
    h("input", { type: "search", name: "wanted", required: true, placeholder: label, "aria-label": label, autocapitalize: "off" }),
    h("button", {}, "Find"));
}

/**
 * Rows with no value are left out.
 * @param {[string, Child][]} rows
 */
export const facts = (rows) =>
  h("dl", {}, rows.map(([term, value]) => (value || value === 0 ? [h("dt", {}, term), h("dd", {}, value)] : [])));

/**
 * @param {string} label
 * @param {[string, Child, boolean][]} links each one's address, its text, and whether it is current
 */
export const tabs = (label, links) =>
  h("nav.tabs", { "aria-label": label },
    links.map(([href, text, current]) => h("a", { href, "aria-current": current && "page" }, text)));

/**
 * On a phone each row becomes a block, and its cells show their headings. A column of actions is left
 * out if no row has any.
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => string} key
 * @param {[string, string, (row: Row) => Child][]} columns each one's heading, class and content
 */
export function table(rows, key, columns) {
  const shown = columns
    .map(([heading, kind, cell]) => ({ heading, kind, cells: rows.map((row) => h("td", { class: kind, "data-label": heading }, cell(row))) }))
    .filter(({ kind, cells }) => kind !== "actions" || cells.some((cell) => cell.querySelector("button")));
  return h("table", {},
    h("thead", {}, h("tr", {}, shown.map(({ heading, kind }) => h("th", { class: kind, scope: "col" }, heading)))),
    h("tbody", {}, rows.map((row, i) => h("tr", { "data-key": key(row) }, shown.map(({ cells }) => cells[i])))));
}

/** @param {(import("./dom.js").Part)[]} parts */
export const trail = (...parts) =>
  h("nav.trail", { "aria-label": "Breadcrumb" }, may(...PAGE_NEEDS.overview) ? h("a", { href: "#/" }, "Queues") : "Queues", parts.map((part) => [" / ", part]));
