// Numbers and names for people.

/** @typedef {import("./data.js").Entry} Entry */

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
 * How many times its function's median a duration is.
 * @param {number} ns @param {Entry} entry
 */
export function formatRatio(ns, entry) {
  const ratio = ns / Math.max(entry.p50, 1);
  return `${ratio < 9.95 ? ratio.toFixed(1) : formatCount(Math.round(ratio))}×`;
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

/**
 * Leaves out template and function arguments, if the brackets pair up.
 * @param {string} name
 */
function withoutArguments(name) {
  let short = "", depth = 0;
  const parts = /operator(?:\(\)|<=>|<<=?|>>=?|[<>]=?|->\*?)|->|[<(>)]|\w+|[^]/g;
  for (const part of name.replace(/\(anonymous namespace\)::/g, "").match(parts) || []) {
    if (part === "<" || part === "(") {
      short += depth++ ? "" : `${part}…`;
    } else if (part === ">" || part === ")") {
      if (--depth < 0) return name;
      short += depth ? "" : part;
    } else if (!depth) {
      short += part;
    }
  }
  return depth ? name : short;
}

/** @param {Entry} entry */
export function shortName(entry) {
  if (!entry.short) {
    // Rust's <T as Trait>::method has what matters inside the brackets.
    const keep = entry.kind !== "function" || entry.name.length <= 40 || entry.name[0] === "<";
    entry.short = (keep ? entry.name : withoutArguments(entry.name)) || "(no name)";
  }
  return entry.short;
}

/** @param {import("./data.js").Lane} lane */
export function laneName({ thread, stack }) {
  return stack ? `coroutine ${stack}` : `${thread.name || "thread"} ${thread.tid}`;
}
