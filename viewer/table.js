// A sortable table that makes elements only for the rows in sight.
import { bindKeys, button, clamp, element } from "./dom.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {string} width as in the flex property
 * @property {(row: Row) => import("./dom.js").Child} cell
 * @property {(row: Row) => number | string} [key] to sort by: numbers fall and text rises at first
 * @property {string} [className] "number" aligns right. "wider", "wide" and "roomy" go in that
 *   order when room is short, unless the table is sorted by them.
 * @property {string} [hint]
 */

const TABLE_ROW = 30;

/** @template Row */
export class Table {
  /**
   * @param {string} id
   * @param {Column<Row>[]} columns
   * @param {string} sortedBy a column's title
   * @param {{select: (row: Row) => void, open: (row: Row) => void, opensOnClick?: boolean}} actions
   */
  constructor(id, columns, sortedBy, actions) {
    this.columns = columns;
    this.actions = actions;
    this.sorted = columns.findIndex((column) => column.title === sortedBy);
    this.reversed = false;
    /** @type {Row[]} */
    this.rows = [];
    /** @type {Row | null} */
    this.current = null;
    this.headings = columns.map((column, index) => this.cell("columnheader", column, column.key
      ? button({ title: column.hint || "" }, () => this.sortBy(index), column.title)
      : element("span", { title: column.hint || "" }, column.title)));
    this.body = element("div", { class: "rows", role: "rowgroup" });
    this.root = element("div",
      { id, class: "table", role: "grid", tabindex: "0", "aria-label": id },
      element("div", { class: "row head", role: "row" }, ...this.headings), this.body);
    this.root.addEventListener("scroll", () => this.render());
    new ResizeObserver(() => this.render()).observe(this.root);
    /** @param {number} rows */
    const step = (rows) => () => this.moveTo(this.currentIndex() + rows);
    bindKeys(this.root, {
      ArrowDown: step(1), ArrowUp: step(-1), PageDown: step(15), PageUp: step(-15),
      Home: step(-Infinity), End: step(Infinity),
      Enter: ({ target }) => {
        if (target instanceof HTMLButtonElement) target.click();
        else if (this.rows.length) actions.open(this.rows[Math.max(this.currentIndex(), 0)]);
      },
    });
  }

  /** @param {string} role @param {Column<Row>} column @param {import("./dom.js").Child} content */
  cell(role, column, content) {
    const made = element("div", { role, class: column.className || "" }, content);
    made.style.flex = column.width;
    made.classList.toggle("sorted", column === this.columns[this.sorted]);
    if (typeof content === "string") made.title = content;
    return made;
  }

  currentIndex() {
    return this.current ? this.rows.indexOf(this.current) : -1;
  }

  /** @param {number} index */
  sortBy(index) {
    this.reversed = index === this.sorted && !this.reversed;
    this.sorted = index;
    this.root.scrollTop = 0;
    this.setRows(this.rows);
  }

  /** @param {Row[]} rows */
  setRows(rows) {
    const { key = () => 0 } = this.columns[this.sorted];
    const keyed = rows.map((row) => ({ row, key: key(row) }));
    const rising = (keyed.length > 0 && typeof keyed[0].key === "string") !== this.reversed;
    keyed.sort((a, b) => (Number(a.key > b.key) - Number(a.key < b.key)) * (rising ? 1 : -1));
    this.rows = keyed.map(({ row }) => row);
    this.headings.forEach((heading, index) => heading.setAttribute("aria-sort",
      index !== this.sorted ? "none" : rising ? "ascending" : "descending"));
    this.headings.forEach((heading, i) => heading.classList.toggle("sorted", i === this.sorted));
    this.root.setAttribute("aria-rowcount", `${rows.length + 1}`);
    this.body.style.height = `${rows.length * TABLE_ROW}px`;
    this.render();
  }

  /**
   * Follows a selection that was made elsewhere.
   * @param {unknown} selected
   */
  follow(selected) {
    if (selected === this.current) return;
    this.current = this.rows.find((row) => row === selected) || null;
    if (this.current) this.reveal(this.currentIndex());
    this.render();
  }

  /** @param {number} index */
  reveal(index) {
    const { root } = this;
    root.scrollTop = clamp(root.scrollTop, (index + 2) * TABLE_ROW - root.clientHeight,
      index * TABLE_ROW);
  }

  /** @param {number} index */
  moveTo(index) {
    if (!this.rows.length) return;
    index = clamp(index, 0, this.rows.length - 1);
    this.reveal(index);
    this.current = this.rows[index];
    this.actions.select(this.current);
    this.render();
  }

  render() {
    const { root } = this, first = Math.max(Math.floor(root.scrollTop / TABLE_ROW) - 4, 0);
    if (!root.clientHeight) return;
    root.removeAttribute("aria-activedescendant");
    const shown = this.rows.slice(first, first + root.clientHeight / TABLE_ROW + 8);
    this.body.replaceChildren(...shown.map((row, offset) => {
      const index = first + offset;
      const made = element("div", { class: "row", role: "row", id: `${root.id}-${index}`,
        "aria-rowindex": `${index + 2}`, "aria-selected": `${row === this.current}` },
      ...this.columns.map((column) => this.cell("gridcell", column, column.cell(row))));
      made.style.top = `${index * TABLE_ROW}px`;
      if (row === this.current) root.setAttribute("aria-activedescendant", made.id);
      made.addEventListener("click", (event) => {
        this.moveTo(index);
        if (this.actions.opensOnClick || event.detail > 1) this.actions.open(row);
      });
      return made;
    }));
    if (!this.rows.length) this.body.append(element("p", "empty", "Nothing to list."));
  }
}
