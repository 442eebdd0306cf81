import { faint, getJson, html, searchBox, show, table } from "./dom.js";
import { durationOf, sizeOf } from "./format.js";

/**
 * @typedef {object} Row
 * @property {string} id
 * @property {string} name
 * @property {string} user
 * @property {string} queue
 * @property {string} state
 * @property {boolean} waits
 * @property {string} diagnostics
 * @property {import("./format.js").Amounts} used
 * @property {number} startedTime
 * @property {number} finishedTime
 */

/**
 * @param {Row[]} apps
 * @param {number} [count]
 */
export function applicationTable(apps, count) {
  const rows = apps.map((app) => [
    html(
      "div",
      {},
      html("a", { href: `#/apps/${app.id}`, class: "text" }, app.name.slice(0, 80) || app.id),
      faint(app.id),
    ),
    html(
      "div",
      {},
      html("span", { class: app.waits ? "waiting" : app.state }, app.waits ? "WAITING" : app.state),
      html("div", { class: "faint text" }, app.state === "SUCCEEDED" ? "" : app.diagnostics),
    ),
    app.user,
    app.queue,
    sizeOf(app.used),
    durationOf((app.finishedTime || Date.now()) - app.startedTime),
  ]);
  return table(["Name", "State", "User", "Queue", "Holds", "Time"], rows, count);
}

/**
 * @param {() => void} again
 * @returns {import("./dom.js").Page}
 */
export function applicationsPage(again) {
  const place = html("section");
  const search = searchBox("Name, id, user, queue, tag or state", again);
  async function refresh() {
    const found = await getJson(`/heddle/v1/apps?search=${encodeURIComponent(search.input.value)}`);
    show(place, applicationTable(found.apps, found.count));
  }
  return { body: [html("h1", {}, "Applications"), search.label, place], refresh };
}
