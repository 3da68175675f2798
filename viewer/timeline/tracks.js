// Lays out the timeline's threads, one below the other, and draws them.
import { Bands } from "./bands.js";
import { formatBusy } from "../text/describe.js";
import { baseName, counted, formatCount, laneName } from "../text/format.js";
import { shortName } from "../text/names.js";
import { ROW, fillOf, palette } from "../paint.js";
import { MIXED, SEVERAL } from "../data/slices.js";
import { STRIP } from "../data/states.js";

/** @typedef {import("../data/data.js").Data} Data */
/** @typedef {import("../data/data.js").Lane} Lane */
/** @typedef {import("../data/data.js").Place} Place */
/** @typedef {import("./axis.js").Viewport} Viewport */
/** @typedef {import("../paint.js").Surface} Surface */
/**
 * A thread with its spans and marks, or a coroutine.
 * @typedef {object} Track
 * @property {string} title
 * @property {string} subtitle
 * @property {Lane[]} lanes
 * @property {number} busy the time in its calls
 * @property {boolean} open shows all of its rows
 * @property {number} top
 * @property {number} bottom
 */

export const HEADER = 24;
const TRACK_GAP = 6, LABEL_WIDTH = 26, LEAST_ROWS = 3, SCREEN_ROWS = 40;
// Slices narrower than a cell are drawn together; the denser, the darker.
const CROWD_CELL = 2, MARK_CELL = 6, PALE = 0.6, MARK_LABEL_REACH = 120;
const LANE_ORDER = ["spans", "marks", "calls"];

/** @param {Data} data */
function groupLanes({ lanes, threads, packed, slices }) {
  const order = new Map(threads.map((thread, index) => [thread, index]));
  /** @param {Lane} lane */
  const rank = (lane) => order.get(lane.thread) || 0;
  const sorted = lanes.filter((lane) => lane.reach).sort((a, b) => rank(a) - rank(b) ||
    a.stack - b.stack || LANE_ORDER.indexOf(a.kind) - LANE_ORDER.indexOf(b.kind));
  /** @type {Track[]} */
  const tracks = [];
  sorted.forEach((lane, i) => {
    const { process, trace } = lane.thread;
    if (!i || sorted[i - 1].thread !== lane.thread || sorted[i - 1].stack !== lane.stack) {
      const subtitle = [
        lane.stack && `first in thread ${lane.thread.tid}`,
        trace.processes.length > 1 && `process ${process.pid} ${process.command.slice(0, 60)}`,
        packed.traces.length > 1 && baseName(trace.path),
      ].filter(Boolean).join(" · ");
      tracks.push({ title: laneName(lane), subtitle, lanes: [], busy: 0, open: false, top: 0,
        bottom: 0 });
    }
    const track = tracks[tracks.length - 1];
    track.lanes.push(lane);
    track.busy = slices.busyBetween(lane.rows[0], lane.rows[1]);
  });
  return tracks;
}

export class Tracks {
  /** @param {Data} data @param {Surface} surface @param {Viewport} viewport */
  constructor(data, surface, viewport) {
    this.slices = data.slices;
    this.states = data.states;
    this.surface = surface;
    this.viewport = viewport;
    this.bands = new Bands(data, viewport);
    this.all = groupLanes(data);
    this.shown = this.all;
    /** @type {Map<Lane, Track>} */
    this.owners = new Map();
    for (const track of this.all) for (const lane of track.lanes) this.owners.set(lane, track);
    this.rowLimit = 0;
  }

