// One stored episode: how it ended and why, its goals, and the player.

import { note, state } from "./address.js";
import { get } from "./api.js";
import { amount, badge, byId, count, element, mode, number, outcome, runAddress, searchAddress, time } from "./dom.js";
import { loader } from "./notice.js";
import { reveal, seek, showEpisode } from "./player.js";

// Browsers limit how often an address may change.
const NOTE_MILLISECONDS = 100;

const id = state().get("id")?.trim();
const path = `trajectories/${encodeURIComponent(id)}`;
let addressTimer = null;
let step;

function stepButton(at) {
  const button = element("button", { class: "link" }, `step ${number(at)}`);
  button.onclick = () => {
    seek(at);
    reveal();
  };
  return button;
}

function describe(trajectory) {
  const { task, episode, mission, success, created, run_id, actions, cause, reason, failed_at, goals } = trajectory;
  byId("title").textContent = `${task}, episode ${number(episode)}`;
  document.title = `${byId("title").textContent} · lcn-sen`;
  const isJudged = trajectory.success_rule !== "none";
  const earned = trajectory.episode_return === null ? "" : `return ${amount(trajectory.episode_return)} · `;
  byId("facts").append(
    badge(outcome(trajectory)),
    badge(mode(trajectory)),
    element("span", { class: "quiet" }, `${earned}success rule: ${trajectory.success_rule} · `, time(created)),
  );
  byId("run").href = runAddress(run_id);
  byId("siblings").href = searchAddress({ run_id });
  const length = count(actions.length, "step");
  if (success) fill("outcome", element("strong", {}, `Solved in ${length}.`), trajectory.beyond_mission ? " It went beyond its mission." : "");
  else if (!isJudged) fill("outcome", element("strong", {}, `Ended after ${length}.`));
  else if (!cause) fill("outcome", element("strong", {}, `Failed after ${length}.`), " It was stored without a cause.");
  else fill("outcome", element("strong", {}, `Failed (${cause}):`), ` ${reason}`);
  if (failed_at !== null) byId("outcome").append(" · ", stepButton(failed_at));
  byId("outcome").classList.toggle("problem", isJudged && !success);
  if (mission) fill("mission", element("strong", {}, mission));
  if (goals.length) fill("goals", element("ol", { class: "goals" }, ...goals.map(goalItem)));
  byId("summary").hidden = false;
}

function fill(name, ...parts) {
  byId(name).replaceChildren(...parts);
  byId(name).parentElement.hidden = false;
}

const goalItem = ({ sentence, step: met }) =>
  met === null
    ? element("li", { class: "unmet" }, `${sentence} · `, element("span", { class: "problem" }, "never met"))
    : element("li", { "data-step": met }, `${sentence} · `, stepButton(met));

function onStep(now) {
  step = now;
  for (const goal of document.querySelectorAll(".goals [data-step]")) goal.classList.toggle("met", goal.dataset.step <= now);
  addressTimer ??= setTimeout(() => {
    addressTimer = null;
    note("step", step);
  }, NOTE_MILLISECONDS);
}

async function fetchEpisode() {
  const trajectory = await get(path);
  describe(trajectory);
  return { ...trajectory, replay: await get(`${path}/replay`) };
}

function show(episode) {
  const { goal, max_steps } = episode.replay;
  const noMission = !episode.mission && element("span", { class: "quiet" }, " (the agent was not told)");
  if (goal && goal !== episode.mission) fill("goal", goal, noMission || "");
  if (max_steps) fill("limit", count(max_steps, "step"));
  const first = Number.parseInt(state().get("step")) || 0;
  showEpisode({ ...episode, onStep }, first);
  if (first) reveal();
}

if (id) loader(byId("notice"), "The episode could not be shown.")(fetchEpisode, show);
else location.replace("trajectories");
