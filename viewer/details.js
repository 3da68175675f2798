// The side panel: what is selected or, if nothing is, where to start.
import { blameReason, briefCause, causeBox, formatMean, shareOfExtra } from "./text/causes.js";
import { callContext, comparison, describePlace, formatBusy, formatStart, isLatency, isTimed,
  marksBetween, marksOf, nameLine, unseenEnd } from "./text/describe.js";
import { button, element, factList, present } from "./dom.js";
import { baseName, counted, formatCalls, formatCount, formatDuration, formatMoment, formatShare,
  formatTime, laneName } from "./text/format.js";
import { histogramFigure } from "./histogram.js";
import { swatch } from "./paint.js";

/** @typedef {import("./app.js").App} App */
/** @typedef {import("./data/data.js").Entry} Entry */
/** @typedef {import("./data/data.js").Place} Place */
/** @typedef {import("./dom.js").Child} Child */

/**
 * Nothing if it would be empty.
 * @param {string} title @param {Child[]} children
 */
function panelSection(title, ...children) {
  return children.some(Boolean) && element("section", {}, element("h3", {}, title), ...children);
}

const ROWS_AT_FIRST = 25, CARDS = 6;

/**
 * A long list ends in a button that brings the rest.
 * @template Item @param {Item[]} items @param {(item: Item) => HTMLElement} row
 */
function wholeList(items, row, atFirst = ROWS_AT_FIRST) {
  const more = button("item more", () => {
    const rest = document.createDocumentFragment();
    for (const item of items.slice(atFirst)) rest.append(row(item));
    more.replaceWith(rest);
  }, `Show all ${formatCount(items.length)}`);
  return [...items.slice(0, atFirst).map(row), items.length > atFirst && more];
}

/** @param {App} app @param {Entry} entry @param {number} share @param {string[]} numbers */
function shareRow(app, entry, share, ...numbers) {
  const row = button("item share", () => app.follow(entry), nameLine(entry, false),
    ...numbers.map((text, i) => element("span", i ? "number dim" : "number", text)));
  row.style.setProperty("--share", `${100 * Math.min(share, 1) || 0}%`);
  return row;
}

/** @param {App} app @param {{entry: Entry, time: number}[]} shares @param {number} whole */
function shareRows(app, shares, whole) {
  return shares.map(({ entry, time }) =>
    shareRow(app, entry, time / whole, formatTime(time), formatShare(time, whole)));
}

/** @param {string} where @param {import("./data/states.js").Samples | undefined} samples */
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

/** @param {App} app @param {Place} call @param {string} note */
function callCard(app, call, note = "") {
  const { data } = app, context = callContext(data, call), cause = briefCause(data, call);
  const unseen = unseenEnd(data, call);
  return button("item card", () => app.jump(call), nameLine(call.entry, false),
    element("b", "number", formatBusy(call)),
    element("span", { title: cause }, cause), element("span", "number slow", comparison(call)),
    unseen && element("span", "slow context", unseen),
    element("span", "dim context", [note, laneName(call.lane)].filter(Boolean).join(" · ")),
    context && element("span", { class: "dim context", title: context }, context));
}

/** @param {App} app @param {import("./data/data.js").Data["windows"][0]} saved */
function windowCard(app, { call, number, time, duration, title }) {
  if (call) return callCard(app, call, `window ${number}`);
  return button("item card", () => app.jumpToRange({ start: time - duration, end: time }),
    element("span", {}, title), element("b", "number", duration > 0 && formatTime(duration)),
    element("span", "dim", `at ${formatMoment(time, 1e6)}`));
}

/** @param {App} app */
function overviewSections(app) {
  const { outliers, windows, ran, packed } = app.data;
  const saves = [...windows].sort((a, b) => b.duration - a.duration);
  const triggers = windows.flatMap(({ call }) => call || []);
  // A call in or around a trigger is slow by the same delay.
  const others = outliers.filter((call) => !triggers.some(({ lane, start, end, excess }) =>
    lane === call.lane && start <= call.end && end >= call.start && call.excess <= 2 * excess));
  const costly = [...ran].sort((a, b) => b.self - a.self).slice(0, 8);
  return [
    panelSection("Saved windows", ...wholeList(saves, (saved) => windowCard(app, saved), CARDS)),
    panelSection("Unusually slow calls",
      ...others.slice(0, CARDS).map((call) => callCard(app, call))),
    panelSection("Most self time",
      ...shareRows(app, costly.map((entry) => ({ entry, time: entry.self })), packed.traced))];
}

/** @param {App} app @param {import("./text/causes.js").Explanation} why */
function blameSection(app, why) {
  return panelSection(why.compared ? "Extra self time" : "Self time", ...why.blames.map((blame) => {
    const [id, extra, , , calls, , , typicalCalls] = blame;
    const row = shareRow(app, app.data.functions[id], extra / why.extra, formatTime(extra),
      shareOfExtra(why, extra));
    row.append(element("small", "dim", [blameReason(blame), counted(calls, "call"),
      why.compared && `usually ${formatMean(typicalCalls)}`].filter(Boolean).join(" · ")));
    return row;
  }));
}

/**
 * From the timeline's boxes, for a call that has no explanation.
 * @param {App} app @param {Place} place
 */
