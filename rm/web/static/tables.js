// The pages that are one table.

import { faint, getJson, html, show, table } from "./dom.js";
import { GPU, MEMORY, amountOf, sizeOf, timeOf } from "./format.js";

/**
 * @param {string} title
 * @param {string} note
 * @param {string} path
 * @param {Record<string, (row: any) => import("./dom.js").Content>} columns
 * @returns {import("./dom.js").Page}
 */
function tablePage(title, note, path, columns) {
  const place = html("section");
  async function refresh() {
    /** @type {unknown[]} */
    const rows = await getJson(path);
    show(
      place,
      table(
        Object.keys(columns),
        rows.map((row) => Object.values(columns).map((cell) => cell(row))),
      ),
    );
  }
  return { body: [html("h1", {}, title), place, faint(note)], refresh };
}

export function usagePage() {
  /** @param {number} seconds */
  const hours = (seconds = 0) =>
    (seconds / 3600).toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
  return tablePage("Usage", "Since the resource manager became active.", "/heddle/v1/usage", {
    User: (row) => row.user,
    Queue: (row) => row.queue,
    Applications: (row) => row.applications,
    "Holds now": (row) => sizeOf(row.used),
    "GiB hours": (row) => hours(row.seconds[MEMORY] / 1024),
    "Vcore hours": (row) => hours(row.seconds.vcores),
    "GPU hours": (row) => hours(row.seconds[GPU]),
  });
}

export function subClustersPage() {
  return tablePage(
    "Sub-clusters",
    "The members of the federation, if this cluster is in one.",
    "/heddle/v1/subclusters",
    {
      Id: (row) => row.subClusterId,
      State: (row) => html("span", { class: row.state }, row.state),
      Nodes: (row) => row.activeNodes,
      "Free memory": (row) => amountOf(MEMORY, row.availableMB),
      "Last heard": (row) => timeOf(row.lastHeartBeat),
      Addresses: (row) => row.clientRMServiceAddress,
    },
  );
}
