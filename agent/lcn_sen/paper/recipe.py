"""The recipe as published: explore uniformly, replay what was stored, fall back on related words."""

from functools import partial
from random import Random

from pydantic import JsonValue

from lcn_sen.goals.solutions import Solution
from lcn_sen.language.words import COLOR_WORDS, KIND_WORDS, words_of
from lcn_sen.loop.recipe import Played, Result
from lcn_sen.paper.batch import Batch
from lcn_sen.records import Attempt, Line, Outcome, Run
from lcn_sen.roles import Episodes, Executor, Memory, Planner
from lcn_sen.success import Judgement, SuccessRule
from lcn_sen.vocabulary import Contents, Subgoal

PATIENCE = 64
"""The steps that SEN gets for one subgoal."""


class PaperSource:
    def __init__(self, sentences: list[str], rng: Random) -> None:
        self._remaining, self._rng = sentences[::-1], rng
        self._fallbacks: list[str] = []
        self.is_replaying = bool(sentences)

    def next_goal(self, room: Contents, last: Attempt | None) -> str | Subgoal | None:
        if self._fallbacks and last and last.outcome is Outcome.REFUSED:
            return self._fallbacks.pop(0)
        if self._remaining:
            sentence = self._remaining.pop()
            self._fallbacks = related(sentence)
            return sentence
        self.is_replaying, self._fallbacks = False, []
        things = list(dict.fromkeys(room))
        return Subgoal.on(self._rng.choice(things)) if things else None


class PaperRecipe:
    source = PaperSource

    def __init__(self, planner: Planner, executor: Executor) -> None:
        self._planner, self._executor = planner, executor

    @staticmethod
    def recall(memory: Memory, run: Run) -> tuple[Solution, JsonValue]:
        best = memory.best(run.key)
        return Solution(best.solution if best else ()), None

    def batch_size(self, run: Run) -> int:
        # Batches grow slowly until the first success, since the rest of that batch still explores.
        return max(1, 3 * run.replays, run.episodes // 8)

    def play(self, run: Run, episodes: Episodes, numbers: range) -> Played:
        source = partial(self.source, [line.sentence for line in run.solution])
        results = []
        for row in Batch(self._planner, self._executor, source, PATIENCE, episodes, run.seed, numbers).play():
            told = Solution(tuple(map(Line, self._planner.describe(row.interactions))) if row.success else ())
            judgement = Judgement(row.success, SuccessRule.ENDING, float(row.success))
            results.append(Result(judgement, row.source.is_replaying, told, tuple(row.attempts), row.actions))
        found = [result.solution.lines for result in results if result.judgement.success]
        known = [run.solution] * bool(run.solution) + found
        return Played(results, Solution(min(known, key=len, default=())))


def related(sentence: str) -> list[str]:
    """The sentence without its color, then without its kind: "open the door", "open the red object"."""
    words = words_of(sentence)
    return [
        " ".join(word for word in words if word not in COLOR_WORDS),
        " ".join("object" if word in KIND_WORDS else word for word in words),
    ]
