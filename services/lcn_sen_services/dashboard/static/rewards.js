// An episode's rewards, as the player shows them.

import { amount, element, shape } from "./dom.js";

export const signed = (reward) => (reward > 0 ? "+" : "") + amount(reward);

export class Rewards {
  #sums = [];

  // There is a reward for each frame. The commonest one, such as the cost of a step, is drawn but not pointed out.
  constructor(frames) {
    this.all = frames.map(({ reward }) => reward);
    const counts = new Map([[0, 1]]);
    for (const reward of this.all.slice(1)) counts.set(reward, (counts.get(reward) ?? 0) + 1);
    [this.usual] = [...counts].reduce((most, entry) => (entry[1] > most[1] ? entry : most));
    for (const reward of this.all) this.#sums.push((this.#sums.at(-1) ?? 0) + reward);
  }

  upTo(step) {
    return this.#sums[step];
  }

  // For the actions after step `from`, up to step `to`. Null if they brought nothing unusual.
  badge(from, to) {
    const unusual = this.all.slice(from + 1, to + 1).filter((reward) => reward && reward !== this.usual);
    const total = unusual.reduce((sum, reward) => sum + reward, 0);
    return unusual.length ? element("span", { class: `badge reward ${total < 0 ? "bad" : "good"}`, title: "Reward" }, signed(total)) : null;
  }

  // A bar for each, up for a gain and down for a loss, in a box from 0 to 1,000 across and -10 to 10 down.
  bars() {
    const largest = Math.max(...this.all.map(Math.abs));
    const bar = (reward, step) => `M${(1000 * step) / (this.all.length - 1)} 0v${-Math.sign(reward) * (2 + (8 * Math.abs(reward)) / largest)}`;
    const path = (name, sign) => shape("path", { class: name, d: this.all.map((reward, step) => (reward * sign > 0 ? bar(reward, step) : "")).join("") });
    return [path("gains", 1), path("losses", -1)];
  }
}
