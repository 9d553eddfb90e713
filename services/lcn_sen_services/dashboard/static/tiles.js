// Drawing MiniGrid's cells. The codes are those of VIEW_FORMAT_TILES in common.proto.

export const UNSEEN = 0;
const LAVA = 2;
const FIRST_THING = 3;
const HANDS = 57;
export const AGENT = { x: 3, y: 6 };
const NORTH = 3;
export const FORWARD = [[1, 0], [0, 1], [-1, 0], [0, -1]];
const KINDS = ["key", "ball", "box", "closed door", "locked door", "open door", "wall", "floor", "goal"];
const COLORS = { red: "#f4555b", green: "#3ecf72", blue: "#4c8dff", purple: "#b069f7", yellow: "#f7d23e", grey: "#a9b1c0" };
const INK = { dark: "#0b0f18", floor: "#171d2b", lit: "#2c374e", wall: "#465169", agent: "#ffffff", lava: "#ff8a2a", failure: "#ff3b47" };
const LONGEST_SIDE = 1400;
const MOST_CELLS = 60;
const UNMAPPED_OPACITY = 0.4;
const PICTURE_SIDE = 24;
const ICON_SIDE = 48;

function thing(code) {
  if (code.kind) return code;
  if (code < FIRST_THING || code >= HANDS) return null;
  const index = code - FIRST_THING;
  return { kind: KINDS[Math.floor(index / 6)], color: Object.keys(COLORS)[index % 6] };
}

// MiniGrid's things by the names that rules give them. One that is named without a color is drawn in none.
export const STOCK_NAMES = new Map([["lava", LAVA]]);
for (const kind of KINDS.filter((kind) => kind !== "open door")) {
  for (const color of [...Object.keys(COLORS), null]) {
    const words = [kind === "locked door" && "locked", color, kind.split(" ").at(-1)];
    STOCK_NAMES.set(words.filter(Boolean).join(" "), { kind, color });
  }
}

export function carriedCode(view) {
  const code = view[AGENT.x][AGENT.y];
  return code > HANDS ? code - HANDS - 1 + FIRST_THING : null;
}

export function nameOf(load) {
  return load instanceof OffscreenCanvas ? "one of the level's own objects" : `${thing(load).color} ${thing(load).kind}`;
}

// One of a replay's `pictures`.
export function pictureOf(base64) {
  const [bytes, image] = [atob(base64), new ImageData(PICTURE_SIDE, PICTURE_SIDE)];
  image.data.forEach((_, at) => (image.data[at] = at % 4 === 3 ? 255 : bytes.charCodeAt(at - Math.floor(at / 4))));
  const picture = new OffscreenCanvas(PICTURE_SIDE, PICTURE_SIDE);
  picture.getContext("2d").putImageData(image, 0, 0);
  return picture;
}

// A `World`, or of a large one the part around the agent. Cells in sight are lit, and unmapped ones are faint.
export function drawGrid(canvas, { grid, map, inSight, frame, load }, { onlyMapped, hasFailed }) {
  const first = (middle, length) => Math.max(0, Math.min(middle - MOST_CELLS / 2, length - MOST_CELLS));
  const [left, top] = [first(frame.x, grid.length), first(frame.y, grid[0].length)];
  const part = (onlyMapped ? map : grid).slice(left, left + MOST_CELLS).map((cells) => cells.slice(top, top + MOST_CELLS));
  const look = (x, y) => ({ isLit: inSight.has(`${left + x} ${top + y}`), isFaint: map[left + x][top + y] === UNSEEN });
  const agent = { x: frame.x - left, y: frame.y - top, heading: frame.heading, load, hasFailed };
  paint(canvas, part, look, agent);
}

export function drawView(canvas, { view, load }) {
  paint(canvas, view, () => ({ isLit: true }), { ...AGENT, heading: NORTH, load });
}

// `look` is a picture, or one of `STOCK_NAMES`.
export function drawIcon(canvas, look) {
  canvas.width = canvas.height = ICON_SIDE;
  const pen = canvas.getContext("2d");
  pen.setTransform(ICON_SIDE / 96, 0, 0, ICON_SIDE / 96, ICON_SIDE / 2, ICON_SIDE / 2);
  drawCell(pen, look, false);
}

