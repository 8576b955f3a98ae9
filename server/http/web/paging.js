// The way through a long list. The address holds the place, so it outlasts actions and can be shared.
import { h } from "./dom.js";
import { count } from "./format.js";
import { linkWith } from "./route.js";

/** @typedef {import("./route.js").Route} Route */

export const PAGE_JOBS = 25;

/**
 * @param {string} note
 * @param {[string, string | false][]} [links]
 */
export const pager = (note, links = []) =>
  h("div.pager", { "data-key": "pager" },
    h("span.faint", {}, note), links.map(([text, href]) => href && h("a", { href, "data-key": text }, text)));

/**
 * How many rows come before the page. Past the end of a list that has shrunk, that is its last page.
 * @param {Route} route
 * @param {number} total
 */
export const skipIn = ({ options }, total, pageRows = PAGE_JOBS) =>
  Math.max(Math.min(Math.floor(Number(options.get("skip"))) || 0, (Math.ceil(total / pageRows) - 1) * pageRows), 0);

/**
 * For a list that is counted off from its start.
 * @param {Route} route
 * @param {{skip: number, shown: number, total: number, reach?: number, pageRows?: number, order?: string}} place only
 *   the first `reach` rows can be listed
 */
export function skipPager(route, { skip, shown, total, reach = total, pageRows = PAGE_JOBS, order = "" }) {
  const end = skip + shown;
  const position = `${count(skip + 1)} to ${count(end)} of ${count(Math.max(total, end))}${order && `, ${order}`}.`;
  const limit = end >= reach && total > reach ? " The list goes no further: search for the others." : "";
  return pager(shown > 0 && (skip > 0 || total > shown) ? position + limit : "", [
    ["First page", skip > pageRows && linkWith(route, { skip: 0 })],
    ["Previous page", skip > 0 && linkWith(route, { skip: Math.max(skip - pageRows, 0) })],
    ["Next page", shown > 0 && end < Math.min(total, reach) && linkWith(route, { skip: end })],
  ]);
}

/**
 * Where each page but the first began, up to the present one. A cursor only leads forward. Older addresses have one, as `after`.
 * @param {Route} route
 */
export const cursorsIn = ({ options }) => (options.get("cursor") ?? options.get("after"))?.split(" ") ?? [];

/**
 * For a list that goes by cursors.
 * @param {Route} route
 * @param {string | false} next the cursor of the next page, if there is one
 * @param {string} note
 */
export function cursorPager(route, next, note) {
  const cursors = cursorsIn(route);
  const link = (/** @type {string[]} */ path) => linkWith(route, { cursor: path.join(" "), after: "", open: "" });
  return pager(`${cursors.length > 0 || next ? `Page ${count(cursors.length + 1)}. ` : ""}${note}`, [
    ["First page", cursors.length > 1 && link([])],
    ["Previous page", cursors.length > 0 && link(cursors.slice(0, -1))],
    ["Next page", next && link([...cursors, next])],
  ]);
}
