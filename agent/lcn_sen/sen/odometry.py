"""What SEN keeps of its own actions since a subgoal began, beside its learned memory.

An odometer is the last action plus one, the right turns made, and the steps tried ahead and to the right
of the first heading. It knows nothing of the level: a step into a wall counts too.
"""

import numpy as np
from numpy.typing import NDArray

from lcn_sen.observation.tiles import Bytes
from lcn_sen.runtime.jit import kernel
from lcn_sen.skills import Abilities
from lcn_sen.vocabulary import Action, Kind

LAST_ACTION, TURNS, AHEAD, ASIDE, FIELDS = range(5)

_ACTIONS, _LEFT, _RIGHT, _FORWARD = len(Action), int(Action.LEFT), int(Action.RIGHT), int(Action.FORWARD)
_FARTHEST = 5
_OFFSETS = 2 * _FARTHEST + 1
_DOOR = list(Kind).index(Kind.DOOR) + 1
_TURNS_TOWARD = np.array([0, 3, 1, 0, 2])
"""The right turns to the side that each qualifier's code names. Later codes name no side."""
_STEPS = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])
_OWN_FACTS = _ACTIONS + 1 + 4 + 1 + 4 * (1 + _OFFSETS)


def fact_counts(abilities: Abilities) -> tuple[int, int, int]:
    """How many facts are about the verb, about the kind, and about all else. Each group grows at its end."""
    verbs, kinds, _, qualifiers = abilities.slot_sizes[:4]
    return verbs, kinds, _OWN_FACTS + max(0, qualifiers - len(_TURNS_TOWARD))


@kernel
def is_sound(odometer: NDArray[np.float32]) -> bool:
    return bool(0 <= odometer[LAST_ACTION] <= _ACTIONS and 0 <= odometer[TURNS] <= 3)


@kernel
def advance(odometers: NDArray[np.float32], actions: NDArray[np.int64]) -> None:
    for row, action in enumerate(actions):
        turns = (int(odometers[row, TURNS]) + (action == _RIGHT) - (action == _LEFT)) % 4
        odometers[row, LAST_ACTION], odometers[row, TURNS] = action + 1, turns
        if action == _FORWARD:
            odometers[row, AHEAD] += _STEPS[turns, 0]
            odometers[row, ASIDE] += _STEPS[turns, 1]


@kernel
def situations(subgoals: Bytes, odometers: NDArray[np.float32], verb_codes: int, kind_codes: int) -> Bytes:
    """Return six indices of one-hot inputs ("facts") for each row, given the network's counts of codes.

    They are the verb, the last target's kind, the last action, the turns, the qualifier's side after those
    turns joined with how far the agent has gone that way, and that side alone. A door's wall has no such
    distance, so the last two may be equal. A qualifier that names no side takes the last place.
    """
    actions_start = verb_codes + kind_codes
    turns_start = actions_start + _ACTIONS + 1
    starts = 0, verb_codes, actions_start, turns_start, turns_start + 4, turns_start + 4
    facts = np.empty((len(subgoals), len(starts)), np.uint8)
    for row in range(len(subgoals)):
        target = 4 if subgoals[row, 4] else 1
        kind, qualifier = np.int64(subgoals[row, target]), np.int64(subgoals[row, target + 2])
        last_action, turns = int(odometers[row, LAST_ACTION]), int(odometers[row, TURNS])
        later = qualifier - len(_TURNS_TOWARD)
        qualifier *= later < 0
        toward = _TURNS_TOWARD[qualifier]
        gone = _STEPS[toward, 0] * int(odometers[row, AHEAD]) + _STEPS[toward, 1] * int(odometers[row, ASIDE])
        offset = (
            0 if kind == _DOOR or not qualifier else min(max(gone, -_FARTHEST), _FARTHEST) + _FARTHEST + 1
        )
        side = 1 + (toward - turns) % 4 if qualifier else 0
        for place, fact in enumerate(
            (np.int64(subgoals[row, 0]), kind, last_action, turns, side + 4 * offset, side)
        ):
            facts[row, place] = starts[place] + fact
        if later >= 0:
            facts[row, -1] = actions_start + _OWN_FACTS + later
    return facts
