// The playground's conversation: one world, and one instruction after another.

import { note, state } from "./address.js";
import { get, post } from "./api.js";
import { badge, byId, count, element, once } from "./dom.js";
import { loader } from "./notice.js";
import { play, seek, showEpisode } from "./player.js";

const MOST_SUGGESTIONS = 8;

const form = byId("ask");
const inSight = (id) => byId(id).scrollIntoView({ block: "nearest" });
const loadWorld = loader(byId("world-notice"), "The world could not be drawn.", () => {
  byId("player").classList.add("stale");
  if (conversation) inSight("world-notice");
});
const loadTurn = loader(byId("ask-notice"), "The agent could not be asked.", () => inSight("ask-notice"));
export let conversation;

export const begin = (world, onDrawn) =>
  loadWorld(
    () => post("conversations", world),
    (answer) => {
      byId("ask-notice").hidden = byId("expired").hidden = true;
      show(answer, 0);
      onDrawn();
    },
  );

// After a reload. One that has expired leaves `conversation` unset.
export async function takeUp() {
  const id = state().get("conversation");
  const answer = id && (await get(`conversations/${encodeURIComponent(id)}`).catch(() => null));
  if (answer) show(answer, Infinity);
}

function show(answer, step) {
  const { id, turns, subgoals, replay, actions, description, commands, has_ended } = (conversation = answer);
  note("conversation", id);
  byId("player").classList.remove("stale");
  showEpisode({ replay, actions, attempts: subgoals }, step);
  byId("turns").replaceChildren(...turns.map(turnItem).reverse());
  byId("description").textContent = description;
  byId("steps-left").textContent = has_ended
    ? "The episode is over. Reset the world to go on."
    : `The level's goal: ${replay.goal || "none is stated"} · ${count(replay.max_steps - actions.length, "step")} left`;
  const fitting = has_ended ? [] : [...commands.slice(0, MOST_SUGGESTIONS), replay.goal];
  byId("suggestions").replaceChildren(...[...new Set(fitting)].filter(Boolean).map(suggestion));
  byId("say").disabled = has_ended;
}

function suggestion(sentence) {
  const button = element("button", { type: "button" }, sentence);
  button.onclick = once(() => say(sentence));
  return button;
}

function turnItem({ instruction, reading, status, reason, first_step, steps }) {
  const served = conversation.subgoals.filter(
    (subgoal) => subgoal.first_step >= first_step && subgoal.first_step < first_step + steps,
  );
  const again = element("button", { class: "link" }, count(steps, "step"));
  again.onclick = () => {
    seek(first_step);
    play();
  };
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
  if (byId("say").disabled) return;
  const { id, actions } = conversation;
  Object.assign(byId("say"), { disabled: true, textContent: "Working…" });
  await loadTurn(
    () => post(`conversations/${id}/instructions`, { instruction }),
    (answer) => {
      // The world may have been reset meanwhile.
      if (id !== conversation.id) return;
      show(answer, actions.length);
      const { status, steps } = answer.turns.at(-1);
      if (status !== "refused" && form.elements.instruction.value === instruction) form.reset();
      if (steps) play();
      byId("turns").firstChild.scrollIntoView({ block: "nearest" });
    },
  );
  Object.assign(byId("say"), { disabled: conversation.has_ended, textContent: "Carry out" });
}

form.onsubmit = (event) => {
  event.preventDefault();
  say(form.elements.instruction.value);
};
byId("side").prepend(byId("talk"));
byId("talk").hidden = false;
