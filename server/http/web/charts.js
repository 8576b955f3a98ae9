// Small charts in SVG.
import { show } from "./bytes.js";
import { h } from "./dom.js";
import { relative } from "./format.js";

/**
 * @param {number[]} values
 * @param {number} top
 */
const curve = (values, top) =>
  "M" + values.map((value, i) => `${(100 * i) / Math.max(values.length - 1, 1)} ${99 - (96 * value) / (top || 1)}`).join("L");

/**
 * @param {string} kind
 * @param {string} label
 * @param {Element[]} shapes
 */
const plot = (kind, label, shapes) =>
  h(`svg.${kind}`, { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": label }, shapes);

/**
 * @param {string} title
 * @param {[string, string, number[]][]} series each one's name, class and values over ten minutes
 * @param {(value: number) => string} format
 */
export function chart(title, series, format) {
  const top = Math.max(...series.flatMap(([, , values]) => values));
  const shapes = series.flatMap(([, kind, values]) => [
    h("path.area", { class: kind, d: `${curve(values, top)}V100H0Z` }),
    h("path.curve", { class: kind, d: curve(values, top) }),
  ]);
  return h("figure.card", {},
    h("figcaption", {},
      h("h2", {}, title),
      series.map(([label, kind, values]) => h("span.legend", { class: kind }, `${label} `, h("b", {}, format(values.at(-1) ?? 0))))),
    plot("chart", `${title} over the last ten minutes, at most ${format(top)}`, shapes),
    h("div.axis", {}, h("span", {}, "10 minutes ago"), h("span", {}, `peak ${format(top)}`), h("span", {}, "now")));
}

/** @param {number[]} values */
export const sparkline = (values) =>
  plot("spark", "Deliveries since this page was opened", [h("path.curve.ready", { d: curve(values, Math.max(...values)) })]);

/**
 * Waiting jobs as dots on a line through the present.
 * @param {import("./api.js").Job[]} jobs
 * @param {number} now
 */
export function timeline(jobs, now) {
  const times = jobs.map((job) => job["ready-at"]);
  const first = Math.min(now, ...times);
  const last = Math.max(now + 1000, ...times);
  const share = (/** @type {number} */ ms) => (ms - first) / (last - first);
  const x = (/** @type {number} */ ms) => `${1 + 98 * share(ms)}%`;
  /** @type {number[]} */
  const heights = [];
  const dots = jobs.map((job, i) => {
    const column = Math.round(share(times[i]) * 100);
    heights[column] = Math.min((heights[column] ?? 0) + 1, 6);
    return h("circle", { class: job.error ? "dead" : show(job.state), cx: x(times[i]), cy: 66 - 9 * heights[column], r: 4 },
      h("title", {}, `${show(job.id)}, ${relative(times[i], now)}`));
  });
  return h("div", {},
    h("svg.timeline", { role: "img", "aria-label": "When the next jobs fall due" },
      h("line", { x1: 0, x2: "100%", y1: 66, y2: 66 }),
      h("line.now", { x1: x(now), x2: x(now), y1: 2, y2: 72 }, h("title", {}, "now")),
      dots),
    h("div.axis", {}, [first, (first + last) / 2, last].map((ms) => h("span", {}, relative(ms, now)))));
}
