// The address says all that a page shows, so any page can be shared.
//
//   #/?match=TEXT&only=dead   #/queues/NAME?group=NAME&tab=dead   #/queues/NAME/jobs/ID?as=hex
import { fromUrl, toUrl } from "./bytes.js";

/**
 * @typedef {object} Route
 * @property {Uint8Array | null} queue
 * @property {Uint8Array | null} id
 * @property {Uint8Array | null} group empty for the jobs that name none
 * @property {URLSearchParams} options
 */

/**
 * What a page is drawn from. `now` is the server's time.
 * @typedef {Route & {now: number, server: Record<string, string>, user: import("./user.js").User}} Context
 */

/** Stands for the group with no name. No other looks so, since quotes in a name are escaped. */
const UNNAMED = '""';

/** @returns {Route} */
export function currentRoute() {
  const [path, query] = location.hash.split(/\?(.*)/);
  const [, , queue, , id] = path.split("/");
  const options = new URLSearchParams(query);
  const group = options.get("group");
  return {
    queue: queue ? fromUrl(queue) : null,
    id: id ? fromUrl(id) : null,
    group: group ? fromUrl(group === UNNAMED ? "" : group) : null,
    options,
  };
}

/**
 * @param {Uint8Array | null} queue
 * @param {Uint8Array | null} [id]
 * @param {Record<string, string | number>} [options] those that are empty or 0 are left out
 */
export function linkTo(queue, id = null, options = {}) {
  const query = String(new URLSearchParams(Object.entries(options).flatMap(([k, v]) => (v ? [[k, `${v}`]] : []))));
  return `#/${queue ? `queues/${toUrl(queue)}` : ""}${id ? `/jobs/${toUrl(id)}` : ""}${query && `?${query}`}`;
}

/**
 * The address of a group's page or, with no group, of the queue's.
 * @param {Uint8Array} queue
 * @param {Uint8Array | null} group
 * @param {Record<string, string | number>} [options]
 */
export const linkToGroup = (queue, group, options = {}) =>
  linkTo(queue, null, { group: group ? toUrl(group) || UNNAMED : "", ...options });

/**
 * The same page, with some of its options changed.
 * @param {Route} route
 * @param {Record<string, string | number>} [changes]
 */
export const linkWith = ({ queue, id, options }, changes = {}) => linkTo(queue, id, { ...Object.fromEntries(options), ...changes });

/**
 * The address at which each queue's, group's and job's page was last seen, the latest last.
 * @type {Map<string, string>}
 */
const places = new Map();

/** @param {Route} route */
export function rememberPlace(route) {
  const key = route.id || !route.queue ? linkTo(route.queue, route.id) : linkToGroup(route.queue, route.group);
  places.delete(key);
  places.set(key, linkWith(route));
}

/**
 * Leads to the tab and the page of its list at which a job's page was left.
 * @param {Uint8Array} queue
 * @param {Uint8Array} id
 */
export const linkBackTo = (queue, id) => places.get(linkTo(queue, id)) ?? linkTo(queue, id);

/**
 * The same for the queue's page or the group's, whichever was seen last.
 * @param {Uint8Array} queue
 * @param {Uint8Array} group
 */
export const linkBackToList = (queue, group) =>
  [...places].filter(([key]) => key === linkTo(queue) || key === linkToGroup(queue, group)).at(-1)?.[1] ?? linkTo(queue);

/** Has the page drawn again now. */
export const refresh = () => dispatchEvent(new Event("refresh"));
