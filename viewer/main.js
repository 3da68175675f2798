// Starts the page, and fills in what stands above the views.
import { App } from "./app.js";
import { loadData } from "./data/data.js";
import { bindKeys, button, byId, element, factList } from "./dom.js";
import { baseName, formatCount, formatTime } from "./text/format.js";
import { readPalette } from "./paint.js";

/** @param {App} app */
function fillHeader({ data: { packed, ran, threads }, timeline: { axis, tracks } }) {
  const [first] = packed.traces;
  const command = first.processes.length ? first.processes[0].command : "";
  const paths = packed.traces.map((trace) => baseName(trace.path)).join(", ");
  const title = (packed.traces.length === 1 && command) || paths;
  document.title = `${title} · Fluoro`;
  const read = title === paths ? packed.options : [paths, ...packed.options];
  byId("title").replaceChildren(title, element("small", {}, read.join(" ")));
  byId("totals").append(...factList([
    ["Calls", formatCount(ran.reduce((sum, entry) => sum + entry.calls, 0)) +
      (ran.some((entry) => entry.partial) ? "*" : "")],
    ["Functions", formatCount(ran.length)],
    ["Threads", formatCount(threads.length)],
    ["Length", tracks.all.length > 0 && formatTime(axis.last - axis.first)],
  ]).children);
}

/** @param {App} app */
function fillNotice(app) {
  const { warnings, traces } = app.data.packed;
  const failed = traces.flatMap((trace) => trace.processes).filter((process) => process.failed);
  const notes = [...warnings, ...failed.map(({ pid, ending }) => `process ${pid} ${ending}`)];
  if (!notes.length) return;
  byId("notice").hidden = false;
  byId("notice").append(element("b", {}, "Warning"), element("span", {}, notes[0]),
    button("", () => app.show("trace"),
      notes.length > 1 ? `All ${formatCount(notes.length)}` : "Details"));
}

/** @param {App} app */
function bindButtons(app) {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const { style } = document.documentElement;
  const repaint = () => {
    readPalette();
    app.current.view.refresh();
  };
  const switchTheme = () => {
    const dark = style.colorScheme ? style.colorScheme === "dark" : prefersDark.matches;
    style.colorScheme = dark ? "light" : "dark";
    repaint();
  };
  const showKeys = () => /** @type {HTMLDialogElement} */ (byId("keys")).showModal();
  prefersDark.addEventListener("change", repaint);
  byId("theme").addEventListener("click", switchTheme);
  byId("help").addEventListener("click", showKeys);
  bindKeys(document.body, { t: switchTheme, "?": showKeys });
}

async function startPage() {
  const source = byId("data");
  const data = await loadData(source.textContent || "");
  source.remove();
  readPalette();
  const app = new App(data);
  fillHeader(app);
  fillNotice(app);
  bindButtons(app);
  document.body.dataset.state = "ready";
  app.address.restore();
  // Runs after the frame in which the view is first drawn.
  requestAnimationFrame(() => setTimeout(() => performance.mark("usable")));
}

startPage().catch((error) => {
  document.body.dataset.state = "failed";
  byId("status").textContent =
    `This page is damaged, or the browser is older than 2024 (${error.message}).`;
});
