// Puts the explanations of slow calls into words. They are worked out by the code of `fluoro slow`.
import { element } from "../dom.js";
import { counted, formatCount, formatDuration, formatTime } from "./format.js";
import { shortName } from "./names.js";
import { BLOCKED, PREEMPTED, RUNNING } from "../data/states.js";

/** @typedef {import("../data/data.js").Data} Data */
/** @typedef {import("../data/data.js").Place} Place */
/**
 * A function's extra time, its time here and in a typical call, its calls, the reason, the state
 * that has most of the extra time, and its calls in a typical call.
 * @typedef {number[]} Blame after the function's number
 * @typedef {[string, number, boolean]} CallMark its text, its time, and whether it is a span
 * @typedef {object} Wait
 * @property {number} function
 * @property {number} ns
 * @property {number} count
 * @property {number} longest
 * @property {string} on such as "on a mutex"; empty if that is not known
 * @property {{tid: number, joined: boolean, stack: string[], times: number[], on: string}} [holder]
 * @property {[number, string, number][]} finished by other threads: id, function, and how long
 *   before the wait ended
 * @typedef {object} Explanation
 * @property {string} verdict as in src/analysis/slow/blame.h
 * @property {boolean} compared false for the only call of a function
 * @property {number} typical
 * @property {number} extra
 * @property {Blame} cause with its callees
 * @property {Blame[]} blames by self time
 * @property {number} [missing] what had left a flight recorder's ring
 * @property {number} [uncertain]
 * @property {string} [argument]
 * @property {number} [state] that has most of the extra time
 * @property {number[]} [times] by state
 * @property {number[][]} [also] further causes: a state, its extra time, and the function that ran
 * @property {Wait[]} [waits]
 * @property {import("../data/states.js").Samples} [samples]
 * @property {CallMark[]} [context] the spans around it, and the mark just before it
 * @property {CallMark[]} [marks] the first that were made in it
 */

const LONGER = 0, BOTH = 2, NEW = 3, UNCOMPARED = 4;
const REASONS = ["ran longer", "ran more often", "ran longer and more often", "not usually run",
  ""];
/** @type {Record<string, [string, string]>} In brief, and what to add in full. */
const NO_CAUSES = {
  typical: ["a typical call", ""],
  spread: ["no single cause", "No function has half of the time in question."],
  "left ring": ["unknown: longer than the ring",
    "Record with a larger --ring, or with --overhead or --min-duration."],
  "too coarse": ["unknown: the times are too coarse",
    "Record with a finer --resolution, or without."],
  unassigned: ["unknown: an end was not seen",
    "After a tail call, a build with -fno-optimize-sibling-calls tells whose time it is."],
};

/**
 * One function can gain more than the whole call did.
 * @param {Explanation} why @param {number} ns
 */
export function shareOfExtra({ extra }, ns) {
  return `${Math.round(100 * Math.min(ns, extra) / extra)}%`;
}

/** @param {Blame} blame */
export function blameReason([, , , , , reason, state]) {
  if (state === BLOCKED) return "was blocked";
  return state === PREEMPTED ? "was preempted" : REASONS[reason];
}

/**
 * "86% in hash_key"
 * @param {Data} data @param {Place} call
 */
export function briefCause({ functions }, { why, entry }) {
  if (!why) return "not worked out";
  if (why.verdict in NO_CAUSES) return NO_CAUSES[why.verdict][0];
  /** @param {number} id */
  const name = (id) => functions[id] === entry ? "itself" : shortName(functions[id]);
  const [cause, extra] = why.cause, { waits = [], also = [] } = why;
  if (why.verdict === "function") return `${shareOfExtra(why, extra)} in ${name(cause)}`;
  if (why.state === BLOCKED) return `blocked in ${name(waits.length ? waits[0].function : cause)}`;
  if (why.state !== PREEMPTED) return "unknown: its state was not recorded";
  const work = also.find(([state]) => state === RUNNING);
  return work ? `preempted, and more work in ${name(work[2])}` : "preempted";
}

/** @param {number} count */
export function formatMean(count) {
  return count < 10 ? `${Number(count.toPrecision(2))}` : formatCount(Math.round(count));
}

