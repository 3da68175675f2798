// The timeline's boxes, in arrays by field, and questions about them.

/** @typedef {import("./data.js").Lane} Lane */
/** @typedef {import("./data.js").Place} Place */
/** @typedef {import("./data.js").Entry} Entry */

export const SEVERAL = 1, MIXED = 2, INHERITED = 4, CUT = 8, END_UNSEEN = 16;
const HAS_VALUE = 32, HAS_PAUSES = 64, HAS_MERGED = 128;
export const NO_LATENCY = SEVERAL | INHERITED | CUT;
export const DEPTH_LIMIT = 512;

class NumberReader {
  /** @param {Uint8Array} bytes @param {number} at */
  constructor(bytes, at) {
    this.bytes = bytes;
    this.at = at;
  }

  next() {
    let value = 0, scale = 1, byte;
    do {
      byte = this.bytes[this.at++];
      value += (byte & 127) * scale;
      scale *= 128;
    } while (byte > 127);
    return value;
  }
}

export class Slices {
  /** @param {Uint8Array} flags @param {Lane[]} lanes */
  constructor(flags, lanes) {
    const count = flags.length;
    this.flags = flags;
    this.lanes = lanes;
    this.start = new Float64Array(count);
    this.end = new Float64Array(count);
    this.busy = new Float64Array(count);
    /** The busy time of all slices before each. */
    this.before = new Float64Array(count + 1);
    this.calls = new Float64Array(count);
    this.name = new Uint32Array(count);
    this.height = new Uint16Array(count);
    this.halves = new Uint32Array(2 * count);
    /** @type {Map<number, string>} The recorded arguments and results of some. */
    this.values = new Map();
    /** @type {Map<number, Place>} Those that are listed as slow calls. */
    this.listed = new Map();
    /** @type {Set<number>} Those whose values or marks match the search. */
    this.found = new Set();
  }

  /**
   * Whether the search matches its name or its values; true if there is none.
   * @param {number} slice @param {Entry} entry
   */
  matches(slice, entry) {
    return entry.matched || this.found.has(slice);
  }

  /**
   * An argument, or the value of a mark or span.
   * @param {number} slice
   */
  value(slice) {
    if (slice < 0 || !(this.flags[slice] & HAS_VALUE)) return null;
    return BigInt(this.halves[2 * slice]) << BigInt(32) | BigInt(this.halves[2 * slice + 1]);
  }

