// Unpacks what src/export/page/ wrote.
import { findFamilies, shortName } from "../text/names.js";
import { unpackSlices } from "./slices.js";
import { States } from "./states.js";

/**
 * A function, or the name of marks or spans.
 * @typedef {object} Entry
 * @property {string} name
 * @property {string} kind "function", "span", "mark", "custom event" or "typed event"
 * @property {string} file
 * @property {number} line
 * @property {string} object
 * @property {number} calls
 * @property {number} total
 * @property {number} self
 * @property {number} uncertain
 * @property {number} min
 * @property {number} p50
 * @property {number} p90
 * @property {number} p99
 * @property {number} p999
 * @property {number} max
 * @property {number} mean
 * @property {number} cpu this and the next two divide `self`; all are 0 if that is not known
 * @property {number} blocked
 * @property {number} preempted
 * @property {string} histogram numbers between commas
 * @property {SlowCall[]} slowest its slowest calls, slowest first
 * @property {boolean} matched by the search; true if there is none
 * @property {boolean} partial it was not traced all the time
 * @property {{trace: Trace, start: number, end: number, byFilter: boolean}[]} gaps when it was not
 * @property {number} inProgress calls that began before what was read, and are not counted
 * @property {number} resolution a shorter duration is not known any better
 * @property {Entry[] | null} family this and the next two are for names.js
 * @property {string} short
 * @property {string[] | null} plain
 * @property {number} rank by total time
 */
/**
 * @typedef {{pid: number, command: string, ending: string, failed: boolean,
 *   start: number, end: number}} Process
 * @typedef {{tid: number, name: string, process: Process, trace: Trace}} Thread
 * @typedef {{thread: number, depth: number, frames: [number, number][]}} OpenStack
 * @typedef {object} Trace
 * @property {string} path
 * @property {number} events
 * @property {number} wall_ms
 * @property {number} probe_ps
 * @property {Process[]} processes
 * @property {[number, number, string, number, number][]} threads process, id, name, the thread
 *   that it was forked from or -1, and the time of its last event
 * @property {number[][]} windows of a flight recorder: time, function or -1, and duration
 * @property {number[][]} dropped a function, from, to, and whether a filter did it
 * @property {number[][]} paused a process, from and to
 * @property {number} clock_resolution
 * @property {number} held_up the time in all hold-ups of the coarse clock
 * @property {number[][]} hold_ups the longest of them: from and to, by time
 * @property {OpenStack[]} open_stacks
 */
/**
 * The calls of one stack, or the spans or marks of one thread.
 * @typedef {object} Lane
 * @property {string} kind "calls", "spans" or "marks"
 * @property {Thread} thread
 * @property {number} stack 0, or a coroutine's number
 * @property {Entry[]} entries what its slices' names refer to
 * @property {number[]} rows row d has the slices from rows[d] to rows[d + 1], in order of time
 * @property {number} reach in rows, with the callees that were merged
 */
/**
 * Something on the timeline. `slice` is -1 for a call that was merged into others.
 * @typedef {object} Place
 * @property {Entry} entry
 * @property {Lane} lane
 * @property {number} depth
 * @property {number} start
 * @property {number} end
 * @property {number} busy
 * @property {number} slice
 * @property {string} [values] its recorded arguments and result, such as '(key="a") = 3'
 * @property {import("../text/causes.js").Explanation | null} [why] only a listed slow call has this
 * @property {boolean} [endUnseen]
 * @typedef {Place & {excess: number, sameDelay: boolean, triggered: boolean}} SlowCall
 * @typedef {Awaited<ReturnType<typeof loadData>>} Data
 */
/**
 * @typedef {object} Packed
 * @property {string} version
 * @property {string[]} options that narrowed or changed what was read
 * @property {number} events
 * @property {number} dropped_events
 * @property {string[]} warnings
 * @property {Trace[]} traces
 * @property {[string, number, number, number, boolean, number][]} functions name, file, line,
 *   object, whether it is partial, and its resolution
 * @property {string[]} places
 * @property {string[]} histograms
 * @property {number[][]} measures each after its function's number
 * @property {{name: string, kind: string, measures: number[], histogram: string}[]} legend
 * @property {number} traced
 * @property {number} flame_period if not 0, a path got its node after about this much time
 * @property {number} flame_least
 * @property {number[]} flame
 * @property {number[]} edges caller, callee, calls and time of each
 * @property {boolean} edges_cut
 * @property {number[][]} in_progress a function and a count
 * @property {number} resolution in ns: shorter calls were merged
 * @property {number} stacks_left_out
 * @property {{kind: string, thread: number, stack: number, rows: number[]}[]} lanes
 * @property {number[][]} slowest_calls
 * @property {(import("../text/causes.js").Explanation | null)[]} explanations of each of those
 * @property {number[][]} valued_calls the first six fields of a slowest call
 * @property {string[]} values of each of those
 * @property {number} values_left_out calls whose values the page lacks
 * @property {import("./states.js").PackedStates | null} states
 */

/** @param {string} base64 */
async function inflate(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new DecompressionStream("deflate");
  const writer = stream.writable.getWriter();
  const [, , buffer] = await Promise.all([
    writer.write(packed), writer.close(), new Response(stream.readable).arrayBuffer()]);
  return new Uint8Array(buffer);
}

/**
 * @param {string} name
 * @param {string} kind
 * @param {number[]} measures
 * @param {string} histogram
 * @param {[string, number, string, boolean, number]} source
 * @returns {Entry}
 */
