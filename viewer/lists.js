// The three views that are tables: functions, the slowest calls, and marks and spans.
import { briefCause } from "./text/causes.js";
import { slowness } from "./data/data.js";
import { callContext, formatBusy, formatStart, isTimed, nameLine,
  unseenEnd } from "./text/describe.js";
import { element } from "./dom.js";
import { counted, formatCalls, formatCount, formatDuration, formatTime,
  laneName } from "./text/format.js";
import { histogramBars } from "./histogram.js";
import { Table } from "./table.js";

/** @typedef {import("./app.js").App} App */
/** @typedef {import("./app.js").View} View */
/** @typedef {import("./data/data.js").Entry} Entry */
/** @typedef {import("./data/data.js").SlowCall} SlowCall */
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
  if (!timed.length) return [];
  const low = timed.reduce((least, { min, resolution }) =>
    Math.min(least, Math.max(min, resolution / 2, 1)), 1e18) / 1.2;
  const high = timed.reduce((most, { max }) => Math.max(most, max), 2 * low) * 1.2;
  /** @type {[string, "min" | "p50" | "p90" | "p99" | "max", string][]} */
  const measures = [["Min", "min", "wider"], ["Median", "p50", "roomy"],
    ["P90", "p90", "wider"], ["P99", "p99", "wide"], ["Max", "max", "roomy"]];
  return [
    ...measures.map(([title, measure, room]) => ({
      title, width: "0 0 76px", className: `number ${room}`,
      key: (/** @type {Entry} */ entry) => entry[measure],
      cell: (/** @type {Entry} */ entry) => isTimed(entry) && formatDuration(entry[measure], entry),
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
    refresh() {
      if (listedFor !== app.searches) fill();
      table.follow(table.actions.opensOnClick ? app.place : app.entry);
    } };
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
  const doubt = (entry) => entry.uncertain > entry.total / 10 ? "?" : "";
  const table = entryTable(app, "functions", [
    { title: "Function", width: "1 1 200px", cell: (entry) => nameLine(entry),
      key: (entry) => entry.name.toLowerCase() },
    { title: "Calls", width: "0 0 96px", className: "number",
      key: (entry) => entry.calls, cell: formatCalls },
    { title: "Total", width: "0 0 96px", className: "number roomy",
      hint: "With callees. A question mark says that some calls may have ended earlier.",
      key: (entry) => entry.total,
      cell: (entry) => meter(formatTime(entry.total) + doubt(entry), entry.total, traced) },
    { title: "Self", width: "0 0 96px", className: "number", hint: "Outside traced callees",
      key: (entry) => entry.self,
      cell: (entry) => meter(formatTime(entry.self), entry.self, mostSelf) },
    ...durationColumns(ran),
  ], "Self");
  const footnotes = [
    ran.some((entry) => entry.partial) && "* Partial: not traced all the time.",
    ran.some((entry) => entry.inProgress && !entry.partial) &&
      "+ And calls in progress at the start, which add time but are not counted.",
    ran.some(doubt) && "? Over a tenth of the time is uncertain."];
  return tableView(app, table, () => ran.filter((entry) => entry.matched), "function",
    footnotes.filter(Boolean).join(" ") || "Enter or a double click goes to the slowest call.");
}

/** @param {App} app */
export function marksView(app) {
  const { legend } = app.data, hasSpans = legend.some(isTimed);
  /** @type {EntryColumn} */
  const total = { title: "Total", width: "0 0 84px", className: "number",
    key: (entry) => entry.total, cell: (entry) => isTimed(entry) && formatTime(entry.total) };
  const table = entryTable(app, "marks", [
    { title: "Name", width: "1 1 200px", cell: (entry) => nameLine(entry),
      key: (entry) => entry.name.toLowerCase() },
    { title: "Kind", width: "0 0 110px", className: "roomy", key: (entry) => entry.kind,
      cell: (entry) => entry.kind },
    { title: "Count", width: "0 0 96px", className: "number",
      key: (entry) => entry.calls, cell: (entry) => formatCount(entry.calls) },
    ...(hasSpans ? [total, ...durationColumns(legend)] : []),
  ], hasSpans ? "Total" : "Count");
  return tableView(app, table, () => legend.filter((entry) => entry.matched), "name",
    "Enter or a double click goes to the timeline.");
}

/** @param {App} app */
export function slowestView(app) {
  const { data } = app;
  /** @param {SlowCall} call */
  const cause = (call) =>
    [briefCause(data, call), unseenEnd(data, call)].filter(Boolean).join("; ");
  const hasContext = data.valued.length + data.legend.length > 0 ||
    data.slowest.some((call) => call.why?.argument);
  const mostExcess = data.slowest.reduce((most, call) => Math.max(most, call.excess), 0);
  /** @type {import("./table.js").Column<SlowCall>[]} */
  const columns = [
    { title: "Function", width: "2 1 140px", cell: (call) => nameLine(call.entry, false),
      key: (call) => call.entry.name.toLowerCase() },
    { title: "Duration", width: "0 0 80px", className: "number roomy", key: (call) => call.busy,
      cell: formatBusy },
    { title: "Extra", width: "0 0 88px", className: "number", key: slowness,
      hint: "Over a typical call. A main loop and a recursion have none. " +
        "Calls that fired a trigger come first.",
      cell: (call) => call.excess > 0 && meter(formatTime(call.excess), call.excess, mostExcess) },
    { title: "Typical", width: "0 0 76px", className: "number roomy",
      key: ({ why }) => why ? why.typical : 0,
      cell: ({ why, entry }) => !!why?.compared && formatDuration(why.typical, entry) },
    { title: "Cause", width: "2 1 160px", hint: "As fluoro slow gives it", cell: cause },
    { title: data.valued.length ? "Values and marks" : "Marks", width: "4 1 200px",
      className: hasContext ? "wide" : "absent", cell: (call) => callContext(data, call) },
    { title: "Thread", width: "1 0 130px", className: "wide", key: (call) => laneName(call.lane),
      cell: (call) => laneName(call.lane) },
    { title: "Start", width: "0 0 110px", className: "number wider", key: (call) => call.start,
      cell: formatStart },
  ];
  const table = new Table("slowest", columns, "Extra", { opensOnClick: true,
    select: (call) => app.select(call.entry, call), open: (call) => app.jump(call) });
  const nested = element("input", { type: "checkbox", id: "nested", title: "Show nested calls" });
  /** @param {SlowCall} call */
  const listed = (call) =>
    app.searching ? call.entry.matched : call.why && (!call.sameDelay || nested.checked);
  const list = () => [...new Set([...data.slowest.filter(listed), ...app.foundCalls])];
  return tableView(app, table, list, "call",
    `${data.slowest.every((call) => call.why) ? "The slowest of each function."
      : "Those with most extra time; a search lists others."} A click goes to the timeline.`,
    nested);
}
