// Keeps the view, the range, the selection and the search in the page's address, so that a reload,
// Back and a link all find the place again: #timeline?range=1200,5400&box=0,2,17&search=parse

const ADDRESS_DELAY_MS = 150;

/** @param {URLSearchParams} fields @param {string} key */
function numbersOf(fields, key) {
  const text = fields.get(key) || "";
  return /^\d+(,\d+)*$/.test(text) ? text.split(",").map(Number) : [];
}

export class Address {
  /** @param {import("./app.js").App} app */
  constructor(app) {
    this.app = app;
    this.entries = [...app.data.functions, ...app.data.legend];
    this.timer = 0;
    /** The address that the latest step in the history began with. */
    this.leftAt = "";
    addEventListener("popstate", () => this.restore());
  }

  describe() {
    const { data, entry, place, current, query, flame, timeline: { viewport, axis } } = this.app;
    const range = [viewport.time(0), viewport.time(viewport.width)].map(Math.round);
    /** @type {[string, string | number | number[] | false | null][]} */
    const fields = [
      ["fold", axis.folded !== axis.startsFolded && `${Number(axis.folded)}`],
      ["range", viewport.span < axis.length && range],
      ["zoom", flame.zoomed],
      ["path", flame.selected > 0 && this.app.paths.entry(flame.selected) === entry && !place &&
        flame.selected],
      ["name", entry && !place && [this.entries.indexOf(entry)]],
      [place && place.slice < 0 ? "call" : "box", place && [data.lanes.indexOf(place.lane),
        place.depth, place.slice < 0 ? place.start : place.slice]],
      ["search", encodeURIComponent(query)],
    ];
    const text = fields.filter(([, value]) => value).map((field) => field.join("=")).join("&");
    return `#${current.name}${text && "?"}${text}`;
  }

  write() {
    clearTimeout(this.timer);
    const address = this.describe();
    if (address !== location.hash) history.replaceState(null, "", address);
    return address;
  }

  /** Call after any change. Browsers limit how often the address may be written. */
  changed() {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.write(), ADDRESS_DELAY_MS);
  }

  /** Call before a change that Back should undo. */
  leave() {
    const address = this.write();
    if (address !== this.leftAt) history.pushState(null, "", this.leftAt = address);
  }

  /** @param {URLSearchParams} fields */
  findPlace(fields) {
    const { lanes, slices, slowest, valued } = this.app.data;
    const [number, depth, which] = numbersOf(fields, fields.has("box") ? "box" : "call");
    const lane = lanes[number];
    if (!lane) return null;
    if (fields.has("box")) {
      const inRow = which >= lane.rows[depth] && which < lane.rows[depth + 1];
      return inRow ? slices.place(lane, depth, which) : null;
    }
    return [...slowest, ...valued].find((call) =>
      call.lane === lane && call.depth === depth && call.start === which) || null;
  }

  /** Ignores whatever does not fit this page. */
  restore() {
    const { app } = this, { timeline, flame, paths } = app, { axis, viewport } = timeline;
    const [view, rest = ""] = location.hash.slice(1).split("?", 2);
    const fields = new URLSearchParams(rest), place = this.findPlace(fields);
    timeline.fold(fields.has("fold") ? fields.get("fold") === "1" : axis.startsFolded);
    const [from, to] = numbersOf(fields, "range").map((time) => axis.position(time));
    const [zoomed = 0] = numbersOf(fields, "zoom"), [path = 0] = numbersOf(fields, "path");
    this.leftAt = "";
    app.display(view);
    app.search(fields.get("search") || "");
    if (place) timeline.visit(place);
    else app.select(this.entries[numbersOf(fields, "name")[0]] || null);
    if (path && path < paths.count) flame.select(path);
    flame.zoom(zoomed < paths.count ? zoomed : 0);
    if (to > from) viewport.set(from, to - from);
    else viewport.reset();
  }
}
