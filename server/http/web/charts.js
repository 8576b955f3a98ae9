// Small charts in SVG.
import { h, patch } from "./dom.js";
import { duration } from "./format.js";

/**
 * A line's name, its class, and its value for each span of ten minutes. Null where there was nothing to measure.
 * @typedef {[string, string, (number | null)[]]} Series
 */

/**
 * The values that get a line across the chart, the greatest first, and a value's height from 0 to 1.
 * @typedef {(peak: number) => {marks: number[], height: (value: number) => number}} Scale
 */

export const SPAN_MS = 5000;

const LATENESS_MARKS_MS = [1, 10, 100, 1000, 10000, 60000, 600000, 3600000];

/** @type {Scale} */
export function evenScale(peak) {
  const power = 10 ** Math.floor(Math.log10(Math.max(peak, 1)));
  const top = power * ([1, 2, 5].find((step) => step * power >= peak) ?? 10);
  return { marks: [top, top / 2], height: (value) => value / top };
}

/**
 * Logarithmic, and cut off at an hour, so that one job that was due long ago flattens no other.
 * @type {Scale}
 */
export function latenessScale(peak) {
  const index = Math.max(LATENESS_MARKS_MS.slice(0, -1).filter((ms) => ms < peak).length, 1);
  const top = LATENESS_MARKS_MS[index];
  return { marks: [top, LATENESS_MARKS_MS[Math.floor(index / 2)]], height: (ms) => Math.min(Math.log1p(ms) / Math.log1p(top), 1) };
}

/** @param {number} height */
const yOf = (height) => 99 - 98 * height;

/**
 * A value between two gaps is drawn as a dot.
 * @param {(number | null)[]} values
 * @param {(value: number) => number} height
 */
const curve = (values, height) =>
  values.map((value, i) => {
    const point = value !== null && `${(100 * i) / Math.max(values.length - 1, 1)} ${yOf(height(value))}`;
    return !point ? "" : (values[i - 1] ?? null) === null ? `M${point}h0.01` : `L${point}`;
  }).join("");

/**
 * Those between two gaps.
 * @param {(number | null)[]} values
 */
const loneValues = (values) => values.map((value, i) => ((values[i - 1] ?? values[i + 1] ?? null) === null ? value : null));

/**
 * @param {string} kind
 * @param {string} label
 * @param {import("./dom.js").Child[]} shapes
 */
const plot = (kind, label, ...shapes) =>
  h(`svg.${kind}`, { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": label }, ...shapes);

/**
 * For each chart's title, the span that the pointer is on.
 * @type {Map<string, number | undefined>}
 */
const pointed = new Map();

// A chart that is removed gets no pointerleave.
addEventListener("hashchange", () => pointed.clear());

/**
 * Its legend has the latest values, or those under the pointer.
 * @param {{title: string, series: Series[], scale: Scale, format: (value: number) => string}} terms
 */
export function chart(terms) {
  const { title, series, scale, format } = terms;
  const all = series.flatMap(([, , values]) => values).filter((value) => value !== null);
  const peak = Math.max(0, ...all);
  const { marks, height } = scale(peak);
  const last = series[0][2].length - 1;
  const span = pointed.get(title) ?? last;
  const summary = all.length ? `peak ${format(peak)}` : "no deliveries";

  /** @param {PointerEvent & {currentTarget: Element}} event */
  function point({ type, clientX, currentTarget }) {
    const { left, width } = currentTarget.getBoundingClientRect();
    pointed.set(title, type === "pointerleave" ? undefined : Math.max(Math.min(Math.round((last * (clientX - left)) / width), last), 0));
    patch(/** @type {Element} */ (currentTarget.closest("figure")), [...chart(terms).childNodes]);
  }

  return h("figure.card", { "data-key": title },
    h("figcaption", {},
      h("h2", {}, title),
      series.map(([label, kind, values]) => h("span.legend", { class: kind }, `${label} `, h("b", {}, values[span] === null ? "–" : format(values[span]))))),
    h("div.plot", { onpointermove: point, onpointerleave: point },
      plot("chart", `${title} over the last ten minutes: ${summary}`,
        [...marks, 0].map((mark) => h("path.rule", { d: `M0 ${yOf(height(mark))}H100` })),
        series.map(([, kind, values]) => h("path.curve", { class: kind, d: curve(values, height) })),
        series.map(([, kind, values]) => h("path.curve.dots", { class: kind, d: curve(loneValues(values), height) })),
        span < last && h("path.rule.pointed", { d: `M${(100 * span) / last} 0V100` })),
      h("svg.scale", {}, marks.map((mark) => h("text", { x: 0, y: `${yOf(height(mark))}%`, dy: 12 }, format(mark))))),
    h("div.axis", {},
      h("span", {}, "10 minutes ago"),
      h("span", {}, span < last ? `values of ${duration((last - span) * SPAN_MS)} ago` : summary),
      h("span", {}, "now")));
}

/** @param {(number | null)[]} values */
export function sparkline(values) {
  const top = Math.max(...values.map(Number)) || 1;
  return plot("spark", "Recent deliveries", h("path.curve.ready", { d: curve(values, (value) => value / top) }));
}
