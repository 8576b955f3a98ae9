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
  let busy = false;

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (busy) return;
    busy = true;
    try {
      toast(await submit(form));
      dialog.close();
      refresh();
    } catch (error) {
      problem.textContent = explain(error);
    }
    busy = false;
  }

  // The second click of the two that opened the dialog may land on its button, and must not confirm.
  go.onclick = (event) => event.detail < 2;
  dialog.oninput = () => problem.replaceChildren();
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
  return form;
}
