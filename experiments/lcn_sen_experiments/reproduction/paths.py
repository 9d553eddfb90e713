"""How few steps a task takes for a player who sees the whole grid."""

import numpy as np

from lcn_sen.observation.tiles import BALL, CLOSED_DOOR, EMPTY, KEY, WALL, Bytes
from lcn_sen.runtime.jit import kernel
from lcn_sen.vocabulary import Action
from lcn_sen_env import load_task
from lcn_sen_env.simulator import grid
from lcn_sen_env.simulator.batches import level_seeds
from lcn_sen_env.simulator.grid import CARRIED, HEADING, POSITION, Ints
from lcn_sen_env.tasks.multi_room import MultiRoom
from lcn_sen_experiments.reproduction.cells import Cell, Product

REACH = 4
"""How far from a dropped key the search tracks it. Twice as far shortened no path on 300 levels."""


def shortest_paths(cell: Cell) -> Product:
    levels = MultiRoom(load_task(cell.task), cell.budget)
    levels.reset(level_seeds(cell.seed, range(1, cell.budget + 1)))
    grids, goals = levels.grids, levels.goal_cells()
    steps = [
        fewest_steps(*level, grids.stride) for level in zip(grids.cells, grids.agents, goals, strict=True)
    ]
    if -1 in steps:
        raise RuntimeError(f"the search found no way through level {steps.index(-1) + 1}")
    return Product({"steps": steps})


@kernel
def fewest_steps(cells: Bytes, agent: Ints, goal: int, stride: int) -> int:
    """Breadth first under the real rules, moving only keys. It returns -1 if that finds no way.

    States count as one if they differ only in where keys lie, but for the last one dropped while that is
    within REACH steps. So the path exists, and a shorter one would have to hinge on a key left further off.
    """
    door_cells = np.flatnonzero((cells >= CLOSED_DOOR) & (cells < WALL))
    frontier, seen, steps = [(cells.copy(), agent.copy(), 0, 0)], {0}, 0
    while frontier:
        steps += 1
        following = []
        for cells, agent, opened, dropped in frontier:
            ahead = agent[POSITION] + grid.toward(agent[HEADING], stride)
            if ahead == goal and agent[CARRIED] == EMPTY:
                return steps
            for action in range(Action.DONE.value):
                if action == Action.PICKUP and not KEY <= cells[ahead] < BALL:
                    continue
                if action == Action.TOGGLE and not grid.is_door(cells[ahead]):
                    continue
                after, moved = cells.copy() if action > Action.FORWARD else cells, agent.copy()
                effect = grid.act(after, moved, stride, action)
                doors = opened | 1 << np.searchsorted(door_cells, ahead) if effect == grid.OPENED else opened
                key = ahead if agent[CARRIED] != EMPTY and moved[CARRIED] == EMPTY else dropped
                rows = key // stride - moved[POSITION] // stride
                columns = key % stride - moved[POSITION] % stride
                if after[key] == EMPTY or abs(rows) + abs(columns) > REACH:
                    key = 0
                state = (doors * 2**16 + key) * 2**16 + moved[POSITION]
                state = state * 2**8 + moved[CARRIED] * 4 + moved[HEADING]
                if effect != grid.CLOSED and state not in seen:
                    seen.add(state)
                    following.append((after, moved, doors, key))
        frontier = following
    return -1
