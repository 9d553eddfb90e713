"""Four families of mazes, 15 to 25 cells a side, each drawn anew from its seed. Nothing trains on them.

Importing this registers them: `lcn-sen eval lcn_sen_experiments.scores.mazes:Maze-Perfect-v0`.
"""

from collections.abc import Callable
from itertools import pairwise, product
from random import Random
from typing import Any, TypeAlias

import gymnasium
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import Goal, Wall
from minigrid.minigrid_env import MiniGridEnv

Cell: TypeAlias = tuple[int, int]
Floor: TypeAlias = set[Cell]

MISSION = "go to the goal"
_STEPS = ((1, 0), (0, 1), (-1, 0), (0, -1))


def perfect(width: int, height: int, rng: Random) -> Floor:
    """One way between any two cells. Growing from the newest cell makes corridors, and from any, forks."""
    floor, growing, newest_share = {(1, 1)}, [(1, 1)], rng.choice((0, 0.5, 1))
    while growing:
        x, y = cell = growing[-1] if rng.random() < newest_share else rng.choice(growing)
        ways = [
            (dx, dy)
            for dx, dy in _STEPS
            if 0 < x + 2 * dx < width - 1
            and 0 < y + 2 * dy < height - 1
            and (x + 2 * dx, y + 2 * dy) not in floor
        ]
        if ways:
            dx, dy = rng.choice(ways)
            growing.append((x + 2 * dx, y + 2 * dy))
            floor |= {(x + dx, y + dy), growing[-1]}
        else:
            growing.remove(cell)
    return floor


def spiral(width: int, height: int, rng: Random) -> Floor:
    floor, (x, y), lengths = {(1, 1)}, (1, 1), [width - 3, height - 3]
    for turn in range(width + height):
        dx, dy = _STEPS[turn % 4]
        lengths[turn % 2] -= 2 * (turn > 2)
        if lengths[turn % 2] <= 0:
            break
        for _ in range(lengths[turn % 2]):
            x, y = x + dx, y + dy
            floor.add((x, y))
    return floor


def comb(width: int, height: int, rng: Random) -> Floor:
    """A corridor with dead ends on one side or on both."""
    spine, is_ragged = rng.choice((1, rng.randrange(1, height - 1))), rng.random() < 0.5
    floor = {(x, spine) for x in range(1, width - 1)}
    for x in range(1, width - 1, 2):
        top, bottom = (
            (rng.randint(1, spine), rng.randint(spine, height - 2)) if is_ragged else (1, height - 2)
        )
        floor |= {(x, y) for y in range(top, bottom + 1)}
    return floor


def rooms(width: int, height: int, rng: Random) -> Floor:
    """Rooms of several sizes, joined by gaps, with a few loops."""
    columns, rows = (_walls(length, rng) for length in (width, height))
    floor = {(x, y) for x, y in product(range(width), range(height)) if x not in columns and y not in rows}
    links = perfect(2 * len(columns) - 1, 2 * len(rows) - 1, rng)
    for (i, (west, east)), (j, (north, south)) in product(
        *(enumerate(pairwise(walls)) for walls in (columns, rows))
    ):
        if east < width - 1 and ((2 * i + 2, 2 * j + 1) in links or rng.random() < 0.2):
            floor.add((east, rng.randrange(north + 1, south)))
        if south < height - 1 and ((2 * i + 1, 2 * j + 2) in links or rng.random() < 0.2):
            floor.add((rng.randrange(west + 1, east), south))
    return floor


def _walls(length: int, rng: Random) -> list[int]:
    walls = [0]
    while length - walls[-1] > 10:
        walls.append(walls[-1] + rng.randint(4, 7))
    return [*walls, length - 1]


FAMILIES: dict[str, Callable[[int, int, Random], Floor]] = {
    "Maze-Perfect-v0": perfect,
    "Maze-Spiral-v0": spiral,
    "Maze-Comb-v0": comb,
    "Maze-Rooms-v0": rooms,
}


class Maze(MiniGridEnv):  # type: ignore[misc]
    """The agent starts anywhere, and the goal lies in the tenth of the floor that is farthest from it."""

    def __init__(self, family: str, **settings: Any) -> None:
        self._draw = FAMILIES[family]
        super().__init__(MissionSpace(lambda: MISSION), grid_size=25, max_steps=2 * 25 * 25, **settings)

    def _gen_grid(self, width: int, height: int) -> None:
        rng = Random(int(self.np_random.integers(2**62)))
        self.width, self.height = rng.randrange(15, 26, 2), rng.randrange(15, 26, 2)
        self.grid, self.mission = Grid(self.width, self.height), MISSION
        self.max_steps = 2 * self.width * self.height
        floor = self._draw(self.width, self.height, rng)
        for x, y in set(product(range(self.width), range(self.height))) - floor:
            self.grid.set(x, y, Wall())
        by_distance = [rng.choice(sorted(floor))]
        floor.remove(by_distance[0])
        for x, y in by_distance:
            beside = sorted(floor.intersection((x + dx, y + dy) for dx, dy in _STEPS))
            floor.difference_update(beside)
            by_distance += beside
        self.put_obj(Goal(), *rng.choice(by_distance[-len(by_distance) // 10 :]))
        self.agent_pos, self.agent_dir = by_distance[0], rng.randrange(4)


for _family in FAMILIES:
    gymnasium.register(_family, f"{__name__}:Maze", kwargs={"family": _family})
