// The form that adds a job.
import { Refusal, call } from "./api.js";
import { bytesOf, show } from "./bytes.js";
import { explain, openDialog } from "./dialog.js";
import { h, valueIn } from "./dom.js";
import { absolute } from "./format.js";
import { linkTo } from "./route.js";

const TIMINGS = { now: "Now", DELAY: "After a delay", AT: "At a time", EVERY: "Every interval", CRON: "On a cron schedule" };
const OPTIONS = ["ID", "DELAY", "AT", "EVERY", "CRON", "TZ", "PRIORITY", "ATTEMPTS"];

/**
 * @param {string} label
 * @param {string} name
 * @param {import("./dom.js").Attributes} [attributes]
 */
const field = (label, name, attributes = {}) =>
  h("label", {}, label, h("input", { name, autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes }));

/**
 * @param {string} timing
 * @param {Element[]} fields
 */
const only = (timing, ...fields) => h("fieldset", { name: `for-${timing}`, disabled: true }, fields);

/**
 * @param {HTMLFormElement} form
 * @param {string[]} names
 */
function optionsIn(form, names) {
  const data = new FormData(form);
  return names.flatMap((option) => {
    const value = String(data.get(option) ?? "").trim();
    return value ? [option, option === "AT" ? new Date(value).toISOString() : value] : [];
  });
}

/**
 * @param {HTMLFormElement} form
 * @param {Element} preview
 */
async function previewCron(form, preview) {
  const asked = () => optionsIn(form, ["CRON", "TZ"]);
  const words = asked();
  let content;
  try {
    /** @type {number[]} */
    const slots = words[0] === "CRON" ? await call("CRONNEXT", ...words.slice(1), "COUNT", 5) : [];
    content = h("ol", {}, slots.map((slot) => h("li", {}, absolute(slot))));
  } catch (error) {
    content = h("p.faint", {}, explain(error));
  }
  if (String(words) === String(asked())) preview.replaceChildren(content);
}

/** @param {Uint8Array | null} current the queue whose page is open */
export function openAddDialog(current) {
  const preview = h("output", { "aria-label": "Next runs" });

  /** @param {HTMLFormElement} form */
  async function submit(form) {
    const typed = valueIn(form, "queue");
    const queue = current && typed === show(current) ? current : bytesOf(typed.trim());
    const id = await call("ENQUEUE", queue, valueIn(form, "payload"), ...optionsIn(form, OPTIONS));
    if (!id) throw new Refusal("That queue has a job with this id already.");
    location.hash = linkTo(queue, id);
    return `Added ${show(id)}.`;
  }

  const form = openDialog({ title: "Add a job", verb: "Add", submit },
    field("Queue", "queue", { required: true, value: current ? show(current) : "" }),
    h("label", {}, "Payload", h("textarea", { name: "payload", rows: 4, spellcheck: "false" })),
    h("label", {}, "When",
      h("select", { name: "timing" }, Object.entries(TIMINGS).map(([value, text]) => h("option", { value }, text)))),
    only("DELAY", field("Delay", "DELAY", { required: true, placeholder: "1h 30m" })),
    only("AT", field("Time, in this browser's zone", "AT", { required: true, type: "datetime-local", max: "9999-12-31T00:00" })),
    only("EVERY", field("Interval", "EVERY", { required: true, placeholder: "5m" })),
    only("CRON",
      field("Cron expression", "CRON", { required: true, placeholder: "0 8 * * mon-fri" }),
      field("Time zone", "TZ", { value: Intl.DateTimeFormat().resolvedOptions().timeZone }),
      preview),
    h("div.row", {},
      field("Id", "ID", { placeholder: "optional" }),
      field("Priority", "PRIORITY", { placeholder: "0" }),
      field("Attempts", "ATTEMPTS", { placeholder: "the queue's" })));

  form.oninput = () => {
    const timing = valueIn(form, "timing");
    const id = /** @type {HTMLInputElement} */ (form.elements.namedItem("ID"));
    for (const fields of form.querySelectorAll("fieldset")) fields.disabled = fields.name !== `for-${timing}`;
    id.required = timing === "EVERY" || timing === "CRON";
    id.placeholder = id.required ? "required" : "optional";
    if (timing === "CRON") previewCron(form, preview);
  };
}
