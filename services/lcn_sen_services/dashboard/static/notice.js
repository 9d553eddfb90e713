// A place on the page where failures are told.

import { element } from "./dom.js";

// Returns `load(ask, show)`, which shows what `ask` resolves to, or else its error under `headline`.
// An answer that arrives after a newer question was asked is dropped.
export function loader(notice, headline, onFailure = () => {}) {
  let latest = 0;
  return async (ask, show) => {
    const turn = ++latest;
    let answer;
    try {
      answer = await ask();
    } catch (error) {
      if (turn !== latest) return;
      // Left alone if it is the same, since a screen reader announces every change.
      if (notice.lastChild?.textContent !== error.message) {
        notice.replaceChildren(element("strong", {}, headline), " ", error.message);
      }
      notice.hidden = false;
      onFailure(error);
      return;
    }
    if (turn !== latest) return;
    notice.hidden = true;
    show(answer);
  };
}
