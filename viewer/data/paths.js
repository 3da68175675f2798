// The call tree in arrays by field. A node comes before its callees, and node 0 is the root.

const NODE_FIELDS = 6, EDGE_FIELDS = 4;

export class Paths {
  /** @param {import("./data.js").Data} data */
  constructor({ packed: { flame, traced, edges }, functions }) {
    const count = flame.length / NODE_FIELDS + 1;
    this.count = count;
    this.functions = functions;
    this.edges = edges;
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
   * A function's callers and callees, by time. A call inside another of its function adds none.
   * @param {import("./data.js").Entry} entry
   */
  neighbours(entry) {
    const { edges, functions } = this, id = functions.indexOf(entry), callers = [], callees = [];
    for (let at = 0; at < edges.length; at += EDGE_FIELDS) {
      const calls = edges[at + 2], time = edges[at + 3];
      if (edges[at + 1] === id) callers.push({ entry: functions[edges[at]], calls, time });
      if (edges[at] === id) callees.push({ entry: functions[edges[at + 1]], calls, time });
    }
    return { callers, callees };
  }
}
