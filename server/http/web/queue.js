// A queue's page.
import { queueButtons } from "./actions.js";
import { run } from "./api.js";
import { bytesOf, fromShown, show } from "./bytes.js";
import { explain, toast } from "./dialog.js";
import { h, valueIn } from "./dom.js";
import { count, counted, duration } from "./format.js";
import { failingList, scheduleList, stateList, upcomingList } from "./lists.js";
import { REASONS, STATES, badge, card, empty, errorExcerpt, facts, jobLink, lagAlarms, lagKind, name, tabs, tile, trail } from "./parts.js";
import { linkTo } from "./route.js";

/** @typedef {import("./api.js").Queue} Queue */

const LISTS = new Map([["schedules", scheduleList], ["failing", failingList]]);

/**
 * A lease says nothing of whether its holder is still there.
 * @param {Uint8Array} queue
 * @param {Queue} stat
 */
function causeOfLag(queue, stat) {
  if (show(stat.why) !== "no-worker" || !stat.leased) return REASONS[show(stat.why)];
  const leased = `${counted(stat.leased, "job")} ${stat.leased === 1 ? "is" : "are"} leased`;
  return [h("a", { href: linkTo(queue, null, { tab: "leased" }) }, leased), ", and no worker is waiting."];
}

/**
 * @param {Uint8Array} queue
 * @param {Queue} stat
 * @param {import("./api.js").Job | undefined} failed the newest of the failing jobs
 */
function diagnosis(queue, stat, failed) {
  return h("div", { "data-key": "diagnosis" },
    stat.paused > 0 && h("p.notice", {}, "The queue is paused. It accepts jobs and delivers none."),
    lagKind(stat) && h("p.notice", { class: lagAlarms(stat) ? "alarm" : "limited" },
      `The next job has been ready for ${duration(stat.lag)}. `, causeOfLag(queue, stat)),
    failed && h("p.notice.failing", {},
      h("a", { href: linkTo(queue, null, { tab: "failing" }) }, counted(stat.failing, "failing job")),
      " will run again. The latest is ", jobLink(failed), failed.error?.length ? [": ", errorExcerpt(failed.error)] : "."),
    stat.dead > 0 && h("p.notice.alarm", {},
      h("a", { href: linkTo(queue, null, { tab: "dead" }) }, counted(stat.dead, "dead job")),
      " will not run again unless retried."));
}

/** @param {Uint8Array} queue */
function finder(queue) {
  /** @param {SubmitEvent & {target: HTMLFormElement}} event */
  async function onsubmit(event) {
    event.preventDefault();
    const typed = valueIn(event.target, "wanted");
    const ids = [bytesOf(typed), fromShown(typed.trim())].filter((id) => id.length);
    try {
      const job = (await run(ids.map((id) => ["JOB", queue, id]))).find(Boolean);
      if (job) location.hash = linkTo(queue, job.id);
      else toast("This queue has no job with that id.", true);
    } catch (error) {
      toast(explain(error), true);
    }
  }
  return h("form.finder", { role: "search", onsubmit },
    h("input", { type: "search", name: "wanted", required: true, placeholder: "Find a job by id", "aria-label": "Find a job by id",
      autocapitalize: "off" }),
    h("button", {}, "Find"));
}

/** @param {Queue} stat */
const settings = (stat) =>
  h("div.pair", { "data-key": "settings" },
    card("Settings", facts([
      ["Lease", duration(stat.lease)],
      ["Attempts", stat.attempts < 0 ? "unlimited" : count(stat.attempts)],
      ["Backoff", duration(stat.backoff)],
      ["Keep", stat.keep > 0 && duration(stat.keep)],
      ["Keep dead", stat.keepdead === null ? "for ever" : duration(stat.keepdead)],
      ["Most waiting", stat.maxlen && count(stat.maxlen)],
      ["Concurrency", stat.concurrency && count(stat.concurrency)],
      ["Rate", stat.rate && show(stat.rate)],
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
    h("div.heading", {}, h("h1", {}, name(queue)), h("span")),
    h("section.card", {},
      empty("No such queue", h("p", {}, "It has no jobs, workers or settings. Check the name: a queue appears with its first job or worker."))));

/**
 * @param {import("./route.js").Context} context
 * @param {Uint8Array} queue
 */
export async function queuePage(context, queue) {
  const [stat, [failed]] = await run([["QSTAT", queue], ["FAILING", queue, "COUNT", 1, "NOPAYLOAD"]]);
  if (!stat.listed) return unknownQueue(queue);
  const tab = context.options.get("tab") ?? "";
  const list = await (STATES.includes(tab) ? stateList : LISTS.get(tab) ?? upcomingList)({ ...context, queue, stat }, tab);
  /** @type {(key: string, text: import("./dom.js").Child) => [string, import("./dom.js").Child, boolean]} */
  const link = (key, text) => [linkTo(queue, null, { tab: key }), text, key === tab];
  /** @param {string} key */
  const countedLink = (key) => link(key, [key, stat[key] > 0 && h("small", {}, count(stat[key]))]);

  list.setAttribute("data-key", tab);
  return h("div", {},
    trail(),
    h("div.heading", {}, h("h1", {}, name(queue)), stat.paused > 0 && badge("paused"), queueButtons(queue, stat)),
    diagnosis(queue, stat, failed),
    h("div.tiles", {},
      ["delayed", "ready", "leased", "dead"].map((state) => tile(state, count(stat[state]), state === "dead" && stat.dead > 0)),
      tile("lag", duration(stat.lag), lagAlarms(stat)),
      tile("idle workers", count(stat.waiters))),
    h("section.card", {},
      h("div.heading", { "data-key": "tabs" },
        tabs("Jobs", [
          link("", "Next"),
          link("schedules", "Schedules"),
          ...["failing", ...STATES].map(countedLink),
        ]),
        finder(queue)),
      list),
    settings(stat));
}