function paint(canvas, cells, look, agent) {
  const [width, height] = [cells.length, cells[0].length];
  const size = Math.min(96, Math.floor(LONGEST_SIDE / Math.max(width, height)));
  [canvas.width, canvas.height] = [width * size, height * size];
  const pen = canvas.getContext("2d");
  pen.fillStyle = INK.dark;
  pen.fillRect(0, 0, canvas.width, canvas.height);
  const enter = (x, y) => pen.setTransform(size / 100, 0, 0, size / 100, (x + 0.5) * size, (y + 0.5) * size);
  cells.forEach((column, x) =>
    column.forEach((code, y) => {
      enter(x, y);
      const { isLit, isFaint } = look(x, y);
      pen.globalAlpha = isFaint ? UNMAPPED_OPACITY : 1;
      if (code !== UNSEEN) drawCell(pen, code, isLit);
    }),
  );
  pen.globalAlpha = 1;
  enter(agent.x, agent.y);
  drawAgent(pen, agent);
}

// From here on a cell is 100 units wide, with its middle at the origin.
function drawCell(pen, code, isLit) {
  pen.fillStyle = code === LAVA ? INK.lava : isLit ? INK.lit : INK.floor;
  pen.fillRect(-48, -48, 96, 96);
  if (code instanceof OffscreenCanvas || thing(code)) drawThing(pen, code);
}

const LOOKS = {
  key: { stroke: "M0 -8V36M0 18H18M0 33H18M0 -8a14 14 0 1 1 .01 0" },
  ball: { fill: "M0 30a30 30 0 1 1 .01 0" },
  box: { stroke: "M-28 -28h56v56h-56zM-28 -6h56" },
  "closed door": { stroke: "M-42 -42h84v84h-84zM20 0h2" },
  "locked door": { fill: "M-47 -47h94v94h-94zM-6 3l-4 23h20l-4 -23a13 13 0 1 0 -12 0z" },
  "open door": { stroke: "M-42 -20v-22h22M20 -42h22v22M42 20v22h-22M-20 42h-22v-22" },
  wall: { fill: "M-50 -50h100v100h-100z" },
  floor: { stroke: "M-20 0h40M0 -20v40" },
  goal: { fill: "M-48 -48h96v96h-96z" },
};

function drawThing(pen, code) {
  if (code instanceof OffscreenCanvas) {
    // MiniGrid's grid lines are cut off, and its black floor gives way to ours.
    pen.globalCompositeOperation = "lighten";
    pen.drawImage(code, 1, 1, PICTURE_SIDE - 1, PICTURE_SIDE - 1, -48, -48, 96, 96);
    pen.globalCompositeOperation = "source-over";
    return;
  }
  const { kind, color } = thing(code);
  const { fill, stroke } = LOOKS[kind];
  pen.fillStyle = pen.strokeStyle = kind === "wall" && color === "grey" ? INK.wall : (COLORS[color] ?? INK.agent);
  Object.assign(pen, { lineWidth: 10, lineCap: "round", lineJoin: "round" });
  if (fill) pen.fill(new Path2D(fill), "evenodd");
  if (stroke) pen.stroke(new Path2D(stroke));
}

function drawAgent(pen, { heading, load, hasFailed }) {
  Object.assign(pen, { strokeStyle: INK.failure, lineWidth: 14 });
  if (hasFailed) pen.stroke(new Path2D("M0 72a72 72 0 1 1 .01 0"));
  pen.save();
  pen.rotate((heading * Math.PI) / 2);
  pen.fillStyle = INK.agent;
  pen.fill(new Path2D("M38 0L-30 -32L-18 0L-30 32z"));
  pen.restore();
  if (!load) return;
  // Beside the tip, where the arrow leaves room.
  const [x, y] = FORWARD[heading];
  pen.transform(0.5, 0, 0, 0.5, 28 * (x - y), 28 * (x + y));
  drawThing(pen, load);
}
