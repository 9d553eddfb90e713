// The playground: one instruction through LCN and SEN, or a whole run.

import { get, poll, post } from "./api.js";
import { byId, element } from "./dom.js";
import { loader } from "./notice.js";
import { hideEpisode, play, showEpisode } from "./player.js";
import { RunCard } from "./run-card.js";

const [askForm, startForm] = [byId("ask"), byId("start")];
const loadTasks = loader(byId("tasks-notice"), "The tasks could not be loaded.");
const loadAnswer = loader(byId("ask-notice"), "The agent could not be asked.", hideEpisode);
const loadStarted = loader(byId("start-notice"), "The run could not be started.");
const loadRuns = loader(byId("runs-notice"), "The run could not be followed.");
const cards = new Map();

function level({ elements: { task, seed, recipe } }) {
  return { task: task.value, seed: seed.valueAsNumber, recipe: recipe.value };
}

const follow = (instruction) => post("instructions", { ...level(askForm), instruction });

// LCN refuses an empty instruction, which leaves the level as it starts.
function showLevel() {
  if (!askForm.elements.seed.checkValidity()) return undefined;
  return loadAnswer(
    () => follow(""),
    (answer) => {
      showRoom(answer.room);
      byId("probabilities").replaceChildren(element("p", {}, "Type an instruction, or pick one."));
      showEpisode({ ...answer, attempts: [] });
    },
  );
}

function showRoom(room) {
  const things = [...new Set(room)];
  const sentences = things.map((thing) => `${thing.endsWith("door") ? "open" : "pick up"} the ${thing}`);
  const buttons = [...sentences, "open a door", "grab a key"].map((sentence) => {
    const button = element("button", { type: "button" }, sentence);
    button.onclick = () => {
      askForm.elements.instruction.value = sentence;
      askForm.requestSubmit();
    };
    return button;
  });
  const summary = `In the room: ${room.join(", ")}`;
  if (byId("room").textContent !== summary) byId("suggestions").replaceChildren(...buttons);
  byId("room").textContent = summary;
  byId("suggestions").hidden = byId("reading").hidden = false;
}

function showAnswer(answer) {
  const bars = Object.entries(answer.probabilities)
    .sort(([, first], [, second]) => second - first)
    .map(([subgoal, probability]) =>
      element(
        "label",
        { class: "choice" },
        element("span", {}, subgoal),
        element("strong", {}, `${(100 * probability).toFixed(1)}%`),
        element("progress", { value: probability }),
      ),
    );
  const refusal = element("p", { class: "refusal" }, `LCN refused: ${answer.refusal}`);
  showRoom(answer.room);
  byId("probabilities").replaceChildren(...(answer.refusal ? [refusal] : bars));
  showEpisode(answer);
  play();
}

function offerTasks({ tasks, levels }) {
  const names = tasks.map(({ name }) => name);
  const options = (values) => values.map((value) => new Option(value, value));
  askForm.elements.task.append(...options(names));
  startForm.elements.task.append(...options(names), element("optgroup", { label: "Levels" }, ...options(levels)));
}

function offerMissions() {
  const { task, missions } = startForm.elements;
  byId("missions-choice").hidden = !task.selectedOptions[0].closest("optgroup");
  missions.checked = !task.value.startsWith("MiniGrid-");
}

// Both are asked for again until they come, so the page mends itself once a service is back.
async function prepare() {
  const { task, instruction } = askForm.elements;
  if (!task.length) await loadTasks(() => get("tasks"), offerTasks);
  if (task.length && !instruction.value && byId("reading").hidden) await showLevel();
}

function refreshRuns() {
  const active = [...cards.keys()].filter((id) => cards.get(id).isActive);
  return loadRuns(
    () => Promise.all(active.map((id) => get(`runs/${id}`))),
    (runs) => runs.forEach((run) => cards.get(run.id).show(run)),
  );
}

askForm.onsubmit = (event) => {
  event.preventDefault();
  loadAnswer(() => follow(askForm.elements.instruction.value), showAnswer);
};
for (const name of ["task", "seed"]) askForm.elements[name].onchange = showLevel;

startForm.elements.task.onchange = offerMissions;
startForm.onsubmit = async (event) => {
  event.preventDefault();
  const { episodes, fresh, missions } = startForm.elements;
  const terms = {
    episodes: episodes.valueAsNumber,
    fresh: fresh.checked,
    missions: byId("missions-choice").hidden ? null : missions.checked,
  };
  const button = startForm.querySelector("button");
  button.disabled = true;
  await loadStarted(
    () => post("runs", { ...level(startForm), ...terms }),
    (run) => {
      cards.set(run.id, new RunCard(run));
      byId("runs").prepend(cards.get(run.id).element);
      byId("runs").firstChild.scrollIntoView({ block: "nearest" });
    },
  );
  button.disabled = false;
};

byId("side").prepend(byId("reading"));
poll(3, prepare);
poll(1, refreshRuns);
