// Building the pages. Strings only ever become text nodes, so stored text cannot become markup.

export const byId = (id) => document.getElementById(id);

export const element = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const shape = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter(Boolean));
  return node;
}

// For a button that a double click would press twice, or that has become another by its second half.
export const once = (act) => (event) => event.detail < 2 && act();

const TONES = {
  good: ["healthy", "finished", "solved", "done"],
  busy: ["running", "replaying", "instructed"],
  wary: ["not ready", "nearly full", "exploring", "experiment", "working", "locked", "missed", "timed out"],
  bad: ["unreachable", "full", "failed", "refused", "mission refused"],
};

const MEANINGS = {
  abandoned: "Not a failure: something came into view that called for another subgoal",
  experiment: "The agent did this to see what comes of it",
  "cut short": "The episode ended first",
};

export function badge(word) {
  const tone = Object.keys(TONES).find((name) => TONES[name].includes(word)) ?? "";
  return element("span", { class: `badge ${tone}`, title: MEANINGS[word] ?? "" }, word);
}

export const outcome = ({ success, success_rule }) => (success_rule === "none" ? "not judged" : success ? "solved" : "failed");

export function mode({ mission, replayed, attempts: [first] }) {
  if (!mission) return replayed ? "replaying" : "exploring";
  return first?.outcome === "refused" ? "mission refused" : "instructed";
}

export const number = (value) => value.toLocaleString("en");

export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export const amount = (value) => value.toLocaleString("en", Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });

export const withCode = (text) => text.split("`").map((part, at) => (at % 2 ? element("code", {}, part) : part));

// Rounded down, so that 100% means no failure.
export const percent = (part, whole = 1) => `${Math.floor((10000 * part) / whole) / 100}%`;

export function time(iso) {
  const text = new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
  return element("time", { datetime: iso }, text);
}

export const episodeLink = (id, text, step) =>
  element("a", { href: `episode?${new URLSearchParams(step ? { id, step } : { id })}` }, text);

export const runAddress = (id) => `run?${new URLSearchParams({ id })}`;

export const searchAddress = (filters) => `trajectories?${new URLSearchParams(filters)}`;
