// The form that adds a job.
import { Refusal, call, within } from "./api.js";
import { fromShown, show, showName } from "./bytes.js";
import { explain, openDialog, withLabels } from "./dialog.js";
import { h, valueIn } from "./dom.js";
import { hasMonthsOrYears, respellDuration, respellWaits } from "./durations.js";
import { absoluteIn } from "./format.js";
import { limitWords } from "./parts.js";
import { linkTo } from "./route.js";
import { PERIODS } from "./schedule.js";
import { mayOpen } from "./user.js";

const TIMINGS = {
  now: "Now", DELAY: "After a delay", AT: "At a time", EVERY: "Every interval", CRON: "On a cron schedule", CALENDAR: "By the calendar",
};
const OPTIONS = ["ID", "DELAY", "AT", "EVERY", "CRON", "TZ", "PRIORITY", "ATTEMPTS", "BACKOFF", "MAXWAIT", "SPREAD", "HISTORY"];
const FLAGS = ["REPLACE", "PAUSED", "OPTIONAL"];

/**
 * What turns a field's text into the server's.
 * @type {Record<string, (typed: string) => string>}
 */
const SPELLINGS = {
  AT: (typed) => new Date(typed).toISOString(),
  DELAY: respellDuration, EVERY: respellDuration, MAXWAIT: respellDuration, SPREAD: respellDuration, BACKOFF: respellWaits,
};

/** `required` alone lets spaces through. */
const FILLED = { required: true, pattern: ".*\\S.*", title: "This cannot be blank." };

/**
 * @param {string} label
 * @param {string} name
 * @param {import("./dom.js").Attributes} [attributes]
 */
const field = (label, name, attributes = {}) =>
  h("label", {}, label, h("input", { name, autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes }));

/**
 * @param {string} label
 * @param {string} name
 */
const flag = (label, name) => h("label.flag", {}, h("input", { type: "checkbox", name }), label);

/**
 * @param {string} timings that the fields are for, with spaces between
 * @param {Element[]} fields
 */
const only = (timings, ...fields) => h("fieldset", { "data-for": timings, disabled: true }, fields);

/**
 * @param {HTMLFormElement} form
 * @param {string[]} names
 */
function optionsIn(form, names) {
  const data = new FormData(form);
  return names.flatMap((option) => {
    const value = String(data.get(option) ?? "").trim();
    return value ? [option, SPELLINGS[option]?.(value) ?? value] : [];
  });
}

/**
 * The start goes as it was typed, since the server reads it in the job's zone.
 * @param {HTMLFormElement} form
 */
const calendarIn = (form) =>
  valueIn(form, "timing") === "CALENDAR" ? ["EVERY", valueIn(form, "number") + valueIn(form, "unit"), "AT", valueIn(form, "start"), "CALENDAR"] : [];

/** @param {HTMLFormElement} form */
const flagsIn = (form) => FLAGS.filter((name) => new FormData(form).has(name));

/**
 * @param {HTMLFormElement} form
 * @param {Element} preview
 */
async function previewCron(form, preview) {
  const asked = () => String([optionsIn(form, ["CRON", "TZ", "SPREAD"]), flagsIn(form)]);
  const before = asked();
  const words = optionsIn(form, ["CRON", "TZ"]);
  const zone = /^(?:CRON_)?TZ=(\S+)/.exec(words[1])?.[1] ?? words[3] ?? "UTC";
  let content;
  try {
    /** @type {number[]} */
    const slots = words[0] === "CRON" ? await call("CRONNEXT", ...words.slice(1), "COUNT", 5) : [];
    content =
      flagsIn(form).includes("PAUSED") ? h("p.faint", {}, "It does not run until it is resumed.")
      : valueIn(form, "SPREAD").trim() ? h("p.faint", {}, "The spread moves its runs. The job's page will show their times.")
      : h("ol", {}, slots.map((slot) => h("li", {}, absoluteIn(slot, zone))));
  } catch (error) {
    content = h("p.faint", {}, withLabels(explain(error), form));
  }
  if (before === asked()) preview.replaceChildren(content);
}

/**
 * @param {HTMLFormElement} form
 * @param {Element} warning
 */
async function warnIfPast(form, warning) {
  const now = await call("TIME").then(([seconds]) => Number(show(seconds)) * 1000, Date.now);
  const isPast = new Date(valueIn(form, "AT")).getTime() < now;
  warning.replaceChildren(isPast ? h("p.notice.behind", {}, "That time has passed, so the job will be due at once.") : "");
}

/**
 * @param {HTMLFormElement} form
 * @param {string} name
 * @param {Uint8Array | null} offered what the field was filled with, which may itself hold a backslash
 */
function bytesIn(form, name, offered) {
  const typed = valueIn(form, name);
  return offered && typed === showName(offered) ? offered : fromShown(typed.trim());
}

/**
 * @param {Uint8Array | null} current the queue whose page is open
 * @param {Uint8Array | null} [currentGroup]
 * @param {import("./api.js").Job | null} [parent]
 */
