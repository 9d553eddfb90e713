"""A language-driven hierarchical RL agent for BabyAI and MiniGrid.

Names load on first use, so that importing this package imports neither torch nor NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from lcn_sen.errors import InputError, ServiceError

if TYPE_CHECKING:
    from lcn_sen.agent import Agent, VectorAgent
    from lcn_sen.interface.rows import Status
    from lcn_sen.lcn.planner import Lcn
    from lcn_sen.observation.names import Names
    from lcn_sen.runs import Loop
    from lcn_sen.sen.executor import Sen
    from lcn_sen.sentence_wrapper import SentenceWrapper
    from lcn_sen.vocabulary import Color, Kind, Qualifier, Subgoal, Target, Verb

__all__ = [
    "Agent",
    "Color",
    "InputError",
    "Kind",
    "Lcn",
    "Loop",
    "Names",
    "Qualifier",
    "Sen",
    "SentenceWrapper",
    "ServiceError",
    "Status",
    "Subgoal",
    "Target",
    "VectorAgent",
    "Verb",
]

_MODULES = {
    "Agent": "agent",
    "Lcn": "lcn.planner",
    "Loop": "runs",
    "Names": "observation.names",
    "Sen": "sen.executor",
    "SentenceWrapper": "sentence_wrapper",
    "Status": "interface.rows",
    "VectorAgent": "agent",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"lcn_sen.{_MODULES.get(name, 'vocabulary')}"), name)
