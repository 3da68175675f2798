// When each thread was running, blocked or preempted, and where its samples fell.
import { formatShare, formatTime } from "../text/format.js";
import { palette } from "../paint.js";

/** @typedef {import("./data.js").Entry} Entry */
/** @typedef {import("./data.js").Place} Place */
/** @typedef {import("./data.js").Thread} Thread */
/**
 * How many samples there were, and the largest shares: where, how many, and the share from 0 to 1.
 * @typedef {[number, [string, number, number][]]} Samples
 * @typedef {object} PackedStates
 * @property {boolean} presumed short waits may have passed for running
 * @property {string[]} waits
 * @property {number[][]} strips thread and start; then for each segment the time in each state,
 *   and a number in `waits` + 1
 * @property {[number, ...Samples][]} function_samples after the function's number
 */

export const STRIP = 9;
const STATE_NAMES = ["Running", "Blocked", "Preempted", "Not known"];
export const RUNNING = 0, BLOCKED = 1, PREEMPTED = 2;
const SEGMENT_FIELDS = STATE_NAMES.length + 1;

/** @param {number[]} times @param {number} whole @returns {[string, string | false][]} */
function stateFacts(times, whole) {
  return times.map((time, state) => [STATE_NAMES[state], time > whole / 200 &&
    `${formatTime(Math.round(time))} (${formatShare(time, whole)})`]);
}

/** One thread's states, in segments that follow each other without a gap. */
class Strip {
  /** @param {number[]} packed @param {string[]} waits */
  constructor(packed, waits) {
    this.fields = packed.slice(2);
    this.waits = waits;
    this.count = this.fields.length / SEGMENT_FIELDS;
    this.edges = new Float64Array(this.count + 1).fill(packed[1]);
    for (let i = 0; i < this.count; i++) {
      this.edges[i + 1] = STATE_NAMES.reduce((sum, _, state) => sum + this.time(i, state),
        this.edges[i]);
    }
  }

  /** @param {number} segment @param {number} state */
  time(segment, state) {
    return this.fields[segment * SEGMENT_FIELDS + state];
  }

  /**
   * The first segment that ends after that time.
   * @param {number} time
   */
  search(time) {
    let low = 0;
    for (let high = this.count; low < high;) {
      const middle = (low + high) >> 1;
      if (this.edges[middle + 1] <= time) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /**
   * The time in each state and the longest wait. `doubt` is the time that was shared out from
   * segments of several states that reach beyond the range.
   * @param {number} start @param {number} end
   */
  between(start, end) {
    const times = STATE_NAMES.map(() => 0);
    let wait = "", longest = 0, doubt = 0;
    for (let i = this.search(start); i < this.count && this.edges[i] < end; i++) {
      const length = this.edges[i + 1] - this.edges[i];
      const part = Math.min(end, this.edges[i + 1]) - Math.max(start, this.edges[i]);
      let isPure = false;
      for (let state = 0; state < times.length && length; state++) {
        times[state] += this.time(i, state) * part / length;
        if (this.time(i, state) === length) isPure = true;
      }
      if (!isPure && part < length) doubt += part;
      const number = this.time(i, times.length);
      if (number && part > longest) [wait, longest] = [this.waits[number - 1], part];
    }
    return { times, wait, longest, doubt };
  }

  /**
   * Facts about a range, or none if too little detail was kept to tell.
   * @param {number} start @param {number} end @returns {[string, string | false][]}
   */
  describe(start, end) {
    const { times, wait, longest, doubt } = this.between(start, end), whole = end - start;
    if (doubt > whole / 10) return [];
    const facts = stateFacts(times, whole);
    facts.splice(BLOCKED + 1, 0, ["Waited", longest > whole / 10 && wait]);
    return facts;
  }

  /** @param {number} time */
  describeAt(time) {
    const i = this.search(time);
    return i < this.count && time >= this.edges[0]
      ? this.describe(this.edges[i], this.edges[i + 1]) : [];
  }

  /**
   * Where a pixel holds several states, they share its height.
   * @param {import("../paint.js").Surface} surface
   * @param {import("../timeline/axis.js").Viewport} viewport
   * @param {number} top
   */
  draw({ pen, width }, viewport, top) {
    const inks = [palette.running, palette.blocked, palette.preempted], height = STRIP - 2;
    const last = Math.min(viewport.x(this.edges[this.count]), width);
    for (let left = Math.max(Math.floor(viewport.x(this.edges[0])), 0); left < last;) {
      const start = viewport.time(left), segmentEnd = this.edges[this.search(start) + 1];
      const right = Math.max(Math.floor(Math.min(viewport.x(segmentEnd), last)) || 0, left + 1);
      const { times } = this.between(start, viewport.time(right));
      const whole = times.reduce((sum, time) => sum + time) || 1;
      let bottom = top + STRIP - 1;
      for (const state of [RUNNING, PREEMPTED, BLOCKED]) {
        const part = height * times[state] / whole;
        pen.fillStyle = inks[state];
        if (part) pen.fillRect(left, bottom -= part, right - left, part);
      }
      left = right;
    }
  }
}

export class States {
  /** @param {PackedStates | null} packed @param {Thread[]} threads @param {Entry[]} functions */
  constructor(packed, threads, functions) {
    /** @type {PackedStates} */
    const none = { presumed: false, waits: [], strips: [], function_samples: [] };
    const { presumed, strips, waits, function_samples: sums } = packed || none;
    this.recorded = packed !== null;
    this.presumed = presumed;
    this.strips = new Map(strips.map((strip) => [threads[strip[0]], new Strip(strip, waits)]));
    this.ofFunctions = new Map(sums.map(([id, ...samples]) => [functions[id], samples]));
  }

  /**
   * A coroutine has none, since it can move between threads.
   * @param {Place["lane"]} lane
   */
  stripOf({ stack, thread }) {
    return (!stack && this.strips.get(thread)) || null;
  }

  /** @param {Place} place */
  describe({ lane, start, end, busy, why, entry }) {
    if (busy < entry.resolution) return [];
    if (why?.times) return stateFacts(why.times, busy);
    const strip = this.stripOf(lane);
    return strip && end > start ? strip.describe(start, end) : [];
  }
}
