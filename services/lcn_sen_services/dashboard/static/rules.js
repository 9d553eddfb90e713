// A run's rules: each as a sentence with pictures of the things that it names, and with its evidence.

import { count, element, episodeLink, number } from "./dom.js";
import { drawIcon, pictureOf, STOCK_NAMES } from "./tiles.js";

// Returns what makes a rule's item. `pictures` has the level's own objects by name.
export function ruleItems(runId, pictures) {
  const own = new Map(Object.entries(pictures));
  const names = [...own.keys(), ...STOCK_NAMES.keys()].sort((one, other) => other.length - one.length);
  const anyName = new RegExp(`(?<!\\p{L})(${names.map(escaped).join("|")})(?!\\p{L})`, "u");
  const thing = (name) => {
    const icon = element("canvas", { "aria-hidden": true, "data-key": `${name} ${own.has(name)}` });
    drawIcon(icon, own.has(name) ? pictureOf(own.get(name)) : STOCK_NAMES.get(name));
    return element("span", { class: "thing" }, icon, name);
  };
  return (rule) =>
    element(
      "li",
      { "data-key": rule.sentence },
      element("p", {}, ...rule.sentence.split(anyName).map((part, at) => (at % 2 ? thing(part) : part))),
      evidence(runId, rule),
    );
}

const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

// Few trials prove little, so the words go by their number too.
function sureness(hits, trials) {
  const chance = (hits + 1) / (trials + 2);
  return chance >= 0.9 ? ["sure", "good"] : chance >= 0.8 ? ["fairly sure", "busy"] : ["unsure", "wary"];
}

function evidence(runId, { hits, trials, episode, step, dropped_after }) {
  const [words, tone] = dropped_after === null ? sureness(hits, trials) : [`dropped after episode ${number(dropped_after)}`, "bad"];
  const place = `episode ${number(episode)}, step ${number(step)}`;
  return element(
    "p",
    { class: "evidence quiet" },
    element("span", { class: `badge ${tone}` }, words),
    ` ${dropped_after === null ? "held" : "had held"} ${number(hits)} of ${count(trials, "time")} · first seen in `,
    episode ? episodeLink(`${runId}-${episode}`, place, step) : "an earlier run",
  );
}
