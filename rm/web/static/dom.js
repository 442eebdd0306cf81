// Users' text reaches a page only through these functions, and so only as text.

/** @typedef {Node | string | number} Content */
/** @typedef {Record<string, string | number>} Attributes */
/** @typedef {{body: Content[], refresh: () => Promise<void>}} Page */

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes
 * @param {Content[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children)
    element.append(typeof child === "number" ? child.toLocaleString("en") : child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Content[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Content[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Replaces what a place shows, and keeps the keyboard on the same link.
 * @param {Element} place
 * @param {Content[]} children
 */
export function show(place, ...children) {
  const fresh = html("div", {}, ...children);
  if (fresh.innerHTML === place.innerHTML) return;
  const focused = place.contains(document.activeElement)
    ? document.activeElement?.getAttribute("href")
    : null;
  place.replaceChildren(...fresh.childNodes);
  if (focused)
    [...place.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus();
}

/**
 * @param {string} title
 * @param {Content[]} children
 */
export function card(title, ...children) {
  return html("section", {}, html("h2", {}, title), ...children);
}

/** @param {Content[]} children */
export function faint(...children) {
  return html("div", { class: "faint" }, ...children);
}

/**
 * @param {string[]} heads
 * @param {Content[][]} rows
 * @param {number} count How many there are, if that is more than it shows.
 */
export function table(heads, rows, count = rows.length) {
  if (rows.length === 0) return faint("None.");
  const head = html("tr", {}, ...heads.map((text) => html("th", { scope: "col" }, text)));
  const body = rows.map((row) => html("tr", {}, ...row.map((cell) => html("td", {}, cell))));
  const more =
    count > rows.length
      ? [faint("The first ", rows.length, " of ", count, ". Search for the others.")]
      : [];
  return html(
    "div",
    {},
    html("table", {}, html("thead", {}, head), html("tbody", {}, ...body)),
    ...more,
  );
}

/**
 * @param {string} label
 * @param {() => void} onChange
 */
export function searchBox(label, onChange) {
  const input = html("input", { type: "search", placeholder: label, "aria-keyshortcuts": "/" });
  input.addEventListener("input", onChange);
  return { input, label: html("label", {}, "Search", input) };
}

/** @param {string} path */
export async function get(path) {
  const response = await fetch(path);
  if (!response.ok) throw new Error((await response.json()).RemoteException.message);
  return response;
}

/**
 * @param {string} path
 * @returns {Promise<any>}
 */
export async function getJson(path) {
  return (await get(path)).json();
}
