// Ties the views together: the tabs, the search and the selection.
import { aboutView } from "./about.js";
import { Address } from "./address.js";
import { formatBusy, isTimed, marksOf } from "./text/describe.js";
import { detailsOf } from "./details.js";
import { bindKeys, button, byId, hideTip } from "./dom.js";
import { Flame } from "./flame.js";
import { counted, formatCount, formatTime } from "./text/format.js";
import { functionsView, marksView, slowestView } from "./lists.js";
import { shortName } from "./text/names.js";
import { Paths } from "./data/paths.js";
import { Search } from "./search.js";
import { NO_LATENCY } from "./data/slices.js";
import { Timeline } from "./timeline/timeline.js";

/** @typedef {import("./data/data.js").Entry} Entry */
/** @typedef {import("./data/data.js").Place} Place */
/** @typedef {{root: HTMLElement, focus: HTMLElement, refresh: () => void}} View */

export class App {
  /** @param {import("./data/data.js").Data} data */
  constructor(data) {
    this.data = data;
    this.paths = new Paths(data);
    /** @type {Entry | null} */
    this.entry = null;
    /** @type {Place | null} */
    this.place = null;
    this.query = "";
    this.searching = false;
    /** Counts the changes of the search. */
    this.searches = 0;
    /** @type {import("./data/data.js").SlowCall[]} Those whose values or marks match the search. */
    this.foundCalls = [];
    this.address = new Address(this);
    this.timeline = new Timeline(this);
    this.flame = new Flame(this);
    /** @type {[string, string, View][]} */
    const views = [
      ["timeline", "Timeline", this.timeline],
      ["flame", "Flame graph", this.flame],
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
    const clearSearch = () => this.search("");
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
    // A click on a view's controls leaves the keys with the view. A key has a `detail` of 0.
    byId("views").addEventListener("click", ({ target, detail }) => {
      const isControl = target instanceof Element &&
        target.closest(".toolbar :is(button, label), .ruler");
      if (isControl && detail) setTimeout(() => this.current.view.focus.focus());
    });
    bindKeys(byId("tabs"), { ArrowLeft: nextTab(-1), ArrowRight: nextTab(1) });
    bindKeys(document.body, {
      ...Object.fromEntries(this.tabs.map(({ name }, i) => [i + 1, () => this.show(name)])),
      "/": () => input.select(),
      Escape: () => this.entry ? this.select(null) : clearSearch(),
    });
  }

  /** @param {string} name */
  show(name) {
    if (name !== this.current.name) this.address.leave();
    this.display(name);
  }

  /**
   * Leaves no step in the history. An unknown name shows the first view that has something in it.
   * @param {string} name
   */
  display(name) {
    const timeless = this.data.ran.length > 0 && !this.data.slices.start.length;
    this.current = this.tabs.find((tab) => tab.name === name) || this.tabs[Number(timeless)];
    for (const { tab, view } of this.tabs) {
      view.root.hidden = view !== this.current.view;
      tab.setAttribute("aria-selected", `${!view.root.hidden}`);
      tab.tabIndex = view.root.hidden ? -1 : 0;
    }
    hideTip();
    this.refresh();
    this.current.view.focus.focus();
  }

  refresh() {
    this.current.view.refresh();
    this.address.changed();
  }

  /** @param {string} query */
  search(query) {
    const { data } = this, entries = [...data.ran, ...data.legend], search = new Search(query);
    /** @type {HTMLInputElement} */ (byId("search")).value = this.query = query;
    this.searching = query !== "";
    this.searches++;
    for (const entry of [...data.functions, ...data.legend]) {
      entry.matched = !query || search.matches(entry);
    }
    const found = entries.filter((entry) => entry.matched).length;
    this.foundCalls = !query ? [] : [...new Set([
      ...data.valued.filter(({ values = "" }) => search.matchesText(values)),
      ...data.slowest.filter((call) =>
        call.why && marksOf(data, call).some(({ text }) => search.matchesText(text)))])];
    data.slices.found = new Set(this.foundCalls.map((call) => call.slice));
    const calls = this.foundCalls.length ? `, ${counted(this.foundCalls.length, "call")}` : "";
    byId("found").textContent = search.isBroken && !found && !calls ? "Not a regular expression"
      : query && `${formatCount(found)} of ${formatCount(entries.length)}${calls}`;
    this.refresh();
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
      entry && `${shortName(entry)}, ${place ? formatBusy(place) : formatTime(entry.total)}`;
    this.refresh();
  }

  /**
   * Selects what a link in the details names.
   * @param {Entry} entry
   */
  follow(entry) {
    this.address.leave();
    this.select(entry);
  }

  /** @param {Place} place */
  jump(place) {
    this.address.leave();
    this.display("timeline");
    this.timeline.jump(place);
  }

  /** @param {import("./timeline/axis.js").Stretch} stretch */
  jumpToRange(stretch) {
    this.address.leave();
    this.display("timeline");
    this.timeline.frame(stretch);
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
}
