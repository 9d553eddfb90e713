"""Checks that a level's actions are MiniGrid's."""

from enum import EnumType
from typing import Any

import gymnasium

from lcn_sen.errors import InputError
from lcn_sen.limits import MIN_ACTIONS
from lcn_sen.vocabulary import Action

_NAMES = [action.name.lower() for action in Action]


def action_count(env: gymnasium.Env[Any, Any]) -> int:
    """Return how many of MiniGrid's actions the level has. Any that it has added go unused."""
    if (space := getattr(env, "action_space", None)) is None:
        raise InputError("it has no `action_space`: give it that of the MiniGrid level")
    count = int(space.n) if isinstance(space, gymnasium.spaces.Discrete) and not space.start else 0
    names = _own_names(env)[:count]
    meanings = [next((at for at, usual in enumerate(_NAMES) if usual in name), None) for name in names]
    is_reordered = any(meaning not in (None, at) for at, meaning in enumerate(meanings[: len(Action)]))
    # Another count than minigrid's own often comes with other moves, such as those by the compass.
    has_other_moves = count not in (MIN_ACTIONS, len(Action)) and None in meanings[:MIN_ACTIONS]
    if count < MIN_ACTIONS or is_reordered or has_other_moves:
        raise InputError(
            f"its actions are {', '.join(names) or space}, but the agent needs the first three or more of "
            f"MiniGrid's: {', '.join(_NAMES)}. A gymnasium.ActionWrapper can translate them"
        )
    return min(count, len(Action))


def _own_names(env: gymnasium.Env[Any, Any]) -> list[str]:
    """What the level calls its actions, if it says so and no wrapper has changed them."""
    actions: Any = getattr(level := env.unwrapped, "actions", None)
    if not isinstance(actions, EnumType) or env.action_space is not level.action_space:
        return []
    members: list[Any] = list(actions)
    return [member.name.lower() for member in sorted(members, key=lambda member: member.value)]
