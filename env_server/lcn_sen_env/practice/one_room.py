"""The one-room tasks on which all learning happens: carry out one subgoal and disturb nothing else.

>>> practice = OneRoom(256)
>>> practice.reset(np.arange(256, dtype=np.uint64))
>>> verdicts = practice.step(policy(practice.views(), practice.subgoals()))
"""

import numpy as np
from numpy.typing import NDArray

from lcn_sen.observation.tiles import PORTABLE_COUNT, VIEW, Bytes
from lcn_sen.practice import Randomization, Skills, Verdict
from lcn_sen.runtime.jit import kernel
from lcn_sen.skills import Abilities
from lcn_sen.skills.abilities import ALL, PAPER, SIDES
from lcn_sen.vocabulary import OBJECTS, SLOT_SIZES, Qualifier, Verb
from lcn_sen_env.practice import disturbances, judging
from lcn_sen_env.practice.judging import FIRST_CARRIED, HEIGHT, STEPS, VERDICT, WIDTH
from lcn_sen_env.practice.one_room_levels import (
    GREAT_HALL,
    HALL,
    MAX_SIZE,
    RIM,
    TERRAIN,
    draw_level,
    middle_room,
)
from lcn_sen_env.practice.rules import RULES, by_share
from lcn_sen_env.practice.skill_rooms import draw_skill_level
from lcn_sen_env.practice.targets import ANCHOR, DIRECTION, NEAREST, NONE, START, TARGET, VERB
from lcn_sen_env.simulator import rooms
from lcn_sen_env.simulator.batches import of_rows
from lcn_sen_env.simulator.grid import CARRIED, HEADING, POSITION, SIGHT, Flags, Grids, Ints
from lcn_sen_env.simulator.rng import below, chance

MAX_STEPS = 64
"""A room larger than 8x8, or a view smaller than 7x7, allows twice as many."""
PAPER_PERCENT = 20
"""Of the levels for all skills, these many are the paper's."""

_OBJECT_COUNT = len(OBJECTS)
_PICK_UP, _OPEN = map(list(Verb).index, (Verb.PICK_UP, Verb.OPEN))
_QUALIFIERS = tuple(list(Qualifier).index(qualifier) + 1 for qualifier in (*SIDES, Qualifier.NEAREST))
"""The encoded qualifier for each number of right turns, and for NEAREST."""


class OneRoom:
    """Implements `lcn_sen.practice.Practice`. With `strict`, a mistake ends the episode.

    Given the abilities of some weights as `skills`, it asks for nothing that was added after them.
    """

    def __init__(
        self,
        count: int,
        randomization: Randomization | None = None,
        strict: bool = True,
        skills: Skills | Abilities = "paper",
    ) -> None:
        abilities = {"paper": PAPER, "all": ALL}[skills] if isinstance(skills, str) else skills
        is_paper = abilities == PAPER
        side = (HALL if is_paper else GREAT_HALL) + 2 * RIM
        self.grids, self._randoms = Grids(count, side, side), np.zeros((count, 1), np.uint64)
        self._episodes = np.zeros((count, disturbances.FIELDS), np.int64)
        self._episodes[:, VERDICT] = Verdict.TIMED_OUT
        self._subgoals = np.zeros((count, len(SLOT_SIZES)), np.uint8)
        self._vary = np.array(list((randomization or Randomization()).model_dump().values()))
        self._vary[TERRAIN:] &= not is_paper
        self._verbs = by_share(() if is_paper else map(Verb, abilities.verbs))
        self._strict, self._slot_sizes = strict, np.array(abilities.slot_sizes)

    def reset(self, seeds: NDArray[np.uint64], rows: NDArray[np.intp] | None = None) -> None:
        grids, rows = self.grids, self.grids.checked_rows(rows, len(seeds))
        held = grids.cells, grids.agents, grids.stride, self._episodes, self._randoms, self._subgoals
        _reset(*held, self._vary, RULES, self._verbs, self._slot_sizes, seeds, rows)

    def step(self, actions: Ints) -> Bytes:
        grids, actions = self.grids, self.grids.checked_actions(actions)
        held = grids.cells, grids.agents, grids.stride, self._episodes, self._randoms
        _step(*held, RULES, actions, self._strict)
        return self._episodes[:, VERDICT].astype(np.uint8)

    def views(self) -> Bytes:
        return self.grids.views()

    def counts(self, rows: NDArray[np.intp] | None = None) -> Bytes:
        episodes = of_rows(self._episodes, rows)
        counts = np.empty((len(episodes), _OBJECT_COUNT), np.uint8)
        _count(of_rows(self.grids.cells, rows), self.grids.stride, episodes, counts)
        return counts

    def subgoals(self) -> Bytes:
        return self._subgoals.copy()


