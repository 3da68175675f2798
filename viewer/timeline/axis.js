// Maps the trace's time to positions along the timeline, on which long pauses can be folded.
import { SEVERAL } from "../data/slices.js";

/** @typedef {import("../data/data.js").Data} Data */
/** @typedef {{start: number, end: number}} Stretch */

const PAUSE_BINS = 16384, PAUSE_LIMIT = 64;

/**
 * The stretches in which no call begins or ends, if each is longer than all the rest together.
 * @param {Data} data @param {number} first @param {number} last
 */
function findPauses({ slices }, first, last) {
  const lows = new Float64Array(PAUSE_BINS + 1).fill(Infinity);
  const highs = new Float64Array(PAUSE_BINS + 1);
  const scale = PAUSE_BINS / (last - first);
  /** @param {number} start @param {number} end */
  const occupy = (start, end) => {
    const bin = (start - first) * scale | 0;
    if (start < lows[bin]) lows[bin] = start;
    if (end > highs[bin]) highs[bin] = end;
  };
  const { start, end, flags } = slices;
  for (let i = 0; i < start.length; i++) {
    occupy(start[i], flags[i] & SEVERAL ? end[i] : start[i]);
    occupy(end[i], end[i]);
  }
  /** @type {Stretch[]} */
  const gaps = [];
  for (let bin = 0, reached = first; bin <= PAUSE_BINS; bin++) {
    if (lows[bin] === Infinity) continue;
    if (lows[bin] > reached) gaps.push({ start: reached, end: lows[bin] });
    reached = Math.max(reached, highs[bin]);
  }
  gaps.sort((a, b) => (b.end - b.start) - (a.end - a.start));
  let count = 0, rest = last - first;
  gaps.slice(0, PAUSE_LIMIT).forEach((gap, index) => {
    rest -= gap.end - gap.start;
    // Among a handful of events, every step from one to the next would pass for a pause.
    if (gap.end - gap.start > Math.max(rest, 1e6) && rest > 0) count = index + 1;
  });
  return gaps.slice(0, count).sort((a, b) => a.start - b.start);
}

/**
 * A pause inside calls is time that they took. One between a thread's calls is a hole, as between
 * the windows of a flight recorder, unless a slow call of another thread is waiting in it.
 * @param {Data} data @param {number} time
 */
function isHole({ lanes, slices, outliers }, time) {
  if (outliers.some(({ start, end }) => start < time && time < end)) return false;
  const idle = lanes.filter((lane) => !slices.near(lane, 0, time, 0));
  return idle.length === lanes.length || idle.some(({ kind, stack, rows }) =>
    kind === "calls" && !stack && slices.start[rows[0]] < time && slices.end[rows[1] - 1] > time);
}

/** @param {Stretch[]} stretches */
function lengthOf(stretches) {
  return stretches.reduce((sum, { start, end }) => sum + end - start, 0);
}

export class Axis {
  /** @param {Data} data */
  constructor(data) {
    const { start, end } = data.slices;
    let first = start.length ? Infinity : 0, last = 0;
    for (let i = 0; i < start.length; i++) {
      if (start[i] < first) first = start[i];
      if (end[i] > last) last = end[i];
    }
    this.first = first;
    this.last = Math.max(last, first + 1);
    this.pauses = findPauses(data, this.first, this.last);
    this.times = [0];
    this.positions = [0];
    this.length = 0;
    this.folded = false;
    const holes = this.pauses.filter((pause) => isHole(data, (pause.start + pause.end) / 2));
    const mostlyHoles = lengthOf(holes) > (this.last - this.first) / 2;
    if (mostlyHoles) this.pauses = holes;
    this.startsFolded = mostlyHoles;
    this.fold(mostlyHoles);
  }

  /** @param {boolean} folded */
  fold(folded) {
    const pauses = folded ? this.pauses : [];
    const kept = this.last - this.first - lengthOf(pauses);
    const foldLength = kept * Math.min(0.04, 0.25 / pauses.length);
    this.folded = folded;
    this.times = [this.first, ...pauses.flatMap(({ start, end }) => [start, end]), this.last];
    let position = 0;
    // Stretches alternate: even ones are drawn to scale, and odd ones are folded.
    this.positions = this.times.map((time, i) =>
      i && (position += i % 2 ? time - this.times[i - 1] : foldLength));
    this.length = position;
  }

  /** @param {number} value @param {number[]} from @param {number[]} to */
  static convert(value, from, to) {
    let low = 0, high = from.length - 2;
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (from[middle] <= value) low = middle;
      else high = middle - 1;
    }
    const slope = low % 2 ? (to[low + 1] - to[low]) / (from[low + 1] - from[low]) : 1;
    return to[low] + (value - from[low]) * slope;
  }

  /** @param {number} time */
  position(time) {
    return this.folded ? Axis.convert(time, this.times, this.positions) : time - this.first;
  }

  /** @param {number} position */
  time(position) {
    return this.folded ? Axis.convert(position, this.positions, this.times) : position + this.first;
  }
}

const NARROWEST_NS = 40;

/** The part of an axis that is on screen. */
export class Viewport {
  /** @param {Axis} axis @param {() => void} changed */
  constructor(axis, changed) {
    this.axis = axis;
    this.changed = changed;
    this.left = 0;
    this.span = axis.length;
    this.width = 1;
  }

  /** @param {number} time */
  x(time) {
    return (this.axis.position(time) - this.left) / this.span * this.width;
  }

  /** @param {number} x */
  time(x) {
    return this.axis.time(this.left + x / this.width * this.span);
  }

  /** @param {number} left @param {number} span */
  set(left, span) {
    this.span = Math.min(Math.max(span, NARROWEST_NS), this.axis.length);
    this.left = Math.max(0, Math.min(left + (span - this.span) / 2, this.axis.length - this.span));
    this.changed();
  }

  /**
   * Keeps what is at `x` in place.
   * @param {number} factor @param {number} x
   */
  zoom(factor, x) {
    const span = Math.min(Math.max(this.span * factor, NARROWEST_NS), this.axis.length);
    this.set(this.left + (this.span - span) * x / this.width, span);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.set(this.left + pixels / this.width * this.span, this.span);
  }

  /** @param {Stretch} stretch */
  frame({ start, end }) {
    const left = this.axis.position(start), span = this.axis.position(end) - left;
    this.set(left - span * 0.08, span * 1.16);
  }

  /**
   * Pans only if `stretch` is out of sight.
   * @param {Stretch} stretch
   */
  reveal({ start, end }) {
    if (this.x(end) < 1 || this.x(start) > this.width - 1) {
      this.pan((this.x(start) + this.x(end) - this.width) / 2);
    }
  }

  reset() {
    this.set(0, this.axis.length);
  }

  /**
   * Round times for the labels, some `spacing` pixels apart.
   * @param {number} spacing
   */
  ticks(spacing) {
    const least = Math.max(this.span / this.width * spacing, 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) || 10);
    const moments = [];
    const { times } = this.axis;
    for (let i = 0; i < times.length; i += 2) {
      const first = Math.ceil(Math.max(times[i], this.time(0)) / step);
      const last = Math.floor(Math.min(times[i + 1], this.time(this.width)) / step);
      for (let n = 0; n <= last - first; n++) moments.push((first + n) * step);
    }
    return { step, moments };
  }

  /** The folded pauses that are in sight, in pixels. */
  folds() {
    return (this.axis.folded ? this.axis.pauses : [])
      .map(({ start, end }) => ({ left: this.x(start), right: this.x(end), length: end - start }))
      .filter(({ left, right }) => right > 0 && left < this.width);
  }
}