/** @param {Blame} blame */
function reasonSentence([, , time, typicalTime, calls, reason, , typicalCalls]) {
  if (reason === UNCOMPARED) return "";
  if (reason === NEW) return "A typical call does not call it.";
  return reason === LONGER
    ? `It ran longer: ${formatTime(time)}, against ${formatTime(typicalTime)} in a typical call.`
    : `It ran ${reason === BOTH ? "longer and " : ""}more often: ${counted(calls, "time")}, ` +
      `against ${formatMean(typicalCalls)} in a typical call.`;
}

/** @param {Data} data @param {Wait} wait */
function waitSentences({ functions }, { ns, count, on, holder, finished, longest, function: id }) {
  /** @param {string} name */
  const known = (name) => {
    const entry = functions.find((other) => other.name === name);
    return entry ? shortName(entry) : name;
  };
  const sentences = [`Blocked for ${formatTime(ns)}${on && " "}${on}${
    count > 1 ? ` (${counted(count, "wait")})` : ""}, in ${shortName(functions[id])}.`];
  if (holder) {
    const { tid, joined, stack, times } = holder;
    sentences.push(`Thread ${tid} ${joined ? "had yet to end" : "held it"}${
      stack.length ? `, in ${stack.map(known).join(" > ")}` : ""}.`);
    if (times[BLOCKED] > longest / 2) {
      sentences.push(`That thread was itself blocked for ${formatTime(times[BLOCKED])}${
        holder.on && ", "}${holder.on}.`);
    } else if (times[PREEMPTED] > longest / 2) {
      sentences.push(
        `That thread was itself waiting for a CPU for ${formatTime(times[PREEMPTED])}.`);
    }
  }
  return [...sentences, ...finished.map(([tid, name, before]) => `Thread ${tid} finished ${
    known(name)} ${before ? `${formatTime(before)} before` : "as"} it woke.`)];
}

/** @param {Data} data @param {Explanation} why @param {number[]} cause */
function stateSentences(data, { waits = [], times = [] }, [state, extra, worker]) {
  if (state === BLOCKED) return waits.flatMap((wait) => waitSentences(data, wait));
  if (state === PREEMPTED) {
    return [`Preempted for ${formatTime(times[state])}: it could run, but had no CPU.`];
  }
  return [state === RUNNING
    ? `It ran for ${formatTime(extra)} more than a typical call, in ${
      shortName(data.functions[worker])}.`
    : `Unknown: the thread's state was not recorded for ${formatTime(times[state])}.`];
}

/** @param {Data} data @param {Place} call @param {Explanation} why */
function causeSentences(data, { entry }, why) {
  const cause = data.functions[why.cause[0]];
  if (why.verdict === "state") return stateSentences(data, why, [why.state || 0]);
  if (why.verdict === "function") {
    return [`${shortName(cause)}${cause === entry ? " itself or untraced code that it calls" : ""
    }, with ${shareOfExtra(why, why.cause[1])} of the ${why.compared ? "extra " : ""}time.`,
    reasonSentence(why.cause)];
  }
  const [brief, more] = NO_CAUSES[why.verdict];
  return [`${brief[0].toUpperCase()}${brief.slice(1)}.`, more,
    ...(why.verdict === "unassigned" && why.state === BLOCKED
      ? stateSentences(data, why, [BLOCKED]) : [])];
}

/**
 * The box at the top of a listed call's details.
 * @param {Data} data @param {Place} call
 */
export function causeBox(data, call) {
  const { why, entry, busy } = call;
  if (!why) {
    return element("div", "cause dim", "The page does not explain this call; ",
      element("code", {}, "fluoro slow"), " with the function's name does.");
  }
  const [lead, ...rest] = causeSentences(data, call, why), { missing, uncertain = 0 } = why;
  const notes = [...rest,
    ...(why.also || []).map((cause) => `Also: ${stateSentences(data, why, cause).join(" ")}`),
    missing && `Its first ${formatTime(missing)} had left the ring; this is of the rest.`,
    uncertain > busy / 10 && `It may have lasted up to ${formatTime(uncertain)} longer.`];
  return element("div", "cause",
    element("p", "dim", `It took ${formatDuration(busy, entry)}; ${why.compared
      ? `a typical call takes ${formatDuration(why.typical, entry)}.`
      : "there is no other call to compare it with."}`),
    element("p", {}, element("b", {}, lead)),
    ...notes.map((note) => !!note && element("p", {}, note)));
}
