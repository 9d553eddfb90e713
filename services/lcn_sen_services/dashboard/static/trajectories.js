// Searching trajectories. The filters live in the page's address, so a search can be bookmarked.

import { address, get } from "./api.js";
import { badge, byId, element, episodeLink, mode, number, time } from "./dom.js";
import { loader } from "./notice.js";
import { Pager } from "./pager.js";

const TIMES = ["since", "until"];
const SENTENCES_SHOWN = 20;

const form = byId("filters");
const pager = new Pager(byId("pager"), search);
const load = loader(byId("notice"), "The trajectories could not be loaded.", () => {
  for (const id of ["results", "exports", "none-stored", "no-matches", "pager"]) byId(id).hidden = true;
});
const filters = Object.fromEntries(
  [...new URLSearchParams(location.search)].filter(([name, value]) => value && new FormData(form).has(name)),
);

function fillForm() {
  offerTasks(filters.task ? [filters.task] : []);
  for (const [name, value] of Object.entries(filters)) {
    form.elements[name].value = TIMES.includes(name) ? localTime(value) : value;
  }
  for (const link of byId("exports").children) {
    link.href = address(`trajectories.${link.dataset.format}`, filters);
  }
}

function localTime(iso) {
  const moment = new Date(iso);
  return new Date(moment - 60000 * moment.getTimezoneOffset()).toJSON()?.slice(0, 16) ?? "";
}

function offerTasks(names) {
  const select = form.elements.task;
  const offered = [...select.options].map((option) => option.value);
  select.append(...names.filter((name) => !offered.includes(name)).map((name) => new Option(name, name)));
}

function search() {
  return load(
    () => Promise.all([get("trajectories", { ...filters, page: pager.page }), get("statistics")]),
    ([{ trajectories, next_page }, { tasks }]) => {
      const isStoreEmpty = !tasks.some((task) => task.solved + task.failed);
      offerTasks(tasks.map((each) => each.task));
      byId("rows").replaceChildren(...trajectories.map(row));
      byId("results").hidden = byId("exports").hidden = !trajectories.length;
      byId("none-stored").hidden = !isStoreEmpty;
      byId("no-matches").hidden = isStoreEmpty || trajectories.length > 0;
      pager.show(next_page);
    },
  );
}

function row(trajectory) {
  const { id, task, mission, success, actions, attempts, created } = trajectory;
  const tried = attempts.slice(0, SENTENCES_SHOWN).map((attempt) => attempt.sentence);
  return element(
    "tr",
    {},
    element("td", { class: "id" }, episodeLink(id, id)),
    element("td", { class: "task", title: task }, task),
    element("td", {}, badge(success ? "solved" : "failed")),
    element("td", { class: "optional quiet" }, mode(trajectory)),
    element("td", { class: "number" }, number(actions.length)),
    element(
      "td",
      { class: "optional tried", title: mission || tried.join("\n") },
      element("span", { class: "badge" }, number(attempts.length)),
      ` ${mission || tried.join(", ")}`,
    ),
    element("td", { class: "optional quiet" }, time(created)),
  );
}

form.onsubmit = (event) => {
  event.preventDefault();
  const given = [...new FormData(form)]
    .filter(([, value]) => value.trim())
    .map(([name, value]) => [name, TIMES.includes(name) ? new Date(value).toISOString() : value]);
  location.assign(`trajectories?${new URLSearchParams(given)}`);
};
fillForm();
search();
