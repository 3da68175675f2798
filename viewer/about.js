// What the traces hold and lack, and how their processes ended.
import { formatStart, nameLine } from "./text/describe.js";
import { element, factList } from "./dom.js";
import { counted, formatCount, formatMoment, formatTime } from "./text/format.js";
import { shortName } from "./text/names.js";
import { DEPTH_LIMIT } from "./data/slices.js";

/** @typedef {import("./data/data.js").Data} Data */
/** @typedef {import("./data/data.js").Trace} Trace */

const PROCESSES_LISTED = 200, DROPPED_LISTED = 200;

/**
 * @param {Data} data @param {Trace} trace @param {import("./data/data.js").OpenStack} stack
 * @param {string} verdict
 */
function openStackList({ functions }, trace, { thread, depth, frames }, verdict) {
  const [, tid, name] = trace.threads[thread];
  const outer = frames.reduce((left, [, repeats]) => left - repeats, depth);
  return element("div", "stack",
    element("p", "dim", `Thread ${tid} (${name}) `, element("b", "slow", verdict), "was in:"),
    ...frames.map(([id, repeats]) => element("div", "frame", nameLine(functions[id]),
      repeats > 1 && element("span", "dim", `${formatCount(repeats)} times`))),
    outer > 0 && element("p", "dim", `and ${counted(outer, "outer call")}`));
}

/**
 * A trace does not say which thread took a fatal signal. With several, the last to be active is
 * the likeliest, and comes first.
 * @param {Data} data @param {Trace} trace @param {import("./data/data.js").Process} process
 */
function openStackLists(data, trace, process) {
  /** @param {{thread: number}} stack */
  const lastEvent = ({ thread }) => trace.threads[thread][4];
  const threads = trace.threads.filter(([owner]) => trace.processes[owner] === process);
  const latest = threads.reduce((most, thread) => Math.max(most, thread[4]), 0);
  const crashed = /SIG(SEGV|BUS|ILL|FPE|ABRT|TRAP|SYS)/.test(process.ending);
  const verdict = threads.length > 1 ? "ran last, so it probably crashed, and " : "crashed, and ";
  return trace.open_stacks.filter(({ thread }) => threads.includes(trace.threads[thread]))
    .sort((a, b) => lastEvent(b) - lastEvent(a)).map((stack) =>
      openStackList(data, trace, stack, crashed && lastEvent(stack) === latest ? verdict : ""));
}

/** @param {Trace} trace @param {import("./data/data.js").Process} process */
function originOf({ threads, processes }, process) {
  const first = threads.find(([owner, , , parent]) => processes[owner] === process && parent >= 0);
  if (first) {
    const [owner, tid] = threads[first[3]];
    return `Forked by process ${processes[owner].pid}, thread ${tid}, at ${formatStart(process)}`;
  }
  return processes.some(({ pid, start }) => pid === process.pid && start < process.start) &&
    `Began by exec at ${formatStart(process)}`;
}

/** @param {Data} data @param {Trace} trace */
function droppedList({ functions }, { dropped }) {
  return dropped.length > 0 && element("div", "process", element("b", {}, "Not traced"),
    factList(dropped.slice(0, DROPPED_LISTED).map(([id, start, end]) => [shortName(functions[id]),
      `${formatStart({ start, end })} to ${formatMoment(end, end / 1e3)}`])),
    dropped.length > DROPPED_LISTED && element("p", "dim", "and more; each function has its own"));
}

/** @param {Data} data @param {Trace} trace */
function traceCard(data, trace) {
  const listed = [...trace.processes].sort((a, b) => Number(b.failed) - Number(a.failed))
    .slice(0, PROCESSES_LISTED);
  const unlisted = trace.processes.length - listed.length;
  const processes = listed.map((process) => element("div", "process",
    element("p", {}, element("b", {}, `Process ${process.pid} `),
      element("span", process.failed ? "slow" : "dim", process.ending)),
    element("p", "code", process.command),
    element("p", "dim", originOf(trace, process)),
    ...openStackLists(data, trace, process)));
  /** @type {[string, string][]} */
  const windows = trace.windows.map(([time, id, duration]) => [
    `Window at ${formatMoment(time, 1e6)}`,
    id < 0 ? "a snapshot" : `${shortName(data.functions[id])} took ${formatTime(duration)}`]);
  return element("article", {}, element("h2", {}, trace.path), factList([
    ["Recorded", trace.wall_ms > 0 && new Date(trace.wall_ms).toLocaleString()],
    ["Events", formatCount(trace.events)],
    ["Threads", formatCount(trace.threads.length)],
    ["Cost of an event", trace.probe_ps > 0 && `about ${(trace.probe_ps / 1000).toFixed(1)} ns`],
    ["Resolution", trace.clock_resolution > 0 && formatTime(trace.clock_resolution)],
    ["Clock held up", trace.held_up > 0 && `${formatTime(trace.held_up)} in all`],
    ...windows,
  ]), ...processes, unlisted > 0 && element("p", "dim", `and ${formatCount(unlisted)} more`),
  droppedList(data, trace));
}

/** @param {Data} data @returns {import("./app.js").View} */
export function aboutView(data) {
  const { warnings, traces, resolution, stacks_left_out: leftOut, dropped_events: dropped } =
    data.packed;
  const tooDeep = data.lanes.some((lane) => lane.reach > DEPTH_LIMIT);
  const root = element("section", { class: "about", id: "about", tabindex: "0" },
    warnings.length > 0 && element("article", "warnings", element("h2", {}, "Warnings"),
      element("ul", {}, ...warnings.map((warning) => element("li", {}, warning)))),
    ...traces.map((trace) => traceCard(data, trace)),
    element("article", {}, element("h2", {}, "This page"), factList([
      ["Read with", data.packed.options.join(" ")],
      ["Tables", "count every call that was recorded and read"],
      ["Timeline", resolution
        ? `merges calls under ${formatTime(resolution)}; slow calls keep more detail`
        : "merges no call for being short"],
      ["Values", data.packed.values_left_out > 0 &&
        `are of the longest calls; ${formatCount(data.packed.values_left_out)} others lack theirs`],
      ["Deep calls", tooDeep && `are merged into their caller at depth ${DEPTH_LIMIT}`],
      ["Stacks left off the timeline", leftOut > 0 && formatCount(leftOut)],
      ["Events dropped", dropped > 0 && formatCount(dropped)],
      ["Made by", `Fluoro ${data.packed.version}`],
    ])));
  return { root, focus: root, refresh() {} };
}
