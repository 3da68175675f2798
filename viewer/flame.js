// The flame graph: all threads' time by call path, with callers on top.
import { nameLine } from "./text/describe.js";
import { bindKeys, button, element, factList, hideTip, showTip } from "./dom.js";
import { formatCount, formatShare, formatTime } from "./text/format.js";
import { shortName } from "./text/names.js";
import { ROW, Surface, fillOf, palette } from "./paint.js";

const FLAME_MARGIN = 8;

export class Flame {
  /** @param {import("./app.js").App} app */
  constructor(app) {
    this.app = app;
    this.paths = app.paths;
    this.zoomed = 0;
    this.selected = 0;
    this.focus = element("div", { class: "scroller", id: "flame", tabindex: "0",
      role: "application", "aria-label": "Flame graph. Arrow keys select, Enter zooms." });
    this.surface = new Surface(this.focus, () => this.draw());
    this.focus.appendChild(element("div")).style.height =
      `${(this.paths.rows + 1) * ROW + 2 * FLAME_MARGIN}px`;
    this.summary = element("output", { id: "flame-summary" });
    const { flame_least: least, flame_period: period } = app.data.packed;
    const notes = [least > 1 && `Paths under ${formatTime(least)} are merged`,
      period && `Too many paths: each may lack about its first ${formatTime(period)}`];
    this.root = element("section", {}, element("div", "toolbar", this.summary,
      element("span", "note", notes.filter(Boolean).join(" · ")),
      element("div", "group", button({ title: "Show everything (0)" }, () => this.zoom(0), "All"))),
    this.focus);
    if (!this.paths.total[0]) {
      this.root.replaceChildren(element("p", "empty", "No time was traced."));
    }
    this.bindPointer();
    this.bindKeyboard();
  }

  refresh() {
    this.surface.redraw();
    this.app.address.changed();
  }

  /** @param {number} node */
  zoom(node) {
    this.zoomed = this.paths.total[node] ? node : this.zoomed;
    this.refresh();
  }

  /** @param {number | undefined} node */
  select(node) {
    if (node === undefined) return;
    const { paths, zoomed } = this;
    this.selected = node;
    if (node < zoomed || node >= paths.after[zoomed]) this.zoom(node);
    this.app.select(node ? paths.entry(node) : null, null, node ? this.describe(node) : []);
    this.surface.reveal(FLAME_MARGIN + paths.depth[node] * ROW);
  }

  /** @param {number} node @returns {[string, string][]} */
  describe(node) {
    const { total, self, calls, cut } = this.paths;
    return [["Total", `${formatTime(total[node])} (${formatShare(total[node], total[0])})`],
      [cut[node] ? "Self and deeper" : "Self", formatTime(self[node])],
      [this.app.data.packed.flame_period ? "Calls, at least" : "Calls",
        formatCount(calls[node]) + (node && this.paths.entry(node).partial ? "*" : "")]];
  }

  /**
   * In pixels. The callers of the zoomed node are as wide as it is.
   * @param {number} node
   */
  edges(node) {
    const { left, total } = this.paths, width = this.surface.width - 2 * FLAME_MARGIN;
    const from = (left[node] - left[this.zoomed]) / total[this.zoomed];
    const to = from + total[node] / total[this.zoomed];
    return [FLAME_MARGIN + Math.max(from, 0) * width, FLAME_MARGIN + Math.min(to, 1) * width];
  }

