// The first page: the server as a whole, and its queues with those in trouble first.
import { survey } from "./api.js";
import { openAddDialog } from "./add.js";
import { fromShown, toUrl } from "./bytes.js";
import { chart, sparkline } from "./charts.js";
import { h } from "./dom.js";
import { count, counted, duration, size } from "./format.js";
import { STUCK_MS, badge, empty, name, nothing, table, tile, when } from "./parts.js";
import { linkTo } from "./route.js";

/** @typedef {[Uint8Array, import("./api.js").Queue]} Row */

const USUAL_ROWS = 50;
const MAX_ROWS = 1000;
const SPAN_S = 5;
const SPARK_POINTS = 30;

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
  const jobs = (state) => ([queue, stat]) =>
    stat[state]
      ? h("a", { href: linkTo(queue, null, { tab: state }), class: state === "dead" && "alarm" }, count(stat[state]))
      : h("span.faint", {}, 0);
  /** @param {import("./api.js").Queue} stat */
  const isStuck = (stat) => !stat.paused && stat.lag >= STUCK_MS;
  return table(rows, ([queue]) => toUrl(queue), [
    ["Queue", "lead", ([queue, stat]) => [
      h("a", { href: linkTo(queue) }, name(queue)), " ",
      stat.paused ? badge("paused") : isStuck(stat) && badge(stat.leased ? "behind" : "stuck")]],
    ["Delayed", "number", jobs("delayed")],
    ["Ready", "number", jobs("ready")],
    ["Leased", "number", jobs("leased")],
    ["Dead", "number", jobs("dead")],
    ["Failures", "number", ([, stat]) => h("span", { class: !stat["total-failed"] && "faint" }, count(stat["total-failed"]))],
    ["Lag", "number", ([, stat]) => (stat.lag ? h("span", { class: isStuck(stat) && "alarm" }, duration(stat.lag)) : nothing())],
    ["Idle workers", "number", ([, stat]) => h("span", { class: !stat.waiters && "faint" }, count(stat.waiters))],
    ["Next due", "number", ([, stat]) => when(stat["next-due"], now)],
    ["Activity", "number optional", ([queue]) => sparkline(pulses.get(toUrl(queue))?.rates ?? [0])],
  ]);
}

/** @param {Record<string, string>} server */
const welcome = (server) =>
  h("section.card", {},
    empty("No queues yet",
      h("p", {}, "A queue appears with its first job or worker."),
      h("pre", {}, `redis-cli -p ${server.tcp_port} ENQUEUE mail "hello" DELAY 10s\nredis-cli -p ${server.tcp_port} BTAKE mail`),
      h("button.primary", { type: "button", onclick: () => openAddDialog(null) }, "Add the first job")));

/** @param {import("./route.js").Context} context */
export async function overviewPage({ options, now, server }) {
  const match = options.get("match") ?? "";
  const most = Math.min(Number(options.get("count")) || USUAL_ROWS, MAX_ROWS);
  const found = await survey(fromShown(match.trim()), most);
  const total = found.stuck + found.dead + found.paused + found.well;
  const troubles = [found.stuck && `${count(found.stuck)} lagging`, found.dead && `${count(found.dead)} with dead jobs`,
    found.paused && `${count(found.paused)} paused`].filter(Boolean);
  /** @param {{target: HTMLInputElement}} event */
  const oninput = ({ target }) => location.replace(linkTo(null, null, { match: target.value }));

  if (!total && !match) return welcome(server);
  takePulses(found.queues);
  return h("div", {},
    h("div.tiles", {},
      ["delayed", "ready", "leased", "dead"].map((state) =>
        tile(state, count(Number(server[`jobs_${state}`])), state === "dead" && server.jobs_dead !== "0")),
      tile("clients", count(Number(server.connected_clients))),
      tile("memory", size(Number(server.used_memory))),
      tile("log", size(Number(server.log_bytes)), server.log_disk_full === "1")),
    charts(found.history),
    h("section.card", {},
      h("div.heading", {},
        h("h1", {}, counted(total, "queue")),
        h("span.faint", {}, troubles.join(" · ")),
        h("input", { type: "search", placeholder: "Filter queues", "aria-label": "Filter queues", value: match, oninput })),
      total ? queueTable(found.queues, now) : empty("No queue's name holds that."),
      total > most && h("div.pager", {},
        h("span.faint", {}, `The first ${count(most)}, with those in trouble first.`),
        most < MAX_ROWS && h("a", { href: linkTo(null, null, { match, count: Math.min(most * 4, MAX_ROWS) }) }, "Show more"))));
}
