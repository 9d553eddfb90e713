// Steps through an episode: the grid, the agent's view and the sentence under way. See player.html.

import { amount, badge, byId, element, number } from "./dom.js";
import { Rewards, signed } from "./rewards.js";
import { drawGrid, drawView, nameOf } from "./tiles.js";
import { World } from "./world.js";

const ACTIONS = ["turn left", "turn right", "forward", "pick up", "drop", "toggle", "done"];
const STEP_MILLISECONDS = 220;

const slider = byId("step");
const list = byId("sentences");
let episode, world, rewards, experiments, sentence;
let step = 0;
let timer = null;

// `shown` has the API's `replay`, `attempts` and `actions`, and perhaps `experiments`, `cause` and `failed_at`.
// Its `onStep`, if any, hears of every move.
export function showEpisode(shown, first = 0) {
  pause();
  [episode, world] = [shown, new World(shown.replay)];
  [rewards, experiments] = [new Rewards(shown.replay.frames), new Set(shown.experiments)];
  byId("rewards").replaceChildren(...rewards.bars());
  const { actions, attempts, failed_at } = shown;
  slider.max = actions.length;
  list.replaceChildren(...attempts.map(sentenceItem));
  list.parentElement.hidden = !attempts.length;
  if (shown.success === false && shown.success_rule !== "none") list.append(failureItem(shown));
  byId("failure-mark").hidden = !Number.isInteger(failed_at);
  byId("failure-mark").style.setProperty("--along", failed_at / Math.max(actions.length, 1));
  for (const control of [slider, byId("play"), byId("back"), byId("forward")]) control.disabled = !actions.length;
  byId("player").hidden = false;
  goTo(first);
}

export function play() {
  if (!episode.actions.length) return;
  if (step === episode.actions.length) goTo(0);
  clearTimeout(timer);
  byId("play").textContent = "Pause";
  timer = setTimeout(() => {
    goTo(step + 1);
    if (step < episode.actions.length) play();
    else pause();
  }, STEP_MILLISECONDS / byId("speed").value);
}

export function seek(wanted, selected) {
  if (!episode) return;
  pause();
  goTo(wanted, selected);
}

// In a narrow window the grid and what controls it are not in sight together.
export function reveal() {
  for (const part of ["grid", "caption"]) byId(part).scrollIntoView({ block: "nearest" });
}

function pause() {
  clearTimeout(timer);
  timer = null;
  byId("play").textContent = "Play";
}

const toggle = () => (timer === null ? play() : pause());

// The picture shows what an action brought, so the sentence is the one that the last action served.
const sentenceAt = (at) => Math.max(0, episode.attempts.findLastIndex(({ first_step }) => first_step < at));

function goTo(wanted, selected) {
  const { actions, attempts, failed_at, reason } = episode;
  step = Math.max(0, Math.min(wanted, actions.length));
  sentence = selected ?? sentenceAt(step);
  const { load } = world.at(step);
  drawGrid(byId("grid"), world, { onlyMapped: byId("only-mapped").checked, hasFailed: step === failed_at });
  drawView(byId("view"), world);
  slider.value = step;
  byId("position").textContent = `Step ${number(step)} of ${number(actions.length)}`;
  byId("action").textContent = ACTIONS[actions[step - 1]] ?? "none";
  byId("carrying").textContent = load ? nameOf(load) : "nothing";
  const isFailure = step === failed_at && selected === undefined;
  byId("reward").textContent = `${signed(rewards.all[step])} · return ${amount(rewards.upTo(step))}`;
  byId("caption").textContent = isFailure ? reason : (attempts[sentence]?.sentence ?? "");
  byId("marks").replaceChildren(...marks(sentence, step - 1, step));
  byId("caption").classList.toggle("problem", isFailure);
  highlight(list.children[sentence]);
  episode.onStep?.(step);
}

function highlight(item) {
  const before = list.querySelector("[aria-current]");
  if (item === before) return;
  before?.removeAttribute("aria-current");
  if (!item) return;
  item.setAttribute("aria-current", "step");
  // Not scrollIntoView, which would move the whole page in a narrow window.
  list.scrollTop = item.offsetTop - (list.clientHeight - item.offsetHeight) / 2;
}

// A sentence shows with its first action. One that had none, such as a refused one, shows where it came.
function select(index) {
  const [chosen, next] = [episode.attempts[index], episode.attempts[index + 1]];
  if (chosen) seek(Math.min(chosen.first_step + 1, next?.first_step ?? Infinity), index);
  else seek(index < 0 ? 0 : Infinity);
}

const marks = (index, from, to) => [experiments.has(index) && badge("experiment"), rewards.badge(from, to)].filter(Boolean);

function item(words, badges, onclick, attributes = {}) {
  const button = element("button", {}, element("span", { class: "words" }, words), ...badges);
  button.onclick = () => {
    onclick();
    reveal();
  };
  return element("li", attributes, button);
}

function sentenceItem({ sentence, outcome, first_step }, index, attempts) {
  const badges = [...marks(index, first_step, attempts[index + 1]?.first_step ?? Infinity), outcome && badge(outcome)];
  return item(sentence, badges, () => select(index));
}

const failureItem = ({ cause, failed_at }) =>
  item(cause ?? "unrewarded", [badge("failed")], () => seek(failed_at ?? Infinity), { class: "failure" });

const KEYS = {
  " ": toggle,
  ArrowLeft: (bySentence) => (bySentence ? select(sentence - 1) : seek(step - 1)),
  ArrowRight: (bySentence) => (bySentence ? select(sentence + 1) : seek(step + 1)),
  Home: () => seek(0),
  End: () => seek(Infinity),
};

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const typing = "textarea, select, input:not([type=range], [type=checkbox])";
  const hasOwnUse = target.closest(key === " " ? `${typing}, button, summary, [type=checkbox]` : typing);
  if (!episode || !KEYS[key] || hasOwnUse || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  KEYS[key](event.shiftKey);
});
// What the mouse has clicked would take Space for itself. One who came by Tab keeps the focus.
document.addEventListener("click", ({ detail, target }) => {
  if (detail && !target.closest(".run")) setTimeout(() => document.activeElement.closest("button, [type=checkbox]")?.blur());
});
byId("speed").onchange = () => byId("speed").matches(":hover") && byId("speed").blur();
byId("play").onclick = toggle;
byId("back").onclick = () => seek(step - 1);
byId("forward").onclick = () => seek(step + 1);
byId("only-mapped").onchange = () => goTo(step);
slider.oninput = () => seek(slider.valueAsNumber);
