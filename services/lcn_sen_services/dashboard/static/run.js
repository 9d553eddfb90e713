// One run: its curve, what it has learned, and its failures by cause.

import { state } from "./address.js";
import { get, poll } from "./api.js";
import { byId, count, element, number, searchAddress } from "./dom.js";
import { loader } from "./notice.js";
import { ruleItems } from "./rules.js";
import { RunCard } from "./run-card.js";
import { update } from "./update.js";

const id = state().get("id")?.trim();
const path = `runs/${encodeURIComponent(id)}`;
const load = loader(byId("notice"), "The run could not be shown.", () => byId("run").classList.add("stale"));
let card, latest;

function fillList(name, items, otherwise) {
  update(byId(name), ...items);
  byId(`no-${name}`).textContent = items.length ? "" : otherwise;
}

function failureItem({ cause, count: episodes }, _, [commonest]) {
  const href = searchAddress(cause ? { run_id: id, cause } : { run_id: id, success: false });
  return element(
    "li",
    { "data-key": cause },
    element("a", { href }, cause ?? "stored without a cause"),
    element("strong", {}, number(episodes)),
    element("progress", { value: episodes, max: commonest.count }),
  );
}

function showRules(run, { evidence, pictures }) {
  const item = ruleItems(id, pictures);
  const [standing, dropped] = [true, false].map((stands) => evidence.filter((rule) => stands === (rule.dropped_after === null)));
  fillList("rules", standing.map(item), run.recipe === "paper" ? "The paper recipe keeps none." : "None yet.");
  update(byId("dropped"), ...dropped.map(item));
  byId("dropped-rules").hidden = !dropped.length;
}

function showFailures(run, { failures }) {
  if (run.success_rules.includes("none")) return fillList("failures", [], "Its episodes are not judged.");
  const gone = run.episodes - run.successes - failures.reduce((sum, { count }) => sum + count, 0);
  fillList("failures", failures.map(failureItem), gone > 0 ? "" : "None.");
  byId("gone").textContent = gone > 0 ? `No longer stored: ${count(gone, "failure")}.` : "";
}

function show([run, findings]) {
  if (!card) byId("card").append((card = new RunCard(run, { isAlone: true })).element);
  card.show(run);
  document.title = `Run ${run.id} · lcn-sen`;
  byId("run").hidden = false;
  byId("run").classList.remove("stale");
  showRules(run, findings);
  showFailures(run, findings);
  const solution = run.missions ? [] : run.solution.map((sentence) => element("li", {}, sentence));
  fillList("solution", solution, run.missions ? "It follows each episode's mission, so it has none to find." : "None yet.");
}

// The run comes first, so that every failure that it counts is stored by the time of the second answer.
async function fetchBoth() {
  const run = await get(path);
  return (latest = [run, run.episodes === latest?.[0].episodes ? latest[1] : await get(`${path}/findings`)]);
}

if (id) poll(2, () => load(fetchBoth, show));
else location.replace("./");
