"""Gives a `read` method to a planner that has none, so that the rest of the agent can count on one."""

from collections.abc import Sequence
from inspect import signature
from typing import cast

from lcn_sen.lcn.rewriting import rewritten
from lcn_sen.readings import Reading
from lcn_sen.roles import Grounding, Planner, ReadingPlanner
from lcn_sen.vocabulary import NO_LEXICON, Contents, Lexicon, Subgoal


def with_read(planner: Planner) -> ReadingPlanner:
    """Return the planner itself if it can read missions with a lexicon, and otherwise an adapter that can."""
    read = getattr(planner, "read", None)
    return (
        cast(ReadingPlanner, planner)
        if read and "lexicon" in signature(read).parameters
        else _Adapter(planner)
    )


class _Adapter:
    """Unless the planner can read, the shipped LCN rewrites each mission for it as plain clauses."""

    def __init__(self, planner: Planner) -> None:
        self._planner = planner

    def ground(self, sentences: Sequence[str], rooms: Sequence[Contents]) -> list[Grounding]:
        return self._planner.ground(sentences, rooms)

    def describe(self, subgoals: Sequence[Subgoal]) -> list[str]:
        return self._planner.describe(subgoals)

    def read(self, missions: Sequence[str], lexicon: Lexicon = NO_LEXICON) -> list[Reading]:
        if read := getattr(self._planner, "read", None):
            return cast(list[Reading], read(missions))
        # Imported here, so that an agent whose planner can read does without torch.
        from lcn_sen.lcn.planner import shipped_reader

        return rewritten(self._planner, shipped_reader(), missions)
