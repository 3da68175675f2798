// The timeline, and what the pointer and the keys do in it.
import { Axis, Viewport } from "./axis.js";
import { describePlace, nameLine } from "../text/describe.js";
import { bindKeys, button, clamp, element, factList, hideTip, showTip } from "../dom.js";
import { counted, formatMoment, formatTime } from "../text/format.js";
import { Surface } from "../paint.js";
import { Ruler } from "./ruler.js";
import { Stepper } from "./stepper.js";
import { HEADER, Tracks } from "./tracks.js";

/** @typedef {import("../data/data.js").Place} Place */

const SCREEN_TRACKS = 12, MOMENT_MARGIN_NS = 1e5;

export class Timeline {
  /** @param {import("../app.js").App} app */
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
    this.folder = element("input", { type: "checkbox", id: "fold" });
    this.folder.checked = this.axis.folded;
    this.folder.addEventListener("change", () => this.fold(this.folder.checked));
    this.expander = button({ id: "expand", title: "Shift and E" }, () => this.toggleAll());
    this.stepper = new Stepper(app, this);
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
    const { states, packed: { traces } } = this.app.data;
    const step = Math.max(...traces.map((trace) => trace.clock_resolution));
    const crowded = this.tracks.all.length > SCREEN_TRACKS / 2;
    const notes = [
      step && `Times go in steps of ${formatTime(step)}`,
      resolution > 0 && resolution <= step && "Shorter calls are merged",
      resolution > step &&
        `Calls under ${formatTime(resolution)} are merged; slow calls keep more detail`,
      leftOut && `${counted(leftOut, "more stack")} not shown`,
      states.presumed && "Without perf events, waits under 10 ms may show as running"];
    const note = notes.filter(Boolean).join(" · ");
    const key = ["running", "blocked", "preempted"].map((state) =>
      element("span", "key dim", element("i", `swatch ${state}`), state));
    return element("div", "toolbar", this.range,
      element("span", { class: "note", title: note }, note),
      ...(states.strips.size ? key : []),
      this.axis.pauses.length > 0 && element("label", {}, this.folder, "Fold pauses"),
      crowded && element("label", {}, this.busiest, "Busiest first"), crowded && this.filter,
      this.stepper.root, element("div", "group", this.expander),
      element("div", "group",
        button({ "aria-label": "Zoom out", title: "Zoom out (S)" }, () => this.zoom(2), "−"),
        button({ "aria-label": "Zoom in", title: "Zoom in (W)" }, () => this.zoom(0.5), "+"),
        button({ title: "Show everything (0)" }, () => this.viewport.reset(), "All")));
  }

  /** @param {boolean} folded */
  fold(folded) {
    if (folded === this.axis.folded || !this.axis.pauses.length) return;
    this.axis.fold(this.folder.checked = folded);
    this.ruler.rates = this.ruler.countCalls();
    this.viewport.reset();
  }

  toggleAll() {
    const open = this.tracks.collapsible().some((track) => !track.open);
    for (const track of this.tracks.all) track.open = open;
    this.layOut();
  }

  layOut() {
    this.filler.style.height = `${this.tracks.layOut(this.filter.value, this.busiest.checked)}px`;
    const deep = this.tracks.collapsible();
    this.expander.hidden = !deep.length;
    this.expander.textContent = deep.every((track) => track.open) ? "Collapse all" : "Expand all";
    this.refresh();
  }

  refresh() {
    this.surface.redraw();
    this.ruler.surface.redraw();
    this.app.address.changed();
  }

  draw() {
    const { viewport } = this;
    if (viewport.width !== this.surface.width) this.ruler.surface.redraw();
    viewport.width = this.surface.width;
    const start = viewport.time(0), length = viewport.time(viewport.width) - start;
    this.range.replaceChildren(element("b", {}, formatTime(length)),
      ` from ${formatMoment(start, length / 100, start + length)}`);
    this.stepper.refresh();
    this.tracks.draw(this.app);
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
    this.frame(place);
    this.visit(place);
    this.focus.scrollTop = Math.max(track.top,
      this.tracks.topOf(place.lane, place.depth) - this.focus.clientHeight / 3);
  }

  /**
   * A moment, such as a mark, is shown with what is around it; closer each time, if it is in sight.
   * @param {import("./axis.js").Stretch} stretch
   */
  frame({ start, end }) {
    const { viewport } = this, x = viewport.x(start);
    const span = x >= 0 && x <= viewport.width ? viewport.span : this.axis.length;
    const margin = end > start ? 0 : Math.min(span / 8, MOMENT_MARGIN_NS);
    viewport.frame({ start: start - margin, end: end + margin });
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
    /** @type {Map<number, PointerEvent>} The latest event of each finger or button that is down. */
    const held = new Map();
    let dragged = false;
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      dragged = held.size > 0;
      held.set(event.pointerId, event);
      canvas.setPointerCapture(event.pointerId);
    });
    for (const type of /** @type {const} */ (["pointerup", "lostpointercapture"])) {
      canvas.addEventListener(type, (event) => held.delete(event.pointerId));
    }
    canvas.addEventListener("pointermove", (event) => {
      const last = held.get(event.pointerId);
      if (!last) {
        const place = placeAt(event);
        const facts = tracks.factsAt(event.offsetX, event.offsetY + focus.scrollTop, app.entry);
        canvas.style.cursor = place || headerAt(event) ? "pointer" : "";
        if (place) showTip(event, nameLine(place.entry), factList(describePlace(app.data, place)));
        else if (facts.length) showTip(event, factList(facts));
        else hideTip();
        return;
      }
      const dx = last.clientX - event.clientX, dy = last.clientY - event.clientY;
      if (!dragged && Math.hypot(dx, dy) < 4) return;
      hideTip();
      dragged = true;
      canvas.style.cursor = "grabbing";
      held.set(event.pointerId, event);
      const other = [...held.values()].find((finger) => finger !== event);
      if (other) {
        /** @param {PointerEvent} finger */
        const spread = (finger) => Math.max(Math.abs(finger.clientX - other.clientX), 20);
        viewport.zoom(spread(last) / spread(event),
          other.clientX - focus.getBoundingClientRect().x);
      } else {
        viewport.pan(dx);
        focus.scrollTop += dy;
      }
    });
    canvas.addEventListener("pointerleave", hideTip);
    canvas.addEventListener("click", (event) => {
      if (dragged) return;
      const header = headerAt(event), place = placeAt(event);
      // The first click of two may have moved what is under the pointer.
      if (header) this.toggle(header);
      else if (event.detail < 2) app.select(place && place.entry, place);
    });
    canvas.addEventListener("dblclick", (event) => {
      if (app.place && !headerAt(event)) app.jumpToRange(app.place);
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
      ArrowDown: move((place) =>
        slices.longestCallee(place, viewport.time(0), viewport.time(viewport.width)) ||
        this.inLane(place, 1)),
      "[": move((place) => this.inLane(place, -1)),
      "]": move((place) => this.inLane(place, 1)),
      Enter: () => app.place && app.jump(app.place),
      e: (event) => event.shiftKey ? this.toggleAll()
        : app.place && this.toggle(this.tracks.trackOf(app.place.lane)),
      n: (event) => this.stepper.step(event.shiftKey ? -1 : 1),
    });
  }

  /** @param {Place} place @param {number} direction */
  beside({ lane, depth, slice }, direction) {
    const next = slice + direction;
    return slice >= 0 && next >= lane.rows[depth] && next < lane.rows[depth + 1]
      ? this.app.data.slices.place(lane, depth, next) : null;
  }

  /**
   * The nearest outermost call in the next lane that has one in the visible range.
   * @param {Place | null} from @param {number} direction
   */
  inLane(from, direction) {
    const lanes = this.tracks.shown.flatMap((track) => track.lanes), { viewport } = this;
    const top = this.tracks.trackAt(this.focus.scrollTop);
    const left = viewport.time(0), right = viewport.time(viewport.width);
    const time = from ? (clamp(from.start, left, right) + clamp(from.end, left, right)) / 2
      : (left + right) / 2;
    const first = from ? lanes.indexOf(from.lane) + direction : top && lanes.indexOf(top.lanes[0]);
    for (let i = first || 0; lanes[i]; i += direction) {
      const found = [time, (left + right) / 2]
        .map((near) => this.app.data.slices.near(lanes[i], 0, near, Infinity))
        .find((place) => place && place.end >= left && place.start <= right);
      if (found) return found;
    }
    return null;
  }
}
