// What tips, tables and the details say of a call.
import { clamp, element } from "./dom.js";
import { formatCount, formatMoment, formatRatio, formatSource, formatTime, laneName,
  shortName } from "./format.js";
import { swatch } from "./paint.js";
import { CUT, END_UNSEEN, INHERITED, MIXED, NO_LATENCY, SEVERAL } from "./slices.js";

/** @typedef {import("./data.js").Data} Data */
/** @typedef {import("./data.js").Entry} Entry */
/** @typedef {import("./data.js").Place} Place */

/** @param {Entry} entry */
export function nameLine(entry, withSource = true) {
  return element("span", { class: "name", title: entry.name }, swatch(entry),
    element("span", "code", shortName(entry)),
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

/** @param {Place} place */
export function formatStart({ start, end }) {
  return formatMoment(start, clamp((end - start) / 10, start / 1e6, start / 1e3));
}

/** @param {Data} data @param {Place} place @returns {[string, string | false][]} */
export function describePlace(data, place) {
  const { slices } = data, { slice, entry, lane, busy, start, end } = place;
  const flags = slice < 0 ? 0 : slices.flags[slice], calls = slice < 0 ? 1 : slices.calls[slice];
  const several = (flags & SEVERAL) > 0, value = slices.value(slice);
  const compared = isLatency(data, place) && isTimed(entry) && entry.calls > 1;
  return [
    ["Merged", several &&
      `${formatCount(calls)} ${lane.kind}${flags & MIXED ? " of several names" : ""}`],
    [several ? "Together" : "Duration", lane.kind !== "marks" && formatTime(busy)],
    ["Compared", compared && `${formatRatio(busy, entry)} the median`],
    ...(several ? [] : data.states.describe(place)),
    ["Suspended", !several && end - start > busy && formatTime(end - start - busy)],
    [lane.kind === "calls" ? "Argument" : entry.kind === "typed event" ? "Type" : "Value",
      value !== null && (value > 9999 ? `${value} (0x${value.toString(16)})` : `${value}`)],
    ["Values", place.values || false],
    ["Start", formatStart(place)],
    ["Thread", laneName(lane)],
    ["Inside", !several && calls > 1 && `${formatCount(calls - 1)} merged ${lane.kind}`],
    ["Began", (flags & INHERITED) > 0 && "earlier, or in the parent process"],
    ["Ended", flags & CUT ? "later" : (flags & END_UNSEEN) > 0 && "unseen, so perhaps earlier"],
    ["Detail", slice < 0 && "not kept"],
  ];
}

/**
 * The spans around a call or in it, and the marks in it, from its own thread.
 * @param {Data} data @param {Place} place @param {number} limit
 */
export function marksOf({ lanes, slices }, { lane, start, end }, limit) {
  /** @type {Place[]} */
  const found = [];
  // Nothing says which thread ran a coroutine at the time.
  if (lane.stack || lane.kind !== "calls") return found;
  for (const other of lanes) {
    if (other.thread !== lane.thread || other.kind === "calls") continue;
    for (let depth = 0; depth + 1 < other.rows.length; depth++) {
      const rowEnd = other.rows[depth + 1];
      for (let i = slices.search(other.rows[depth], rowEnd, start), left = limit;
        left && i < rowEnd && slices.start[i] <= end; i++, left--) {
        found.push(slices.place(other, depth, i));
      }
    }
  }
  return found.sort((a, b) => a.start - b.start).slice(0, limit);
}

/**
 * "request 42"
 * @param {Data} data @param {Place} mark
 */
export function markText({ slices }, { entry, slice }) {
  const value = slices.value(slice);
  if (slices.flags[slice] & SEVERAL) return `${entry.name} (${slices.calls[slice]} merged)`;
  return value === null ? entry.name : `${entry.name} ${value}`;
}
