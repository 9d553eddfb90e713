// Steps through an episode: the grid, the agent's view and the sentence under way. See player.html.

import { badge, byId, element, number } from "./dom.js";
import { carried, drawGrid, drawView } from "./tiles.js";

const ACTIONS = ["turn left", "turn right", "forward", "pick up", "drop", "toggle", "wait"];
const STEP_MILLISECONDS = 220;

const slider = byId("step");
const list = byId("sentences");
let episode;
let step = 0;
let timer = null;

// `shown` has the API's `replay`, `attempts` and `actions`.
export function showEpisode(shown) {
  pause();
  episode = shown;
  slider.max = episode.actions.length;
  list.replaceChildren(...episode.attempts.map(sentenceItem));
  list.parentElement.hidden = !episode.attempts.length;
  for (const control of [slider, byId("play"), byId("back"), byId("forward")]) {
    control.disabled = !episode.actions.length;
  }
  byId("player").hidden = false;
  goTo(0);
}

export function hideEpisode() {
  pause();
  episode = undefined;
  byId("player").hidden = true;
}

export function play() {
  if (!episode.actions.length) return;
  if (step === episode.actions.length) goTo(0);
  byId("play").textContent = "Pause";
  timer = setTimeout(() => {
    goTo(step + 1);
    if (step < episode.actions.length) play();
    else pause();
  }, STEP_MILLISECONDS / byId("speed").value);
}

function pause() {
  clearTimeout(timer);
  timer = null;
  byId("play").textContent = "Play";
}

const toggle = () => (timer === null ? play() : pause());

function seek(wanted) {
  pause();
  goTo(wanted);
}

function goTo(wanted) {
  const { replay, actions } = episode;
  step = Math.max(0, Math.min(wanted, actions.length));
  const grid = replay.grid.map((column) => [...column]);
  for (const { changes } of replay.frames.slice(0, step + 1)) {
    for (const { x, y, tile } of changes) grid[x][y] = tile;
  }
  const frame = replay.frames[step];
  drawGrid(byId("grid"), grid, frame);
  drawView(byId("view"), frame.view);
  slider.value = step;
  byId("position").textContent = `Step ${number(step)} of ${number(actions.length)}`;
  byId("action").textContent = ACTIONS[actions[step - 1]] ?? "none";
  byId("carrying").textContent = carried(frame.view) ?? "nothing";
  highlight(episode.attempts.findLastIndex((attempt) => attempt.first_step <= step));
}

function highlight(index) {
  byId("caption").textContent = episode.attempts[index]?.sentence ?? "";
  const [before, item] = [list.querySelector("[aria-current]"), list.children[index]];
  if (item === before) return;
  before?.removeAttribute("aria-current");
  if (!item) return;
  item.setAttribute("aria-current", "step");
  // Not scrollIntoView, which would move the whole page in a narrow window.
  list.scrollTop = item.offsetTop - (list.clientHeight - item.offsetHeight) / 2;
}

function sentenceItem({ sentence, first_step, outcome }) {
  const button = element("button", {}, element("span", { class: "words" }, sentence), badge(outcome));
  button.onclick = () => seek(first_step);
  return element("li", {}, button);
}

const starts = () => episode.attempts.map((attempt) => attempt.first_step);

const KEYS = {
  " ": toggle,
  ArrowLeft: (bySentence) => seek(bySentence ? (starts().findLast((at) => at < step) ?? 0) : step - 1),
  ArrowRight: (bySentence) => seek(bySentence ? (starts().find((at) => at > step) ?? Infinity) : step + 1),
  Home: () => seek(0),
  End: () => seek(Infinity),
};

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const hasOwnUse = target.closest(key === " " ? "form, select, button, summary" : "form, select");
  if (!episode || !KEYS[key] || hasOwnUse || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  KEYS[key](event.shiftKey);
});
byId("play").onclick = toggle;
byId("back").onclick = () => seek(step - 1);
byId("forward").onclick = () => seek(step + 1);
slider.oninput = () => seek(slider.valueAsNumber);
