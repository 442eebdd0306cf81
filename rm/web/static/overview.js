import { applicationTable } from "./applications.js";
import { card, faint, getJson, html, show, svg } from "./dom.js";
import { amountOf, durationOf, nameOf } from "./format.js";

/** @typedef {{resource: string, points: [time: number, used: number, pending: number, total: number][]}} Series */

/** @param {Series} series */
function useChart({ resource, points }) {
  const [width, height] = [400, 110];
  const [start] = points[0];
  const [end, used, pending, total] = points[points.length - 1];
  const largest = Math.max(1, ...points.map((point) => point[3]));
  const top = 1.25 * largest;
  /** @param {(point: Series["points"][0]) => number} value */
  const line = (value) =>
    points
      .map(
        (point) =>
          `${((point[0] - start) / Math.max(end - start, 1)) * width},${height * (1 - Math.min(value(point) / top, 0.99))}`,
      )
      .join(" ");
  const summary = `${amountOf(resource, used)} of ${amountOf(resource, total)} in use`;
  const chart = svg(
    "svg",
    {
      class: "chart",
      viewBox: `0 0 ${width} ${height + 16}`,
      role: "img",
      "aria-label": `${nameOf(resource)}: ${summary}`,
    },
    svg("polyline", { class: "limit", points: line((point) => point[3]) }),
    svg("polyline", { class: "wanted", points: line((point) => point[1] + point[2]) }),
    svg("polygon", {
      class: "area",
      points: `0,${height} ${line((point) => point[1])} ${width},${height}`,
    }),
    svg("text", { x: 0, y: height + 14 }, `${durationOf(end - start)} ago`),
    svg("text", { x: width, y: height + 14, "text-anchor": "end" }, "now"),
  );
  const wanted =
    pending > 0
      ? html("span", { class: "waiting" }, `, ${amountOf(resource, pending)} more wanted`)
      : "";
  return card(nameOf(resource), faint(summary, wanted), chart);
}

/** @returns {import("./dom.js").Page} */
export function overviewPage() {
  const place = html("div");
  async function refresh() {
    const [{ clusterMetrics: counts }, history, found] = await Promise.all(
      ["/ws/v1/cluster/metrics", "/heddle/v1/history", "/heddle/v1/apps"].map(getJson),
    );
    /** @type {(title: string, figure: number, ...note: import("./dom.js").Content[]) => HTMLElement} */
    const tile = (title, figure, ...note) =>
      card(title, html("span", { class: "figure" }, figure), faint(...note));
    show(
      place,
      html(
        "div",
        { class: "row" },
        tile(
          "Nodes",
          counts.activeNodes,
          counts.unhealthyNodes,
          " unhealthy, ",
          counts.lostNodes,
          " lost",
        ),
        tile("Applications running", counts.appsRunning, counts.appsPending, " waiting to start"),
        tile("Containers", counts.containersAllocated, counts.containersPending, " wanted"),
        tile(
          "Applications finished",
          counts.appsCompleted,
          counts.appsFailed,
          " failed, ",
          counts.appsKilled,
          " killed",
        ),
      ),
      html("div", { class: "row" }, ...history.map(useChart)),
      card("Applications", applicationTable(found.apps.slice(0, 8))),
    );
  }
  return { body: [html("h1", {}, "Overview"), place], refresh };
}
