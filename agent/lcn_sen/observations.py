"""Checks what a caller hands to an agent, be that in process or behind a `Play` stream."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from lcn_sen import tiles
from lcn_sen.errors import InputError, checking
from lcn_sen.limits import MAX_SEED
from lcn_sen.tiles import VIEW, Bytes
from lcn_sen.vocabulary import Action

NO_EPISODE = "reward: no episode is under way; `end` comes once, after `act`"


def read_observation(observation: Mapping[str, Any]) -> tuple[Bytes, str]:
    """Its view as tile codes, and its mission."""
    if not isinstance(observation, Mapping) or "image" not in observation:
        raise InputError("observation: must be the dict that a level returns, with its `image`")
    image, mission = np.asarray(observation["image"]), observation.get("mission", "")
    if image.shape != (VIEW, VIEW, 3) or not np.issubdtype(image.dtype, np.integer):
        raise InputError(f"image: must be a level's own 7x7x3 integers, not {image.shape} of {image.dtype}")
    if not isinstance(mission, str):
        raise InputError(f"mission: must be text, not {type(mission).__name__}")
    with checking("image: "):
        return tiles.from_symbolic(image), mission


def checked_action(action: Any) -> int | None:
    if action is not None and not (isinstance(action, Integral) and 0 <= int(action) < len(Action)):
        raise InputError(f"last_action: must be a whole number from 0 to {len(Action) - 1}")
    return None if action is None else int(action)


def checked_reward(reward: Any) -> float:
    if not (isinstance(reward, Real) and math.isfinite(reward)):
        raise InputError(f"reward: must be a finite number, not {str(reward)[:40]}")
    return float(reward)


def checked_seed(seed: int) -> int:
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"seed: must be from 0 to {MAX_SEED}")
    return seed
