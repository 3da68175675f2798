// The side panel: what is selected or, if nothing is, where to start.
import { describePlace, formatStart, isLatency, isTimed, markText, marksOf,
  nameLine } from "./describe.js";
import { button, element, factList, present } from "./dom.js";
import { baseName, counted, formatCount, formatRatio, formatShare, formatTime, laneName,
  shortName } from "./format.js";
import { histogramFigure } from "./histogram.js";
import { swatch } from "./paint.js";

/** @typedef {import("./app.js").App} App */
/** @typedef {import("./data.js").Entry} Entry */
/** @typedef {import("./data.js").Place} Place */
/** @typedef {import("./dom.js").Child} Child */

/**
 * Nothing if it would be empty.
 * @param {string} title @param {Child[]} children
 */
function panelSection(title, ...children) {
  return children.some(Boolean) && element("section", {}, element("h3", {}, title), ...children);
}

/** @param {App} app @param {{entry: Entry, time: number}[]} shares @param {number} whole */
function shareRows(app, shares, whole) {
  return shares.map(({ entry, time }) => {
    const row = button("item share", () => app.select(entry), nameLine(entry, false),
      element("span", "number", formatTime(time)),
      element("span", "number dim", formatShare(time, whole)));
    row.style.setProperty("--share", `${whole ? 100 * time / whole : 0}%`);
    return row;
  });
}

/** @param {string} where @param {import("./states.js").Samples | undefined} samples */
function sampleSection(where, samples) {
  const [count, shares] = samples || [0, []];
  const title = `${counted(count, "sample")} in ${where}`;
  return panelSection(title, ...shares.map(([name, n, share]) => {
    const row = element("div", "item share",
      element("span", { class: "name", title: name }, element("span", "code", name)),
      element("span", "number", formatCount(n)),
      element("span", "number dim", formatShare(share, 1)));
    row.style.setProperty("--share", `${100 * share}%`);
    return row;
  }));
}

/**
 * What an unusually slow call did for most of its time, unless it was running.
 * @param {App} app @param {Place} call
 */
function mainState({ data }, { lane, start, end }) {
  const strip = data.states.stripOf(lane);
  const [, blocked, preempted] = strip ? strip.between(start, end).times : [0, 0, 0];
  return Math.max(blocked, preempted) > (end - start) / 2 &&
    (blocked > preempted ? "blocked" : "preempted");
}

/** @param {App} app */
function overviewSections(app) {
  const { outliers, ran, packed } = app.data;
  const cards = outliers.slice(0, 6).map((call) => {
    const cause = app.causeOf(call);
    const state = mainState(app, call);
    const where = state === "preempted" ? state : cause && `${
      state || formatShare(cause.time, call.busy)} in ${
      cause.entry === call.entry ? "itself" : shortName(cause.entry)}`;
    return button("item card", () => app.jump(call), nameLine(call.entry, false),
      element("b", "number", formatTime(call.busy)),
      element("span", "dim", where || laneName(call.lane)),
      element("span", "number slow", `${formatRatio(call.busy, call.entry)} median`));
  });
  const costly = [...ran].sort((a, b) => b.self - a.self).slice(0, 8);
  return [panelSection("Unusually slow calls", ...cards),
    panelSection("Most self time",
      ...shareRows(app, costly.map((entry) => ({ entry, time: entry.self })), packed.traced))];
}

/** @param {App} app @param {Place} place */
function placeSections(app, place) {
  const { data } = app, { kind } = place.lane;
  const inside = kind === "calls" && place.slice >= 0 ? data.slices.breakdown(place) : null;
  const marks = marksOf(data, place, 5).map((mark) => button("item", () => app.jump(mark),
    element("span", "name", swatch(mark.entry), element("span", "code", markText(data, mark))),
    element("span", "number dim", mark.lane.kind === "spans" ? formatTime(mark.busy) : "mark")));
  return [
    panelSection(`This ${kind.slice(0, -1)}`, factList(describePlace(data, place))),
    inside !== null && inside.shares.length > 1 && panelSection(
      `${inside.rough ? "Rough self" : "Self"} time in its ${counted(inside.calls, "call")}`,
      ...shareRows(app, inside.shares.slice(0, 5), place.busy)),
    sampleSection("this call", data.states.samplesOf(place)),
    panelSection("Spans and marks", ...marks),
  ];
}

/** @param {App} app @param {Entry} entry */
function entrySections(app, entry) {
  const { data, place } = app, isFunction = entry.kind === "function";
  const timed = entry.calls > 1 && isTimed(entry);
  const hasStates = data.states.recorded && entry.cpu + entry.blocked + entry.preempted > 0;
  /** @param {number} ns */
  const withShare = (ns) => `${formatTime(ns)} (${formatShare(ns, data.packed.traced)})`;
  const slowest = app.slowestOf(entry).map((call) => {
    const value = data.slices.value(call.slice);
    const which = call.values || (value === null ? laneName(call.lane)
      : `${isFunction ? "argument" : "value"} ${value}`);
    const row = button("item", () => app.jump(call),
      element("span", "dim", `${which} at ${formatStart(call)}`),
      call.lane.kind !== "marks" && element("span", "number", formatTime(call.busy)));
    row.setAttribute("aria-current",
      `${place !== null && place.lane === call.lane && place.start === call.start}`);
    return row;
  });
  return [
    panelSection(isFunction ? "All calls" : `All ${entry.kind}s of this name`,
      timed && histogramFigure(entry, place && isLatency(data, place) ? place.busy : null),
      factList([
        [isFunction ? "Calls" : "Count", formatCount(entry.calls)],
        ["Total", isFunction ? withShare(entry.total) : timed && formatTime(entry.total)],
        ["Self", isFunction && withShare(entry.self)],
        ["Self, running", hasStates && formatTime(entry.cpu)],
        ["Self, blocked", hasStates && entry.blocked > 0 && formatTime(entry.blocked)],
        ["Self, preempted", hasStates && entry.preempted > 0 && formatTime(entry.preempted)],
        ["Uncertain", entry.uncertain > 0 && formatTime(entry.uncertain)],
        ["Min, median", timed && `${formatTime(entry.min)}, ${formatTime(entry.p50)}`],
        ["P90, P99", timed && `${formatTime(entry.p90)}, ${formatTime(entry.p99)}`],
        ["Max", timed && formatTime(entry.max)],
      ])),
    sampleSection("its self time", data.states.ofFunctions.get(entry)),
    panelSection(entry.slowest.length ? "Slowest"
      : isTimed(entry) ? "Longest on the timeline" : "On the timeline", ...slowest),
    panelSection("Called by", ...shareRows(app, app.paths.callers(entry).slice(0, 5), entry.total)),
  ];
}

/** @param {App} app @param {[string, string][]} pathFacts of a node in the flame graph */
export function detailsOf(app, pathFacts) {
  const { entry, place } = app;
  if (!entry) return present(overviewSections(app));
  const heading = element("div", "heading",
    element("h2", "code", swatch(entry), entry.name),
    button({ class: "icon", "aria-label": "Clear the selection", title: "Clear (Esc)" },
      () => app.select(null), "×"),
    element("p", { class: "location", title: entry.object },
      entry.file ? `${entry.file}:${entry.line}` : baseName(entry.object) || entry.kind));
  return present([heading, ...(place ? placeSections(app, place) : []),
    pathFacts.length > 0 && panelSection("This path", factList(pathFacts)),
    ...entrySections(app, entry)]);
}
