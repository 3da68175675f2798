// The timeline, and what the pointer and the keys do in it.
import { Axis, Viewport } from "./axis.js";
import { describePlace, nameLine } from "./describe.js";
import { bindKeys, button, clamp, element, factList, hideTip, showTip } from "./dom.js";
import { counted, formatMoment, formatTime } from "./format.js";
import { Surface } from "./paint.js";
import { Ruler } from "./ruler.js";
import { HEADER, Tracks } from "./tracks.js";

/** @typedef {import("./data.js").Place} Place */

const SCREEN_TRACKS = 12;

export class Timeline {
  /** @param {import("./app.js").App} app */
  constructor(app) {
    const { data } = app;
    this.app = app;
    this.axis = new Axis(data);
    this.viewport = new Viewport(this.axis, () => this.refresh());
    this.ruler = new Ruler(data, this.viewport);
    this.focus = element("div", { class: "scroller", id: "timeline", tabindex: "0",
      role: "application", "aria-label": "Timeline. Arrow keys select calls, W and S zoom." });
    this.surface = new Surface(this.focus, () => this.draw());
    this.filler = this.focus.appendChild(element("div"));
    this.tracks = new Tracks(data, this.surface, this.viewport);
    this.range = element("output", { id: "range" });
    this.filter = element("input", { type: "search", id: "thread-filter",
      placeholder: "Filter threads", "aria-label": "Filter threads" });
    this.busiest = element("input", { type: "checkbox", id: "busiest" });
    this.busiest.checked = this.tracks.all.length > SCREEN_TRACKS;
    for (const input of [this.filter, this.busiest]) {
      input.addEventListener("input", () => this.layOut());
    }
    this.root = element("section", {}, this.makeToolbar(), this.ruler.root, this.focus);
    if (!this.tracks.all.length) {
      this.root.replaceChildren(element("p", "empty", data.ran.length
        ? "This trace has sums but no times, so there is no timeline."
        : "No calls were recorded."));
    }
    this.bindPointer();
    this.bindKeyboard();
    this.layOut();
  }

  makeToolbar() {
    const { resolution, stacks_left_out: leftOut } = this.app.data.packed;
    const { states } = this.app.data;
    const fold = element("input", { type: "checkbox", id: "fold" });
    fold.checked = this.axis.folded;
    fold.addEventListener("change", () => {
      this.axis.fold(fold.checked);
      this.ruler.rates = this.ruler.countCalls();
      this.viewport.reset();
    });
    const crowded = this.tracks.all.length > SCREEN_TRACKS / 2;
    const notes = [
      resolution && `Calls under ${formatTime(resolution)} are merged; slow calls keep more detail`,
      leftOut && `${counted(leftOut, "more stack")} not shown`,
      states.presumed && "Without perf events, waits under 10 ms may show as running"];
    const key = ["running", "blocked", "preempted"].map((state) =>
      element("span", "key dim", element("i", `swatch ${state}`), state));
    return element("div", "toolbar", this.range,
      element("span", "note", notes.filter(Boolean).join(" · ")),
      ...(states.strips.size ? key : []),
      this.axis.pauses.length > 0 && element("label", {}, fold, "Fold pauses"),
      crowded && element("label", {}, this.busiest, "Busiest first"), crowded && this.filter,
      element("div", "group",
        button({ "aria-label": "Zoom out", title: "Zoom out (S)" }, () => this.zoom(2), "−"),
        button({ "aria-label": "Zoom in", title: "Zoom in (W)" }, () => this.zoom(0.5), "+"),
        button({ title: "Show everything (0)" }, () => this.viewport.reset(), "All")));
  }

  layOut() {
    this.filler.style.height = `${this.tracks.layOut(this.filter.value, this.busiest.checked)}px`;
    this.refresh();
  }

  refresh() {
    this.surface.redraw();
    this.ruler.surface.redraw();
  }

