// What tips, tables and the details say of a call.
import { holdUpsBetween } from "../data/data.js";
import { clamp, element } from "../dom.js";
import { formatBelow, formatCount, formatDuration, formatMoment, formatRatio, formatSource,
  formatTime, laneName } from "./format.js";
import { shortName } from "./names.js";
import { swatch } from "../paint.js";
import { CUT, END_UNSEEN, INHERITED, MIXED, NO_LATENCY, SEVERAL } from "../data/slices.js";

/** @typedef {import("../data/data.js").Data} Data */
/** @typedef {import("../data/data.js").Entry} Entry */
/** @typedef {import("../data/data.js").Place} Place */

/** @param {Entry} entry */
export function nameLine(entry, withSource = true) {
  // Where room is short, the scope is cut before the function's own name is.
  const name = shortName(entry), own = entry.kind === "function" ? name.lastIndexOf("::") : -1;
  return element("span", { class: "name", title: entry.name }, swatch(entry),
    own < 0 ? element("span", "code", name) : element("span", "code scoped",
      element("span", {}, name.slice(0, own)), element("span", {}, name.slice(own))),
    withSource && entry.file !== "" && element("span", "source", formatSource(entry)));
}

/**
 * Whether it has durations: marks have none, nor do calls that were inherited or cut.
 * @param {Entry} entry
 */
export function isTimed(entry) {
  return entry.histogram.length > 0 && (entry.kind === "function" || entry.kind === "span");
}

/**
 * Whether a place is one whole call or span.
 * @param {Data} data @param {Place} place
 */
export function isLatency({ slices }, { slice, lane }) {
  const flags = slice < 0 ? 0 : slices.flags[slice];
  return lane.kind !== "marks" && !(flags & NO_LATENCY);
}

/** @param {import("../timeline/axis.js").Stretch} stretch */
export function formatStart({ start, end }) {
  return formatMoment(start, clamp((end - start) / 10, start / 1e6, start / 1e3));
}

/**
 * An argument, or the value of a mark or span.
 * @param {Data} data @param {Place} place
 */
export function valueOf({ slices }, { slice, why }) {
  return why?.argument ? BigInt(why.argument) : slices.value(slice);
}

/**
 * How far a moment of a call may be from the truth because the coarse clock was held up, if that
 * matters beside its duration; or 0.
 * @param {Place} place @param {number} time
 */
function heldUpAt({ lane, entry, busy }, time) {
  if (!entry.resolution) return 0;
  const left = Math.max(0, ...holdUpsBetween(lane.thread.trace, time, time + entry.resolution)
    .map(([, to]) => to - time));
  return left > Math.max(busy / 10, entry.resolution) ? left : 0;
}

/**
 * A call that began in a hold-up may have been far shorter than it seems, and one that ended in a
 * hold-up far longer.
 * @param {Place} place
 */
function isHeldUp(place) {
  return !place.why && heldUpAt(place, place.start) + heldUpAt(place, place.end) > 0;
}

/** @param {Place} place */
export function formatBusy(place) {
  const { busy, entry, end } = place;
  return isHeldUp(place) ? formatBelow(busy + heldUpAt(place, end) + entry.resolution)
    : formatDuration(busy, entry);
}

/**
 * "never ended" for a call that was open when its process ended; nothing if its end was seen.
 * @param {Data} data @param {Place} place
 */
export function unseenEnd({ slices }, { slice, endUnseen, end, lane }) {
  if (!endUnseen && !(slices.flags[slice] & END_UNSEEN)) return "";
  return end >= lane.thread.process.end ? "never ended" : "end not seen";
}

/**
 * "12× typical"; nothing if there is no telling.
 * @param {Place} place
 */
export function comparison(place) {
  const { why, busy, entry } = place;
  if (busy < entry.resolution) return "";
  if (why) return why.compared ? `${formatRatio(busy, why.typical, entry)} typical` : "";
  return isTimed(entry) && entry.calls > 1 && !isHeldUp(place)
    ? `${formatRatio(busy, entry.p50, entry)} the median` : "";
}

