// The buttons that change jobs and queues. Each sends one command.
import { call } from "./api.js";
import { show, showName } from "./bytes.js";
import { explain, openDialog, toast } from "./dialog.js";
import { h, valueIn } from "./dom.js";
import { count, counted } from "./format.js";
import { STATES, name } from "./parts.js";
import { currentRoute, linkTo, refresh } from "./route.js";

/** @typedef {import("./api.js").Job} Job */
/** @typedef {import("./api.js").Queue} Queue */

/**
 * @param {string} label
 * @param {import("./api.js").Word[]} command
 * @param {(reply: any) => string} outcome
 * @param {string} [key] shared by buttons that take each other's place
 */
function button(label, command, outcome, key = label) {
  /** @param {MouseEvent} event */
  async function onclick(event) {
    // By the second click of two, another button may have taken this one's place.
    if (event.detail > 1) return;
    try {
      toast(outcome(await call(...command)));
    } catch (error) {
      toast(explain(error), true);
    }
    refresh();
  }
  return h("button", { type: "button", "data-key": key, onclick }, label);
}

/** @param {Job} job */
function confirmCancel(job) {
  async function submit() {
    const state = await call("CANCEL", job.queue, job.id);
    if (currentRoute().id) location.replace(linkTo(job.queue));
    return state ? `Cancelled ${showName(job.id)}.` : "The job was gone already.";
  }
  openDialog({ title: "Cancel this job?", verb: "Cancel job", destroys: true, submit },
    h("p", {}, name(job.id), " is removed from ", name(job.queue), " for good",
      job.runs === null ? "." : ", with all its future runs.",
      show(job.state) === "leased" && " Its worker is not interrupted."));
}

/** @param {Job} job */
export function jobButtons(job) {
  const state = show(job.state);
  const outcome = (/** @type {number} */ changed) => (changed ? `${showName(job.id)} is due now.` : `The job is no longer ${state}.`);
  return h("div.buttons", {},
    state === "delayed" && button("Run now", ["RESCHEDULE", job.queue, job.id, "DELAY", 0], outcome),
    state === "dead" && button("Retry", ["RETRY", job.queue, job.id], outcome),
    h("button.risky", { type: "button", "data-key": "cancel", onclick: () => confirmCancel(job) }, "Cancel…"));
}

/**
 * @param {Uint8Array} queue
 * @param {Queue} stat
 */
function confirmPurge(queue, stat) {
  const tab = currentRoute().options.get("tab");
  const all = STATES.reduce((sum, state) => sum + stat[state], 0);
  /** @param {HTMLFormElement} form */
  const submit = async (form) => `Removed ${counted(await call("PURGE", queue, valueIn(form, "state")), "job")}.`;
  openDialog({ title: "Purge jobs?", verb: "Purge", destroys: true, submit },
    h("p", {}, "They are removed from ", name(queue), " for good, periodic ones too."),
    h("label", {}, "Which jobs",
      h("select", { name: "state", required: true },
        h("option", { value: "" }, "Choose…"),
        STATES.map((state) => h("option", { value: state, selected: state === tab }, `${state} (${count(stat[state])})`)),
        h("option", { value: "ALL" }, `all (${count(all)})`))));
}

/**
 * @param {Uint8Array} queue
 * @param {Queue} stat
 */
export const queueButtons = (queue, stat) =>
  h("div.buttons", {},
    stat.dead > 0 && button("Retry all dead", ["RETRYALL", queue], (number) => `Retrying ${counted(number, "job")}.`),
    stat.paused
      ? button("Resume", ["RESUME", queue], () => "The queue delivers again.", "pause")
      : button("Pause", ["PAUSE", queue], () => "The queue is paused.", "pause"),
    h("button.risky", { type: "button", "data-key": "purge", onclick: () => confirmPurge(queue, stat) }, "Purge…"));
