// The overview: each service's health, and the runs.

import { follow, go, state } from "./address.js";
import { get, poll } from "./api.js";
import { badge, byId, count, element, number, withCode } from "./dom.js";
import { loader } from "./notice.js";
import { Pager } from "./pager.js";
import { RunCard } from "./run-card.js";
import { update } from "./update.js";

const RUNS_PER_PAGE = 8;
const TITLES = { orchestrator: "Orchestrator", lcn: "LCN", sen: "SEN", environment: "Environment", store: "Store" };

const pager = new Pager(byId("pager"));
const loadServices = loader(byId("services-notice"), "The services could not be checked.", () => showServices([]));
const loadRuns = loader(byId("runs-notice"), "The runs could not be loaded.", () => {
  byId("runs").classList.add("stale");
  byId("no-runs").hidden = byId("no-matches").hidden = true;
});
let cards = new Map();
let shownServices;

function showServices(services) {
  if (JSON.stringify(services) === shownServices) return;
  shownServices = JSON.stringify(services);
  byId("orchestrator").textContent = services.find(({ name }) => name === "orchestrator")?.address ?? "ADDRESS";
  byId("services").replaceChildren(...services.map(serviceTile));
}

function serviceTile({ name, state: health, address, device, models, problem, capacity }) {
  const versions = Object.entries(models).map(([recipe, version]) => `${recipe} ${version.slice(0, 8)}`);
  const fullness = capacity?.fullness ?? "ok";
  return element(
    "li",
    { class: "card", "aria-label": TITLES[name], "data-fullness": fullness },
    element("header", {}, element("h3", {}, TITLES[name]), badge(fullness === "ok" ? health : fullness)),
    element("p", { class: "quiet", title: versions.join("\n") }, device ? `${address} · ${device}` : address),
    capacity?.limit_bytes && usage(capacity),
    problem && element("p", { class: "problem" }, ...withCode(problem)),
  );
}

function usage({ used_bytes: used, limit_bytes: limit }) {
  const size = limit >= 2 ** 30 ? `${(limit / 2 ** 30).toFixed(1)} GiB` : `${(limit / 2 ** 20).toFixed(1)} MiB`;
  const bar = element("progress", { value: used, max: limit });
  return element("label", { class: "usage quiet" }, `${Math.floor((100 * used) / limit)}% of ${size} used`, bar);
}

function refreshRuns() {
  const query = { state: byId("state").value, page: pager.page, limit: RUNS_PER_PAGE };
  return loadRuns(
    () => Promise.all([get("runs", query), get("statistics")]),
    ([{ runs, next_page }, statistics]) => {
      showRuns(runs);
      showTotals(statistics);
      pager.show(next_page);
      byId("no-runs").hidden = statistics.tasks.length > 0;
      byId("no-matches").hidden = runs.length > 0 || !statistics.tasks.length;
    },
  );
}

function showRuns(runs) {
  cards = new Map(runs.map((run) => [run.id, cards.get(run.id) ?? new RunCard(run)]));
  for (const run of runs) cards.get(run.id).show(run);
  update(byId("runs"), ...[...cards.values()].map((card) => card.element));
  byId("runs").classList.remove("stale");
}

function showTotals({ tasks, active_runs }) {
  const total = (name) => tasks.reduce((sum, task) => sum + task[name], 0);
  const stored = count(total("solved") + total("failed"), "episode");
  const totals = `${number(total("runs"))} in all · ${number(active_runs)} under way · ${stored} stored`;
  byId("totals").textContent = tasks.length ? totals : "";
}

byId("state").onchange = ({ target: { value } }) => go(value ? { state: value } : {});
follow(() => {
  byId("state").value = state().get("state") ?? "";
  refreshRuns();
});
poll(3, () => loadServices(() => get("services"), ({ services }) => showServices(services)));
poll(1, refreshRuns);
