// The list of films. It holds every film's id, and fetches and draws only the rows in view.

import { getOrder, getRows } from "./api.js";
import { byId, html } from "./dom.js";

const SPARE_ROWS = 6;

export class Worklist {
  ids = [];
  selected = null;

  #rows = new Map();
  #latestOrder = 0;
  #latestRows = 0;
  #scroller = byId("scroller");
  #rowHeight = parseInt(getComputedStyle(document.body).getPropertyValue("--row-height"));

  constructor(open) {
    this.open = open;
    this.#scroller.addEventListener("scroll", () => this.refreshRows());
    new ResizeObserver(() => this.refreshRows()).observe(this.#scroller);
    for (const id of ["search", "show"]) byId(id).addEventListener("input", () => this.reorder());
    byId("show").addEventListener("change", ({ target }) => target.blur()); // so that the arrow keys move through the list
    byId("search").addEventListener("keydown", ({ key, target }) => {
      if (key === "Enter") this.open(this.ids[0]);
      if (key === "Enter" || key === "Escape") target.blur();
    });
  }

  /**
   * Fetch the order again. The film named by `holding` stays above the film that followed it, so that a
   * reviewer who has just changed its verdict does not skip the films in between.
   */
  async reorder(holding = null) {
    const request = ++this.#latestOrder;
    let ids = await getOrder(byId("show").value, byId("search").value);
    if (request !== this.#latestOrder) return;
    if (this.ids.includes(holding)) {
      const following = this.ids[this.ids.indexOf(holding) + 1];
      ids = ids.filter((id) => id !== holding);
      ids.splice(ids.includes(following) ? ids.indexOf(following) : ids.length, 0, holding);
    }
    this.ids = ids;
    byId("rows").style.height = `${ids.length * this.#rowHeight}px`;
    await this.refreshRows();
  }

  async refreshRows() {
    const request = ++this.#latestRows;
    this.#draw();
    const rows = await getRows(this.#inView().ids);
    if (request !== this.#latestRows) return;
    for (const row of rows) this.#rows.set(row.id, row);
    this.#draw();
  }

  select(id) {
    this.selected = id;
    const top = this.ids.indexOf(id) * this.#rowHeight;
    const lowestScroll = top + this.#rowHeight - this.#scroller.clientHeight;
    if (top >= 0) this.#scroller.scrollTop = Math.min(Math.max(this.#scroller.scrollTop, lowestScroll), top);
    this.#draw();
  }

  /** The id that lies `steps` below the selected one, if there is one. */
  neighbour(steps) {
    return this.ids[this.ids.indexOf(this.selected) + steps];
  }

  #inView() {
    const first = Math.max(0, Math.floor(this.#scroller.scrollTop / this.#rowHeight) - SPARE_ROWS);
    const count = Math.ceil(this.#scroller.clientHeight / this.#rowHeight) + 2 * SPARE_ROWS;
    return { first, ids: this.ids.slice(first, first + count) };
  }

  #draw() {
    const { first, ids } = this.#inView();
    byId("rows").replaceChildren(...ids.map((id, number) => this.#rowElement(id, first + number)));
  }

  #rowElement(id, position) {
    const row = this.#rows.get(id);
    const attributes = {
      class: "row",
      role: "option",
      title: row && [row.source, row.headline, row.patient, row.changes].filter(Boolean).join("\n"),
      "aria-selected": String(id === this.selected),
      "data-urgency": row?.urgency,
      style: { top: `${position * this.#rowHeight}px` },
      onmousedown: () => this.open(id),
    };
    return html("div", attributes, row ? rowLines(row) : []);
  }
}

function rowLines(row) {
  const span = (classes, text) => html("span", { class: classes }, text);
  return [
    html("p", {}, span("headline", row.headline)),
    html("p", {}, span("name", row.name), span(`status ${row.status}`, row.status)),
    html("p", { class: "quiet" }, row.changes ? span("change", row.changes) : span("patient", row.patient)),
  ];
}
