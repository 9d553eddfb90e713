// Searching trajectories.

import { follow, go, state } from "./address.js";
import { address, get } from "./api.js";
import { badge, byId, count, element, episodeLink, mode, outcome, number, time } from "./dom.js";
import { loader } from "./notice.js";
import { Pager } from "./pager.js";

const TIMES = ["since", "until"];
const SENTENCES_SHOWN = 20;
const ROWS_PER_PAGE = 20;
const FILLING_MS = 1000;

const form = byId("filters");
const fields = [...form.querySelectorAll("[name]")];
const pager = new Pager(byId("pager"));
const load = loader(byId("notice"), "The trajectories could not be loaded.", () => {
  for (const id of ["results", "exports", "total", "none-stored", "no-matches", "pager"]) byId(id).hidden = true;
});
const loadExport = loader(byId("export-notice"), "The export could not begin.");

const given = (entries) =>
  Object.fromEntries(
    [...entries].map(([name, value]) => [name, value.trim()]).filter(([name, value]) => value && new FormData(form).has(name)),
  );

function fillForm(filters) {
  offerTasks(filters.task ? [filters.task] : []);
  for (const field of fields) {
    const value = filters[field.name] ?? "";
    field.value = value && TIMES.includes(field.name) ? localTime(value) : value;
  }
  // Only an address from a program or an old bookmark has this filter.
  form.elements.words.closest("label").hidden = !filters.words;
  linkExports();
}

function formFilters() {
  const entries = Object.entries(given(new FormData(form)));
  return Object.fromEntries(entries.map(([name, value]) => [name, TIMES.includes(name) ? new Date(value).toJSON() : value]));
}

function linkExports() {
  for (const link of byId("exports").children) link.href = address(`trajectories.${link.dataset.format}`, formFilters());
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

const labelOf = (name) => {
  const field = form.elements[name];
  return `${field.closest("label").firstChild.textContent.trim()} “${field.selectedOptions?.[0]?.text ?? field.value}”`;
};

// Names the filters that match nothing alone, or else those without which something would match.
async function whyEmpty(filters) {
  const entries = Object.entries(filters);
  const totals = (pick) => Promise.all(entries.map((entry) => get("matches", Object.fromEntries(pick(entry)))));
  const isNone = ({ at_least, is_exact }) => !at_least && (is_exact || entries.length === 1);
  const alone = await totals((entry) => [entry]);
  const hopeless = entries.filter((_, at) => isNone(alone[at])).map(([name]) => labelOf(name));
  if (hopeless.length) return `Nothing stored matches ${hopeless.join(", nor ")}.`;
  const without = await totals((entry) => entries.filter((other) => other !== entry));
  const ways = entries.flatMap(([name], at) => (without[at].at_least ? [`Without ${labelOf(name)}: ${total(without[at])}.`] : []));
  return ["Nothing matches all of the filters together.", ...ways].join(" ");
}

const total = ({ at_least, is_exact }) => `${is_exact ? "" : "at least "}${count(at_least, "episode")}`;

// The store looks at only so many episodes for one answer. This asks on until the page is full, or has something
// and the reader has waited long enough, or the reader has moved on.
async function fillPage(filters) {
  const [search, began, trajectories] = [location.search, Date.now(), []];
  for (let page = pager.page; ; ) {
    const answer = await get("trajectories", { ...filters, page, limit: ROWS_PER_PAGE - trajectories.length });
    trajectories.push(...answer.trajectories);
    page = answer.next_page;
    const isEnough = trajectories.length >= (Date.now() - began < FILLING_MS ? ROWS_PER_PAGE : 1);
    if (!page || isEnough || search !== location.search) return { trajectories, next_page: page };
    if (!trajectories.length) Object.assign(byId("total"), { textContent: "Searching…", hidden: false });
  }
}

async function ask(filters) {
  const isFirstPage = !pager.page;
  const [page, counted, { tasks }] = await Promise.all([
    fillPage(filters),
    get("matches", filters),
    get("statistics"),
  ]);
  const isStoreEmpty = !tasks.some((task) => task.solved + task.failed);
  const found = page.trajectories.length;
  // The page may have looked further than the count.
  const matches = { at_least: Math.max(counted.at_least, found), is_exact: counted.is_exact || (isFirstPage && !page.next_page) };
  let hint = "";
  if (!found && !isStoreEmpty && !page.next_page) hint = isFirstPage ? await whyEmpty(filters) : "There are no more.";
  return { ...page, matches, tasks, isStoreEmpty, hint };
}

function show({ trajectories, next_page, matches, tasks, isStoreEmpty, hint }) {
  offerTasks(tasks.map(({ task }) => task));
  byId("rows").replaceChildren(...trajectories.map(row));
  byId("total").textContent = total(matches);
  byId("results").hidden = byId("total").hidden = !trajectories.length;
  byId("exports").hidden = isStoreEmpty;
  byId("none-stored").hidden = !isStoreEmpty;
  byId("no-matches").hidden = !hint;
  byId("hint").textContent = hint;
  pager.show(next_page);
}

function marked(sentence, parts) {
  // The API counts in code points.
  const [characters, cuts] = [[...sentence], [0, ...parts.flat()]];
  const pieces = cuts.map((cut, at) => characters.slice(cut, cuts[at + 1]).join(""));
  return pieces.map((piece, at) => (at % 2 ? element("mark", {}, piece) : piece));
}

function row(trajectory) {
  const { id, task, mission, matched, matched_parts, cause, actions, attempts, created } = trajectory;
  const tried = attempts.slice(0, SENTENCES_SHOWN).map((attempt) => attempt.sentence);
  const matchedAt = attempts.find((attempt) => attempt.sentence === matched && matched !== mission)?.first_step;
  return element(
    "tr",
    {},
    element("td", { class: "id" }, episodeLink(id, id, matchedAt + 1)),
    element("td", { class: "task", title: task }, task),
    element("td", {}, badge(outcome(trajectory)), cause && ` ${cause}`),
    element("td", { class: "quiet" }, mode(trajectory)),
    element("td", { class: "number steps" }, number(actions.length)),
    element(
      "td",
      { class: "tried", title: matched || mission || tried.join("\n") },
      ...(matched ? marked(matched, matched_parts) : [element("span", {}, mission || tried.join(", "))]),
    ),
    element("td", { class: "quiet" }, time(created)),
  );
}

form.onsubmit = (event) => {
  event.preventDefault();
  go(formFilters());
};
form.oninput = linkExports;

// A download that fails shows nothing on the page, so the store is asked first.
for (const link of byId("exports").children) {
  link.onclick = (event) => {
    event.preventDefault();
    if (!form.reportValidity()) return;
    loadExport(
      () => get("statistics"),
      () => element("a", { href: link.href, download: "" }).click(),
    );
  };
}

follow(() => {
  const filters = given(state());
  fillForm(filters);
  byId("export-notice").hidden = true;
  load(() => ask(filters), show);
});
