// Builds elements, and brings the page up to date without disturbing focus or selection.
// Strings only ever become text nodes and attribute values, never markup.

/** @typedef {Node | string | number | false | null | undefined} Part */
/** @typedef {Part | (Part | Part[])[]} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

const SVG_TAGS = ["svg", "path", "line", "circle", "text", "title"];
const HANDLERS = ["onclick", "onsubmit", "oninput", "onpointermove", "onpointerleave"];

/**
 * @param {string} name a tag, with any classes after dots
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = SVG_TAGS.includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") Reflect.set(element, key, value);
    else if (value !== false && value !== undefined) element.setAttribute(key, value === true ? "" : String(value));
  }
  if (classes.length) element.classList.add(...classes);
  for (const child of children.flat(2)) {
    if (child || child === 0) element.append(child instanceof Node ? child : String(child));
  }
  return element;
}

/** @param {Node} node */
const identity = (node) => `${node.nodeName} ${node instanceof Element ? node.getAttribute("data-key") : ""}`;

/**
 * @param {Node} node
 * @param {Node} model
 */
function update(node, model) {
  if (!(node instanceof Element && model instanceof Element)) {
    if (node.nodeValue !== model.nodeValue) node.nodeValue = model.nodeValue;
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (!model.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  for (const name of HANDLERS) Reflect.set(node, name, Reflect.get(model, name));
  patch(node, [...model.childNodes]);
}

/**
 * Keeps the row that is under the pointer in its place, for as long as it is listed.
 * @param {Element} parent
 * @param {Node[]} nodes
 */
function pinPointedRow(parent, nodes) {
  const place = [...parent.children].findIndex((row) => row.matches(":hover"));
  const index = nodes.indexOf(parent.children[place]);
  if (index >= 0) nodes.splice(place, 0, ...nodes.splice(index, 1));
}

/**
 * Makes the children like the models. An element is only ever reused for the same `data-key`, so
 * a button that has the focus never comes to stand for another job.
 * @param {Element} parent
 * @param {Node[]} models
 */
export function patch(parent, models) {
  const unused = [...parent.childNodes];
  const nodes = models.map((model) => {
    const index = unused.findIndex((node) => identity(node) === identity(model));
    const [node] = index < 0 ? [] : unused.splice(index, 1);
    if (node) update(node, model);
    return node ?? model;
  });
  // On a touch screen, :hover stays on the row that was last tapped.
  if (parent.nodeName === "TBODY" && !matchMedia("(pointer: coarse)").matches) pinPointedRow(parent, nodes);
  unused.forEach((node) => node.remove());
  nodes.forEach((node, i) => {
    // A node that is moved loses the focus, so those before it make way, and are put back later.
    while (parent.childNodes[i] !== node && node.contains(document.activeElement)) parent.childNodes[i].remove();
    if (parent.childNodes[i] !== node) parent.insertBefore(node, parent.childNodes[i] ?? null);
  });
}

/** @param {string} selector */
export const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/**
 * @param {HTMLFormElement} form
 * @param {string} name
 */
export const valueIn = (form, name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name)).value;
