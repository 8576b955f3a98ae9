// Dialogs, and the line that says how an action went.
import { Refusal } from "./api.js";
import { find, h } from "./dom.js";
import { refresh } from "./route.js";

let toastTimer = 0;

/**
 * @param {string} text
 * @param {boolean} [failed]
 */
export function toast(text, failed = false) {
  find("#toast").replaceChildren(h("p", { class: failed && "alarm" }, text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => find("#toast").replaceChildren(), failed ? 12000 : 5000);
}

/** @param {unknown} error */
export const explain = (error) =>
  error instanceof Refusal ? error.message : "The server did not answer. A change may or may not have been made.";

/**
 * The server names an option by its keyword, and the form by its field's label. What is in quotes was typed.
 * A field with another name has the keyword in `data-keyword`.
 * @param {string} message
 * @param {HTMLFormElement} form
 */
export const withLabels = (message, form) =>
  message.replace(/'.*'|".*"|\b[A-Z]{2,}\b/g, (word) => {
    const fields = [...form.querySelectorAll("input, option")].filter((each) => (each.getAttribute("data-keyword") ?? each.getAttribute("name")) === word);
    const field = fields.find((each) => each.matches(":enabled")) ?? fields[0];
    return field ? `“${(field instanceof HTMLInputElement ? field.labels?.[0] : field)?.textContent}”` : word;
  });

/**
 * Opens a form, which stays open until `submit` has succeeded and said what it did.
 * @param {{title: string, verb: string, destroys?: boolean, submit: (form: HTMLFormElement) => Promise<string>}} terms
 * @param {import("./dom.js").Child[]} content
 */
export function openDialog({ title, verb, destroys = false, submit }, ...content) {
  const problem = h("p.problem", { role: "alert" });
  const go = h("button", { class: destroys ? "danger" : "primary" }, verb);
  const back = h("button", { type: "button", autofocus: destroys, onclick: () => dialog.close() }, "Back");
  const form = /** @type {HTMLFormElement} */ (
    h("form", { onsubmit }, h("h2", { id: "dialog-title" }, title), ...content,
      h("div.foot", {}, problem, h("div.buttons", {}, back, go)))
  );
  const dialog = /** @type {HTMLDialogElement} */ (h("dialog", { "aria-labelledby": "dialog-title" }, form));

  /** @param {boolean} busy */
  function setBusy(busy) {
    // A disabled button would lose the focus.
    go.ariaDisabled = String(busy);
    go.textContent = busy ? "Working…" : verb;
  }

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (go.ariaDisabled === "true") return;
    setBusy(true);
    try {
      toast(await submit(form));
      dialog.close();
      refresh();
    } catch (error) {
      problem.textContent = withLabels(explain(error), form);
      if (!dialog.open) toast(`${verb}: ${problem.textContent}`, true);
    }
    setBusy(false);
  }

  // The second click of the two that opened the dialog may land on its button, and must not confirm.
  go.onclick = (event) => event.detail < 2;
  dialog.oninput = () => problem.replaceChildren();
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
  return form;
}
