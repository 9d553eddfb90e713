"""Gives a `read` method to a planner that has none, so that the rest of the agent can count on one."""

from collections.abc import Sequence
from typing import cast

from lcn_sen.lcn.rewriting import rewritten
from lcn_sen.readings import Reading
from lcn_sen.roles import Grounding, Planner, ReadingPlanner
from lcn_sen.vocabulary import Contents, Subgoal


def with_read(planner: Planner) -> ReadingPlanner:
    """Return the planner itself if it can read missions, and otherwise an adapter that can."""
    return cast(ReadingPlanner, planner) if getattr(planner, "read", None) else _Adapter(planner)


class _Adapter:
    """The shipped LCN rewrites each mission as plain clauses, which the planner then grounds."""

    def __init__(self, planner: Planner) -> None:
        self._planner = planner

    def ground(self, sentences: Sequence[str], rooms: Sequence[Contents]) -> list[Grounding]:
        return self._planner.ground(sentences, rooms)

    def describe(self, subgoals: Sequence[Subgoal]) -> list[str]:
        return self._planner.describe(subgoals)

    def read(self, missions: Sequence[str]) -> list[Reading]:
        # Imported here, so that an agent whose planner can read does without torch.
        from lcn_sen.lcn.planner import shipped_reader

        return rewritten(self._planner, shipped_reader(), missions)