function selfTimeSection(app, place) {
  if (place.lane.kind !== "calls" || place.slice < 0 || place.busy < 4 * place.entry.resolution) {
    return false;
  }
  const { shares, calls, merged } = app.data.slices.breakdown(place);
  return shares.length + Number(merged > 0) > 1 && panelSection(
    `Self time in its ${counted(calls, "call")}`,
    merged > 0 && element("div", "item dim", element("span", {}, "merged calls, of any function"),
      element("span", "number", formatTime(merged)),
      element("span", "number", formatShare(merged, place.busy))),
    ...shareRows(app, shares.slice(0, 5), place.busy));
}

/** @param {App} app @param {Place} place */
function placeSections(app, place) {
  const { data } = app, { why, lane } = place;
  /** @param {number} time @param {boolean} isSpan */
  const goTo = (time, isSpan) => {
    const mark = marksBetween(data, lane.thread, time, time, 64).reverse()
      .find((other) => (other.lane.kind === "spans") === isSpan);
    if (mark) app.jump(mark);
    else app.jumpToRange({ start: time, end: time });
  };
  const marks = marksOf(data, place).map(({ text, time, isSpan, where }) =>
    button("item mark", () => goTo(time, isSpan), element("span", "code", text),
      element("span", "number dim", where)));
  return [
    why !== undefined && causeBox(data, place),
    panelSection(`This ${lane.kind.slice(0, -1)}`, factList(describePlace(data, place))),
    panelSection("Spans and marks", ...marks),
    why?.extra ? blameSection(app, why) : selfTimeSection(app, place),
    sampleSection("this call", why?.samples),
  ];
}

/** @param {App} app @param {Entry} entry */
function gapSection(app, { gaps }) {
  return panelSection("Not traced", ...wholeList(gaps, (gap) =>
    button("item", () => app.jumpToRange(gap),
      element("span", {}, `${formatStart(gap)} to ${formatMoment(gap.end, gap.end / 1e3)}`),
      element("span", "number dim", gap.byFilter ? "by a filter" : "by the overhead budget")), 5));
}

/** @param {App} app @param {Entry} entry */
function neighbourSections(app, entry) {
  const { callers, callees } = app.paths.neighbours(entry);
  /** @param {string} title @param {typeof callers} edges @param {boolean} areCallers */
  const list = (title, edges, areCallers) => panelSection(title, ...wholeList(edges, (edge) => {
    const { partial, resolution } = areCallers ? entry : edge.entry;
    return shareRow(app, edge.entry, edge.time / entry.total,
      edge.time || resolution ? formatTime(edge.time) : "nested",
      `${formatCount(edge.calls)}${partial ? "*" : ""}×`);
  }));
  return [list("Called by", callers, true), list("Calls", callees, false),
    app.data.packed.edges_cut && element("p", "dim", "The page lacks the pairs with least time.")];
}

/** @param {App} app @param {Entry} entry */
function entrySections(app, entry) {
  const { data, place } = app, isFunction = entry.kind === "function";
  const timed = entry.calls > 1 && isTimed(entry);
  const hasStates = data.states.recorded && entry.cpu + entry.blocked + entry.preempted > 0;
  /** @param {number} ns */
  const withShare = (ns) => `${formatTime(ns)} (${formatShare(ns, data.packed.traced)})`;
  /** @param {number[]} all */
  const durations = (...all) => all.map((ns) => formatDuration(ns, entry)).join(", ");
  const slowest = app.slowestOf(entry).map((call) => {
    const which = `${callContext(data, call) || laneName(call.lane)} at ${formatStart(call)}`;
    const row = button("item", () => app.jump(call),
      element("span", { class: "dim", title: which }, which),
      call.lane.kind !== "marks" && element("span", "number", formatBusy(call)));
    row.setAttribute("aria-current",
      `${place !== null && place.lane === call.lane && place.start === call.start}`);
    return row;
  });
  return [
    entry.calls + entry.inProgress > 0 &&
    panelSection(isFunction ? "All calls" : `All ${entry.kind}s of this name`,
      timed && histogramFigure(entry, place && isLatency(data, place) ? place.busy : null),
      factList([
        [isFunction ? "Calls" : "Count", formatCalls(entry)],
        ["* Partial", entry.partial && "at other times it is in its callers' self time"],
        ["+ In progress", entry.inProgress > 0 &&
          `${counted(entry.inProgress, "call")} at the start, with time but not counted`],
        ["Total", isFunction ? withShare(entry.total) : timed && formatTime(entry.total)],
        ["Self", isFunction && withShare(entry.self)],
        ["Self, running", hasStates && formatTime(entry.cpu)],
        ["Self, blocked", hasStates && entry.blocked > 0 && formatTime(entry.blocked)],
        ["Self, preempted", hasStates && entry.preempted > 0 && formatTime(entry.preempted)],
        ["Uncertain", entry.uncertain > 0 && formatTime(entry.uncertain)],
        ["Min, median", timed && durations(entry.min, entry.p50)],
        ["P90, P99", timed && durations(entry.p90, entry.p99)],
        ["P99.9, max", timed && durations(entry.p999, entry.max)],
        ["Mean", timed && isFunction && formatTime(entry.mean)],
      ])),
    gapSection(app, entry),
    sampleSection("its self time", data.states.ofFunctions.get(entry)),
    panelSection(entry.slowest.length ? "Slowest"
      : isTimed(entry) ? "Longest on the timeline" : "On the timeline", ...slowest),
    ...(isFunction ? neighbourSections(app, entry) : []),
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
