"""A language-driven hierarchical RL agent for BabyAI and MiniGrid.

`Lcn`, `Sen` and `Loop` load on first use, so that importing this package does not import torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from lcn_sen.errors import InputError
from lcn_sen.vocabulary import Color, Kind, Subgoal, Target, Verb

if TYPE_CHECKING:
    from lcn_sen.lcn.planner import Lcn
    from lcn_sen.loop import Loop
    from lcn_sen.sen.executor import Sen

__all__ = ["Color", "InputError", "Kind", "Lcn", "Loop", "Sen", "Subgoal", "Target", "Verb"]

_LAZY = {"Lcn": "lcn_sen.lcn.planner", "Loop": "lcn_sen.loop", "Sen": "lcn_sen.sen.executor"}


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)