function makeEntry(name, kind, measures, histogram, [file, line, object, partial, resolution]) {
  const [calls = 0, total = 0, self = 0, uncertain = 0, min = 0, p50 = 0, p90 = 0, p99 = 0,
    max = 0, cpu = 0, blocked = 0, preempted = 0, mean = 0, p999 = 0] = measures;
  return { name, kind, file, line, object, calls, total, self, uncertain, min, p50, p90, p99, max,
    cpu, blocked, preempted, histogram, slowest: [], matched: true, rank: 0, partial, gaps: [],
    mean, p999, inProgress: 0, resolution, family: null, short: "", plain: null };
}

/**
 * A flight recorder's windows, each with the call that it was saved for, if the page has that.
 * @param {Trace[]} traces @param {Entry[]} functions
 */
function readWindows(traces, functions) {
  return traces.flatMap((trace) => trace.windows.map(([time, id, duration], index) => {
    const entry = id < 0 ? null : functions[id];
    // If its end was not seen, it ends earlier here than it did for the recorder.
    const call = entry?.slowest.find(({ lane, start, end, busy, triggered }) =>
      triggered && lane.thread.trace === trace &&
      Math.min(Math.abs(end - time), Math.abs(end - busy - time + duration),
        Math.abs(start - time + duration)) <= Math.min(duration / 2, 1000));
    return { trace, time, duration, entry, call, number: index + 1,
      title: `Window ${index + 1}: ${entry ? shortName(entry) : "snapshot"}` };
  }));
}

/** @param {string} base64 */
export async function loadData(base64) {
  const bytes = await inflate(base64);
  const split = bytes.indexOf(0);
  /** @type {Packed} */
  const packed = JSON.parse(new TextDecoder().decode(bytes.subarray(0, split)));

  const measures = new Map(packed.measures.map((row) => [row[0], row.slice(1)]));
  const functions = packed.functions.map(([name, file, line, object, partial, resolution], id) =>
    makeEntry(name, "function", measures.get(id) || [], packed.histograms[id] || "",
      [packed.places[file], line, packed.places[object], partial, resolution]));
  findFamilies(functions);
  for (const [id, count] of packed.in_progress) functions[id].inProgress = count;
  for (const trace of packed.traces) {
    for (const [id, start, end, byFilter] of trace.dropped) {
      functions[id].gaps.push({ trace, start, end, byFilter: byFilter > 0 });
    }
  }
  const coarsest = Math.max(0, ...packed.traces.map((trace) => trace.clock_resolution));
  const legend = packed.legend.map((row) =>
    makeEntry(row.name, row.kind, row.measures, row.histogram, ["", 0, "", false, coarsest]));
  const threads = packed.traces.flatMap((trace) => trace.threads.map(([process, tid, name]) =>
    ({ tid, name, process: trace.processes[process], trace })));

  let count = 0;
  /** @type {Lane[]} */
  const lanes = packed.lanes.map(({ kind, thread, stack, rows }) => ({
    kind, stack, thread: threads[thread], entries: kind === "calls" ? functions : legend,
    rows: [count, ...rows.map((length) => count += length)], reach: rows.length,
  }));
  const slices = unpackSlices(bytes.subarray(split + 1), lanes, count);

  /** @param {number[]} fields @returns {SlowCall} */
  const readCall = ([id, lane, depth, start, extent, busy,
    excess = Math.max(busy - functions[id].p50, 0), sameDelay = 0, triggered = 0, unseen = 0]) =>
    ({ entry: functions[id], lane: lanes[lane], depth, start, end: start + extent, busy, excess,
      sameDelay: sameDelay > 0, triggered: triggered > 0, endUnseen: unseen > 0,
      slice: slices.exactly(lanes[lane], depth, start, start + extent, id) });
  /** @param {number[]} fields */
  const keyOf = (fields) => fields.slice(0, 5).join();
  const slowest = packed.slowest_calls.map(readCall);
  slowest.forEach((call, i) => {
    call.why = packed.explanations[i];
    if (call.excess && call.why?.compared) call.excess = call.why.extra;
    slices.listed.set(call.slice, call);
  });
  const slowestAt = new Map(packed.slowest_calls.map((fields, i) => [keyOf(fields), slowest[i]]));
  const valued = packed.valued_calls.map((fields, i) => {
    const call = slowestAt.get(keyOf(fields)) || readCall(fields);
    slices.values.set(call.slice, call.values = packed.values[i]);
    return call;
  });
  slowest.sort((a, b) => b.busy - a.busy);
  for (const call of slowest) call.entry.slowest.push(call);
  slowest.sort((a, b) => slowness(b) - slowness(a));

  const ran = functions.filter((_, id) => measures.has(id));
  [...ran, ...legend].sort((a, b) => b.total - a.total).forEach((entry, i) => entry.rank = i);
  const outliers = slowest.filter(({ triggered, sameDelay, excess, entry, why }) =>
    triggered || (why && !sameDelay && excess > Math.max(entry.p50, 4 * entry.resolution)));
  const states = new States(packed.states, threads, functions);
  return { packed, functions, ran, legend, threads, lanes, slices, slowest, valued, outliers,
    states, windows: readWindows(packed.traces, functions) };
}

/**
 * What slow calls are ordered by: those that fired a trigger come first.
 * @param {SlowCall} call
 */
export const slowness = (call) => call.triggered ? 2 ** 52 + call.busy : call.excess;

/** @param {Trace} trace @param {number} start @param {number} end */
export function holdUpsBetween({ hold_ups: all }, start, end) {
  let first = 0;
  for (let high = all.length; first < high;) {
    const middle = (first + high) >> 1;
    if (all[middle][1] < start) first = middle + 1;
    else high = middle;
  }
  let limit = first;
  while (limit < all.length && all[limit][0] <= end) limit++;
  return all.slice(first, limit);
}
