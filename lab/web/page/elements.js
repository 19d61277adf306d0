// Building the page. Texts only ever become text nodes and attributes, never markup.

/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {Element} T
 * @param {T} made @param {Attributes} attributes @param {(Node | string)[]} children
 */
function filled(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** @param {string} tag @param {Attributes} attributes @param {(Node | string)[]} children */
export function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {(Node | string)[]} children */
export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * A text about a point.
 * @param {string} text @param {number} x @param {number} y
 */
export function label(text, x, y, anchor = "middle", /** @type {Attributes} */ more = {}) {
  const place = { x, y, "text-anchor": anchor, "dominant-baseline": "central" };
  return svg("text", { ...place, ...more }, text);
}

/**
 * The same, read upwards.
 * @param {string} text @param {number} x @param {number} y
 */
export function upright(text, x, y, anchor = "middle") {
  return label(text, x, y, anchor, { transform: `rotate(-90 ${x} ${y})` });
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {Element} parent @param {(Node | string)[]} children */
export function refill(parent, ...children) {
  parent.textContent = "";
  parent.append(...children);
}

/**
 * The class that colours a series or a class.
 * @param {number} index
 */
export function colour(index) {
  return `c${Math.abs(Math.round(index)) % 10}`;
}

/**
 * JSON has null for what is not finite.
 * @param {number | null} value
 */
export function figure(value, digits = 4) {
  if (value === null) return "–";
  if (Number.isInteger(value) && Math.abs(value) < 1e9) return value.toLocaleString("en");
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  return size < 1e-3 || size >= 1e9 ? rounded.toExponential() : String(rounded);
}

/**
 * The least and the largest that are finite.
 * @param {(number | null)[]} values
 */
export function extent(values) {
  let [least, most] = [Infinity, -Infinity];
  for (const value of values) {
    if (value !== null) [least, most] = [Math.min(least, value), Math.max(most, value)];
  }
  return least <= most ? [least, most] : [0, 0];
}
