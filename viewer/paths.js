// The call tree in arrays by field. A node comes before its callees, and node 0 is the root.

const NODE_FIELDS = 6;

export class Paths {
  /** @param {import("./data.js").Data} data */
  constructor({ packed: { flame, traced }, functions }) {
    const count = flame.length / NODE_FIELDS + 1;
    this.count = count;
    this.functions = functions;
    this.name = new Uint32Array(count);
    this.depth = new Uint16Array(count);
    this.calls = new Float64Array(count);
    this.total = new Float64Array(count);
    this.self = new Float64Array(count);
    /** Whether `self` includes callees that were too deep for a node. */
    this.cut = new Uint8Array(count);
    this.parent = new Uint32Array(count);
    this.left = new Float64Array(count);
    /** The first node that is not below this one. */
    this.after = new Uint32Array(count);
    this.total[0] = traced;
    this.rows = 1;
    const open = [0], filled = [0];
    for (let node = 1, at = 0; node < count; node++) {
      this.name[node] = flame[at++];
      const depth = this.depth[node] = flame[at++];
      this.calls[node] = flame[at++];
      this.total[node] = flame[at++];
      this.self[node] = flame[at++];
      this.cut[node] = flame[at++];
      this.parent[node] = open[depth - 1];
      this.left[node] = filled[depth] = filled[depth - 1];
      filled[depth - 1] += this.total[node];
      open[depth] = node;
      this.rows = Math.max(this.rows, depth + 1);
    }
    for (let node = count - 1; node >= 0; node--) {
      this.after[node] = this.after[node] || node + 1;
      this.after[this.parent[node]] = this.after[this.parent[node]] || this.after[node];
    }
  }

  /** @param {number} node not the root */
  entry(node) {
    return this.functions[this.name[node]];
  }

  /** @param {number} node */
  callees(node) {
    const callees = [];
    for (let next = node + 1; next < this.after[node]; next = this.after[next]) callees.push(next);
    return callees;
  }

  /**
   * The nodes that pass a test and lie below no other that does.
   * @param {(node: number) => boolean} test
   */
  outermost(test) {
    const found = [];
    for (let node = 1; node < this.count;) {
      if (test(node)) found.push(node);
      node = found[found.length - 1] === node ? this.after[node] : node + 1;
    }
    return found;
  }

  /**
   * A function's time by who called it, with recursion counted once.
   * @param {import("./data.js").Entry} entry
   */
  callers(entry) {
    /** @type {Map<import("./data.js").Entry, number>} */
    const times = new Map();
    for (const node of this.outermost((other) => this.entry(other) === entry)) {
      if (!this.parent[node]) continue;
      const caller = this.entry(this.parent[node]);
      times.set(caller, (times.get(caller) || 0) + this.total[node]);
    }
    return [...times].map(([caller, time]) => ({ entry: caller, time }))
      .sort((a, b) => b.time - a.time);
  }
}
