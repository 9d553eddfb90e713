"""Reads a level that is drawn in text, and checks that it can be solved."""

import unicodedata
from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from lcn_sen.observation import tiles
from lcn_sen.observation.tiles import EMPTY, GOAL, LOCKED_DOOR, OPEN_DOOR, Bytes
from lcn_sen.vocabulary import COLORS, Color, Kind, Target
from lcn_sen.world.cells import BARRIERS
from lcn_sen_env.tasks.pieces import Piece, code_of, read_piece

Cell: TypeAlias = tuple[int, int]

MAX_SIDE, MAX_CELLS = 1000, 40_000
MARKS = {
    mark: read_piece(name)
    for mark, name in zip("#. ~G", ("wall", "floor", "floor", "lava", "goal"), strict=True)
}
"""The marks that a drawing may use without a legend."""
HEADINGS = {">": 0, "v": 1, "<": 2, "^": 3, "@": -1}
"""The agent's marks and their headings. With "@" the heading is random."""


class Drawing(NamedTuple):
    cells: Bytes
    contents: Bytes
    """The tile codes of the cells and of what boxes hold, both indexed `[x, y]`."""
    start: Cell
    heading: int
    corner: Cell
    """The first cell's column and line in the source text, for error messages."""

    def place(self, cell: Cell) -> str:
        return _place(self.corner, cell)


def read_drawing(text: str, legend: Mapping[str, Piece], first_line: int = 1) -> Drawing:
    """Parse a drawing, ignoring blank lines around it and the lines' common indentation."""
    written = unicodedata.normalize("NFC", text).split("\n")
    lines = [line.rstrip() for line in written]
    if not (used := [number for number, line in enumerate(lines) if line]):
        raise ValueError("drawing: it is empty")
    indent = min(len(lines[number]) - len(lines[number].lstrip()) for number in used)
    rows = [line[indent:] for line in lines[used[0] : used[-1] + 1]]
    corner = indent + 1, first_line + used[0]
    width = int(np.bincount([len(row) for row in rows if row]).argmax())
    # Spaces at the end of a line are floor as far as the longest line reaches, and beyond that nothing.
    longest = max(map(len, rows))
    spaced = [line.removesuffix("\r")[indent : indent + longest] for line in written[used[0] : used[-1] + 1]]
    if all(len(row) == longest for row in spaced):
        rows, width = spaced, longest
    if max(width, len(rows)) > MAX_SIDE or width * len(rows) > MAX_CELLS:
        raise ValueError(f"drawing: it may have at most {MAX_SIDE:,} cells a side, and {MAX_CELLS:,} in all")
    marks, starts = MARKS | dict(legend), []
    pieces = np.full((width, len(rows), 2), EMPTY, np.uint8)
    for y, row in enumerate(rows):
        for x, mark in enumerate(row[:width]):
            if mark in marks:
                pieces[x, y] = marks[mark]
            elif mark in HEADINGS:
                starts.append((x, y))
            else:
                raise ValueError(f"{_place(corner, (x, y))}: {mark!r} is not in the legend")
        if len(row) != width:
            place = _place(corner, (min(width, len(row)), y))
            raise ValueError(f"{place}: this line has {len(row)} cells, but most have {width}")
    if len(starts) > 1:
        raise ValueError(f"{_place(corner, starts[1])}: this is a second start for the agent")
    if not starts:
        raise ValueError(f"drawing: it has no start for the agent; mark one with any of {' '.join(HEADINGS)}")
    ((x, y),) = starts
    return Drawing(pieces[..., 0], pieces[..., 1], (x, y), HEADINGS[rows[y][x]], corner)


def goal_cells(drawing: Drawing, goal: Target | None) -> list[Cell]:
    """Return the cells that hold `goal`, or every goal square if it is None."""
    is_goal = drawing.cells >= GOAL
    if goal:
        is_goal = (drawing.cells == code_of(goal)) | (drawing.contents == code_of(goal))
    return [(x, y) for y, x in np.argwhere(is_goal.T).tolist()]


def check_solvable(
    drawing: Drawing, goal: Target | None, opened_by: Mapping[Color, Color], steps: int
) -> None:
    """Raise if the goal is out of reach. It assumes that whatever lies in the way can be moved aside."""
    if not (goals := goal_cells(drawing, goal)):
        remedy = "draw one with G, or name an object as the `goal`"
        raise ValueError(
            f"goal: the drawing holds no {goal}" if goal else f"drawing: it has no goal square; {remedy}"
        )
    if goal and goal.kind is not Kind.GOAL and len(goals) > 1:
        raise ValueError(
            f"{drawing.place(goals[1])}: ambiguous, since this is a second {goal}, which is the goal"
        )
    keys = [code_of(Target(Kind.KEY, opened_by.get(color, color))) for color in COLORS]
    reached, shut = _reach(drawing, keys)
    if reached.isdisjoint(goals):
        cause = "no way leads there that keeps off lava and other goal squares"
        if shut and not _reach(drawing, [EMPTY] * len(keys))[0].isdisjoint(goals):
            key = Piece(keys[drawing.cells[shut[0]] - LOCKED_DOOR])
            door = drawing.place(shut[0]).removeprefix("drawing: ")
            cause = f"the door at {door} is locked and no {key} can be reached before it"
        raise ValueError(f"{drawing.place(goals[0])}: unsolvable, since the goal is out of reach: {cause}")
    if steps < (least := min(abs(x - drawing.start[0]) + abs(y - drawing.start[1]) for x, y in goals)):
        raise ValueError(f"max_steps: unsolvable, since the goal is {least} cells away")


def _reach(drawing: Drawing, keys: list[int]) -> tuple[set[Cell], list[Cell]]:
    """The cells that can be reached, and the locked doors that stay shut."""
    cells, contents = drawing.cells.tolist(), drawing.contents.tolist()
    reached, queue, found = {drawing.start}, [drawing.start], {EMPTY}
    waiting: dict[int, list[Cell]] = {}
    for x, y in queue:
        code = cells[x][y]
        if LOCKED_DOOR <= code < OPEN_DOOR and (key := keys[code - LOCKED_DOOR]) not in found:
            waiting.setdefault(key, []).append((x, y))
        elif code < tiles.GOAL:
            found |= {code, contents[x][y]}
            queue += waiting.pop(code, []) + waiting.pop(contents[x][y], [])
            for cell in _beside(x, y, drawing.cells.shape):
                if cell not in reached and cells[cell[0]][cell[1]] not in BARRIERS:
                    reached.add(cell)
                    queue.append(cell)
    return reached, sorted(door for doors in waiting.values() for door in doors)


def _beside(x: int, y: int, shape: tuple[int, ...]) -> Iterator[Cell]:
    for cell in ((x + 1, y), (x, y + 1), (x - 1, y), (x, y - 1)):
        if 0 <= cell[0] < shape[0] and 0 <= cell[1] < shape[1]:
            yield cell


def _place(corner: Cell, cell: Cell) -> str:
    return f"drawing: line {corner[1] + cell[1]}, column {corner[0] + cell[0]}"
