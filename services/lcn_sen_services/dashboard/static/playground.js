// The playground: choosing a world to talk in.

import { note, state } from "./address.js";
import { get, poll } from "./api.js";
import { begin, conversation, bringIntoView, takeUp } from "./conversation.js";
import { byId } from "./dom.js";
import { shareFile } from "./editor.js";
import { offerChoices } from "./new-run.js";
import { loader } from "./notice.js";
import { reveal } from "./player.js";
import { OWN_FILE, offerTasks, worldOf } from "./task-choice.js";

const form = byId("world");
const { task, seed } = form.elements;
const loadTasks = loader(byId("tasks-notice"), "The tasks could not be loaded.");
let wantsRunForm = location.hash === "#new-run";
// Whether a world has been drawn, or the user has asked for one.
let hasBegun = false;
// Whether a key is down that moves through the tasks or the seeds.
let isBrowsing = false;

async function draw() {
  const world = worldOf(form);
  note("task", world.task ?? OWN_FILE);
  note("seed", world.seed);
  shareFile(world.task_file);
  byId("undrawn").hidden = byId("file-notice").hidden = true;
  offerChoices();
  await begin(world);
  offerChoices();
}

async function reset() {
  if (!form.reportValidity()) return;
  hasBegun = true;
  await draw();
  bringIntoView(conversation ? "mission-refusal" : "world-notice");
}

// Both are asked for again until they come, so the page mends itself once a service is back.
async function prepare() {
  if (hasBegun) return;
  if (!task.length) await loadTasks(() => get("tasks"), offerTasksAsAddressed);
  if (!task.length) return;
  offerChoices();
  const wasAskedFor = state().has("conversation");
  await takeUp();
  if (conversation) offerChoices();
  else if (!hasBegun && form.reportValidity()) {
    await draw();
    byId("expired").hidden = !(wasAskedFor && conversation);
  }
  hasBegun ||= Boolean(conversation);
  // The browser went to the form before the world above it was drawn.
  if (wantsRunForm) byId("new-run").scrollIntoView();
  wantsRunForm = false;
}

function offerTasksAsAddressed(answer) {
  offerTasks(answer);
  if ([...task.options].some(({ value }) => value === state().get("task"))) task.value = state().get("task");
  seed.value = state().get("seed") ?? 0;
}

form.onsubmit = (event) => {
  event.preventDefault();
  reset();
};
for (const field of [task, seed]) {
  field.onkeydown = (event) => {
    isBrowsing = field === task ? !["Enter", " ", "Tab"].includes(event.key) && !event.altKey : event.key.startsWith("Arrow");
    if (event.key === "Enter" && !byId("undrawn").hidden) form.onsubmit(event);
  };
  field.onkeyup = field.onblur = field.onpointerdown = () => (isBrowsing = false);
  // Each key press is a change, and one slip must not cost a conversation.
  field.onchange = () => {
    if (!(isBrowsing && conversation?.turns.length)) return reset();
    byId("undrawn").hidden = task.value === state().get("task") && seed.value === (state().get("seed") ?? "0");
  };
}
byId("draw").onclick = async () => {
  task.value = OWN_FILE;
  await reset();
  if (conversation && !conversation.mission_refusal) reveal();
};

poll(3, prepare);
