// Colours, and the canvases that the timeline and the flame graph draw on.
import { element } from "./dom.js";

/** @typedef {import("./data/data.js").Entry} Entry */

export const ROW = 18;
const HUES = [25, 50, 78, 105, 140, 168, 195, 222, 248, 275, 305, 340];
const INKS = /** @type {const} */ (["text", "dim", "line", "surface", "raised", "accent", "slow",
  "faded", "label", "crowd", "running", "blocked", "preempted"]);

export const palette = {
  fills: [""],
  font: "",
  ...(/** @type {Record<INKS[number], string>} */ ({})),
};

/** Takes the canvas's colours from the style sheet, as they are in the current theme. */
export function readPalette() {
  const probe = document.body.appendChild(element("span"));
  /** @param {string} colour */
  const resolve = (colour) => {
    probe.style.color = colour;
    return getComputedStyle(probe).color;
  };
  for (const ink of INKS) palette[ink] = resolve(`var(--${ink})`);
  palette.fills = HUES.map((hue) => resolve(fillOfHue(hue)));
  palette.font = getComputedStyle(probe).fontFamily;
  probe.remove();
}

/** @param {number} hue */
function fillOfHue(hue) {
  return `light-dark(oklch(0.84 0.092 ${hue}), oklch(0.55 0.125 ${hue}))`;
}

/**
 * Neighbouring ranks get distant hues, so that the names with the most time differ most.
 * @param {Entry} entry
 */
function hueOf(entry) {
  return (entry.rank * 5 + 8) % HUES.length;
}

/** @param {Entry} entry */
export function fillOf(entry, matched = entry.matched) {
  return matched ? palette.fills[hueOf(entry)] : palette.faded;
}

/** @param {Entry} entry */
export function swatch(entry) {
  const made = element("i", "swatch");
  made.style.background = fillOfHue(HUES[hueOf(entry)]);
  return made;
}

/** A canvas that stays as large as `frame`, in the screen's own pixels. */
export class Surface {
  /** @param {HTMLElement} frame @param {() => void} draw */
  constructor(frame, draw) {
    this.frame = frame;
    this.draw = draw;
    this.canvas = frame.appendChild(element("canvas"));
    this.pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    this.width = 0;
    this.height = 0;
    this.due = false;
    new ResizeObserver(() => this.redraw()).observe(frame);
    frame.addEventListener("scroll", () => this.redraw());
  }

  redraw() {
    if (this.due) return;
    this.due = true;
    requestAnimationFrame(() => {
      this.due = false;
      if (!this.frame.clientWidth) return;
      this.width = this.frame.clientWidth;
      this.height = this.frame.clientHeight;
      this.canvas.width = Math.round(this.width * devicePixelRatio);
      this.canvas.height = Math.round(this.height * devicePixelRatio);
      this.canvas.style.width = `${this.width}px`;
      this.canvas.style.height = `${this.height}px`;
      this.canvas.style.marginBottom = `${-this.height}px`;
      this.pen.scale(devicePixelRatio, devicePixelRatio);
      this.pen.font = `11px ${palette.font}`;
      this.pen.textBaseline = "middle";
      this.draw();
    });
  }

  /**
   * Scrolls until a row at `top` is in view.
   * @param {number} top
   */
  reveal(top, margin = 2 * ROW) {
    const { scrollTop, clientHeight } = this.frame;
    this.frame.scrollTop = Math.min(Math.max(scrollTop, top + ROW + margin - clientHeight),
      top - margin);
  }

  /** @param {number} left @param {number} right @param {number} top @param {string} fill */
  box(left, right, top, fill) {
    const { pen } = this;
    left = Math.max(left, -4);
    const width = Math.min(right, this.width + 4) - left;
    pen.fillStyle = fill;
    if (width < 6) {
      pen.fillRect(left, top, Math.max(width - (width > 3 ? 0.5 : 0), 1), ROW - 1);
    } else {
      pen.beginPath();
      pen.roundRect(left, top, width - 1, ROW - 1, 2.5);
      pen.fill();
    }
  }

  /**
   * Writes as much of `text` as fits, and `aside` after it if all of that does.
   * @param {number} left @param {number} right @param {number} top
   * @param {string} text @param {string} aside @param {string} ink
   */
  label(left, right, top, text, aside, ink) {
    const { pen } = this;
    left = Math.max(left, 0) + 5;
    const room = Math.min(right, this.width) - left - 4;
    let length = Math.min(text.length, Math.floor(room / 3));
    let shown = length < text.length ? `${text.slice(0, length)}…` : text;
    let width = pen.measureText(shown).width;
    while (width > room && length > 2) {
      length = Math.min(length - 1, Math.floor(length * room / width));
      shown = `${text.slice(0, length)}…`;
      width = pen.measureText(shown).width;
    }
    if (width > room || length < Math.min(text.length, 3)) return;
    pen.fillStyle = ink;
    pen.fillText(shown, left, top + ROW / 2);
    if (width + 8 + pen.measureText(aside).width > room) return;
    pen.globalAlpha = 0.68;
    pen.fillText(aside, left + width + 8, top + ROW / 2);
    pen.globalAlpha = 1;
  }

  /** @param {number} left @param {number} right @param {number} top */
  outline(left, right, top) {
    const { pen } = this;
    left = Math.max(left, -4);
    pen.strokeStyle = palette.text;
    pen.lineWidth = 2;
    pen.beginPath();
    pen.roundRect(left, top, Math.max(Math.min(right, this.width + 4) - left - 1, 2), ROW - 1, 3);
    pen.stroke();
  }
}