/** @param {Data} data @param {Place} place @returns {[string, string | false][]} */
export function describePlace(data, place) {
  const { slices } = data, { slice, entry, lane, busy, start, end } = place;
  const flags = slice < 0 ? 0 : slices.flags[slice], calls = slice < 0 ? 1 : slices.calls[slice];
  const several = (flags & SEVERAL) > 0, value = valueOf(data, place);
  const unseen = unseenEnd(data, place), late = heldUpAt(place, end);
  return [
    ["Merged", several &&
      `${formatCount(calls)} ${lane.kind}${flags & MIXED ? " of several names" : ""}`],
    [several ? "Together" : "Duration", lane.kind !== "marks" && formatBusy(place)],
    ["Compared", isLatency(data, place) && comparison(place)],
    ...(several ? [] : data.states.describe(place)),
    ["Suspended", !several && end - start > busy && formatTime(end - start - busy)],
    [lane.kind === "calls" ? "Argument" : entry.kind === "typed event" ? "Type" : "Value",
      value !== null && (value > 9999 ? `${value} (0x${value.toString(16)})` : `${value}`)],
    ["Values", place.values || false],
    ["Start", formatStart(place)],
    ["Thread", laneName(lane)],
    ["Inside", !several && calls > 1 && `${formatCount(calls - 1)} merged ${lane.kind}`],
    ["Began", (flags & INHERITED) > 0 && "earlier, or in the parent process"],
    ["Ended", flags & CUT ? "later" : unseen === "never ended"
      ? "never: its process ended first" : unseen && "unseen"],
    ["Clock held up", late > 0 && `it may have ended up to ${formatTime(late)} later`],
    ["Detail", slice < 0 && "not kept"],
  ];
}

/**
 * "request 42"
 * @param {Data} data @param {Place} mark
 */
function markText({ slices }, { entry, slice }) {
  const value = slices.value(slice);
  if (slices.flags[slice] & SEVERAL) return `${entry.name} (${slices.calls[slice]} merged)`;
  return value === null ? entry.name : `${entry.name} ${value}`;
}

/**
 * The spans and marks of a thread that reach into a range.
 * @param {Data} data @param {import("../data/data.js").Thread} thread
 * @param {number} start @param {number} end @param {number} limit
 */
export function marksBetween({ lanes, slices }, thread, start, end, limit) {
  /** @type {Place[]} */
  const found = [];
  for (const lane of lanes) {
    if (lane.thread !== thread || lane.kind === "calls") continue;
    for (let depth = 0; depth + 1 < lane.rows.length; depth++) {
      const rowEnd = lane.rows[depth + 1];
      for (let i = slices.search(lane.rows[depth], rowEnd, start), left = limit;
        left && i < rowEnd && slices.start[i] <= end; i++, left--) {
        found.push(slices.place(lane, depth, i));
      }
    }
  }
  return found.sort((a, b) => a.start - b.start).slice(0, limit);
}

/**
 * The spans and marks that belong to a call. An explained call has its own; for any other, they
 * are those that the timeline has kept.
 * @param {Data} data @param {Place} place
 * @returns {{text: string, time: number, isSpan: boolean, where: string}[]}
 */
export function marksOf(data, { lane, start, end, why }) {
  if (why) {
    const { context = [], marks = [] } = why;
    return [...context, ...marks].map(([text, time, isSpan], i) => ({ text, time, isSpan,
      where: i >= context.length ? "in it" : isSpan ? "around it" : "just before" }));
  }
  // Nothing says which thread ran a coroutine at the time.
  if (lane.stack || lane.kind !== "calls") return [];
  return marksBetween(data, lane.thread, start, end, 5).map((mark) => ({
    text: markText(data, mark), time: mark.start, isSpan: mark.lane.kind === "spans",
    where: mark.start < start ? "around it" : "in it" }));
}

/**
 * What tells a call from the others of its function: its arguments and its first marks.
 * @param {Data} data @param {Place} call
 */
export function callContext(data, call) {
  const value = valueOf(data, call);
  return [value !== null && `${call.lane.kind === "calls" ? "argument" : "value"} ${value}`,
    call.values, ...marksOf(data, call).slice(0, 3).map(({ text }) => text)]
    .filter(Boolean).join(", ");
}
