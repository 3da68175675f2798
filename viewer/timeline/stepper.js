// Steps through the timeline's matches of the search or, with no search, through the calls of the
// selected function. It says where it is, and how many calls it cannot visit one by one.
import { button, element } from "../dom.js";
import { formatCount } from "../text/format.js";
import { INHERITED, SEVERAL } from "../data/slices.js";

export class Stepper {
  /** @param {import("../app.js").App} app @param {import("./timeline.js").Timeline} timeline */
  constructor(app, timeline) {
    this.app = app;
    this.timeline = timeline;
    /** @type {unknown[]} What `stops` was listed for. */
    this.listedFor = [];
    /** @type {number[]} By time: slices, or -1 - the index of a found call that has none. */
    this.stops = [];
    this.merged = 0;
    this.position = element("output", { id: "position", "aria-live": "polite" });
    this.root = element("div", "stepper", this.position, element("div", "group",
      button({ id: "previous", "aria-label": "Previous match", title: "Previous (Shift and N)" },
        () => this.step(-1), "‹"),
      button({ id: "next", "aria-label": "Next match", title: "Next (N)" },
        () => this.step(1), "›")));
  }

  subject() {
    const { app, timeline } = this;
    return [app.searching ? app.searches : app.entry, timeline.filter.value];
  }

  isListed() {
    return this.subject().every((part, i) => part === this.listedFor[i]);
  }

  /** @param {number} stop */
  startOf(stop) {
    return stop < 0 ? this.app.foundCalls[-1 - stop].start : this.app.data.slices.start[stop];
  }

  list() {
    const { entry, searching, foundCalls, data: { slices, ran, legend } } = this.app;
    const { shown, all } = this.timeline.tracks;
    /** @param {import("../data/data.js").Entry} other */
    const isWanted = (other) => searching ? other.matched : other === entry;
    let single = 0;
    this.stops = foundCalls.flatMap((call, i) => call.slice < 0 ? [-1 - i] : []);
    for (const lane of shown.flatMap((track) => track.lanes)) {
      for (let i = lane.rows[0], limit = lane.rows[lane.rows.length - 1]; i < limit; i++) {
        const wanted = isWanted(lane.entries[slices.name[i]]);
        if (wanted || slices.found.has(i)) this.stops.push(i);
        if (wanted && !(slices.flags[i] & (SEVERAL | INHERITED))) single++;
      }
    }
    this.stops.sort((a, b) => this.startOf(a) - this.startOf(b));
    const calls = [...ran, ...legend].filter(isWanted).reduce((sum, other) => sum + other.calls, 0);
    this.merged = shown.length === all.length ? calls - single : 0;
    this.listedFor = this.subject();
  }

  /** The index of the selection in `stops`, or -1. */
  current() {
    const { place, foundCalls } = this.app;
    if (!place) return -1;
    const found = foundCalls.findIndex((call) => call === place);
    return place.slice < 0 && found < 0 ? -1
      : this.stops.indexOf(place.slice < 0 ? -1 - found : place.slice);
  }

  /** @param {number} direction */
  step(direction) {
    const { app, timeline: { viewport } } = this;
    if (!this.isListed()) this.list();
    const { stops } = this;
    let index = this.current();
    if (index >= 0) {
      index += direction;
    } else {
      const edge = direction > 0 ? viewport.time(0) - 1 : viewport.time(viewport.width);
      const from = app.place ? app.place.start - 1 : edge;
      index = stops.filter((stop) => this.startOf(stop) <= from).length - Number(direction < 0);
    }
    const stop = stops[(index + stops.length) % stops.length];
    if (stops.length) {
      this.timeline.visit(stop < 0 ? app.foundCalls[-1 - stop] : app.data.slices.locate(stop));
    }
    this.refresh();
  }

  refresh() {
    const { app, position, merged, stops } = this;
    this.root.hidden = !app.searching && !app.entry;
    const index = this.isListed() ? this.current() : NaN;
    position.textContent = Number.isNaN(index) ? ""
      : `${index < 0 ? "–" : formatCount(index + 1)} of ${formatCount(stops.length)}${
        merged > 0 ? `; ${formatCount(merged)} are in merged boxes` : ""}`;
    position.title = merged > 0 ? "fluoro view --from and --to keep every call of a range" : "";
  }
}
