// Numbers and names for people.

/** @typedef {import("../data/data.js").Entry} Entry */

const TIME_UNITS = ["ns", "µs", "ms", "s"];

/**
 * "842 ns", "1.25 ms", "73.0 s"
 * @param {number} ns
 */
export function formatTime(ns) {
  let unit = 0;
  for (; ns >= 999.5 && unit < 3; unit++) ns /= 1000;
  const decimals = unit ? Number(ns < 9.995) + Number(ns < 99.95) : 0;
  return `${ns.toFixed(decimals)} ${TIME_UNITS[unit]}`;
}

/**
 * A moment, with the digits that tell it from one `step` later.
 * @param {number} ns @param {number} step @param {number} largest picks the unit
 */
export function formatMoment(ns, step, largest = ns) {
  const unit = Math.min(Math.floor(Math.log10(Math.max(largest, 1)) / 3), 3);
  const decimals = Math.max(3 * unit - Math.floor(Math.log10(Math.max(step, 1))), 0);
  return `${(ns / 1000 ** unit).toFixed(decimals)} ${TIME_UNITS[unit]}`;
}

/** @param {number} count */
export function formatCount(count) {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

/**
 * "1 call", "1,200 calls"
 * @param {number} count @param {string} noun
 */
export function counted(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} part @param {number} whole */
export function formatShare(part, whole) {
  const percent = whole ? 100 * part / whole : 0;
  return percent && percent < 0.05 ? "<0.1%" : `${percent.toFixed(percent < 99.95 ? 1 : 0)}%`;
}

/**
 * "<50 µs"
 * @param {number} ns
 */
export function formatBelow(ns) {
  return `<${formatTime(ns).replace(/\.0+ /, " ")}`;
}

/**
 * The time of one call, which a coarse clock may have been unable to tell.
 * @param {number} ns @param {Entry} entry
 */
export function formatDuration(ns, { resolution }) {
  return ns < resolution ? formatBelow(resolution) : formatTime(ns);
}

/**
 * How many times another duration one is.
 * @param {number} ns @param {number} usual @param {Entry} entry
 */
export function formatRatio(ns, usual, { resolution }) {
  const ratio = ns / Math.max(usual, resolution, 1);
  return `${usual < resolution ? "over " : ""}${
    ratio < 9.95 ? ratio.toFixed(1) : formatCount(Math.round(ratio))}×`;
}

/**
 * With the footnotes of `fluoro report`.
 * @param {Entry} entry
 */
export function formatCalls({ calls, partial, inProgress }) {
  return formatCount(calls) + (partial ? "*" : inProgress ? "+" : "");
}

/** @param {string} path */
export function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

/**
 * "server.c:42", or nothing.
 * @param {Entry} entry
 */
export function formatSource(entry) {
  return entry.file ? `${baseName(entry.file)}:${entry.line}` : "";
}

/** @param {import("../data/data.js").Lane} lane */
export function laneName({ thread, stack }) {
  return stack ? `coroutine ${stack}` : `${thread.name || "thread"} ${thread.tid}`;
}