@kernel
def _reset(
    cells: Bytes,
    agents: Ints,
    stride: int,
    episodes: Ints,
    randoms: NDArray[np.uint64],
    subgoals: Bytes,
    vary: Flags,
    rules: Ints,
    verbs: Ints,
    slot_sizes: Ints,
    seeds: NDArray[np.uint64],
    rows: NDArray[np.intp],
) -> None:
    """Draw a level for each of `rows`. With no `verbs` to draw from, every level is one of the paper's."""
    for index, row in enumerate(rows):
        episode, agent, random = episodes[row], agents[row], randoms[row]
        random[0] = seeds[index]
        while True:
            episode[:] = 0
            disturbances.draw_view(agent, vary, random)
            if len(verbs) and not chance(random, PAPER_PERCENT):
                episode[VERB] = verb = verbs[below(random, len(verbs))]
                room = draw_skill_level(cells[row], agent, stride, episode, rules[verb], vary, random)
            else:
                target = below(random, _OBJECT_COUNT)
                room = draw_level(cells[row], agent, stride, target, vary, random)
                episode[VERB] = _PICK_UP if target < PORTABLE_COUNT else _OPEN
                episode[TARGET], episode[START] = target, agent[POSITION]
                episode[ANCHOR] = episode[DIRECTION] = NONE
            _encode(episode, agent[HEADING], subgoals[row])
            if (subgoals[row] < slot_sizes).all():
                break
        disturbances.draw(cells[row], agent, room, episode, vary, random)
        episode[WIDTH], episode[HEIGHT] = room[1], room[2]
        episode[FIRST_CARRIED] = agent[CARRIED]
        judging.look(agent, room, episode)


@kernel
def _encode(subgoal: Ints, heading: int, slots: Bytes) -> None:
    slots[:] = 0
    slots[0] = subgoal[VERB] + 1
    for first, thing in ((1, subgoal[TARGET]), (4, subgoal[ANCHOR])):
        if thing != NONE:
            slots[first], slots[first + 1] = thing // 6 + 1, thing % 6 + 1
    if subgoal[DIRECTION] != NONE:
        turns = NEAREST if subgoal[DIRECTION] == NEAREST else (subgoal[DIRECTION] - heading) & 3
        slots[3 if subgoal[ANCHOR] == NONE else 6] = _QUALIFIERS[turns]


@kernel
def _step(
    cells: Bytes,
    agents: Ints,
    stride: int,
    episodes: Ints,
    randoms: NDArray[np.uint64],
    rules: Ints,
    actions: Ints,
    strict: bool,
) -> None:
    for row in range(len(cells)):
        episode = episodes[row]
        if episode[VERDICT] != Verdict.PLAYING:
            continue
        room = middle_room(episode[WIDTH], episode[HEIGHT], stride)
        agent, skill = agents[row], rules[episode[VERB]]
        verdict = disturbances.play(cells[row], agent, room, episode, skill, actions[row], randoms[row])
        episode[STEPS] += 1
        if verdict == Verdict.SUCCESS or (strict and verdict != Verdict.PLAYING):
            episode[VERDICT] = verdict.value
        elif episode[STEPS] >= MAX_STEPS << (max(room[1], room[2]) > MAX_SIZE or agent[SIGHT] < VIEW):
            episode[VERDICT] = Verdict.TIMED_OUT.value


@kernel
def _count(cells: Bytes, stride: int, episodes: Ints, counts: Bytes) -> None:
    for row in range(len(cells)):
        room = middle_room(episodes[row, WIDTH], episodes[row, HEIGHT], stride)
        rooms.count_objects(cells[row], room, counts[row])
