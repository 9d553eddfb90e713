"""A second reading of the paper's loop: where a stored sentence has no effect, explore by related words."""

from collections.abc import Generator
from itertools import cycle
from random import Random

from lcn_sen.paper.recipe import PaperRecipe, PaperSource, related
from lcn_sen.records import Attempt, Outcome
from lcn_sen.vocabulary import Contents, Subgoal


class GuidedSource(PaperSource):
    """Until a solution is stored, it explores as the `paper` recipe does."""

    def __init__(self, sentences: list[str], rng: Random) -> None:
        super().__init__(sentences, rng)
        self._goals = _guided_by(sentences)

    def next_goal(self, room: Contents, last: Attempt | None) -> str | Subgoal | None:
        if not self.is_replaying:
            return super().next_goal(room, last)
        return self._goals.send(last) if last else next(self._goals)


class GuidedRecipe(PaperRecipe):
    source = GuidedSource


def _guided_by(sentences: list[str]) -> Generator[str | Subgoal, Attempt, None]:
    """Retry each sentence until an interaction of its kind is done, and start over after the last."""
    for stored in cycle(sentences):
        attempt = yield stored
        while attempt.outcome is not Outcome.DONE:
            if attempt.outcome is Outcome.LOCKED and (tried := attempt.subgoal) and (door := tried.target):
                # The paper's own example: "open the red door" suggests "pick up a red object".
                fetching = yield f"pick up the {door.color} object"
                if fetching.outcome is Outcome.DONE:
                    attempt = yield tried
                    continue
            without_color, _ = related(stored)
            attempt = yield without_color
            if attempt.outcome is Outcome.REFUSED:
                break  # The room holds nothing of that kind.
