"""Judges one mission on arrays, as minigrid does: a BabyAI instruction, or a MiniGrid level's task.

A mission is one stage, or two in order. A stage is one clause, or two in either order. Each of the four
clauses names up to two sets of things, and each set is one bit of the mark that a thing bears.
"""

from enum import IntEnum

from lcn_sen.observation.tiles import OPEN_DOOR, WALL, Bytes
from lcn_sen.runtime.jit import kernel, uncounted_kernel
from lcn_sen.vocabulary import Action
from lcn_sen_env.simulator import grid
from lcn_sen_env.simulator.grid import Ints


class Check(IntEnum):
    """What a clause asks for."""

    NOTHING = 0
    GO_TO = 1
    OPEN = 2
    PICK_UP = 3
    PUT_NEXT = 4
    STOP_BESIDE = 5
    """Answer `done` next to CELL, and toggle nothing."""
    STEP_ON = 6
    """Step on CELL, and not on OTHER_CELL."""
    OPEN_SECOND = 7
    """Open the door in CELL while the one in OTHER_CELL is open."""


GOES_ON, SUCCESS, FAILURE = range(3)
EMPTY_HANDS = -1
"""Stands in place of the carried thing's mark when nothing is carried."""

# A mission's fields, and after them those of each clause. HELD is what IN_HANDS was when the clause was last
# judged: BabyAI does not judge a clause before its turn.
IN_HANDS, STAGE, HAS_MOVED_THINGS, _CLAUSES = range(4)
CHECK, IS_STRICT, CELL, OTHER_CELL, HELD, IS_MET, _CLAUSE_FIELDS = range(7)
FIELDS = _CLAUSES + 4 * _CLAUSE_FIELDS

# Two marks for each cell: of the thing there now, and of the one there after the last `drop`. BabyAI updates
# its positions only then, so it rewards going to where a thing was.
NOW, NOTED = range(2)


@kernel
def fields_of(clause: int) -> int:
    return _CLAUSES + clause * _CLAUSE_FIELDS


@kernel
def bit_of(clause: int, which_set: int) -> int:
    return 1 << 2 * clause + which_set


@uncounted_kernel
def judge(
    mission: Ints,
    marks: Bytes,
    cells: Bytes,
    stride: int,
    position: int,
    ahead: int,
    action: int,
    effect: int,
) -> int:
    """Update the mission after an action that had `effect`. Return GOES_ON, SUCCESS or FAILURE."""
    _move_marks(mission, marks, ahead, action, effect)
    for stage in range(mission[STAGE], 2):
        is_pair, status = mission[fields_of(2 * stage + 1) + CHECK] != Check.NOTHING, SUCCESS
        for clause in range(2 * stage, 2 * stage + 1 + is_pair):
            at = fields_of(clause)
            if not mission[at + IS_MET]:
                found = _check(mission, clause, marks, cells, stride, position, ahead, action, effect)
                mission[at + IS_MET], mission[at + HELD] = found == SUCCESS, mission[IN_HANDS]
                if found != SUCCESS:
                    # No failure counts within a pair.
                    status = GOES_ON if is_pair else found
        if status != SUCCESS or mission[fields_of(2) + CHECK] == Check.NOTHING:
            mission[STAGE] = stage
            return status
    return SUCCESS


@uncounted_kernel
def _move_marks(mission: Ints, marks: Bytes, ahead: int, action: int, effect: int) -> None:
    if effect == grid.DROPPED:
        marks[NOW, ahead], mission[IN_HANDS] = mission[IN_HANDS], EMPTY_HANDS
    elif effect == grid.PICKED:
        marks[NOW, ahead], mission[IN_HANDS] = 0, marks[NOW, ahead]
    elif effect == grid.EMPTIED_BOX:
        marks[NOW, ahead] = 0
    mission[HAS_MOVED_THINGS] |= effect in (grid.DROPPED, grid.PICKED, grid.EMPTIED_BOX)
    if action == Action.DROP and mission[HAS_MOVED_THINGS]:
        mission[HAS_MOVED_THINGS] = False
        for cell in range(marks.shape[1]):
            marks[NOTED, cell] = marks[NOW, cell]


@uncounted_kernel
def _check(
    mission: Ints,
    clause: int,
    marks: Bytes,
    cells: Bytes,
    stride: int,
    position: int,
    ahead: int,
    action: int,
    effect: int,
) -> int:
    at, named = fields_of(clause), bit_of(clause, 0)
    check, cell, other = mission[at + CHECK], mission[at + CELL], mission[at + OTHER_CELL]
    hands, held = mission[IN_HANDS], mission[at + HELD]
    picks = action == Action.PICKUP and hands != EMPTY_HANDS
    is_met = is_wrong = False
    if check == Check.GO_TO:
        is_met = marks[NOTED, ahead] & named != 0
    elif check == Check.OPEN:
        is_wrong = action == Action.TOGGLE and grid.is_door(cells[ahead])
        is_met = is_wrong and cells[ahead] >= OPEN_DOOR and marks[NOW, ahead] & named != 0
    elif check == Check.PICK_UP:
        is_met, is_wrong = picks and held == EMPTY_HANDS and hands & named != 0, picks
    elif check == Check.PUT_NEXT:
        if effect == grid.DROPPED and held != EMPTY_HANDS and held & named:
            for heading in range(4):
                is_met |= marks[NOTED, ahead + grid.toward(heading, stride)] & bit_of(clause, 1) != 0
    elif check == Check.STOP_BESIDE:
        is_beside = abs(position - cell) in (1, stride)
        is_met, is_wrong = action == Action.DONE and is_beside, action >= Action.TOGGLE
    elif check == Check.STEP_ON:
        is_met, is_wrong = position == cell, position == other
    elif check == Check.OPEN_SECOND:
        is_wrong = OPEN_DOOR <= cells[cell] < WALL
        is_met = is_wrong and OPEN_DOOR <= cells[other] < WALL
    return SUCCESS if is_met else FAILURE if is_wrong and mission[at + IS_STRICT] else GOES_ON
