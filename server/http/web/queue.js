// A queue's page.
import { queueButtons } from "./actions.js";
import { run } from "./api.js";
import { bytesOf, fromShown, show } from "./bytes.js";
import { explain, toast } from "./dialog.js";
import { h, valueIn } from "./dom.js";
import { count, counted, duration } from "./format.js";
import { scheduleList, stateList, upcomingList } from "./lists.js";
import { REASONS, STATES, STUCK_MS, badge, card, facts, name, tabs, tile, trail } from "./parts.js";
import { linkTo } from "./route.js";

/** @typedef {import("./api.js").Queue} Queue */

/**
 * @param {Uint8Array} queue
 * @param {Queue} stat
 * @param {import("./api.js").Job | null} next
 */
function diagnosis(queue, stat, next) {
  const why = next ? show(next.why) : "";
  const cause = why === "no-worker" && stat.leased ? `Its workers are busy with ${counted(stat.leased, "job")}.` : REASONS[why];
  return h("div", { "data-key": "diagnosis" },
    stat.paused
      ? h("p.notice", {}, "The queue is paused. It accepts jobs and delivers none.")
      : stat.lag >= STUCK_MS && h("p.notice.alarm", {}, `The next job has been ready for ${duration(stat.lag)}. ${cause}`),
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

/**
 * @param {import("./route.js").Context} context
 * @param {Uint8Array} queue
 */
export async function queuePage(context, queue) {
  const [stat, next] = await run([["QSTAT", queue], ["PEEK", queue, "NOPAYLOAD"]]);
  const tab = context.options.get("tab") ?? "";
  const list = await (STATES.includes(tab) ? stateList : tab === "schedules" ? scheduleList : upcomingList)({ ...context, queue, stat }, tab);
  /** @type {(key: string, text: import("./dom.js").Child) => [string, import("./dom.js").Child, boolean]} */
  const link = (key, text) => [linkTo(queue, null, { tab: key }), text, key === tab];

  list.setAttribute("data-key", tab);
  return h("div", {},
    trail(),
    h("div.heading", {}, h("h1", {}, name(queue)), stat.paused > 0 && badge("paused"), queueButtons(queue, stat)),
    diagnosis(queue, stat, next),
    h("div.tiles", {},
      ["delayed", "ready", "leased", "dead"].map((state) => tile(state, count(stat[state]), state === "dead" && stat.dead > 0)),
      tile("lag", duration(stat.lag), !stat.paused && stat.lag >= STUCK_MS),
      tile("idle workers", count(stat.waiters))),
    h("section.card", {},
      h("div.heading", { "data-key": "tabs" },
        tabs("Jobs", [
          link("", "Next"),
          link("schedules", "Schedules"),
          ...STATES.map((state) => link(state, [state, stat[state] > 0 && h("small", {}, count(stat[state]))])),
        ]),
        finder(queue)),
      list),
    settings(stat));
}
