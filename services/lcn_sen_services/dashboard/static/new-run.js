// The playground's runs: the form that starts one, and a card for each.

import { note, state } from "./address.js";
import { get, poll, post } from "./api.js";
import { conversation, bringIntoView } from "./conversation.js";
import { byId, once } from "./dom.js";
import { loader } from "./notice.js";
import { RunCard } from "./run-card.js";
import { OWN_FILE, showEditor, worldOf } from "./task-choice.js";

const [form, worldForm] = [byId("start"), byId("world")];
const { task, seed, episodes, fresh, missions, recipe } = form.elements;
const startLoader = (id) => loader(byId(id), "The run could not be started.", () => bringIntoView(id));
const [loadStarted, loadStartedFile] = [startLoader("start-notice"), startLoader("file-notice")];
const loadRuns = loader(byId("runs-notice"), "The run could not be followed.");
const ids = state().get("runs")?.split(",") ?? [];
const cards = new Map();
let isStarting = false;

export function offerChoices() {
  const isLevel = Boolean(task.selectedOptions[0].closest("optgroup"));
  const isDrawnAsLevel = task.value === OWN_FILE && worldForm.elements.task.value === OWN_FILE && conversation?.is_level;
  byId("missions-choice").hidden = !isLevel;
  byId("paper").hidden = byId("paper").disabled = isLevel || isDrawnAsLevel;
  if (byId("paper").disabled) recipe.value = "default";
  showEditor();
}

async function start(load) {
  if (isStarting) return;
  const terms = {
    episodes: episodes.valueAsNumber,
    recipe: recipe.value,
    fresh: fresh.checked,
    missions: byId("missions-choice").hidden ? null : missions.checked,
  };
  isStarting = true;
  await load(
    () => post("runs", { ...worldOf(form), ...terms }),
    (run) => {
      byId("start-notice").hidden = byId("file-notice").hidden = true;
      ids.push(run.id);
      note("runs", ids.join(","));
      show(run);
      byId("runs").firstChild.scrollIntoView({ block: "nearest" });
    },
  );
  isStarting = false;
}

function show(run) {
  if (cards.has(run.id)) return cards.get(run.id).show(run);
  cards.set(run.id, new RunCard(run));
  const older = ids.slice(0, ids.indexOf(run.id)).findLast((id) => cards.has(id));
  byId("runs").insertBefore(cards.get(run.id).element, cards.get(older)?.element ?? null);
}

// One that has ended is followed too, since it may be resumed elsewhere.
async function refresh() {
  const results = await Promise.allSettled(ids.map(async (id) => show(await get(`runs/${encodeURIComponent(id)}`))));
  const failed = results.find(({ reason }) => reason);
  if (failed) throw failed.reason;
}

task.onchange = () => {
  missions.checked = !task.value.startsWith("MiniGrid-");
  offerChoices();
};
// Returning false keeps the form from being sent.
form.querySelector("button").onclick = once(() => true);
form.onsubmit = (event) => {
  event.preventDefault();
  start(loadStarted);
};
byId("run-file").onclick = once(() => {
  if (!worldForm.reportValidity()) return;
  [task.value, seed.value] = [OWN_FILE, worldForm.elements.seed.value];
  offerChoices();
  if (form.reportValidity()) start(loadStartedFile);
});

poll(1, () => loadRuns(refresh, () => {}));
