"""The one-room tasks on which all learning happens: carry out one subgoal and disturb nothing else.

>>> practice = OneRoom(256)
>>> practice.reset(np.arange(256, dtype=np.uint64))
>>> verdicts = practice.step(policy(practice.views(), practice.subgoals()))
"""

import numpy as np
from numpy.typing import NDArray

from lcn_sen.practice import Randomization, Verdict
from lcn_sen.tiles import PORTABLE_COUNT, Bytes
from lcn_sen.vocabulary import OBJECTS, PAPER_SUBGOALS, encode_subgoals
from lcn_sen_env import grid, rooms
from lcn_sen_env.grid import CARRIED, HEADING, POSITION, Grids, Ints
from lcn_sen_env.jit import below, kernel
from lcn_sen_env.one_room_levels import GRID_SIZE, draw_level, middle_room

MAX_STEPS = 64

# An episode's fields. BROUGHT is where the agent put down what it came with, which never counts
# as the target.
VERDICT, STEPS, TARGET, WIDTH, HEIGHT, FIRST_CARRIED, BROUGHT, _FIELDS = range(8)

_SUBGOALS = encode_subgoals(PAPER_SUBGOALS)
_OBJECT_COUNT = len(OBJECTS)


class OneRoom:
    """Implements `lcn_sen.practice.Practice`.

    "Pick up" succeeds with the target in hand. "Open" succeeds one cell beyond the door or, if the
    door stays locked to what the agent carries, on trying it. With `strict`, a mistake ends the episode.
    """

    def __init__(self, count: int, randomization: Randomization | None = None, strict: bool = True) -> None:
        self.grids = Grids(count, GRID_SIZE, GRID_SIZE)
        self._episodes = np.zeros((count, _FIELDS), np.int64)
        self._episodes[:, VERDICT] = Verdict.TIMED_OUT
        self._vary = np.array(list((randomization or Randomization()).model_dump().values()))
        self._strict = strict

    def reset(self, seeds: NDArray[np.uint64], rows: NDArray[np.intp] | None = None) -> None:
        rows = self.grids.checked_rows(rows, len(seeds))
        _reset(
            self.grids.cells, self.grids.agents, self.grids.stride, self._episodes, self._vary, seeds, rows
        )

    def step(self, actions: Ints) -> Bytes:
        actions = self.grids.checked_actions(actions)
        _step(self.grids.cells, self.grids.agents, self.grids.stride, self._episodes, actions, self._strict)
        return self._episodes[:, VERDICT].astype(np.uint8)

    def views(self) -> Bytes:
        return self.grids.views()

    def counts(self) -> Bytes:
        counts = np.empty((len(self._episodes), _OBJECT_COUNT), np.uint8)
        _count(self.grids.cells, self.grids.stride, self._episodes, counts)
        return counts

    def subgoals(self) -> Bytes:
        return _SUBGOALS[self._episodes[:, TARGET]]


@kernel
def _reset(
    cells: Bytes,
    agents: Ints,
    stride: int,
    episodes: Ints,
    vary: NDArray[np.bool_],
    seeds: NDArray[np.uint64],
    rows: NDArray[np.intp],
) -> None:
    random = np.empty(1, np.uint64)
    for index, row in enumerate(rows):
        random[0] = seeds[index]
        target = below(random, _OBJECT_COUNT)
        room = draw_level(cells[row], agents[row], stride, target, vary, random)
        episode = episodes[row]
        episode[:] = 0
        episode[TARGET] = target
        episode[WIDTH], episode[HEIGHT] = room[1], room[2]
        episode[FIRST_CARRIED] = agents[row, CARRIED]


@kernel
def _step(cells: Bytes, agents: Ints, stride: int, episodes: Ints, actions: Ints, strict: bool) -> None:
    for row in range(len(cells)):
        episode = episodes[row]
        if episode[VERDICT] != Verdict.PLAYING:
            continue
        verdict = _play(cells[row], agents[row], stride, episode, actions[row])
        episode[STEPS] += 1
        if verdict == Verdict.SUCCESS or (strict and verdict != Verdict.PLAYING):
            episode[VERDICT] = verdict.value
        elif episode[STEPS] >= MAX_STEPS:
            episode[VERDICT] = Verdict.TIMED_OUT.value


@kernel
def _is_wanted(episode: Ints, code: int) -> bool:
    return bool(grid.object_index(code) == episode[TARGET])


@kernel
def _play(cells: Bytes, agent: Ints, stride: int, episode: Ints, action: int) -> Verdict:
    here = agent[POSITION]
    ahead = here + grid.toward(agent[HEADING], stride)
    faced = cells[ahead]
    effect = grid.act(cells, agent, stride, action)
    if effect == grid.NOTHING:
        return Verdict.PLAYING
    room = middle_room(episode[WIDTH], episode[HEIGHT], stride)
    if effect == grid.MOVED:
        came_from_room = rooms.is_inside(room, 2 * here - ahead)
        if not (grid.is_door(cells[here]) and came_from_room):
            return Verdict.PLAYING
        return Verdict.SUCCESS if _is_wanted(episode, cells[here]) else Verdict.LEFT_ROOM
    if effect == grid.PICKED:
        is_target = _is_wanted(episode, faced) and rooms.is_inside(room, ahead) and ahead != episode[BROUGHT]
        return Verdict.SUCCESS if is_target else Verdict.WRONG_OBJECT
    if effect == grid.DROPPED:
        if cells[ahead] == episode[FIRST_CARRIED]:
            episode[BROUGHT] = ahead
        needs_hands = episode[TARGET] < PORTABLE_COUNT
        in_room = rooms.is_inside(room, ahead)
        is_safe = needs_hands and in_room and rooms.is_passable(cells, room, here)
        return Verdict.PLAYING if is_safe else Verdict.BAD_DROP
    if effect == grid.EMPTIED_BOX or not (_is_wanted(episode, faced) and rooms.is_inside(room, here)):
        return Verdict.WRONG_OBJECT
    if effect == grid.REFUSED and agent[CARRIED] == episode[FIRST_CARRIED]:
        return Verdict.SUCCESS
    return Verdict.PLAYING


@kernel
def _count(cells: Bytes, stride: int, episodes: Ints, counts: Bytes) -> None:
    for row in range(len(cells)):
        room = middle_room(episodes[row, WIDTH], episodes[row, HEIGHT], stride)
        rooms.count_objects(cells[row], room, counts[row])
