// The first page: the server as a whole, and its queues with those in trouble first.
import { survey, surveyGroups } from "./api.js";
import { openAddDialog } from "./add.js";
import { fromShown, toUrl } from "./bytes.js";
import { chart, sparkline } from "./charts.js";
import { h } from "./dom.js";
import { count, counted, duration, size } from "./format.js";
import { badge, empty, isBlocked, lagAlarms, lagKind, limitWords, nothing, pager, queueLink, tabLink, table, tile, when } from "./parts.js";
import { linkTo } from "./route.js";
import { may, mayAdd } from "./user.js";

/** @typedef {[Uint8Array, import("./api.js").Queue]} Row */

const USUAL_ROWS = 50;
const MAX_ROWS = 1000;
const SPAN_S = 5;
const SPARK_POINTS = 30;
const TROUBLES = { stuck: "lagging", dead: "with dead jobs", failing: "with failing jobs", paused: "paused" };

/** The server cannot filter by this, so the page picks these queues from those that it gets. */
const HELD = "held";

/** Each drawing has the groups of this many queues surveyed, those that were longest ago first. */
const SURVEYS_AT_ONCE = 20;

/**
 * For each shown queue that holds groups back, whether one of them is paused.
 * @type {Map<string, {paused: boolean, at: number}>}
 */
let groupPauses = new Map();

/** @param {Row[]} rows */
async function lookForPausedGroups(rows) {
  const suspects = rows.filter(([, stat]) => may("GROUPS") && stat["groups-held"] > stat["groups-blocked"]).map(([queue, stat]) =>
    ({ queue, stat, known: groupPauses.get(toUrl(queue)) ?? { paused: false, at: 0 } }));
  groupPauses = new Map(suspects.map(({ queue, known }) => [toUrl(queue), known]));
  await Promise.all(suspects.sort((a, b) => a.known.at - b.known.at).slice(0, SURVEYS_AT_ONCE).map(async ({ queue, stat, known }) => {
    // Only blocked groups come before paused ones.
    const { held } = await surveyGroups(queue, Math.min(stat["groups-blocked"] + 1, 100));
    Object.assign(known, { paused: held.some((group) => group.paused), at: performance.now() });
  }));
}

/** @param {Uint8Array} queue */
const hasPausedGroup = (queue) => Boolean(groupPauses.get(toUrl(queue))?.paused);

/** @param {Row} row */
const hasHeldGroups = ([queue, stat]) => isBlocked(stat) || hasPausedGroup(queue);

/** @param {Row} row */
const isWell = (row) => !(hasHeldGroups(row) || lagKind(row[1]) || row[1].dead || row[1].failing || row[1].paused);

/**
 * Each shown queue's deliveries so far, and its latest rates.
 * @type {Map<string, {total: number, at: number, rates: number[]}>}
 */
let pulses = new Map();

/** @param {Row[]} rows */
function takePulses(rows) {
  const at = performance.now();
  pulses = new Map(rows.map(([queue, stat]) => {
    const total = stat["total-delivered"];
    const last = pulses.get(toUrl(queue));
    if (!last) return [toUrl(queue), { total, at, rates: Array(SPARK_POINTS).fill(0) }];
    if (at - last.at < 1000) return [toUrl(queue), last];
    return [toUrl(queue), { total, at, rates: [...last.rates.slice(1), Math.max(total - last.total, 0) / (at - last.at)] }];
  }));
}

/** @param {number[][]} history whose last span is not over yet */
function charts(history) {
  /** @type {(index: number, unit: number) => number[]} */
  const column = (index, unit) => history.slice(0, -1).map((span) => span[index] / unit);
  return h("div.pair", {},
    chart("Throughput", [
      ["added", "delayed", column(0, SPAN_S)], ["done", "done", column(1, SPAN_S)], ["failed", "dead", column(2, SPAN_S)],
    ], (rate) => `${count(rate)}/s`),
    chart("Lateness", [["worst", "leased", column(4, 1000)], ["mean", "ready", column(3, 1000)]], duration));
}

/**
 * @param {Row[]} rows
 * @param {number} now
 */
function queueTable(rows, now) {
  /** @type {(state: string) => (row: Row) => Element} */
  const jobs = (state) => ([queue, stat]) => (stat[state] ? tabLink(queue, null, state, count(stat[state])) : h("span.faint", {}, 0));
  return table(rows, ([queue]) => toUrl(queue), [
    ["Queue", "lead", ([queue, stat]) => [
      queueLink(queue), " ",
      stat.paused ? badge("paused") : lagKind(stat) && badge(lagKind(stat)), " ",
      isBlocked(stat) && badge("blocked"), " ",
      hasPausedGroup(queue) && h("span.badge.paused", {}, "group paused"), " ",
      stat.failing > 0 && badge("failing")]],
    ["Delayed", "number", jobs("delayed")],
    ["Ready", "number", jobs("ready")],
    ["Leased", "number", jobs("leased")],
    ["Dead", "number", jobs("dead")],
    ["Failing", "number", jobs("failing")],
    ["Lag", "number", ([, stat]) => (stat.oldest ? h("span", { class: lagAlarms(stat) && "alarm" }, duration(stat.oldest)) : nothing())],
    ["Idle workers", "number", ([, stat]) => h("span", { class: !stat.waiters && "faint" }, count(stat.waiters))],
    ["Next due", "number", ([, stat]) => when(stat["next-due"], now)],
    ["Activity", "number optional", ([queue]) => sparkline(pulses.get(toUrl(queue))?.rates ?? [0])],
  ]);
}

