// A group's page: its queue's, narrowed to the one group.
import { groupButtons } from "./actions.js";
import { run } from "./api.js";
import { show } from "./bytes.js";
import { h } from "./dom.js";
import { count, duration } from "./format.js";
import { holdOf, openJobs, queuePauseNotice } from "./holds.js";
import { jobsCard } from "./lists.js";
import { REASONS, badge, card, facts, name, queueLink, stateTiles, tile, trail } from "./parts.js";

/** @param {import("./api.js").Group} stat */
function limits(stat) {
  /** @param {string} field */
  function limit(field) {
    if (stat[field] === null) return "no limit";
    const source = stat[`own-${field}`] === null ? "as for every group" : "set for this group";
    return [field === "rate" ? show(stat.rate) : count(stat[field]), " ", h("span.faint", {}, source)];
  }
  return card("Limits", facts([["Most waiting", limit("maxlen")], ["Concurrency", limit("concurrency")], ["Rate", limit("rate")]]));
}

/**
 * @param {import("./route.js").Context} context
 * @param {Uint8Array} queue
 * @param {Uint8Array} group
 */
export async function groupPage(context, queue, group) {
  const [stat, queueStat] = await run([["QSTAT", queue, "GROUP", group], ["QSTAT", queue]]);
  const [[open], jobs] = await Promise.all([openJobs(queue, [stat]), jobsCard({ ...context, queue, stat })]);
  const hold = holdOf(stat, open, context.now);
  return h("div", {},
    trail(queueLink(queue)),
    h("div.heading", {},
      h("h1", { tabindex: -1 }, group.length ? [h("span.faint", {}, "Group "), name(group)] : "Jobs with no group"),
      hold && badge(hold.kind),
      groupButtons(queue, stat, true)),
    h("div", { "data-key": "diagnosis" },
      queuePauseNotice(queueStat, context.now),
      hold && !hold.words.includes(REASONS.paused) && h("p.notice", { class: hold.kind }, hold.words)),
    h("div.tiles", {}, stateTiles(stat), tile("lag", duration(stat.lag))),
    jobs,
    limits(stat));
}
