// Ties the views together: the tabs, the search and the selection.
import { aboutView } from "./about.js";
import { isTimed } from "./describe.js";
import { detailsOf } from "./details.js";
import { bindKeys, button, byId, hideTip } from "./dom.js";
import { Flame } from "./flame.js";
import { counted, formatCount, formatTime, shortName } from "./format.js";
import { functionsView, marksView, slowestView } from "./lists.js";
import { Paths } from "./paths.js";
import { NO_LATENCY } from "./slices.js";
import { Timeline } from "./timeline.js";

/** @typedef {import("./data.js").Entry} Entry */
/** @typedef {import("./data.js").Place} Place */
/** @typedef {{root: HTMLElement, focus: HTMLElement, refresh: () => void}} View */

/**
 * A test for names and values. Throws for a bad regular expression.
 * @param {string} query
 */
function compileSearch(query) {
  const isPattern = /^\/.+\/$/.test(query);
  return new RegExp(isPattern ? query.slice(1, -1) : query.replace(/\W/g, "\\$&"), "i");
}

export class App {
  /** @param {import("./data.js").Data} data */
  constructor(data) {
    this.data = data;
    this.paths = new Paths(data);
    /** @type {Entry | null} */
    this.entry = null;
    /** @type {Place | null} */
    this.place = null;
    this.searching = false;
    /** Counts the changes of the search. */
    this.searches = 0;
    /** @type {import("./data.js").SlowCall[]} Those whose values match the search. */
    this.foundCalls = [];
    /** @type {Map<Place, {entry: Entry, time: number}>} */
    this.causes = new Map();
    this.timeline = new Timeline(this);
    /** @type {[string, string, View][]} */
    const views = [
      ["timeline", "Timeline", this.timeline],
      ["flame", "Flame graph", new Flame(this)],
      ["functions", "Functions", functionsView(this)],
      ["slowest", "Slowest calls", slowestView(this)],
      ["marks", "Marks and spans", marksView(this)],
      ["trace", "Trace", aboutView(data)],
    ];
    this.tabs = views.filter(([name]) => name !== "marks" || data.legend.length)
      .map(([name, title, view], index) => ({ name, view,
        tab: button({ role: "tab", id: `tab-${name}`, title: `${title} (${index + 1})` },
          () => this.show(name), title) }));
    this.current = this.tabs[0];
    for (const { tab, view } of this.tabs) {
      view.root.setAttribute("role", "tabpanel");
      view.root.setAttribute("aria-labelledby", tab.id);
      byId("tabs").append(tab);
      byId("views").append(view.root);
    }
    this.bindKeyboard();
  }

  bindKeyboard() {
    const input = /** @type {HTMLInputElement} */ (byId("search"));
    const clearSearch = () => this.search(input.value = "");
    /** @param {number} direction */
    const nextTab = (direction) => () => {
      const { tabs } = this;
      this.show(tabs[(tabs.indexOf(this.current) + direction + tabs.length) % tabs.length].name);
      this.current.tab.focus();
    };
    input.addEventListener("input", () => this.search(input.value));
    bindKeys(input, {
      Enter: () => this.current.view.focus.focus(),
      Escape: () => {
        clearSearch();
        this.current.view.focus.focus();
      },
    });
    bindKeys(byId("tabs"), { ArrowLeft: nextTab(-1), ArrowRight: nextTab(1) });
    bindKeys(document.body, {
      ...Object.fromEntries(this.tabs.map(({ name }, i) => [i + 1, () => this.show(name)])),
      "/": () => input.select(),
      Escape: () => this.entry ? this.select(null) : clearSearch(),
    });
  }

  /**
   * An unknown name shows the first view that has something in it.
   * @param {string} name
   */
  show(name) {
    const timeless = this.data.ran.length > 0 && !this.data.slices.start.length;
    this.current = this.tabs.find((tab) => tab.name === name) || this.tabs[Number(timeless)];
    for (const { tab, view } of this.tabs) {
      view.root.hidden = view !== this.current.view;
      tab.setAttribute("aria-selected", `${!view.root.hidden}`);
      tab.tabIndex = view.root.hidden ? -1 : 0;
    }
    hideTip();
    this.current.view.refresh();
    this.current.view.focus.focus();
  }

  /** @param {string} query */
  search(query) {
    const { ran, legend, valued, slices } = this.data, entries = [...ran, ...legend];
    let pattern = /./;
    try {
      pattern = compileSearch(query);
    } catch (error) {
      byId("found").textContent = "Not a regular expression";
      return;
    }
    for (const entry of entries) {
      entry.matched = pattern.test(entry.name) || pattern.test(entry.file.replace(/.*\//, ""));
    }
    this.searching = query !== "";
    this.searches++;
    const found = entries.filter((entry) => entry.matched).length;
    this.foundCalls = valued.filter(({ values = "" }) => query && pattern.test(values));
    slices.found = new Set(this.foundCalls.map((call) => call.slice));
    const calls = this.foundCalls.length ? `, ${counted(this.foundCalls.length, "call")}` : "";
    byId("found").textContent =
      query && `${formatCount(found)} of ${formatCount(entries.length)}${calls}`;
    this.current.view.refresh();
  }

  /**
   * @param {Entry | null} entry @param {Place | null} place
   * @param {[string, string][]} pathFacts of a node in the flame graph
   */
  select(entry, place = null, pathFacts = []) {
    const panel = byId("details"), hadFocus = panel.contains(document.activeElement);
    this.entry = entry;
    this.place = place;
    const sections = detailsOf(this, pathFacts);
    panel.replaceChildren(...sections);
    panel.hidden = !sections.length;
    panel.scrollTop = 0;
    if (hadFocus) this.current.view.focus.focus();
    byId("spoken").textContent =
      entry && `${shortName(entry)}, ${formatTime(place ? place.busy : entry.total)}`;
    this.current.view.refresh();
  }

  /** @param {Place} place */
  jump(place) {
    this.show("timeline");
    this.timeline.jump(place);
  }

  /**
   * An entry's slowest calls or, if none are listed, the longest that the timeline kept.
   * @param {Entry} entry @returns {Place[]}
   */
  slowestOf(entry) {
    if (entry.slowest.length) return entry.slowest;
    const isFunction = entry.kind === "function";
    const lanes = this.data.lanes.filter((lane) => (lane.kind === "calls") === isFunction);
    return this.data.slices.longest(lanes, entry, isTimed(entry) ? NO_LATENCY : 0);
  }

  /**
   * The function with the most self time in a call, if its detail was kept.
   * @param {Place} call
   */
  causeOf(call) {
    if (call.slice >= 0 && !this.causes.has(call)) {
      this.causes.set(call, this.data.slices.breakdown(call).shares[0]);
    }
    return this.causes.get(call) || null;
  }
}