  draw() {
    const { paths, surface, app } = this;
    for (let node = 0; node < paths.count;) {
      const [left, right] = this.edges(node);
      const top = FLAME_MARGIN + paths.depth[node] * ROW - this.focus.scrollTop;
      if (right - left < 1 || top > surface.height) {
        node = paths.after[node];
        continue;
      }
      const entry = node ? paths.entry(node) : null;
      if (top > -ROW) {
        surface.pen.globalAlpha = node < this.zoomed ? 0.5 : 1;
        surface.box(left, right, top, entry ? fillOf(entry) : palette.faded);
        surface.pen.globalAlpha = 1;
        if (right - left > 26) {
          surface.label(left, right, top, entry ? shortName(entry) : "all threads",
            formatShare(paths.total[node], paths.total[0]),
            entry && !entry.matched ? palette.dim : palette.label);
        }
      }
      this.drawCrowd(node, top + ROW);
      node++;
    }
    if (this.selected && paths.entry(this.selected) === app.entry) {
      const [left, right] = this.edges(this.selected);
      const top = FLAME_MARGIN + paths.depth[this.selected] * ROW - this.focus.scrollTop;
      if (right > left) surface.outline(left, right, top);
    }
    this.summarise();
  }

  /**
   * The callees that are too narrow or were left out, which would otherwise look like self time.
   * @param {number} node @param {number} top
   */
  drawCrowd(node, top) {
    const { paths, zoomed, surface } = this, { total, self } = paths;
    if (node < zoomed) return;
    const scale = (surface.width - 2 * FLAME_MARGIN) / total[zoomed], [left] = this.edges(node);
    let drawn = 0;
    for (let callee = node + 1; callee < paths.after[node] && total[callee] * scale >= 1;) {
      drawn += total[callee];
      callee = paths.after[callee];
    }
    const from = left + drawn * scale, to = left + (total[node] - self[node]) * scale;
    if (to - from < 1) return;
    surface.pen.globalAlpha = 0.55;
    surface.box(from, to, top, palette.crowd);
    surface.pen.globalAlpha = 1;
    if (to - from > 60) surface.label(from, to, top, "smaller paths", "", palette.label);
  }

  summarise() {
    const { paths, zoomed } = this, { total } = paths;
    this.summary.replaceChildren(element("b", {}, formatTime(total[zoomed])),
      zoomed ? ` in ${shortName(paths.entry(zoomed))}` : " traced");
    if (!this.app.searching) return;
    const matches = paths.outermost((node) =>
      node >= zoomed && node < paths.after[zoomed] && paths.entry(node).matched);
    const time = matches.reduce((sum, node) => sum + total[node], 0);
    const share = element("b", {}, formatShare(time, total[zoomed]));
    this.summary.append(", of which ", share, " matches");
  }

  /**
   * -1 if there is none.
   * @param {MouseEvent} event
   */
  nodeAt({ offsetX, offsetY }) {
    const depth = Math.floor((offsetY + this.focus.scrollTop - FLAME_MARGIN) / ROW);
    for (let node = 0; depth >= 0 && node < this.paths.count;) {
      const [left, right] = this.edges(node);
      if (right - left < 1 || offsetX < left || offsetX >= right) node = this.paths.after[node];
      else if (this.paths.depth[node] < depth) node++;
      else return node;
    }
    return -1;
  }

  bindPointer() {
    const { canvas } = this.surface;
    canvas.addEventListener("pointermove", (event) => {
      const node = this.nodeAt(event);
      canvas.style.cursor = node < 0 ? "" : "pointer";
      if (node > 0) showTip(event, nameLine(this.paths.entry(node)), factList(this.describe(node)));
      else hideTip();
    });
    canvas.addEventListener("pointerleave", hideTip);
    canvas.addEventListener("click", (event) => {
      const node = this.nodeAt(event);
      if (node < 0) return;
      this.app.address.leave();
      this.zoom(node);
      this.select(node);
    });
  }

  bindKeyboard() {
    const { paths } = this;
    /** @param {number} direction */
    const beside = (direction) => {
      const siblings = paths.callees(paths.parent[this.selected]);
      this.select(siblings[siblings.indexOf(this.selected) + direction]);
    };
    bindKeys(this.focus, {
      ArrowLeft: () => beside(-1),
      ArrowRight: () => beside(1),
      ArrowUp: () => this.select(paths.parent[this.selected]),
      ArrowDown: () => this.select(paths.callees(this.selected)[0]),
      Enter: () => this.zoom(this.selected),
      0: () => this.zoom(0),
    });
  }
}
