// Newer and Older, over the API's `next_page` tokens.

import { element } from "./dom.js";

export class Pager {
  #nav;
  #trail;
  #next = null;
  #newer = element("button", {}, "← Newer");
  #older = element("button", {}, "Older →");
  #label = element("span", { class: "quiet" });

  constructor(nav, onTurn) {
    this.#nav = nav;
    // Kept in the history, so that Back from an episode returns to the same page.
    this.#trail = history.state?.trail ?? [];
    nav.append(this.#newer, this.#label, this.#older);
    const turn = (trail) => {
      this.#follow(trail);
      onTurn();
    };
    this.#newer.onclick = () => turn(this.#trail.slice(0, -1));
    this.#older.onclick = () => this.#next && turn([...this.#trail, this.#next]);
  }

  get page() {
    return this.#trail.at(-1);
  }

  reset() {
    this.#follow([]);
  }

  show(nextPage) {
    this.#next = nextPage;
    this.#newer.disabled = !this.page;
    this.#older.disabled = !nextPage;
    this.#label.textContent = `Page ${this.#trail.length + 1}`;
    this.#nav.hidden = !this.page && !nextPage;
  }

  #follow(trail) {
    this.#trail = trail;
    this.#next = null;
    history.replaceState({ trail }, "");
  }
}