  /**
   * Returns the height of all.
   * @param {string} filter @param {boolean} busiestFirst
   */
  layOut(filter, busiestFirst) {
    const wanted = filter.toLowerCase();
    this.shown = this.all.filter(({ title, subtitle }) =>
      `${title} ${subtitle}`.toLowerCase().includes(wanted));
    if (busiestFirst) this.shown.sort((a, b) => b.busy - a.busy);
    // Collapsed threads share about a screen, and the shallow ones leave room for the deep.
    const reaches = this.shown.map(({ lanes }) => lanes[lanes.length - 1].reach);
    /** @param {number} limit */
    const rowsAt = (limit) => reaches.reduce((sum, reach) => sum + Math.min(reach, limit) + 2, 0);
    this.rowLimit = LEAST_ROWS;
    while (this.rowLimit < SCREEN_ROWS && rowsAt(this.rowLimit + 1) <= SCREEN_ROWS) this.rowLimit++;
    if (this.shown.length === 1) this.rowLimit = Infinity;
    let top = 0;
    for (const track of this.shown) {
      track.top = top;
      const rows = track.lanes.reduce((sum, lane) => sum + this.rowsOf(lane), 0);
      track.bottom = top += HEADER + rows * ROW + (this.stripOf(track) ? STRIP : 0) + TRACK_GAP;
    }
    return top;
  }

  /** The tracks that have more rows than a collapsed one shows. */
  collapsible() {
    return this.shown.filter(({ lanes }) => lanes.some((lane) => lane.reach > this.rowLimit));
  }

  /** @param {Lane} lane */
  trackOf(lane) {
    return /** @type {Track} */ (this.owners.get(lane));
  }

  /** @param {Track} track */
  stripOf(track) {
    return this.states.stripOf(track.lanes[0]);
  }

  /**
   * Facts about the thread's state, if its strip is there, or else about the bands.
   * @param {number} x @param {number} y from the top of all
   * @param {import("../data/data.js").Entry | null} selected
   */
  factsAt(x, y, selected) {
    const track = this.trackAt(y), strip = track && this.stripOf(track);
    if (!track) return [];
    return strip && y >= track.bottom - TRACK_GAP - STRIP ? strip.describeAt(this.viewport.time(x))
      : this.bands.describeAt(track.lanes[0].thread, selected, x);
  }

  /** @param {Lane} lane */
  rowsOf(lane) {
    return this.trackOf(lane).open ? lane.reach : Math.min(lane.reach, this.rowLimit);
  }

  /** @param {Lane} lane @param {number} depth */
  topOf(lane, depth) {
    const track = this.trackOf(lane);
    const above = track.lanes.slice(0, track.lanes.indexOf(lane));
    const rows = above.reduce((sum, other) => sum + this.rowsOf(other), 0);
    return track.top + HEADER + (rows + Math.min(depth, lane.reach - 1)) * ROW;
  }

  /** @param {number} y from the top of all */
  trackAt(y) {
    return this.shown.find((track) => y < track.bottom);
  }

  /** @param {number} x @param {number} y from the top of all */
  placeAt(x, y) {
    const track = this.trackAt(y), time = this.viewport.time(x);
    for (const lane of track ? track.lanes : []) {
      const depth = Math.floor((y - this.topOf(lane, 0)) / ROW);
      if (depth < 0 || depth >= this.rowsOf(lane)) continue;
      const slack = this.viewport.time(x + (lane.kind === "marks" ? 6 : 2)) - time;
      const hit = this.slices.near(lane, depth, time, slack);
      if (hit) return hit;
      if (lane.kind === "marks") return this.labelledMark(lane, x);
      for (let row = depth - 1; row >= 0; row--) {
        const above = this.slices.near(lane, row, time, 0);
        if (above) return row + this.slices.height[above.slice] >= depth ? above : null;
      }
    }
    return null;
  }

  /**
   * The mark whose name is written at `x`.
   * @param {Lane} lane @param {number} x
   */
  labelledMark(lane, x) {
    const before = this.slices.search(lane.rows[0], lane.rows[1], this.viewport.time(x)) - 1;
    const distance = x - this.viewport.x(this.slices.start[before]);
    return before >= lane.rows[0] && distance < MARK_LABEL_REACH
      ? this.slices.place(lane, 0, before) : null;
  }

