// The buttons that change jobs, groups and queues. Each sends one command, and is left out if the
// user may not run that.
import { openAddDialog } from "./add.js";
import { NO_GROUP, call, within } from "./api.js";
import { show, showName } from "./bytes.js";
import { explain, openDialog, toast } from "./dialog.js";
import { h, valueIn } from "./dom.js";
import { respellDuration } from "./durations.js";
import { count, counted } from "./format.js";
import { STATES, awaitsChildren, childCount, groupName, jobKey, name } from "./parts.js";
import { currentRoute, linkBackTo, linkBackToList, refresh } from "./route.js";
import { may, mayAdd, mayName } from "./user.js";

/** @typedef {import("./api.js").Job} Job */
/** @typedef {import("./api.js").Queue} Queue */
/** @typedef {import("./api.js").Group} Group */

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

/**
 * Leaves the job's page, if that is open.
 * @param {Job} job
 * @param {string[]} options
 */
async function cancel(job, ...options) {
  const state = await call("CANCEL", job.queue, job.id, ...options);
  const { queue, id } = currentRoute();
  const next = job["parent-id"] && mayName(job["parent-queue"])
    ? linkBackTo(job["parent-queue"], job["parent-id"])
    : linkBackToList(job.queue, job.group ?? NO_GROUP);
  if (queue && id && jobKey({ queue, id }) === jobKey(job)) location.replace(next);
  return state ? `Cancelled ${showName(job.id)}.` : "The job was gone already.";
}

/** @param {Job} job */
const effectOnParent = (job) =>
  job["parent-id"] && !job.optional && show(job.state) !== "done" &&
  h("p", {}, "Its parent ", name(job["parent-id"]), " is then held until you skip its failed children.");

/** @param {Job} job */
function confirmCancel(job) {
  openDialog({ title: "Cancel this job?", verb: "Cancel job", destroys: true, submit: () => cancel(job) },
    h("p", {}, name(job.id), " is removed from ", name(job.queue), " for good",
      job.runs === null ? "." : ", with all its future runs.",
      show(job.state) === "leased" && " Its worker is not interrupted.",
      job.children > 0 && ` Its ${childCount(job.children)} will go on without it.`),
    effectOnParent(job));
}

/** @param {Job} job */
function confirmCancelTree(job) {
  openDialog({ title: "Cancel this tree?", verb: "Cancel tree", destroys: true, submit: () => cancel(job, "CHILDREN") },
    h("p", {}, name(job.id), `, its ${childCount(job.children)} and all below them are removed for good. Workers are not interrupted.`),
    effectOnParent(job));
}

/** @param {Job} parent */
function confirmSkip(parent) {
  const submit = async () => `Skipped ${childCount(await call("SKIPFAILED", parent.queue, parent.id))}.`;
  openDialog({ title: "Skip the failed children?", verb: "Skip", destroys: true, submit },
    h("p", {}, name(parent.id), " goes on without those of its own children that are dead, expired, removed or not loaded. This cannot be undone."));
}

/** @param {Job} parent */
export const skipButton = (parent) =>
  may("SKIPFAILED") && h("button", { type: "button", "data-key": `skip ${jobKey(parent)}`, onclick: () => confirmSkip(parent) }, "Skip failed…");

/**
 * @param {Job} job
 * @param {{hasDead: boolean, isInReach: boolean}} tree out of reach if a part is known to be in another user's queue
 */
export const treeButtons = (job, { hasDead, isInReach }) =>
  h("div.buttons", {},
    hasDead && isInReach && may("RETRY") &&
      button("Retry all dead", ["RETRY", job.queue, job.id, "CHILDREN"], (number) => `Retrying ${counted(number, "job")}.`),
    mayAdd() && h("button", { type: "button", "data-key": "add", onclick: () => openAddDialog(job.queue, null, job) }, "Add child…"),
    job.children > 0 && isInReach && may("CANCEL") &&
      h("button.risky", { type: "button", "data-key": "cancel", onclick: () => confirmCancelTree(job) }, "Cancel tree…"));

/**
 * @param {string} noun
 * @param {import("./api.js").Word[]} target the words of PAUSE that name it
 * @param {Element} effect
 */
function askPause(noun, target, effect) {
  /** @param {HTMLFormElement} form */
  async function submit(form) {
    const span = respellDuration(valueIn(form, "FOR"));
    await call("PAUSE", ...target, ...(span ? ["FOR", span] : []));
    return `The ${noun} is paused.`;
  }
  openDialog({ title: `Pause this ${noun}?`, verb: "Pause", submit },
    effect,
    h("label", {}, "For how long",
      h("input", { name: "FOR", placeholder: "such as 10m; empty until resumed", autocomplete: "off", autocapitalize: "off" })));
}

