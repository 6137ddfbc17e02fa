// Builds elements. Strings only ever become text nodes or attribute values, so users' text stays text.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

/** @param {Child[]} children */
export const present = (children) =>
  children.filter((child) => typeof child === "string" || child instanceof Node);

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value != null) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...present(children));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export const el = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/**
 * A user's text, whose direction must not reorder what is around it.
 * @param {string} text
 */
export const named = (text) => el("bdi", {}, text || "(no name)");

/** @param {Child[]} children */
export const group = (...children) => el("span", {}, ...children);

/** @param {Child[]} children */
export const aside = (...children) => el("span", { class: "aside" }, ...children);

/** @param {Child[]} children */
export const below = (...children) => el("span", { class: "aside below" }, ...children);