  /** @param {import("../app.js").App} app */
  draw({ place: selected, entry, searching }) {
    const { pen, height, width, frame } = this.surface, scroll = frame.scrollTop;
    pen.fillStyle = palette.line;
    pen.globalAlpha = 0.55;
    for (const moment of this.viewport.ticks(130).moments) {
      pen.fillRect(Math.round(this.viewport.x(moment)), 0, 1, height);
    }
    pen.globalAlpha = 1;
    const visible = this.shown.filter(({ top, bottom }) =>
      bottom > scroll && top < scroll + height);
    for (const lane of visible.flatMap((track) => track.lanes)) {
      const top = this.topOf(lane, 0) - scroll, rows = this.rowsOf(lane);
      const last = Math.min(rows, lane.rows.length - 1, (height - top) / ROW);
      for (let depth = 0; depth < last; depth++) {
        this.drawRow(lane, depth, top + depth * ROW, rows - depth - 1, searching);
      }
      if (selected && selected.lane === lane && Math.min(selected.depth, lane.reach - 1) < rows) {
        const margin = lane.kind === "marks" ? 7 : 0;
        this.surface.outline(this.viewport.x(selected.start) - margin,
          this.viewport.x(selected.end) + margin + 1, this.topOf(lane, selected.depth) - scroll);
      }
    }
    for (const track of visible) {
      const strip = this.stripOf(track);
      if (strip) strip.draw(this.surface, this.viewport, track.bottom - TRACK_GAP - STRIP - scroll);
    }
    for (const { left, right } of this.viewport.folds()) {
      pen.fillStyle = palette.raised;
      pen.globalAlpha = 0.6;
      pen.fillRect(Math.max(left, 0), 0, Math.min(right, width) - Math.max(left, 0), height);
      pen.globalAlpha = 1;
    }
    for (const track of visible) {
      const top = Math.min(Math.max(track.top, scroll), track.bottom - HEADER) - scroll;
      this.bands.draw(this.surface, track.lanes[0].thread, entry,
        { top, bottom: track.bottom - scroll, free: this.drawHeader(track, top) });
    }
  }

  /**
   * Returns where its text ends.
   * @param {Track} track @param {number} top
   */
  drawHeader(track, top) {
    const { pen, width } = this.surface, middle = top + HEADER / 2 - 1;
    pen.fillStyle = palette.raised;
    pen.fillRect(0, top, width, HEADER - 3);
    const deeper = track.lanes.reduce((sum, lane) => sum + lane.reach - this.rowsOf(lane), 0);
    pen.fillStyle = palette.dim;
    if (track.lanes.some((lane) => lane.reach > this.rowLimit)) {
      pen.fill(new Path2D(`M9 ${middle}${deeper ? "m1 -4l6 4l-6 4z" : "m0 -3h8l-4 6z"}`));
    }
    const { font } = pen;
    pen.font = `600 ${font}`;
    pen.fillStyle = palette.text;
    pen.fillText(track.title, 24, middle);
    const after = 34 + pen.measureText(track.title).width;
    pen.font = font;
    pen.fillStyle = palette.dim;
    const notes = [track.subtitle, deeper && counted(deeper, "more row")];
    const text = notes.filter(Boolean).join(" · ");
    pen.fillText(text, after, middle);
    return after + pen.measureText(text).width;
  }

