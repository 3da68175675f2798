// The three views that are tables: functions, the slowest calls, and marks and spans.
import { slowness } from "./data.js";
import { formatStart, isTimed, markText, marksOf, nameLine } from "./describe.js";
import { element } from "./dom.js";
import { counted, formatCount, formatRatio, formatShare, formatTime, laneName,
  shortName } from "./format.js";
import { histogramBars } from "./histogram.js";
import { Table } from "./table.js";

/** @typedef {import("./app.js").App} App */
/** @typedef {import("./app.js").View} View */
/** @typedef {import("./data.js").Entry} Entry */
/** @typedef {import("./data.js").SlowCall} SlowCall */
/** @typedef {import("./table.js").Column<Entry>} EntryColumn */

/** @param {string} text @param {number} part @param {number} whole */
function meter(text, part, whole) {
  const made = element("span", "meter", text);
  made.style.setProperty("--share", `${whole ? 100 * part / whole : 0}%`);
  return made;
}

/**
 * Percentiles, and histograms that share one scale.
 * @param {Entry[]} entries @returns {EntryColumn[]}
 */
function durationColumns(entries) {
  const timed = entries.filter(isTimed);
  const low = Math.max(timed.reduce((least, { min }) => Math.min(least, min), 1e18), 1) / 1.2;
  const high = timed.reduce((most, { max }) => Math.max(most, max), 1) * 1.2;
  /** @type {[string, "min" | "p50" | "p90" | "p99" | "max", string][]} */
  const measures = [["Min", "min", "wider"], ["Median", "p50", ""], ["P90", "p90", "wider"],
    ["P99", "p99", "wide"], ["Max", "max", ""]];
  return [
    ...measures.map(([title, measure, room]) => ({
      title, width: "0 0 76px", className: `number ${room}`,
      key: (/** @type {Entry} */ entry) => entry[measure],
      cell: (/** @type {Entry} */ entry) => isTimed(entry) && formatTime(entry[measure]),
    })),
    { title: "Durations", width: "0 0 160px", className: "wide",
      hint: `From ${formatTime(low)} to ${formatTime(high)} on a logarithmic scale. ` +
        "Sorts by the ratio of maximum to median.",
      key: (entry) => entry.max / Math.max(entry.p50, 1),
      cell: (entry) => isTimed(entry) && histogramBars(entry, low, high, 40) },
  ];
}

/**
 * @template Row
 * @param {App} app @param {Table<Row>} table @param {() => Row[]} list
 * @param {string} noun @param {string} note @param {HTMLInputElement | null} option
 * @returns {View}
 */
function tableView(app, table, list, noun, note, option = null) {
  const summary = element("output");
  let listedFor = -1;
  const fill = () => {
    listedFor = app.searches;
    table.setRows(list());
    summary.replaceChildren(element("b", {}, counted(table.rows.length, noun)));
  };
  if (option) option.addEventListener("change", fill);
  const toolbar = element("div", "toolbar", summary, element("span", "note", note),
    option && element("label", {}, option, option.title));
  return { root: element("section", {}, toolbar, table.root), focus: table.root,
    refresh: () => listedFor !== app.searches && fill() };
}

/** @param {App} app @param {string} id @param {EntryColumn[]} columns @param {string} sortedBy */
function entryTable(app, id, columns, sortedBy) {
  return new Table(id, columns, sortedBy, {
    select: (entry) => app.select(entry),
    open: (entry) => app.slowestOf(entry).slice(0, 1).forEach((place) => app.jump(place)),
  });
}

/** @param {App} app */
export function functionsView(app) {
  const { ran, packed: { traced } } = app.data;
  const mostSelf = ran.reduce((most, { self }) => Math.max(most, self), 0);
  /** @param {Entry} entry */
  const doubt = (entry) => entry.uncertain > entry.total / 100 ? "?" : "";
  const table = entryTable(app, "functions", [
    { title: "Function", width: "1 1 200px", cell: (entry) => nameLine(entry),
      key: (entry) => entry.name.toLowerCase() },
    { title: "Calls", width: "0 0 96px", className: "number",
      key: (entry) => entry.calls, cell: (entry) => formatCount(entry.calls) },
    { title: "Total", width: "0 0 96px", className: "number",
      hint: "With callees. A question mark says that some calls may have ended earlier.",
      key: (entry) => entry.total,
      cell: (entry) => meter(formatTime(entry.total) + doubt(entry), entry.total, traced) },
    { title: "Self", width: "0 0 96px", className: "number", hint: "Outside traced callees",
      key: (entry) => entry.self,
      cell: (entry) => meter(formatTime(entry.self), entry.self, mostSelf) },
    ...durationColumns(ran),
  ], "Self");
  return tableView(app, table, () => ran.filter((entry) => entry.matched), "function",
    "Every call is counted. Enter or a double click goes to the slowest.");
}

