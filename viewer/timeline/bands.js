// Stretches of time that are shaded across the timeline: the calls that fired a flight recorder's
// trigger, pauses, hold-ups of the coarse clock, and when the selected function was not traced.
import { holdUpsBetween } from "../data/data.js";
import { formatTime } from "../text/format.js";
import { shortName } from "../text/names.js";
import { palette } from "../paint.js";

/** @typedef {import("../data/data.js").Entry} Entry */
/** @typedef {import("../data/data.js").Thread} Thread */
/** @typedef {"slow" | "dim" | "preempted"} Ink */
/** @typedef {{start: number, end: number, title: string, ink: Ink}} Band */

export class Bands {
  /** @param {import("../data/data.js").Data} data @param {import("./axis.js").Viewport} viewport */
  constructor(data, viewport) {
    this.windows = data.windows;
    this.viewport = viewport;
  }

  /**
   * Those of a thread that reach into a range.
   * @param {Thread} thread @param {Entry | null} selected @param {number} from @param {number} to
   */
  between({ trace, process }, selected, from, to) {
    /** @type {Band[]} */
    const bands = [];
    /** @param {number} start @param {number} end @param {string} title @param {Ink} ink */
    const add = (start, end, title, ink) =>
      end >= from && start <= to && bands.push({ start, end, title, ink });
    for (const saved of this.windows) {
      if (saved.trace === trace) add(saved.time - saved.duration, saved.time, saved.title, "slow");
    }
    for (const [owner, start, end] of trace.paused) {
      if (trace.processes[owner] === process) add(start, end, "Recording paused", "dim");
    }
    for (const [start, end] of holdUpsBetween(trace, from, to)) {
      add(start, end, "Clock held up", "preempted");
    }
    for (const gap of selected ? selected.gaps : []) {
      if (selected && gap.trace === trace) {
        add(gap.start, gap.end, `${shortName(selected)} not traced`, "dim");
      }
    }
    return bands;
  }

  /**
   * @param {Thread} thread @param {Entry | null} selected @param {number} x
   * @returns {[string, string][]}
   */
  describeAt(thread, selected, x) {
    return this.between(thread, selected, this.viewport.time(x - 1), this.viewport.time(x + 1))
      .slice(0, 3).map(({ start, end, title }) => [title, formatTime(end - start)]);
  }

  /**
   * Shades a track, and writes the bands' titles in its header from `free` on.
   * @param {import("../paint.js").Surface} surface @param {Thread} thread
   * @param {Entry | null} selected @param {{top: number, bottom: number, free: number}} room
   */
  draw(surface, thread, selected, { top, bottom, free }) {
    const { viewport } = this, { pen, width } = surface;
    let last = -1;
    for (const band of this.between(thread, selected, viewport.time(0), viewport.time(width))) {
      const left = Math.max(Math.floor(viewport.x(band.start)), 0);
      const right = Math.max(Math.min(viewport.x(band.end), width), left + 1);
      if (left === last && right - left < 2) continue;
      last = left;
      pen.fillStyle = palette[band.ink];
      pen.fillRect(left, top, right - left, 2);
      pen.globalAlpha = 0.1;
      pen.fillRect(left, top, right - left, bottom - top);
      pen.globalAlpha = 1;
      if (right - Math.max(left, free) < 70) continue;
      surface.label(Math.max(left, free), right, top + 2, band.title, "", palette[band.ink]);
      free = Math.max(left, free) + pen.measureText(band.title).width + 12;
    }
  }
}
