// Newer and Older. The address holds the API's `next_page` token of every page so far.
// The pager is the last part of the section that it pages.

import { go, restorePlace, state } from "./address.js";
import { element } from "./dom.js";

export class Pager {
  #nav;
  #next = null;
  #turnedTo = null;
  #newer = element("button", {}, "← Newer");
  #older = element("button", {}, "Older →");
  #label = element("span", { class: "quiet" });

  constructor(nav) {
    this.#nav = nav;
    nav.append(this.#newer, this.#label, this.#older);
    const turn = (trail) => {
      this.#next = null;
      go([...[...state()].filter(([name]) => name !== "page"), ...trail.map((token) => ["page", token])]);
      this.#turnedTo = location.search;
    };
    this.#newer.onclick = () => turn(this.#trail.slice(0, -1));
    this.#older.onclick = () => this.#next && turn([...this.#trail, this.#next]);
  }

  get #trail() {
    return state().getAll("page");
  }

  get page() {
    return this.#trail.at(-1);
  }

  // Call this once the page's items are drawn.
  show(nextPage) {
    this.#next = nextPage;
    this.#newer.disabled = !this.page;
    this.#older.disabled = !nextPage;
    this.#label.textContent = `Page ${this.#trail.length + 1}`;
    this.#nav.hidden = !this.page && !nextPage;
    if (this.#turnedTo === location.search) this.#startAtTop();
    this.#turnedTo = null;
    restorePlace();
  }

  // The focus goes along, so that Tab leads to the first item, and no disabled button is left with it.
  #startAtTop() {
    const section = this.#nav.parentElement;
    section.tabIndex = -1;
    section.focus({ preventScroll: true });
    section.scrollIntoView();
  }
}
