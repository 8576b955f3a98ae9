// A job's last deliveries: in full, and as a strip of outcomes.
import { show } from "./bytes.js";
import { h } from "./dom.js";
import { absolute, count, duration } from "./format.js";
import { badge, card, name, nothing, table, when } from "./parts.js";

/** @typedef {import("./api.js").Delivery} Delivery */

/** @type {Record<string, string>} */
const MARKS = { done: "✓", failed: "✕", lapsed: "!", snoozed: "z", released: "↩" };

/**
 * The wall clock may have been set back meanwhile.
 * @param {Delivery} delivery
 */
const took = (delivery) => duration(Math.max(delivery.ended - delivery.taken, 0));

/** @param {Delivery} delivery */
function mark(delivery) {
  const outcome = show(delivery.outcome);
  const words = `${outcome} after ${took(delivery)}, ${absolute(delivery.ended)}`;
  return h("span.mark", { class: outcome, role: "img", title: words, "aria-label": words }, MARKS[outcome]);
}

/** @param {Delivery[]} deliveries the newest first */
export const strip = (deliveries) => deliveries.length > 0 && h("div.strip", {}, deliveries.map(mark).reverse());

export const STRIP_LEGEND = `Newest on the right: ${Object.entries(MARKS).map(([outcome, sign]) => `${sign}\u00a0${outcome}`).join(", ")}.`;

/**
 * @param {Delivery[]} deliveries
 * @param {number} now
 */
export const historyCard = (deliveries, now) =>
  card("History", table(deliveries, (delivery) => `${delivery.taken} ${delivery.attempt}`, [
    ["Outcome", "", (delivery) => badge(show(delivery.outcome))],
    ["Started", "", (delivery) => when(delivery.taken, now)],
    ["Took", "number", took],
    ["Attempt", "number", (delivery) => count(delivery.attempt)],
    ["Due", "", (delivery) => when(delivery.due, now)],
    ["Worker", "worker", (delivery) => (delivery.worker ? name(delivery.worker) : nothing())],
    ["Result or error", "wide text", (delivery) => (delivery.text?.length ? h("pre", { tabindex: 0 }, show(delivery.text, true)) : null)],
  ]));
