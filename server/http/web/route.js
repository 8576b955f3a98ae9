// The address says all that a page shows, so any page can be shared.
//
//   #/?match=TEXT&only=dead   #/queues/NAME?tab=dead   #/queues/NAME/jobs/ID?as=hex
import { fromUrl, toUrl } from "./bytes.js";

/**
 * @typedef {object} Route
 * @property {Uint8Array | null} queue
 * @property {Uint8Array | null} id
 * @property {URLSearchParams} options
 */

/**
 * What a page is drawn from. `now` is the server's time.
 * @typedef {Route & {now: number, server: Record<string, string>}} Context
 */

/** @returns {Route} */
export function currentRoute() {
  const [path, query] = location.hash.split(/\?(.*)/);
  const [, , queue, , id] = path.split("/");
  return { queue: queue ? fromUrl(queue) : null, id: id ? fromUrl(id) : null, options: new URLSearchParams(query) };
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

/** Has the page drawn again now. */
export const refresh = () => dispatchEvent(new Event("refresh"));
