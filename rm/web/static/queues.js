import { faint, getJson, html, searchBox, show, svg, table } from "./dom.js";
import { sizeOf } from "./format.js";

/** @typedef {import("./format.js").Amounts} Amounts */
/** @typedef {{path: string, label: string, state: string, applications: number, guarantee: Amounts, cap: Amounts, used: Amounts}} Queue */

/**
 * @param {Queue} queue
 * @param {Amounts} whole
 */
function shareBar(queue, whole) {
  /** @param {Amounts} amounts */
  const part = (amounts) =>
    Math.min(
      1,
      Math.max(
        0,
        ...Object.keys(whole).map((type) => (whole[type] > 0 ? amounts[type] / whole[type] : 0)),
      ),
    );
  const [used, guarantee, cap] = [queue.used, queue.guarantee, queue.cap].map(part);
  const words = `Uses ${Math.round(100 * used)}%, with a guarantee of ${Math.round(100 * guarantee)}% and a cap of ${Math.round(100 * cap)}%`;
  return svg(
    "svg",
    { width: 262, height: 18, role: "img", "aria-label": words },
    svg("title", {}, words),
    svg("rect", { class: "track", y: 4, width: 260 * cap, height: 10, rx: 2 }),
    svg("rect", { class: "use", y: 4, width: 260 * used, height: 10, rx: 2 }),
    svg("rect", { class: "mark", x: 260 * guarantee, width: 2, height: 18 }),
  );
}

/**
 * @param {() => void} again
 * @returns {import("./dom.js").Page}
 */
export function queuesPage(again) {
  const place = html("section");
  const search = searchBox("Queue or label", again);
  async function refresh() {
    /** @type {Queue[]} */
    const all = await getJson("/heddle/v1/queues");
    const wholes = new Map(
      all.filter((queue) => queue.path === "root").map((queue) => [queue.label, queue.cap]),
    );
    const text = search.input.value.toLowerCase();
    const found = all.filter((queue) =>
      `${queue.path} ${queue.label}`.toLowerCase().includes(text),
    );
    const rows = found.slice(0, 300).map((queue) => {
      const names = queue.path.split(".");
      const name = text ? queue.path : "\u2003".repeat(names.length - 1) + names[names.length - 1];
      const notes = [
        queue.label && `label ${queue.label}`,
        queue.state !== "Open" && queue.state,
      ].filter(Boolean);
      return [
        html("div", {}, name, faint(notes.join(", "))),
        shareBar(queue, wholes.get(queue.label) ?? {}),
        sizeOf(queue.used),
        sizeOf(queue.guarantee),
        sizeOf(queue.cap),
        queue.applications,
      ];
    });
    show(
      place,
      table(["Queue", "Share", "Use", "Guarantee", "Cap", "Applications"], rows, found.length),
      faint(
        "The bar is the use of the scarcest resource, the mark the guarantee, and the track the cap.",
      ),
    );
  }
  return { body: [html("h1", {}, "Queues"), search.label, place], refresh };
}
