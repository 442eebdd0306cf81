import { applicationPage } from "./application.js";
import { applicationsPage } from "./applications.js";
import { html } from "./dom.js";
import { nodesPage } from "./nodes.js";
import { overviewPage } from "./overview.js";
import { queuesPage } from "./queues.js";
import { subClustersPage, usagePage } from "./tables.js";

const REFRESH_MILLIS = 2000;
const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const trouble = /** @type {HTMLElement} */ (document.querySelector("#trouble"));

/** @type {Record<string, (again: () => void) => import("./dom.js").Page>} */
const PAGES = {
  apps: applicationsPage,
  queues: queuesPage,
  nodes: nodesPage,
  usage: usagePage,
  subclusters: subClustersPage,
};

let stop = () => {};

/**
 * Refreshes one page, one request at a time, and less often the longer that takes.
 * @param {(again: () => void) => import("./dom.js").Page} make
 */
function run(make) {
  let timer = 0;
  let busy = false;
  let wanted = false;
  let stopped = false;
  async function refresh() {
    wanted = busy;
    if (busy || stopped) return;
    clearTimeout(timer);
    busy = true;
    const start = performance.now();
    const failure = document.hidden
      ? null
      : await page.refresh().then(
          () => null,
          (error) => error,
        );
    busy = false;
    if (stopped) return;
    trouble.hidden = !failure;
    trouble.textContent = failure?.message ?? "";
    timer = setTimeout(refresh, wanted ? 0 : REFRESH_MILLIS + 5 * (performance.now() - start));
  }
  const page = make(refresh);
  main.replaceChildren(...html("div", {}, ...page.body).childNodes);
  refresh();
  return () => {
    stopped = true;
  };
}

function navigate() {
  const [, name = "", id] = location.hash.split("/");
  for (const link of document.querySelectorAll("nav a"))
    link.ariaCurrent = link.getAttribute("href") === `#/${name}` ? "page" : null;
  stop();
  const listed = Object.hasOwn(PAGES, name) ? PAGES[name] : overviewPage;
  stop = run(name === "apps" && id ? (again) => applicationPage(id, again) : listed);
  document.title = `${main.querySelector("h1")?.textContent} – Heddle`;
}

addEventListener("hashchange", () => {
  navigate();
  main.focus({ preventScroll: true });
});
addEventListener("keydown", (event) => {
  const search = main.querySelector("input");
  if (event.key !== "/" || !search || event.target === search) return;
  event.preventDefault();
  search.focus();
});
navigate();
