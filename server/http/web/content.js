// A job's payload or result: its start on the page, and the whole of it on request.
import { Refusal, wholeJob } from "./api.js";
import { hexDump, indentedJson, show, textOf, toUrl } from "./bytes.js";
import { explain, openDialog, toast } from "./dialog.js";
import { h } from "./dom.js";
import { size } from "./format.js";
import { card, jobKey, tabs } from "./parts.js";
import { currentRoute, linkWith } from "./route.js";

/** @typedef {import("./api.js").Job} Job */

export const SHOWN_BYTES = 65536;

/** More than this would stall the page, and is only offered as a file. */
const READABLE_BYTES = 8 << 20;

/**
 * @param {Job} job
 * @param {string} field
 * @returns {Promise<Uint8Array<ArrayBuffer>>}
 */
async function fetchWhole(job, field) {
  const fresh = await wholeJob(job).catch((error) => {
    throw error instanceof Refusal ? error : new Refusal(`The connection failed before the job's ${field} had arrived. Try again.`);
  });
  if (!fresh?.[field]) throw new Refusal(`The job's ${field} is no longer there.`);
  return fresh[field];
}

/**
 * @param {Job} job
 * @param {string} field
 */
async function download(job, field) {
  const bytes = await fetchWhole(job, field);
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  /** @type {HTMLElement} */ (h("a", { href, download: `${toUrl(job.id)}.${field}` })).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
  return `Downloading ${size(bytes.length)}.`;
}

/**
 * @param {Job} job
 * @param {string} field
 * @param {string} title
 */
async function readWhole(job, field, title) {
  const bytes = await fetchWhole(job, field);
  const { queue, id } = currentRoute();
  const hasMovedOn = !queue || !id || jobKey({ queue, id }) !== jobKey(job) || document.querySelector("dialog[open]");
  if (hasMovedOn) return;
  openDialog({ title, verb: "Download", submit: () => download(job, field) },
    h("pre", { tabindex: 0 }, indentedJson(bytes) ?? show(bytes, true)));
}

/**
 * The buttons whose answers are on their way.
 * @type {Set<string>}
 */
const busy = new Set();

/**
 * @param {string} subject tells it from other buttons with this label
 * @param {string} label
 * @param {() => Promise<unknown>} action
 */
function button(subject, label, action) {
  const key = `${label} ${subject}`;
  /** @param {MouseEvent} event */
  async function onclick(event) {
    if (event.detail > 1 || busy.has(key)) return;
    busy.add(key);
    await action().catch((error) => toast(explain(error), true));
    busy.delete(key);
  }
  return h("button", { type: "button", "data-key": label, onclick }, label);
}

/**
 * @param {import("./route.js").Route} route
 * @param {Job} job
 * @param {string} field
 * @param {string} title
 */
export function contentCard(route, job, field, title) {
  /** @type {Uint8Array | null} */
  const bytes = job[field];
  if (!bytes) return card(title, h("p.alarm", {}, "Unreadable: its copy on disk cannot be read. A restart mends it from the log."));
  const whole = job[`${field}-bytes`] ?? bytes.length;
  const isCut = whole > bytes.length;
  const json = indentedJson(bytes);
  const views = json ? ["json", "text", "hex"] : ["text", "hex"];
  // A cut may have split a character.
  const isText = [0, 1, 2, 3].some((less) => (!less || isCut) && textOf(bytes.subarray(0, bytes.length - less)) !== null);
  const view = views.find((each) => each === route.options.get(field)) ?? (json ? "json" : isText ? "text" : "hex");
  const subject = `${jobKey(job)} ${field}`;
  return h("section.card", { "data-key": field },
    h("div.heading", {},
      h("h2", {}, title),
      h("span.faint", {}, isCut ? `the first ${size(bytes.length)} of ${size(whole)}` : size(whole)),
      isCut && isText && whole <= READABLE_BYTES && button(subject, "Read all", () => readWhole(job, field, title)),
      isCut && button(subject, "Download", () => download(job, field).then(toast)),
      tabs(`${title} as`, views.map((each) => [linkWith(route, { [field]: each }), each === "json" ? "JSON" : each, each === view]))),
    bytes.length
      ? h("pre", { class: view, tabindex: 0 }, view === "json" ? json : view === "hex" ? hexDump(bytes) : show(bytes, true))
      : h("p.faint", {}, "Empty."));
}
