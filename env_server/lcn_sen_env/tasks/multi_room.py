"""A batch of episodes of one task file.

>>> levels = MultiRoom(load_task("nine-room"), 256)
>>> levels.reset(np.arange(256, dtype=np.uint64))
>>> rewarded, out_of_time = levels.step(policy(levels.views(), levels.counts()))
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lcn_sen.observation.tiles import EMPTY, GOAL, LAVA, Bytes
from lcn_sen.runtime.jit import kernel
from lcn_sen.vocabulary import OBJECTS
from lcn_sen_env.simulator import grid, rooms
from lcn_sen_env.simulator.grid import HEADING, POSITION, Flags, Grids, Ints
from lcn_sen_env.tasks import layouts
from lcn_sen_env.tasks.layouts import AT, CONTENTS, GONE, HOLDS_GOAL, IN_HAND, IS_GOAL, Blueprint
from lcn_sen_env.tasks.task_file import Task

# An episode's fields. CORNER is that of the agent's room.
STEPS, CORNER, REWARDED, TERMINATED, OUT_OF_TIME, _FIELDS = range(6)


class MultiRoom:
    def __init__(self, task: Task, count: int) -> None:
        self.task, self.grids, self._blueprint = task, Grids(count, *task.size), layouts.blueprint(task)
        self._tracked = np.zeros((count, *self._blueprint.tracked.shape), np.int64)
        self._episodes = np.zeros((count, _FIELDS), np.int64)
        self._episodes[:, OUT_OF_TIME] = True
        self._counts = np.zeros((count, len(OBJECTS) * task.has_room_counts), np.uint8)
        grids = self.grids
        self._held = grids.cells, grids.agents, self._tracked, grids.stride, self._episodes, self._counts

    def reset(self, seeds: NDArray[np.uint64], rows: NDArray[np.intp] | None = None) -> None:
        """Draw a new level in each of `rows`, or in all."""
        _reset(*self._held, self._blueprint, seeds, self.grids.checked_rows(rows, len(seeds)))

    def step(self, actions: ArrayLike) -> tuple[Flags, Flags]:
        """Return which rows have the goal and which are out of time. One that has ended stays until reset."""
        _step(*self._held, self.grids.checked_actions(actions), *self.task.room_size, self.task.max_steps)
        return self._episodes[:, REWARDED] != 0, self._episodes[:, OUT_OF_TIME] != 0

    def terminated(self) -> Flags:
        """Return the rows that have ended by the goal, by lava or by an unrewarded goal square."""
        ended: Flags = self._episodes[:, TERMINATED] != 0
        return ended

    def views(self) -> Bytes:
        return self.grids.views()

    def counts(self) -> Bytes:
        return self._counts.copy()

    def goal_cells(self) -> Ints:
        """Where each row's goal lies. It is for the experiments: the agent is never told."""
        is_goal = self._blueprint.tracked[:, IS_GOAL] | self._blueprint.tracked[:, HOLDS_GOAL]
        return self._tracked[:, is_goal.argmax(), AT].copy()


@kernel
def _reset(
    cells: Bytes,
    agents: Ints,
    tracked: Ints,
    stride: int,
    episodes: Ints,
    counts: Bytes,
    plan: Blueprint,
    seeds: NDArray[np.uint64],
    rows: NDArray[np.intp],
) -> None:
    random = np.empty(1, np.uint64)
    for index, row in enumerate(rows):
        random[0], episodes[row] = seeds[index], 0
        layouts.lay_out(cells[row], agents[row], tracked[row], stride, plan, random)
        if counts.shape[1]:
            episodes[row, CORNER] = corner = plan.corners[plan.start]
            rooms.count_objects(cells[row], layouts.room_at(corner, plan, stride), counts[row])


@kernel
def _step(
    cells: Bytes,
    agents: Ints,
    tracked: Ints,
    stride: int,
    episodes: Ints,
    counts: Bytes,
    actions: Ints,
    width: int,
    height: int,
    max_steps: int,
) -> None:
    for row in range(len(cells)):
        if episodes[row, TERMINATED] or episodes[row, OUT_OF_TIME]:
            continue
        here, heading = agents[row, POSITION], agents[row, HEADING]
        ahead = here + grid.toward(heading, stride)
        effect = grid.act(cells[row], agents[row], stride, actions[row])
        episodes[row, STEPS] += 1
        episodes[row, OUT_OF_TIME] = episodes[row, STEPS] >= max_steps
        if effect == grid.MOVED and (cells[row, ahead] == LAVA or cells[row, ahead] >= GOAL):
            episodes[row, REWARDED], episodes[row, TERMINATED] = _is_goal(tracked[row], ahead), True
            continue
        if effect == grid.MOVED:
            # A doorway belongs to the room just left, so the room changes on stepping off it.
            if not grid.is_door(cells[row, here]) or rooms.is_inside(
                (episodes[row, CORNER], width, height, stride), ahead
            ):
                continue
            episodes[row, CORNER] += ((height if heading & 1 else width) - 1) * (ahead - here)
        elif effect in (grid.PICKED, grid.DROPPED, grid.EMPTIED_BOX):
            is_rewarded = effect == grid.PICKED and _is_goal(tracked[row], ahead)
            episodes[row, REWARDED] = episodes[row, TERMINATED] = is_rewarded
            _track(cells[row], tracked[row], ahead, effect)
        else:
            continue
        if counts.shape[1]:
            rooms.count_objects(cells[row], (episodes[row, CORNER], width, height, stride), counts[row])


@kernel
def _is_goal(tracked: Ints, position: int) -> bool:
    for piece in tracked:
        if piece[AT] == position:
            return bool(piece[IS_GOAL])
    return False


@kernel
def _track(cells: Bytes, tracked: Ints, ahead: int, effect: int) -> None:
    for piece in tracked:
        if piece[AT] != (IN_HAND if effect == grid.DROPPED else ahead):
            continue
        if effect == grid.EMPTIED_BOX:
            cells[ahead], piece[AT] = piece[CONTENTS], GONE if piece[CONTENTS] == EMPTY else ahead
            piece[CONTENTS], piece[IS_GOAL], piece[HOLDS_GOAL] = EMPTY, piece[HOLDS_GOAL], False
        else:
            piece[AT] = ahead if effect == grid.DROPPED else IN_HAND
        return
