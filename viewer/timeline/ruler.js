// Above the timeline: a map of the whole trace, and the scale of the part that is in view.
import { clamp, element } from "../dom.js";
import { formatMoment, formatTime } from "../text/format.js";
import { Surface, palette } from "../paint.js";
import { SEVERAL } from "../data/slices.js";

const MAP_HEIGHT = 40, MAP_BINS = 600, FLAGGED_CALLS = 12;

export class Ruler {
  /** @param {import("../data/data.js").Data} data @param {import("./axis.js").Viewport} viewport */
  constructor(data, viewport) {
    this.data = data;
    this.viewport = viewport;
    this.root = element("div", { class: "ruler", title: "Calls over time. Drag to pick a range." });
    this.surface = new Surface(this.root, () => this.draw());
    const { outliers } = data;
    this.flagged = outliers
      .filter((call) => call.triggered || call.excess > outliers[0].excess / 10)
      .slice(0, FLAGGED_CALLS);
    this.rates = this.countCalls();
    this.root.addEventListener("pointerdown", (event) => this.drag(event));
    this.root.addEventListener("dblclick", () => viewport.reset());
    this.root.addEventListener("wheel", (event) => {
      event.preventDefault();
      viewport.zoom(Math.exp(clamp(event.deltaY, -120, 120) / 300), event.offsetX);
    }, { passive: false });
  }

  /** How many calls begin in each part of the axis, as a share of the most. */
  countCalls() {
    const { axis } = this.viewport, { start, end, calls, flags } = this.data.slices;
    const rates = new Float64Array(MAP_BINS), scale = (MAP_BINS - 0.001) / axis.length;
    for (let i = 0; i < start.length; i++) {
      const first = axis.position(start[i]) * scale | 0;
      const last = flags[i] & SEVERAL ? axis.position(end[i]) * scale | 0 : first;
      for (let bin = first; bin <= last; bin++) rates[bin] += calls[i] / (last - first + 1);
    }
    const most = Math.max(...rates, 1);
    return rates.map((rate) => rate / most);
  }

  /**
   * Picks a range, or moves the one in view if the drag begins inside it.
   * @param {PointerEvent} down
   */
  drag(down) {
    const { viewport, root } = this, { left, span, axis } = viewport;
    /** @param {MouseEvent} event */
    const positionOf = (event) => axis.length *
      clamp((event.clientX - root.getBoundingClientRect().left) / viewport.width, 0, 1);
    const from = positionOf(down);
    const moves = span < axis.length && from >= left && from <= left + span;
    if (down.offsetY > MAP_HEIGHT) {
      root.onpointermove = (event) => viewport.set(
        left - (event.clientX - down.clientX) / viewport.width * span, span);
    } else {
      if (!moves) viewport.set(from - span / 2, span);
      root.onpointermove = (event) => {
        const to = positionOf(event);
        if (moves) viewport.set(left + to - from, span);
        else if (Math.abs(event.clientX - down.clientX) > 3) {
          viewport.set(Math.min(from, to), Math.abs(to - from));
        }
      };
    }
    root.setPointerCapture(down.pointerId);
    root.onlostpointercapture = () => root.onpointermove = null;
  }

  draw() {
    const { pen } = this.surface, { viewport } = this, { axis, width } = viewport;
    pen.beginPath();
    pen.moveTo(0, MAP_HEIGHT);
    this.rates.forEach((rate, bin) => pen.lineTo((bin + 0.5) / MAP_BINS * width,
      MAP_HEIGHT - Math.sqrt(rate) * (MAP_HEIGHT - 12)));
    pen.lineTo(width, MAP_HEIGHT);
    pen.fillStyle = palette.accent;
    pen.globalAlpha = 0.38;
    pen.fill();
    pen.globalAlpha = 1;
    pen.fillStyle = palette.slow;
    for (const { start, end } of this.flagged) {
      const from = axis.position(start) / axis.length * width;
      const to = axis.position(end) / axis.length * width;
      pen.beginPath();
      pen.roundRect(from, 4, Math.max(to - from - 1, 4), 4, 2);
      pen.fill();
    }
    this.drawWindows();
    if (viewport.span < axis.length) {
      const left = viewport.left / axis.length * width;
      const right = Math.max(left + viewport.span / axis.length * width, left + 2);
      pen.fillStyle = palette.surface;
      pen.globalAlpha = 0.55;
      pen.fillRect(0, 0, left, MAP_HEIGHT);
      pen.fillRect(right, 0, width - right, MAP_HEIGHT);
      pen.globalAlpha = 1;
      pen.strokeStyle = palette.accent;
      pen.lineWidth = 1.5;
      pen.strokeRect(left, 1, right - left, MAP_HEIGHT - 2);
    }
    pen.fillStyle = palette.line;
    pen.fillRect(0, MAP_HEIGHT, this.surface.width, 1);
    this.drawScale();
  }

  /** A numbered flag at each moment at which a flight recorder saved a window. */
  drawWindows() {
    const { pen } = this.surface, { axis, width } = this.viewport;
    let free = -1;
    for (const { time, number } of this.data.windows) {
      const x = clamp(axis.position(time) / axis.length * width, 1, width - 1);
      const size = pen.measureText(`${number}`).width + 8, left = x > size ? x - size : x;
      pen.fillStyle = palette.slow;
      pen.fillRect(x - 1, 4, 1.5, MAP_HEIGHT - 4);
      if (left < free) continue;
      free = left + size + 2;
      pen.fillRect(left, 4, size, 15);
      pen.fillStyle = palette.surface;
      pen.fillText(`${number}`, left + 4, 12);
    }
  }

  drawScale() {
    const { pen, height } = this.surface, { viewport } = this;
    const middle = (MAP_HEIGHT + height) / 2 + 1, { step, moments } = viewport.ticks(130);
    const folds = viewport.folds();
    for (const moment of moments) {
      const x = Math.round(viewport.x(moment));
      const text = formatMoment(moment, step, viewport.time(viewport.width));
      pen.fillStyle = palette.line;
      pen.fillRect(x, MAP_HEIGHT, 1, height - MAP_HEIGHT);
      pen.fillStyle = palette.dim;
      const end = x + 8 + pen.measureText(text).width;
      const covered = folds.some(({ left, right }) => left < end + 8 && right > x - 8);
      if (end < viewport.width && !covered) pen.fillText(text, x + 5, middle);
    }
    pen.textAlign = "center";
    pen.fillStyle = palette.slow;
    let free = 0;
    for (const { left, right, length } of folds) {
      const text = `+${formatTime(length)}`, half = pen.measureText(text).width / 2;
      const x = (Math.max(left, 0) + Math.min(right, viewport.width)) / 2;
      if (x - half < free) continue;
      pen.fillText(text, x, middle);
      free = x + half + 6;
    }
  }
}
