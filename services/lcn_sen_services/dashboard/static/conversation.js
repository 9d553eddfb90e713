// The playground's conversation: one world, and one instruction after another.

import { note, state } from "./address.js";
import { get, post } from "./api.js";
import { badge, byId, count, element, once } from "./dom.js";
import { loader } from "./notice.js";
import { play, reveal, seek, showEpisode } from "./player.js";

const MOST_COMMANDS = 8;

export const bringIntoView = (id) => byId(id).scrollIntoView({ block: "nearest" });

const form = byId("ask");
const loadWorld = loader(byId("world-notice"), "The world could not be drawn.", leave);
const loadTurn = loader(byId("ask-notice"), "The agent could not be asked.", () => bringIntoView("ask-notice"));
let drawing, busyWith;
export let conversation;

export const begin = (world) =>
  (drawing = loadWorld(
    () => post("conversations", world),
    (answer) => {
      byId("ask-notice").hidden = byId("expired").hidden = true;
      showMission(answer);
      show(answer, 0);
    },
  ));

// After a reload. One that has expired leaves `conversation` unset.
export async function takeUp() {
  const id = state().get("conversation");
  const answer = id && (await get(`conversations/${encodeURIComponent(id)}`).catch(() => null));
  if (!answer || drawing) return;
  showMission(answer);
  show(answer, Infinity);
}

// The old world stays in the picture, but it is not the one that was asked for.
function leave() {
  conversation = undefined;
  note("conversation", "");
  byId("player").classList.add("stale");
  byId("mission").hidden = byId("mission-refusal").hidden = byId("say").disabled = true;
  byId("suggestions").replaceChildren();
  byId("steps-left").textContent = "This is the earlier world. Draw one to go on.";
}

function show(answer, step) {
  const { id, turns, subgoals, replay, actions, description, has_ended } = (conversation = answer);
  note("conversation", id);
  byId("player").classList.remove("stale");
  showEpisode({ replay, actions, attempts: subgoals }, step);
  byId("turns").replaceChildren(...turns.map(turnItem).reverse());
  byId("description").textContent = description;
  byId("steps-left").textContent = has_ended
    ? "The episode is over. Reset the world to go on."
    : `The level's goal: ${replay.goal || "none is stated"} · ${count(replay.max_steps - actions.length, "step")} left`;
  byId("say").disabled = has_ended;
  suggest(answer);
}

function showMission({ mission, mission_refusal, replay }) {
  byId("mission").hidden = !mission || mission === replay.goal;
  byId("mission").lastChild.textContent = mission;
  byId("mission-refusal").hidden = !mission_refusal;
  byId("mission-refusal").replaceChildren(element("strong", {}, "The agent refuses the mission."), " ", mission_refusal);
}

// The agent cannot foresee what a level punishes, so each is tried first, and shown as soon as it has worked.
async function suggest(shown) {
  const { id, commands, mission, replay, has_ended } = shown;
  const list = byId("suggestions");
  const status = element("span", {}, "Trying out suggestions…");
  if (list.contains(document.activeElement)) holdFocus();
  list.replaceChildren(status);
  try {
    for (const instruction of has_ended ? [] : new Set([...commands, mission, replay.goal].filter(Boolean))) {
      if (commands.includes(instruction) && list.children.length > MOST_COMMANDS) continue;
      const trial = await post(`conversations/${id}/trials`, { instruction });
      if (shown !== conversation) return;
      if (trial.status === "finished" && trial.steps) status.before(suggestion(instruction));
    }
    status.remove();
  } catch (error) {
    status.textContent = `No more suggestions: ${error.message}`;
  }
}

// The focus stays here when its button goes, so that Tab leads to the next suggestion.
const holdFocus = () => byId("next").focus({ preventScroll: true });

function suggestion(sentence) {
  const button = element("button", { type: "button" }, sentence);
  button.onclick = once(() => {
    holdFocus();
    say(sentence);
  });
  return button;
}

function turnItem({ instruction, reading, status, reason, first_step, steps }) {
  const served = conversation.subgoals.filter(
    (subgoal) => subgoal.first_step >= first_step && subgoal.first_step < first_step + steps,
  );
  const again = element("button", { class: "link" }, count(steps, "step"));
  again.onclick = () => watchFrom(first_step);
  const line = (label, ...parts) => element("div", {}, element("dt", {}, label), element("dd", {}, ...parts));
  return element(
    "li",
    {},
    element("header", {}, element("strong", {}, instruction), badge(status)),
    element(
      "dl",
      {},
      reading.length && line("Read as", reading.join("; ")),
      steps && line("Did", served.length && `${shortened(served.map((subgoal) => subgoal.sentence))} · `, again),
      line(status === "finished" ? "Result" : "Why", reason),
    ),
  );
}

const shortened = (parts) => (parts.length > 6 ? [...parts.slice(0, 3), "…", ...parts.slice(-2)] : parts).join(", ");

async function say(instruction) {
  // Leaving the seed's field has just asked for another world, and the instruction is meant for that.
  await drawing;
  if (!conversation || conversation.has_ended || conversation === busyWith) return;
  const asked = (busyWith = conversation);
  byId("say").textContent = "Working…";
  await loadTurn(
    () => post(`conversations/${asked.id}/instructions`, { instruction }),
    // The world may have been reset meanwhile.
    (answer) => asked === conversation && showTurn(answer),
  );
  if (busyWith !== asked) return;
  busyWith = undefined;
  byId("say").textContent = "Carry out";
}

function showTurn(answer) {
  const { instruction, status, first_step, steps } = answer.turns.at(-1);
  // A disabled button loses the focus, and a phone's keyboard would cover the grid.
  const isInTheWay = answer.has_ended || (steps && matchMedia("(pointer: coarse)").matches);
  if (isInTheWay && form.contains(document.activeElement)) holdFocus();
  show(answer, first_step);
  if (status !== "refused" && form.elements.instruction.value === instruction) form.reset();
  byId("turns").firstChild.scrollIntoView({ block: "nearest" });
  if (steps) watchFrom(first_step);
}

function watchFrom(step) {
  seek(step);
  play();
  reveal();
}

form.onsubmit = (event) => {
  event.preventDefault();
  say(form.elements.instruction.value);
};
byId("side").prepend(byId("talk"));
byId("talk").hidden = false;