  draw() {
    const { viewport } = this;
    if (viewport.width !== this.surface.width) this.ruler.surface.redraw();
    viewport.width = this.surface.width;
    const start = viewport.time(0), length = viewport.time(viewport.width) - start;
    this.range.replaceChildren(element("b", {}, formatTime(length)),
      ` from ${formatMoment(start, length / 100, start + length)}`);
    this.tracks.draw(this.app.place, this.app.searching);
  }

  /**
   * Around the selection, if that is in sight.
   * @param {number} factor
   */
  zoom(factor) {
    const { viewport, app: { place } } = this;
    const x = place ? (viewport.x(place.start) + viewport.x(place.end)) / 2 : -1;
    viewport.zoom(factor, x >= 0 && x <= viewport.width ? x : viewport.width / 2);
  }

  /**
   * Selects a place and brings it into sight.
   * @param {Place | null} place
   */
  visit(place) {
    if (!place) return;
    const track = this.tracks.trackOf(place.lane);
    if (!this.tracks.shown.includes(track)) this.filter.value = "";
    this.layOut();
    if (place.depth >= this.tracks.rowsOf(place.lane)) this.toggle(track, true);
    this.app.select(place.entry, place);
    this.viewport.reveal(place);
    this.surface.reveal(this.tracks.topOf(place.lane, place.depth));
  }

  /**
   * Fills the view with a call and its callees.
   * @param {Place} place
   */
  jump(place) {
    const track = this.tracks.trackOf(place.lane);
    track.open = true;
    this.visit(place);
    this.viewport.frame(place.end > place.start ? place : this.surroundings(place));
    this.focus.scrollTop = Math.max(track.top,
      this.tracks.topOf(place.lane, place.depth) - this.focus.clientHeight / 3);
  }

  /**
   * A mark takes no time, so it is shown with the calls around it.
   * @param {Place} place
   */
  surroundings({ start }) {
    const margin = Math.min(this.viewport.span / 2, 1e5);
    return { start: start - margin, end: start + margin };
  }

  /** @param {import("./tracks.js").Track} track */
  toggle(track, open = !track.open) {
    track.open = open;
    this.layOut();
    if (track.bottom < this.focus.scrollTop + 2 * HEADER) this.focus.scrollTop = track.top;
  }

  bindPointer() {
    const { canvas } = this.surface, { focus, viewport, tracks, app } = this;
    /** @param {MouseEvent} event */
    const headerAt = ({ offsetY }) => {
      const track = tracks.trackAt(offsetY + focus.scrollTop);
      return track && offsetY < Math.max(track.top - focus.scrollTop, 0) + HEADER ? track : null;
    };
    /** @param {MouseEvent} event */
    const placeAt = (event) =>
      headerAt(event) ? null : tracks.placeAt(event.offsetX, event.offsetY + focus.scrollTop);
    /** @type {PointerEvent | null} */
    let held = null;
    let dragged = false;
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      held = event;
      dragged = false;
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("lostpointercapture", () => held = null);
    canvas.addEventListener("pointermove", (event) => {
      const place = held ? null : placeAt(event);
      const idleCursor = place || headerAt(event) ? "pointer" : "";
      canvas.style.cursor = held && dragged ? "grabbing" : idleCursor;
      const state = held ? [] : tracks.stateAt(event.offsetX, event.offsetY + focus.scrollTop);
      if (place) showTip(event, nameLine(place.entry), factList(describePlace(app.data, place)));
      else if (state.length) showTip(event, factList(state));
      else hideTip();
      if (!held) return;
      const dx = held.clientX - event.clientX, dy = held.clientY - event.clientY;
      if (!dragged && Math.hypot(dx, dy) < 4) return;
      dragged = true;
      held = event;
      viewport.pan(dx);
      focus.scrollTop += dy;
    });
    canvas.addEventListener("pointerleave", hideTip);
    canvas.addEventListener("click", (event) => {
      if (dragged) return;
      const header = headerAt(event), place = placeAt(event);
      if (header) this.toggle(header);
      else app.select(place && place.entry, place);
    });
    canvas.addEventListener("dblclick", (event) => {
      const place = placeAt(event);
      if (place) viewport.frame(place.end > place.start ? place : this.surroundings(place));
    });
    canvas.addEventListener("wheel", (event) => {
      const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
      hideTip();
      if (event.ctrlKey || event.metaKey) {
        viewport.zoom(Math.exp(clamp(event.deltaY, -40, 40) / 100), event.offsetX);
      } else if (sideways) {
        viewport.pan(event.deltaX || event.deltaY);
      } else {
        return;
      }
      event.preventDefault();
    }, { passive: false });
  }

