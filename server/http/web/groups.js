// The groups on a queue's page: those that are held, and those with the largest backlog.
import { groupButtons } from "./actions.js";
import { run, surveyGroups } from "./api.js";
import { bytesOf, fromShown, toUrl } from "./bytes.js";
import { toast } from "./dialog.js";
import { h } from "./dom.js";
import { count, counted, duration, relative } from "./format.js";
import { holdOf, openJobs } from "./holds.js";
import { STATES, badge, finder, groupLink, nothing, tabLink, table } from "./parts.js";
import { linkToGroup, linkWith } from "./route.js";

/** @typedef {import("./api.js").Group} Group */

const USUAL_ROWS = 10;
const MAX_ROWS = 100;
const NAME_MAX_BYTES = 255;

/** From this age on, the page says when the groups were picked. */
const OLD_MS = 2000;

/**
 * @param {Uint8Array} queue
 * @param {string} typed
 */
async function goToGroup(queue, typed) {
  const names = [bytesOf(typed), fromShown(typed.trim())].filter((name) => name.length > 0 && name.length <= NAME_MAX_BYTES);
  /** @type {Group[]} */
  const groups = await run(names.map((name) => ["QSTAT", queue, "GROUP", name]));
  const found = groups.find((group) => [...STATES, "paused", "own-concurrency", "own-rate", "own-maxlen"].some((field) => group[field]));
  if (found) location.hash = linkToGroup(queue, found.group);
  else toast("This queue has no group with that name.", true);
}

/**
 * @param {import("./lists.js").Context} context
 * @param {string} title
 * @param {Group[]} groups
 */
async function groupTable({ queue, now }, title, groups) {
  if (!groups.length) return null;
  const open = await openJobs(queue, groups);
  const rows = groups.map((stat, i) => ({ stat, hold: holdOf(stat, open[i], now) }));
  /** @type {(state: string) => (row: {stat: Group}) => Element} */
  const jobs = (state) => ({ stat }) => (stat[state] ? tabLink(queue, stat.group, state, count(stat[state])) : h("span.faint", {}, 0));
  return h("section", { "aria-label": title, "data-key": title },
    h("h3", {}, title),
    table(rows, ({ stat }) => toUrl(stat.group), [
      ["Group", "lead", ({ stat, hold }) => [groupLink(queue, stat.group), " ", hold && badge(hold.kind)]],
      ["What holds it", "wide", ({ hold }) => hold?.words],
      ["Delayed", "number", jobs("delayed")],
      ["Ready", "number", jobs("ready")],
      ["Leased", "number", jobs("leased")],
      ["Dead", "number", jobs("dead")],
      ["Lag", "number", ({ stat }) => (stat.lag ? duration(stat.lag) : nothing())],
      ["Actions", "actions", ({ stat }) => groupButtons(queue, stat)],
    ]));
}

/** @param {import("./lists.js").Context} context */
export async function groupsCard(context) {
  const { queue, options, stat, now } = context;
  const most = options.has("groups") ? MAX_ROWS : USUAL_ROWS;
  const { age, largest, held } = await surveyGroups(queue, most);
  const tables = await Promise.all([groupTable(context, "Held", held), groupTable(context, "Largest backlog", largest)]);
  const isCut = largest.length === most && stat.groups >= most;
  const notes = [
    isCut && `Each list has at most ${most}.`,
    age >= OLD_MS && `They were picked from all groups ${relative(now - age, now)}. Their figures are live.`,
  ];
  return h("section.card.groups", { "data-key": "groups" },
    h("div.heading", {},
      h("h2", {}, stat.groups ? counted(stat.groups, "group") : "Groups"),
      stat["groups-held"] > 0 && h("span.faint", {}, `${count(stat["groups-held"])} with ready jobs held back`),
      finder("Find a group by name", (typed) => goToGroup(queue, typed))),
    tables,
    h("div.pager", {},
      h("span.faint", {}, notes.filter(Boolean).join(" ")),
      isCut && most < MAX_ROWS && h("a", { href: linkWith(context, { groups: "more" }) }, "Show more groups")));
}
