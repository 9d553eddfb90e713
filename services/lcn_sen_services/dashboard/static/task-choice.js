// The choice of a task and a seed, which the playground's two forms both have.

import { byId, element } from "./dom.js";
import { taskFile } from "./editor.js";

export const OWN_FILE = "file";

const lists = ["world", "start"].map((id) => byId(id).elements.task);

export function worldOf({ elements: { task, seed } }) {
  const source = task.value === OWN_FILE ? { task_file: taskFile() } : { task: task.value };
  return { ...source, seed: seed.valueAsNumber };
}

export function offerTasks({ tasks, levels }) {
  const options = (values) => values.map((value) => new Option(value, value));
  // A server's imported levels would be lost among minigrid's.
  const imported = levels.filter((id) => !/^(MiniGrid|BabyAI)-/.test(id));
  for (const list of lists) {
    list.append(...options(tasks.map(({ name }) => name)), new Option("Your own task file", OWN_FILE));
    if (imported.length) list.append(element("optgroup", { label: "Imported levels" }, ...options(imported)));
    list.append(element("optgroup", { label: "Levels" }, ...options(levels.filter((id) => !imported.includes(id)))));
  }
}

export function showEditor() {
  byId("editor").hidden = !lists.some(({ value }) => value === OWN_FILE);
}