  bindKeyboard() {
    const { viewport, app } = this, { slices } = app.data;
    /** With nothing selected, each of these keys selects something in view. */
    const move = (/** @type {(place: Place) => Place | null} */ step) => () =>
      this.visit(app.place ? step(app.place) : this.inLane(null, 1));
    const closer = () => this.zoom(1 / 1.5), further = () => this.zoom(1.5);
    bindKeys(this.focus, {
      w: closer, "+": closer, "=": closer, s: further, "-": further,
      a: () => viewport.pan(-viewport.width / 6),
      d: () => viewport.pan(viewport.width / 6),
      0: () => viewport.reset(),
      ArrowLeft: move((place) => this.beside(place, -1)),
      ArrowRight: move((place) => this.beside(place, 1)),
      ArrowUp: move((place) => slices.caller(place) || this.inLane(place, -1)),
      ArrowDown: move((place) => slices.longestCallee(place) || this.inLane(place, 1)),
      "[": move((place) => this.inLane(place, -1)),
      "]": move((place) => this.inLane(place, 1)),
      Enter: () => app.place && this.jump(app.place),
      e: () => app.place && this.toggle(this.tracks.trackOf(app.place.lane)),
      n: (event) => this.visit(this.nextMatch(event.shiftKey ? -1 : 1)),
    });
  }

  /** @param {Place} place @param {number} direction */
  beside({ lane, depth, slice }, direction) {
    const next = slice + direction;
    return slice >= 0 && next >= lane.rows[depth] && next < lane.rows[depth + 1]
      ? this.app.data.slices.place(lane, depth, next) : null;
  }

  /**
   * The nearest outermost call in the next lane.
   * @param {Place | null} from @param {number} direction
   */
  inLane(from, direction) {
    const lanes = this.tracks.shown.flatMap((track) => track.lanes);
    const top = this.tracks.trackAt(this.focus.scrollTop);
    const lane = from ? lanes[lanes.indexOf(from.lane) + direction] : top && top.lanes[0];
    const time = from ? (from.start + from.end) / 2 : this.viewport.time(this.viewport.width / 2);
    return lane ? this.app.data.slices.near(lane, 0, time, Infinity) : null;
  }

  /**
   * The next slice in time that matches the search or, with no search, has the selected name.
   * @param {number} direction
   */
  nextMatch(direction) {
    const { place, entry, searching, data: { slices } } = this.app;
    const from = place ? place.start : this.viewport.time(direction > 0 ? 0 : this.viewport.width);
    const current = place ? place.slice : -direction * Infinity;
    let best = null, nearest = Infinity;
    for (const lane of this.tracks.shown.flatMap((track) => track.lanes)) {
      for (let depth = 0, i = lane.rows[0]; depth + 1 < lane.rows.length; depth++) {
        for (; i < lane.rows[depth + 1]; i++) {
          const distance = (slices.start[i] - from) * direction;
          if (distance < 0 || (direction > 0 ? distance >= nearest : distance > nearest)) continue;
          if (!distance && (i - current) * direction <= 0) continue;
          const other = lane.entries[slices.name[i]];
          if (searching ? !slices.matches(i, other) : other !== entry) continue;
          nearest = distance;
          best = slices.place(lane, depth, i);
        }
      }
    }
    return best;
  }
}
