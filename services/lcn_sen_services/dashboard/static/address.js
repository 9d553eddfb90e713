// A page's state lives in its address, so that a reload, Back and a bookmark all show the same.

export const state = () => new URLSearchParams(location.search);

const addressOf = (entries) => `${location.pathname}?${new URLSearchParams(entries)}`.replace(/\?$/, "");

const NOTE_AFTER_MS = 150;

let render;
let noting;
// The place that the reader is to be brought back to, until the page has been drawn.
let awaited = null;

const nameOf = (control) => control.getAttribute("href") ?? control.textContent;

function notePlace() {
  if (awaited) return;
  const control = document.activeElement.closest("main :is(a, button)");
  const place = { scroll: scrollY, name: control && nameOf(control), top: control?.getBoundingClientRect().top };
  history.replaceState(place, "");
}

// Call this once the page is drawn. The browser's own attempt would come too early, while the page is still empty.
export function restorePlace() {
  if (!awaited) return;
  const control = [...document.querySelectorAll("main :is(a, button)")].find((one) => nameOf(one) === awaited.name);
  control?.focus({ preventScroll: true });
  // By the control if it is still there, since new rows may have moved it.
  scrollTo(0, control?.offsetParent ? scrollY + control.getBoundingClientRect().top - awaited.top : awaited.scroll);
  awaited = null;
}

// Calls `draw` now, and whenever the address changes or the browser brings the page back.
export function follow(draw) {
  render = draw;
  history.scrollRestoration = "manual";
  const arrive = () => {
    clearTimeout(noting);
    awaited = history.state;
    draw();
  };
  addEventListener("popstate", arrive);
  addEventListener("pageshow", (event) => event.persisted && arrive());
  addEventListener("click", notePlace, { capture: true });
  addEventListener("scroll", () => {
    clearTimeout(noting);
    noting = setTimeout(notePlace, NOTE_AFTER_MS);
  });
  arrive();
}

export function go(entries) {
  awaited = null;
  if (addressOf(entries) !== location.pathname + location.search) history.pushState(null, "", addressOf(entries));
  render();
}

// For what changes too often to be a step of the history. An empty value leaves the name out.
export function note(name, value) {
  const entries = state();
  if (value) entries.set(name, value);
  else entries.delete(name);
  history.replaceState(null, "", addressOf(entries) + location.hash);
}