/**
 * @param {Record<string, number>} found
 * @param {string} match
 * @param {string} only
 * @param {number | null} held how many have held groups; null if not all the queues were looked at
 */
function troubleLinks(found, match, only, held) {
  const offersHeld = held !== 0 || only === HELD;
  const kinds = Object.entries(TROUBLES).filter(([kind]) => found[kind] || kind === only);
  /** @type {(kind: string, text: string) => Element} */
  const link = (kind, text) =>
    h("a", { href: linkTo(null, null, { match, only: kind }), "aria-current": kind === only && "page", "data-key": kind }, text);
  return h("nav.tabs.troubles", { "aria-label": "Kinds of trouble" },
    (kinds.length > 0 || offersHeld) && link("", "All"),
    kinds.map(([kind, words]) => link(kind, `${count(found[kind])} ${words}`)),
    offersHeld && link(HELD, `${held === null ? "With" : `${count(held)} with`} paused or blocked groups`));
}

/**
 * Payloads may still be on disk after payload-memory was turned off.
 * @param {Record<string, string>} server
 */
const payloadTiles = (server) =>
  (server.payload_memory !== "0" || server.payloads_cold !== "0") && [
    tile("payloads on disk", count(Number(server.payloads_cold)), server.payloads_unreadable !== "0"),
    tile("their size", size(Number(server.payloads_cold_bytes))),
    tile("scratch file", size(Number(server.payloads_disk_bytes)), server.payloads_refused === "1"),
  ];

/** @param {Record<string, string>} server */
const welcome = (server) =>
  h("section.card", {},
    empty("No queues yet",
      h("p", {}, "A queue appears with its first job or worker. ", limitWords()),
      mayAdd() && !limitWords() && h("pre", {}, `redis-cli -p ${server.tcp_port} ENQUEUE mail "hello" DELAY 10s\nredis-cli -p ${server.tcp_port} BTAKE mail`),
      mayAdd() && h("button.primary", { type: "button", onclick: () => openAddDialog(null) }, "Add the first job")));

/** @param {import("./route.js").Context} context */
export async function overviewPage({ options, now, server }) {
  const match = options.get("match") ?? "";
  const most = Math.min(Number(options.get("count")) || USUAL_ROWS, MAX_ROWS);
  const only = [...Object.keys(TROUBLES), HELD].find((kind) => kind === options.get("only")) ?? "";
  const found = await survey(fromShown(match.trim()), only === HELD ? "" : only, only === HELD ? MAX_ROWS : most);
  /** @type {Row[]} */
  const fetched = found.queues;
  await lookForPausedGroups(fetched);
  const held = fetched.filter(hasHeldGroups);
  const rows = only === HELD ? held : fetched.sort((a, b) => Number(isWell(a)) - Number(isWell(b)));
  const total = only === HELD ? held.length : found[only || "total"];
  const sawAll = fetched.length >= found.total;
  /** @param {{target: HTMLInputElement}} event */
  const oninput = ({ target }) => location.replace(linkTo(null, null, { match: target.value, only }));

  if (!found.total && !match) return welcome(server);
  takePulses(rows);
  return h("div.overview", {},
    limitWords() && h("p.notice", {}, limitWords(), " The totals and the charts are those of the whole server."),
    h("div.tiles", {},
      ["delayed", "ready", "leased", "dead"].map((state) =>
        tile(state, count(Number(server[`jobs_${state}`])), state === "dead" && server.jobs_dead !== "0")),
      tile("clients", count(Number(server.connected_clients))),
      tile("memory", size(Number(server.used_memory))),
      tile("log", size(Number(server.log_bytes)), server.log_disk_full === "1"),
      payloadTiles(server)),
    charts(found.history),
    h("section.card", {},
      h("div.heading", {},
        h("h1", {}, counted(found.total, "queue")),
        troubleLinks(found, match, only, sawAll || (only && !held.length) ? held.length : null),
        h("input", { id: "filter", type: "search", placeholder: "Filter queues", "aria-label": "Filter queues", value: match, oninput })),
      total ? queueTable(rows, now) : empty(found.total ? "No queue has that trouble." : "No queue's name holds that."),
      only === HELD && !sawAll && pager(`Only the first ${count(MAX_ROWS)} queues were looked at. Filter by name for others.`, []),
      only !== HELD && total > most && h("div.pager", {},
        h("span.faint", {}, `The first ${count(most)}, with the worst first.`),
        most < MAX_ROWS && h("a", { href: linkTo(null, null, { match, only, count: Math.min(most * 4, MAX_ROWS) }) }, "Show more"))));
}
