import { card, faint, getJson, html, searchBox, show, svg, table } from "./dom.js";
import { GPU, MEMORY, amountOf, nameOf } from "./format.js";

/** @typedef {import("./format.js").Amounts} Amounts */
/** @typedef {{id: string, rack: string, label: string, state: string, health: string, containers: number, used: Amounts, total: Amounts}} Machine */

const MAP_WIDTH = 1200;

/** @param {number} count */
function cellFor(count) {
  const side = Math.max(4, Math.min(48, Math.floor(Math.sqrt((MAP_WIDTH * 480) / count))));
  return { side, columns: Math.floor(MAP_WIDTH / side) };
}

/**
 * A square for each node, filled as far as it is in use. A canvas keeps this quick for any number.
 * @param {HTMLCanvasElement} canvas
 * @param {Machine[]} nodes
 * @param {string} resource
 */
function drawMap(canvas, nodes, resource) {
  const { side, columns } = cellFor(nodes.length);
  canvas.width = 2 * MAP_WIDTH;
  canvas.height = 2 * side * Math.ceil(nodes.length / columns);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const [idle, use, draining, bad] = ["--line", "--use", "--wait", "--bad"].map((name) =>
    getComputedStyle(canvas).getPropertyValue(name),
  );
  const size = side - Math.ceil(side / 10);
  pen.scale(2, 2);
  nodes.forEach((node, index) => {
    const [x, y] = [(index % columns) * side, Math.floor(index / columns) * side];
    const filled = size * Math.min(1, node.used[resource] / node.total[resource] || 0);
    pen.globalAlpha = node.total[resource] > 0 ? 1 : 0.3;
    pen.fillStyle =
      node.state === "RUNNING" ? idle : ["LOST", "UNHEALTHY"].includes(node.state) ? bad : draining;
    pen.fillRect(x, y, size, size);
    pen.fillStyle = use;
    pen.fillRect(x, y + size - filled, size, filled);
  });
}

/** @param {Machine} node */
function gpusOf(node) {
  const [used, total] = [node.used[GPU] ?? 0, node.total[GPU] ?? 0];
  if (total === 0 || total > 16) return total ? `${used} of ${total}` : "–";
  const boxes = Array.from({ length: total }, (_, index) =>
    svg("rect", {
      class: index < used ? "use" : "track",
      x: 13 * index,
      y: 3,
      width: 10,
      height: 10,
      rx: 2,
    }),
  );
  return svg(
    "svg",
    { width: 13 * total, height: 14, role: "img", "aria-label": `${used} of ${total} GPUs in use` },
    ...boxes,
  );
}

/**
 * @param {() => void} again
 * @returns {import("./dom.js").Page}
 */
export function nodesPage(again) {
  /** @type {Machine[]} */
  let all = [];
  /** @type {Machine[]} */
  let found = [];
  const place = html("section");
  const canvas = html("canvas", {
    role: "img",
    "aria-label": "A map of the nodes, which the table lists",
  });
  const resource = html("select");
  const search = searchBox("Host, rack, label or state", draw);

  function draw() {
    const text = search.input.value.toLowerCase();
    found = all.filter((node) =>
      `${node.id} ${node.rack} ${node.label} ${node.state}`.toLowerCase().includes(text),
    );
    drawMap(canvas, found, resource.value);
    /** @type {(node: Machine, type: string) => string} */
    const part = (node, type) =>
      `${amountOf(type, node.used[type])} of ${amountOf(type, node.total[type])}`;
    const rows = found
      .slice(0, 100)
      .map((node) => [
        node.id,
        html("div", { class: node.state }, node.state, faint(node.health)),
        node.rack,
        node.label,
        node.containers,
        part(node, MEMORY),
        part(node, "vcores"),
        gpusOf(node),
      ]);
    show(
      place,
      table(
        ["Node", "State", "Rack", "Label", "Containers", "Memory", "Vcores", "GPUs"],
        rows,
        found.length,
      ),
    );
  }

  async function refresh() {
    const order = new Intl.Collator("en", { numeric: true });
    all = await getJson("/heddle/v1/nodes");
    all.sort((a, b) => order.compare(a.rack, b.rack) || order.compare(a.id, b.id));
    if (resource.length === 0)
      resource.append(
        ...Object.keys(all[0]?.total ?? {}).map((type) =>
          html("option", { value: type }, nameOf(type)),
        ),
      );
    draw();
  }

  canvas.addEventListener("mousemove", (event) => {
    const { side, columns } = cellFor(found.length);
    const cell = (side * canvas.clientWidth) / MAP_WIDTH;
    canvas.title =
      found[Math.floor(event.offsetY / cell) * columns + Math.floor(event.offsetX / cell)]?.id ??
      "";
  });
  resource.addEventListener("change", again);
  const legend = faint(
    "By rack. Blue is in use, amber is drained or has left, and red is unhealthy or lost.",
  );
  return {
    body: [
      html("h1", {}, "Nodes"),
      search.label,
      html("label", {}, "Show", resource),
      card("Map", canvas, legend),
      place,
    ],
    refresh,
  };
}