  /**
   * The first slice in [low, high) that ends at or after `time`, or `high`.
   * @param {number} low @param {number} high @param {number} time
   */
  search(low, high, time) {
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.end[middle] < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /**
   * The range of a row's slices that lie within a stretch of time.
   * @param {Lane} lane @param {number} depth @param {number} start @param {number} end
   */
  within(lane, depth, start, end) {
    if (depth < 0 || depth + 1 >= lane.rows.length) return [0, 0];
    const limit = lane.rows[depth + 1];
    let first = this.search(lane.rows[depth], limit, start);
    if (first < limit && this.start[first] < start) first++;
    return [first, this.search(first, limit, end + 0.5)];
  }

  /**
   * @param {Lane} lane @param {number} depth @param {number} start @param {number} end
   * @param {number} name
   */
  exactly(lane, depth, start, end, name) {
    const [first, limit] = this.within(lane, depth, start, end);
    for (let i = first; i < limit; i++) {
      if (this.start[i] === start && this.end[i] === end && this.name[i] === name &&
          !(this.flags[i] & SEVERAL)) return i;
    }
    return -1;
  }

  /** @param {number} first @param {number} limit */
  busyBetween(first, limit) {
    return Math.max(this.before[limit] - this.before[first], 0);
  }

  /**
   * Whether a few samples of a range agree on their name.
   * @param {number} first @param {number} limit
   */
  oneName(first, limit) {
    for (let i = first; i < limit; i += Math.ceil((limit - first) / 7)) {
      if (this.name[i] !== this.name[first] || this.flags[i] & MIXED) return false;
    }
    return true;
  }

  /** @param {Lane} lane @param {number} depth @param {number} slice @returns {Place} */
  place(lane, depth, slice) {
    return this.listed.get(slice) || { entry: lane.entries[this.name[slice]], lane, depth, slice,
      start: this.start[slice], end: this.end[slice], busy: this.busy[slice],
      values: this.values.get(slice) };
  }

  /** @param {number} slice */
  locate(slice) {
    const lane = /** @type {Lane} */ (this.lanes.find(({ rows }) => slice < rows[rows.length - 1]));
    return this.place(lane, lane.rows.findIndex((first) => first > slice) - 1, slice);
  }

  /**
   * The slice of a row that is nearest to `time`, if it is within `slack`.
   * @param {Lane} lane @param {number} depth @param {number} time @param {number} slack
   */
  near(lane, depth, time, slack) {
    if (depth < 0 || depth + 1 >= lane.rows.length) return null;
    const low = lane.rows[depth], high = lane.rows[depth + 1];
    const next = this.search(low, high, time);
    const ahead = next < high ? Math.max(this.start[next] - time, 0) : Infinity;
    const behind = next > low ? time - this.end[next - 1] : Infinity;
    if (low === high || Math.min(ahead, behind) > slack) return null;
    return this.place(lane, depth, ahead <= behind ? next : next - 1);
  }

  /**
   * The innermost slice above `place`.
   * @param {Place} place
   */
  caller({ lane, depth, start, end }) {
    for (let row = Math.min(depth, lane.rows.length) - 1; row >= 0; row--) {
      const found = this.near(lane, row, (start + end) / 2, 0);
      if (found) return found;
    }
    return null;
  }

  /**
   * The callee with the most time between `from` and `to`.
   * @param {Place} place @param {number} from @param {number} to
   */
  longestCallee({ lane, depth, start, end }, from, to) {
    const [first, limit] = this.within(lane, depth + 1, start, end);
    let best = -1, most = -1;
    for (let i = this.search(first, limit, from); i < limit && this.start[i] <= to; i++) {
      const time =
        Math.min(this.busy[i], Math.min(this.end[i], to) - Math.max(this.start[i], from));
      if (time > most) [best, most] = [i, time];
    }
    return best < 0 ? null : this.place(lane, depth + 1, best);
  }

  /**
   * The self time of each function within a call, largest first. The time of slices that hold
   * several functions is set apart as `merged`.
   * @param {Place} place
   */
  breakdown({ lane, depth, start, end, slice }) {
    /** @type {Map<number, number>} */
    const times = new Map();
    let calls = 0, merged = 0;
    let first = slice, limit = slice + 1;
    for (let row = depth; first < limit; row++) {
      const [below, belowLimit] = this.within(lane, row + 1, start, end);
      for (let i = first, callee = below; i < limit; i++) {
        let self = this.busy[i];
        while (callee < belowLimit && this.end[callee] <= this.end[i]) self -= this.busy[callee++];
        if (this.height[i] || this.flags[i] & MIXED) merged += Math.max(self, 0);
        else times.set(this.name[i], (times.get(this.name[i]) || 0) + Math.max(self, 0));
        calls += this.calls[i];
      }
      first = below;
      limit = belowLimit;
    }
    const shares = [...times].map(([name, time]) => ({ entry: lane.entries[name], time }));
    return { shares: shares.sort((a, b) => b.time - a.time), calls, merged };
  }

  /**
   * The longest slices of one name, leaving out those that have one of the `barred` flags.
   * @param {Lane[]} lanes @param {Entry} entry @param {number} barred
   */
  longest(lanes, entry, barred) {
    const count = 8;
    /** @type {Place[]} */
    const best = [];
    for (const lane of lanes) {
      for (let depth = 0, i = lane.rows[0]; depth + 1 < lane.rows.length; depth++) {
        for (; i < lane.rows[depth + 1]; i++) {
          if (lane.entries[this.name[i]] !== entry || this.flags[i] & barred) continue;
          if (best.length === count && this.busy[i] <= best[count - 1].busy) continue;
          best.push(this.place(lane, depth, i));
          best.sort((a, b) => b.busy - a.busy).splice(count);
        }
      }
    }
    return best;
  }
}

/**
 * Also sets each lane's reach.
 * @param {Uint8Array} bytes @param {Lane[]} lanes @param {number} count
 */
export function unpackSlices(bytes, lanes, count) {
  const header = new NumberReader(bytes, 0);
  const sizes = [header.next(), header.next(), header.next(), header.next()];
  const slices = new Slices(bytes.subarray(header.at, header.at + count), lanes);
  const times = new NumberReader(bytes, header.at + sizes[0]);
  const names = new NumberReader(bytes, times.at + sizes[1]);
  const extras = new NumberReader(bytes, names.at + sizes[2]);
  const { flags, start, end, busy, before, calls, name, height, halves } = slices;
  for (const lane of lanes) {
    for (let depth = 0; depth + 1 < lane.rows.length; depth++) {
      let time = 0, tallest = 0;
      for (let i = lane.rows[depth], limit = lane.rows[depth + 1]; i < limit; i++) {
        start[i] = time += times.next();
        end[i] = time += times.next();
        name[i] = names.next();
        busy[i] = time - start[i] - (flags[i] & HAS_PAUSES ? extras.next() : 0);
        before[i + 1] = before[i] + busy[i];
        calls[i] = flags[i] & HAS_MERGED ? extras.next() : 1;
        if (flags[i] & HAS_MERGED) tallest = Math.max(tallest, height[i] = extras.next());
        if (flags[i] & HAS_VALUE) {
          halves[2 * i] = extras.next();
          halves[2 * i + 1] = extras.next();
        }
      }
      lane.reach = Math.max(lane.reach, Math.min(depth + 1 + tallest, DEPTH_LIMIT + 1));
    }
  }
  return slices;
}
