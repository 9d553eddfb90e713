// The grid at any step of a replay, and the cells as the agent last saw them.
// A cell holds a tile code, or the picture of one of the level's own objects.

import { AGENT, carriedCode, FORWARD, pictureOf, UNSEEN } from "./tiles.js";

const copy = (cells) => cells.map((column) => [...column]);

export class World {
  #replay;
  #pictures;
  #codes;
  #step = Infinity;

  constructor(replay) {
    this.#replay = replay;
    this.#pictures = replay.pictures.map(pictureOf);
  }

  at(step) {
    if (step < this.#step) {
      [this.grid, this.#codes] = [copy(this.#replay.grid), copy(this.#replay.grid)];
      this.map = this.grid.map((column) => column.map(() => UNSEEN));
      this.#step = -1;
    }
    while (this.#step < step) this.#take(this.#replay.frames[++this.#step]);
    this.frame = this.#replay.frames[step];
    return this;
  }

  #take(frame) {
    for (const { x, y, tile } of frame.changes) {
      if (this.grid[x][y] === this.#codes[x][y]) this.grid[x][y] = tile;
      this.#codes[x][y] = tile;
    }
    for (const { x, y, picture } of frame.looks) this.grid[x][y] = this.#pictures[picture] ?? this.#codes[x][y];
    this.view = copy(frame.view);
    this.load = this.#pictures[frame.carried_picture] ?? carriedCode(frame.view);
    const [ahead, right] = [FORWARD[frame.heading], FORWARD[(frame.heading + 1) % 4]];
    this.inSight = new Set();
    frame.view.forEach((column, across) =>
      column.forEach((code, down) => {
        const offset = (axis) => (across - AGENT.x) * right[axis] + (AGENT.y - down) * ahead[axis];
        const [x, y] = [frame.x + offset(0), frame.y + offset(1)];
        if (code === UNSEEN || this.grid[x]?.[y] === undefined) return;
        this.map[x][y] = this.grid[x][y];
        const isUnderfoot = across === AGENT.x && down === AGENT.y;
        if (this.grid[x][y] !== this.#codes[x][y] && !isUnderfoot) this.view[across][down] = this.grid[x][y];
        this.inSight.add(`${x} ${y}`);
      }),
    );
  }
}