/** @param {Job} job */
const askJobPause = (job) =>
  askPause("job", [job.queue, "ID", job.id],
    h("p", {}, name(job.id), " is not delivered meanwhile.",
      job.slot !== null && (job.catchup ? " Runs that fall due are made up afterwards." : " Runs that fall due are missed."),
      job.taken !== null && " Its worker is not interrupted."));

/** @param {Job} job */
export function jobButtons(job) {
  const state = show(job.state);
  const unchanged = `The job is no longer ${state}${state === "delayed" && job.children > 0 ? ", or waits for its children" : ""}.`;
  const outcome = (/** @type {number} */ changed) => (changed ? `${showName(job.id)} is due now.` : unchanged);
  return h("div.buttons", {},
    state === "delayed" && !awaitsChildren(job) && may("RUNNOW") && button("Run now", ["RUNNOW", job.queue, job.id], outcome),
    state === "dead" && may("RETRY") && button("Retry", ["RETRY", job.queue, job.id], outcome),
    job.paused
      ? may("RESUME ID") && button("Resume job", ["RESUME", job.queue, "ID", job.id], () => `${showName(job.id)} is no longer paused.`, "pause")
      : job.ended === null && may("PAUSE ID") && h("button", { type: "button", "data-key": "pause", onclick: () => askJobPause(job) }, "Pause job…"),
    may("CANCEL") && h("button.risky", { type: "button", "data-key": "cancel", onclick: () => confirmCancel(job) }, "Cancel…"));
}

/**
 * @param {Uint8Array} queue
 * @param {Uint8Array} group
 */
const whose = (queue, group) => (group.length ? ["the group ", name(group), " of ", name(queue)] : [name(queue), "'s jobs with ", groupName(group)]);

/**
 * @param {Uint8Array} queue
 * @param {Queue | Group} stat
 */
function confirmPurge(queue, stat) {
  const tab = currentRoute().options.get("tab");
  const all = STATES.reduce((sum, state) => sum + stat[state], 0);
  /** @param {HTMLFormElement} form */
  const submit = async (form) => `Removed ${counted(await call("PURGE", queue, valueIn(form, "state"), ...within(stat.group)), "job")}.`;
  openDialog({ title: "Purge jobs?", verb: "Purge", destroys: true, submit },
    h("p", {}, "They are removed from ", stat.group ? whose(queue, stat.group) : name(queue), " for good, periodic ones too."),
    h("label", {}, "Which jobs",
      h("select", { name: "state", required: true },
        h("option", { value: "" }, "Choose…"),
        STATES.map((state) => h("option", { value: state, selected: state === tab }, `${state} (${count(stat[state])})`)),
        h("option", { value: "ALL" }, `all (${count(all)})`))));
}

/**
 * @param {Uint8Array} queue
 * @param {Uint8Array} group
 */
const askGroupPause = (queue, group) =>
  askPause("group", [queue, "GROUP", group],
    h("p", {}, "Nothing is delivered from ", whose(queue, group), ". New jobs are accepted, and other groups go on."));

/**
 * @param {Uint8Array} queue
 * @param {Queue | Group} stat
 */
const retryButton = (queue, stat) =>
  stat.dead > 0 && may("RETRYALL") &&
  button("Retry all dead", ["RETRYALL", queue, ...within(stat.group)], (number) => `Retrying ${counted(number, "job")}.`);

/**
 * @param {Uint8Array} queue
 * @param {Queue | Group} stat
 */
const purgeButton = (queue, stat) =>
  may("PURGE") && h("button.risky", { type: "button", "data-key": "purge", onclick: () => confirmPurge(queue, stat) }, "Purge…");

/**
 * @param {Uint8Array} queue
 * @param {Queue} stat
 */
export const queueButtons = (queue, stat) =>
  h("div.buttons", {},
    retryButton(queue, stat),
    stat.paused
      ? may("RESUME") && button("Resume", ["RESUME", queue], () => "The queue delivers again.", "pause")
      : may("PAUSE") && button("Pause", ["PAUSE", queue], () => "The queue is paused.", "pause"),
    purgeButton(queue, stat));

/**
 * @param {Uint8Array} queue
 * @param {Group} stat
 * @param {boolean} [retries] whether to offer that too
 */
export const groupButtons = (queue, stat, retries = false) =>
  h("div.buttons", {},
    retries && retryButton(queue, stat),
    stat.paused
      ? may("RESUME") && button("Resume", ["RESUME", queue, "GROUP", stat.group], () => "The group is no longer paused.", "pause")
      : may("PAUSE") && h("button", { type: "button", "data-key": "pause", onclick: () => askGroupPause(queue, stat.group) }, "Pause…"),
    purgeButton(queue, stat));
