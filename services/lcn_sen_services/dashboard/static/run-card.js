// One run: its figures, its curve and its Cancel or Resume button.

import { get, post } from "./api.js";
import { drawCurve, meanReturn } from "./curve.js";
import { amount, badge, count, element, episodeLink, number, once, percent, runAddress, searchAddress, time, withCode } from "./dom.js";
import { loader } from "./notice.js";
import { update } from "./update.js";

const COMMANDS = { queued: "Cancel", running: "Cancel", failed: "Resume", cancelled: "Resume" };
const RECHECK_MILLISECONDS = 2000;

export class RunCard {
  #run;
  #isAlone;
  #header = element("header", {});
  #notice = element("p", { class: "notice", role: "alert", hidden: "" });
  #body = element("div", {});
  #command = loader(this.#notice, "The run could not be changed.", (error) => error.isOutage && this.#awaitServices());
  #timer;

  // A card that `isAlone` stands on the run's own page.
  constructor(run, { isAlone = false } = {}) {
    this.#isAlone = isAlone;
    const attributes = { class: "card run", "aria-label": `Run ${run.id}`, "data-key": run.id };
    this.element = element("article", attributes, this.#header, this.#notice, this.#body);
    this.show(run);
  }

  show(run) {
    if (JSON.stringify(run) === JSON.stringify(this.#run)) return;
    if (run.state !== this.#run?.state) this.#notice.hidden = true;
    this.#run = run;
    update(this.#header, element("h3", {}, run.task), badge(run.state), this.#buttons(run));
    update(this.#body, terms(run), figures(run), legend(run), !this.#isAlone && solution(run));
  }

  #buttons({ id, state }) {
    const button = element("button", { class: "for-writers" }, COMMANDS[state]);
    button.hidden = !COMMANDS[state];
    const ask = () => post(`runs/${id}/${COMMANDS[this.#run.state].toLowerCase()}`);
    button.onclick = once(() => this.#command(ask, (changed) => this.show(changed)));
    return element(
      "div",
      { class: "buttons" },
      button,
      !this.#isAlone && element("a", { class: "button", href: runAddress(id) }, "Details"),
      element("a", { class: "button", href: searchAddress({ run_id: id }) }, "Episodes"),
    );
  }

  // Takes the notice away once the services that it names are back.
  #awaitServices() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(async () => {
      const isDown = ({ name, state }) => state !== "healthy" && this.#notice.textContent.includes(`${name} service`);
      const isBack = await get("services").then(({ services }) => !services.some(isDown), () => false);
      if (isBack) this.#notice.hidden = true;
      else if (this.element.isConnected) this.#awaitServices();
    }, RECHECK_MILLISECONDS);
  }
}

const isJudged = (run) => !run.success_rules.includes("none");

function terms(run) {
  const start = run.mission_refused ? "mission refused" : run.missions ? "with missions" : run.recalled && "from memory";
  const words = [`run ${run.id}`, `${run.recipe} recipe`, `seed ${run.seed}`, start].filter(Boolean);
  return element("p", { class: "quiet" }, `${words.join(" · ")} · `, time(run.created));
}

function figures(run) {
  const score = (kind, value, label) =>
    element("p", { class: kind }, element("strong", {}, run.episodes ? value : "–"), element("span", { class: "quiet" }, ` ${label}`));
  return element(
    "div",
    { class: "figures" },
    run.error && element("p", { class: "notice" }, run.error),
    element(
      "div",
      { class: "score" },
      score("success", isJudged(run) ? percent(run.successes, run.episodes) : "–", "solved"),
      score("return", amount(meanReturn(run)), "mean return"),
      element(
        "div",
        { class: "quiet" },
        `${number(run.episodes)} of ${count(run.episodes_wanted, "episode")}`,
        element("progress", { value: run.episodes, max: run.episodes_wanted, "aria-label": "Episodes played" }),
      ),
    ),
    drawCurve(run, isJudged(run)),
    run.judged_by && element("p", { class: "quiet" }, "Success is judged by ", ...withCode(run.judged_by), ".", run.missions && !run.refused && " No mission was refused."),
    run.refused > 0 && element("p", { class: "problem" }, `Mission refused in ${count(run.refused, "episode")}. First: ${run.refusal}`),
    run.beyond_mission > 0 && element("p", {}, `It went beyond the mission to win ${count(run.beyond_mission, "episode")}.`),
  );
}

function legend(run) {
  const entry = (kind, label, episode) =>
    element("span", { class: kind }, `${label} `, episode ? episodeLink(`${run.id}-${episode}`, `episode ${number(episode)}`) : "none");
  const others = [entry("first-replay", "First replay:", run.first_replay_episode), element("span", { class: "exploring" }, "Exploring")];
  const entries = [entry("first-success", "First success:", run.first_success_episode), ...(run.missions ? [] : others)];
  return element("div", { class: "legend" }, ...(isJudged(run) ? entries : []));
}

function solution({ missions, solution: sentences }) {
  if (missions || !sentences.length) return null;
  const summary = element("summary", {}, `Solution in ${count(sentences.length, "sentence")}`);
  return element("details", {}, summary, element("ol", {}, ...sentences.map((sentence) => element("li", {}, sentence))));
}