export function openAddDialog(current, currentGroup = null, parent = null) {
  const preview = h("output", { "aria-label": "Next runs" });
  const warning = h("output");

  /** @param {HTMLFormElement} form */
  async function submit(form) {
    if (valueIn(form, "timing") === "EVERY" && hasMonthsOrYears(valueIn(form, "EVERY"))) {
      throw new Refusal(`Months and years vary in length. For those, choose “${TIMINGS.CALENDAR}” under “When”.`);
    }
    const queue = bytesIn(form, "queue", current);
    const group = bytesIn(form, "group", currentGroup);
    const options = [...optionsIn(form, OPTIONS), ...calendarIn(form), ...flagsIn(form), ...within(group.length ? group : null)];
    const parentQueue = bytesIn(form, "parent-queue", parent?.queue);
    const parentId = bytesIn(form, "parent-id", parent?.id);
    const parentage = parentId.length ? ["PARENT", parentQueue.length ? parentQueue : queue, parentId] : [];
    const id = await call("ENQUEUE", queue, valueIn(form, "payload"), ...options, ...parentage);
    if (!id) throw new Refusal("That queue has a job with this id already.");
    if (form.closest("dialog")?.open && mayOpen("job", queue)) location.hash = linkTo(queue, id, { added: 1 });
    return `${flagsIn(form).includes("REPLACE") ? "Added or replaced" : "Added"} ${showName(id)}.`;
  }

  const form = openDialog({ title: "Add a job", verb: "Add", submit },
    field("Queue", "queue", { ...FILLED, value: current ? showName(current) : "" }),
    limitWords() && h("p.faint", {}, limitWords()),
    h("label", {}, "Payload", h("textarea", { name: "payload", rows: 4, spellcheck: "false" })),
    h("label", {}, "When",
      h("select", { name: "timing" }, Object.entries(TIMINGS).map(([value, text]) => h("option", { value, "data-keyword": value === "CALENDAR" && value }, text)))),
    only("DELAY", field("Delay", "DELAY", { ...FILLED, placeholder: "1h 30m" })),
    only("AT", field("Time, in this browser's zone", "AT", { required: true, type: "datetime-local", max: "9999-12-31T00:00" }), warning),
    only("EVERY", field("Interval", "EVERY", { ...FILLED, placeholder: "5m" })),
    only("CRON", field("Cron expression", "CRON", { ...FILLED, placeholder: "0 8 * * mon-fri" })),
    only("CALENDAR",
      h("div.halves", {},
        field("Once in", "number", { "data-keyword": "EVERY", required: true, type: "number", min: 1, value: 1 }),
        h("label", {}, "Unit",
          h("select", { name: "unit" }, Object.entries(PERIODS).map(([value, unit]) => h("option", { value }, `${unit}s`))))),
      field("Counted from, in the zone below", "start", { "data-keyword": "AT", required: true, type: "datetime-local", max: "9999-12-31T00:00" })),
    only("CRON CALENDAR", field("Time zone", "TZ", { value: Intl.DateTimeFormat().resolvedOptions().timeZone })),
    only("CRON", preview),
    h("div.row", {},
      field("Id", "ID", { placeholder: "optional" }),
      field("Priority", "PRIORITY", { placeholder: "0" }),
      field("Attempts", "ATTEMPTS", { placeholder: "the queue's" })),
    field("Group", "group", { "data-keyword": "GROUP", placeholder: "optional", value: currentGroup ? showName(currentGroup) : "" }),
    h("div.row", {},
      field("Backoff", "BACKOFF", { placeholder: "10s, or 1m,5m,30m" }),
      field("Spread", "SPREAD", { placeholder: "none" }),
      field("History", "HISTORY", { placeholder: "the queue's" })),
    h("div.halves", {},
      field("Parent", "parent-id", { "data-keyword": "PARENT", placeholder: "its id, if any", value: parent ? showName(parent.id) : "" }),
      field("Parent's queue", "parent-queue", { placeholder: "the same", value: parent ? showName(parent.queue) : "" })),
    flag("The parent goes on if this job fails", "OPTIONAL"),
    flag("Start paused", "PAUSED"),
    flag("Replace the job that has this id", "REPLACE"),
    only("DELAY", field("Longest wait, if it keeps being replaced", "MAXWAIT", { placeholder: "optional" })));

  form.oninput = () => {
    const timing = valueIn(form, "timing");
    const [id, replace, zone, parentId] = ["ID", "REPLACE", "TZ", "parent-id"].map((name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name)));
    for (const fields of form.querySelectorAll("fieldset")) fields.disabled = !String(fields.dataset.for).split(" ").includes(timing);
    zone.required = timing === "CALENDAR";
    parentId.required = valueIn(form, "parent-queue").trim() !== "" || flagsIn(form).includes("OPTIONAL");
    replace.required = optionsIn(form, ["MAXWAIT"]).length > 0;
    id.required = ["EVERY", "CRON", "CALENDAR"].includes(timing) || replace.checked || replace.required;
    id.placeholder = id.required ? "required" : "optional";
    if (timing === "CRON") previewCron(form, preview);
    if (timing === "AT") warnIfPast(form, warning);
  };
}