/** @param {App} app */
export function marksView(app) {
  const { legend } = app.data;
  const table = entryTable(app, "marks", [
    { title: "Name", width: "1 1 200px", cell: (entry) => nameLine(entry),
      key: (entry) => entry.name.toLowerCase() },
    { title: "Kind", width: "0 0 110px", key: (entry) => entry.kind, cell: (entry) => entry.kind },
    { title: "Count", width: "0 0 96px", className: "number",
      key: (entry) => entry.calls, cell: (entry) => formatCount(entry.calls) },
    { title: "Total", width: "0 0 84px", className: "number", key: (entry) => entry.total,
      cell: (entry) => isTimed(entry) && formatTime(entry.total) },
    ...durationColumns(legend),
  ], "Total");
  return tableView(app, table, () => legend.filter((entry) => entry.matched), "name",
    "Enter or a double click goes to the timeline.");
}

/** @param {App} app */
export function slowestView(app) {
  const { data } = app;
  /** @param {SlowCall} call */
  const cause = (call) => {
    const top = app.causeOf(call);
    return top && element("span", { class: "name", title: top.entry.name },
      element("span", "code", shortName(top.entry)),
      element("span", "source", formatShare(top.time, call.busy)));
  };
  /** @param {SlowCall} call */
  const context = (call) => {
    const value = data.slices.value(call.slice);
    const marks = marksOf(data, call, 3).map((mark) => markText(data, mark));
    if (call.values) marks.unshift(call.values);
    return (value === null ? marks : [`argument ${value}`, ...marks]).join(", ");
  };
  const mostExcess = data.slowest.reduce((most, call) => Math.max(most, call.excess), 0);
  /** @type {import("./table.js").Column<SlowCall>[]} */
  const columns = [
    { title: "Function", width: "2 1 140px", cell: (call) => nameLine(call.entry, false),
      key: (call) => call.entry.name.toLowerCase() },
    { title: "Duration", width: "0 0 80px", className: "number", key: (call) => call.busy,
      cell: (call) => formatTime(call.busy) },
    { title: "Excess", width: "0 0 96px", className: "number", key: slowness,
      hint: "Over the function's median. A call that contains calls of its own function has none. "
        + "Calls that fired a trigger come first.",
      cell: (call) => call.excess > 0 && meter(formatTime(call.excess), call.excess, mostExcess) },
    { title: "× median", width: "0 0 96px", className: "number",
      key: (call) => call.busy / Math.max(call.entry.p50, 1),
      cell: (call) => formatRatio(call.busy, call.entry) },
    { title: "Most time in", width: "2 1 160px", hint: "By self time", cell: cause },
    { title: data.valued.length ? "Values and marks" : "Marks", width: "3 1 200px",
      className: "wide", cell: context },
    { title: "Thread", width: "0 0 110px", className: "wide", key: (call) => laneName(call.lane),
      cell: (call) => laneName(call.lane) },
    { title: "Start", width: "0 0 110px", className: "number wider", key: (call) => call.start,
      cell: formatStart },
  ];
  const table = new Table("slowest", columns, "Excess", { opensOnClick: true,
    select: (call) => app.select(call.entry, call), open: (call) => app.jump(call) });
  const nested = element("input", { type: "checkbox", id: "nested", title: "Show nested calls" });
  /** @param {SlowCall} call */
  const listed = (call) =>
    call.entry.matched && (!call.sameDelay || nested.checked || app.searching);
  const list = () => [...new Set([...data.slowest.filter(listed), ...app.foundCalls])];
  return tableView(app, table, list, "call",
    "The slowest of each function. A click goes to the timeline.", nested);
}