  /**
   * Takes time in proportion to the pixels, not to the slices.
   * @param {Lane} lane @param {number} depth @param {number} top
   * @param {number} rowsBelow @param {boolean} searching
   */
  drawRow(lane, depth, top, rowsBelow, searching) {
    const { surface, viewport, slices } = this, { pen } = surface;
    const limit = lane.rows[depth + 1], isMarks = lane.kind === "marks";
    const cell = isMarks ? MARK_CELL : CROWD_CELL;
    for (let i = slices.search(lane.rows[depth], limit, viewport.time(-cell)); i < limit;) {
      let left = viewport.x(slices.start[i]), right = viewport.x(slices.end[i]), next = i + 1;
      if (left > surface.width + cell) break;
      const cellLeft = Math.floor(left / cell) * cell, cellEnd = viewport.time(cellLeft + cell);
      if (right - left < cell) {
        next = slices.search(next, limit, cellEnd);
        if (next < limit && slices.start[next] < cellEnd &&
            viewport.x(slices.end[next]) - viewport.x(slices.start[next]) < cell) next++;
        // A match must show even among many calls.
        while (searching && i + 1 < next && !slices.matches(i, lane.entries[slices.name[i]])) i++;
        // Of marks that share a cell, draw the last: its name goes in the space after it.
        if (isMarks && !searching) i = next - 1;
      }
      const entry = lane.entries[slices.name[i]], matched = slices.matches(i, entry);
      const mostlyIdle = slices.busy[i] < (slices.end[i] - slices.start[i]) / 2;
      let fill = fillOf(entry, matched);
      let alpha = slices.flags[i] & SEVERAL || mostlyIdle ? PALE : 1;
      if (right - left < cell && !isMarks) {
        const busy = slices.busyBetween(i, next) / (cellEnd - viewport.time(cellLeft));
        const faintest = searching && matched ? 1 : next - i < 4 ? PALE : 0.35;
        alpha = Math.min(faintest + (1 - faintest) * Math.sqrt(busy), 1);
        if (!searching && !slices.oneName(i, next)) fill = palette.crowd;
        [left, right] = [cellLeft, cellLeft + cell];
      }
      const below = Math.min(slices.height[i], rowsBelow) * ROW;
      if (below && top + ROW + below > 0) {
        const from = Math.max(left, 0), to = Math.min(right, surface.width);
        pen.globalAlpha = 0.3 * alpha;
        pen.fillStyle = fill;
        pen.fillRect(from, top + ROW, Math.max(to - from - 1, cell), below - 1);
      }
      if (top > -ROW && !isMarks) {
        pen.globalAlpha = alpha;
        surface.box(left, right, top, fill);
      }
      pen.globalAlpha = 1;
      if (top > -ROW && isMarks) {
        const nextLeft = next < limit ? viewport.x(slices.start[next]) : Infinity;
        this.drawMark(slices.place(lane, depth, i), viewport.x(slices.start[i]), nextLeft, top);
      } else if (top > -ROW && right - left > LABEL_WIDTH) {
        this.drawLabel(slices.place(lane, depth, i), left, right, top);
      }
      i = next;
    }
  }

  /** @param {Place} place @param {number} left @param {number} right @param {number} top */
  drawLabel(place, left, right, top) {
    const { slice, entry } = place;
    const { flags, calls, busy, start, end } = this.slices, value = this.slices.value(slice);
    let text = shortName(entry), aside = place.lane.kind === "marks" ? "" : formatBusy(place);
    if (flags[slice] & SEVERAL) {
      aside = `${formatCount(calls[slice])} merged`;
      text += flags[slice] & MIXED ? " and others" : "";
    } else {
      text += this.slices.values.get(slice) || (value === null ? "" : ` ${value}`);
      aside = busy[slice] < end[slice] - start[slice] ? `ran ${aside}` : aside;
    }
    this.surface.label(left, right, top, text, aside,
      this.slices.matches(slice, entry) ? palette.label : palette.dim);
  }

  /** @param {Place} mark @param {number} x @param {number} nextX @param {number} top */
  drawMark(mark, x, nextX, top) {
    const { pen } = this.surface;
    const shape = new Path2D(`M${x + 0.5} ${top + 3}l5 5.5l-5 5.5l-5 -5.5z`);
    pen.fillStyle = fillOf(mark.entry);
    pen.strokeStyle = palette.dim;
    pen.lineWidth = 0.75;
    pen.fill(shape);
    pen.stroke(shape);
    if (nextX - x > 2 * LABEL_WIDTH) this.drawLabel(mark, x + 4, nextX - 4, top);
  }
}
