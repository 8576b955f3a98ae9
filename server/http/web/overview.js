// The first page: the server as a whole, and its queues with those in trouble first.
import { survey, surveyGroups } from "./api.js";
import { fromShown, toUrl } from "./bytes.js";
import { SPAN_MS, chart, evenScale, latenessScale, sparkline } from "./charts.js";
import { h } from "./dom.js";
import { count, counted, duration, size } from "./format.js";
import { pager, skipIn, skipPager } from "./paging.js";
import { badge, empty, isBlocked, lagAlarms, lagKind, limitWords, nothing, queueLink, tabLink, table, tile, when } from "./parts.js";
import { linkTo } from "./route.js";
import { may } from "./user.js";
import { welcome } from "./welcome.js";

/** @typedef {[Uint8Array, import("./api.js").Queue]} Row */

const PAGE_ROWS = 50;
const MAX_ROWS = 1000;
const SPARK_POINTS = 30;
const TROUBLES = { stuck: "lagging", dead: "with dead jobs", failing: "with failing jobs", paused: "paused", limited: "limited" };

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
 * @type {Map<string, {total: number, at: number, rates: (number | null)[]}>}
 */
let pulses = new Map();

/** @param {Row[]} rows */
function takePulses(rows) {
  const at = performance.now();
  pulses = new Map(rows.map(([queue, stat]) => {
    const total = stat["total-delivered"];
    const last = pulses.get(toUrl(queue));
    if (!last) return [toUrl(queue), { total, at, rates: Array(SPARK_POINTS).fill(null) }];
    if (at - last.at < 1000) return [toUrl(queue), last];
    return [toUrl(queue), { total, at, rates: [...last.rates.slice(1), Math.max(total - last.total, 0) / (at - last.at)] }];
  }));
}

/**
 * @param {number[][]} history whose last span is not over yet
 * @param {number} uptimeMs nothing is known of the spans before that
 */
function charts(history, uptimeMs) {
  const spans = history.slice(0, -1);
  const unknown = spans.length - 1 - uptimeMs / SPAN_MS;
  const rates = (/** @type {number} */ index) => spans.map((span, i) => (i < unknown ? null : (1000 * span[index]) / SPAN_MS));
  const lateness = (/** @type {number} */ index) => spans.map((span) => (span[5] > 0 ? span[index] / 1000 : null));
  return h("div.pair", {},
    chart({
      title: "Throughput", scale: evenScale, format: (rate) => `${count(rate)}/s`,
      series: [["added", "delayed", rates(0)], ["done", "done", rates(1)], ["failed", "dead", rates(2)]],
    }),
    chart({ title: "Lateness", scale: latenessScale, format: duration, series: [["worst", "leased", lateness(4)], ["mean", "ready", lateness(3)]] }));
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
      stat.dead > 0 && badge("dead"), " ",
      stat.failing > 0 && badge("failing")]],
    ["Delayed", "number", jobs("delayed")],
    ["Ready", "number", jobs("ready")],
    ["Leased", "number", jobs("leased")],
    ["Dead", "number", jobs("dead")],
    ["Failing", "number", jobs("failing")],
    ["Lag", "number", ([, stat]) => (stat.oldest ? h("span", { class: lagAlarms(stat) && "alarm" }, duration(stat.oldest)) : nothing())],
    ["Idle workers", "number", ([, stat]) => h("span", { class: !stat.waiters && "faint" }, count(stat.waiters))],
    ["Next due", "number", ([, stat]) => when(stat["next-due"], now)],
    ["Activity", "number optional", ([queue]) => sparkline(pulses.get(toUrl(queue))?.rates ?? [])],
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

/** @param {URLSearchParams} options */
const troubleIn = (options) => [...Object.keys(TROUBLES), HELD].find((kind) => kind === options.get("only")) ?? "";

/**
 * @param {URLSearchParams} options
 * @param {string} title
 * @param {Element | null} links
 * @param {import("./dom.js").Child[]} content
 */
function queuesCard(options, title, links, ...content) {
  /** @param {{target: HTMLInputElement}} event */
  const oninput = ({ target }) => location.replace(linkTo(null, null, { match: target.value, only: troubleIn(options) }));
  return h("section.card", {},
    h("div.heading", {},
      h("h1", {}, title),
      links,
      h("input", { id: "filter", type: "search", placeholder: "Filter: mail, or hooks-*", "aria-label": "Filter queues", value: options.get("match") ?? "", oninput })),
    ...content);
}

/**
 * Stands in for the page while the server does not answer. The filter stays, as somebody may be typing there.
 * @param {import("./route.js").Route} route
 * @param {Element} notice
 */
export const emptyOverview = ({ options }, notice) => h("div.overview", {}, queuesCard(options, "Queues", null, notice));

/**
 * One page of the queues, and what the server counted on its way through all of them.
 * @param {import("./route.js").Route} route
 * @param {Uint8Array} match
 * @param {string} only
 */
async function pageOfQueues(route, match, only) {
  if (only === HELD) {
    const found = await survey(match, "", 0, MAX_ROWS);
    await lookForPausedGroups(found.queues);
    const held = found.queues.filter(hasHeldGroups);
    const skip = skipIn(route, held.length, PAGE_ROWS);
    return { found, skip, total: held.length, rows: held.slice(skip, skip + PAGE_ROWS) };
  }
  const asked = skipIn(route, MAX_ROWS, PAGE_ROWS);
  const first = await survey(match, only, asked, PAGE_ROWS);
  const skip = Math.min(asked, skipIn(route, first[only || "total"], PAGE_ROWS));
  const found = skip === asked ? first : await survey(match, only, skip, PAGE_ROWS);
  await lookForPausedGroups(found.queues);
  return { found, skip, total: found[only || "total"], rows: /** @type {Row[]} */ (found.queues).sort((a, b) => Number(isWell(a)) - Number(isWell(b))) };
}

/** @param {import("./route.js").Context} context */
export async function overviewPage(context) {
  const { options, now, server } = context;
  const match = options.get("match") ?? "";
  const only = troubleIn(options);
  const { found, skip, total, rows } = await pageOfQueues(context, fromShown(match.trim()), only);
  const held = found.queues.filter(hasHeldGroups).length;
  const sawAll = found.queues.length >= found.total;

  if (!found.total && !match) return welcome(context);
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
    charts(found.history, 1000 * Number(server.uptime_in_seconds)),
    queuesCard(options, counted(found.total, "queue"), troubleLinks(found, match, only, sawAll || (only && !held) ? held : null),
      total ? queueTable(rows, now) : empty(found.total ? "No queue has that trouble." : "No queue's name fits that."),
      skipPager(context, { skip, shown: rows.length, total, reach: MAX_ROWS, pageRows: PAGE_ROWS, order: "with the worst first" }),
      only === HELD && !sawAll && pager(`Only the first ${count(MAX_ROWS)} queues were looked at. Filter by name for others.`)));
}
