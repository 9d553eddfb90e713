"""The recipe as published: explore uniformly, replay what was stored, fall back on related words."""

from random import Random

from pydantic import JsonValue

from lcn_sen.loop.journey import Journey
from lcn_sen.records import Line, Outcome, Run
from lcn_sen.roles import Planner
from lcn_sen.vocabulary import Subgoal
from lcn_sen.words import COLOR_WORDS, KIND_WORDS, words_of


class PaperRecipe:
    patience = 64

    def __init__(self, planner: Planner, run: Run) -> None:
        self._planner = planner
        self._sentences = [line.sentence for line in run.solution]
        # The rest of the batch that first succeeds still explores: a few percent more episodes.
        self.batch_size = max(1, 3 * run.replays, run.episodes // 8)

    def strategy(self, journey: Journey, random: Random) -> "PaperStrategy":
        return PaperStrategy(journey, random, self._planner, self._sentences)

    def learn(self, journeys: list[Journey]) -> JsonValue:
        return None


class PaperStrategy:
    refuted = False

    def __init__(self, journey: Journey, random: Random, planner: Planner, sentences: list[str]) -> None:
        self._journey, self._random, self._planner = journey, random, planner
        self._remaining = sentences[::-1]
        self._fallbacks: list[str] = []
        self.replaying = bool(sentences)

    def speak(self) -> str | Subgoal | None:
        if self._fallbacks:
            return self._fallbacks.pop(0)
        if self._remaining:
            sentence = self._remaining.pop()
            self._fallbacks = related(sentence)
            return sentence
        self.replaying = False
        return any_subgoal(self._journey, self._random)

    def hear(self) -> None:
        if self._journey.attempts[-1].outcome is not Outcome.REFUSED:
            self._fallbacks = []

    def solution(self) -> tuple[Line, ...]:
        return tuple(map(Line, self._planner.describe(self._journey.deeds)))


def any_subgoal(journey: Journey, random: Random) -> Subgoal | None:
    things = list(dict.fromkeys(journey.room))
    return Subgoal.on(random.choice(things)) if things else None


def related(sentence: str) -> list[str]:
    """The sentence without its color, then without its kind: "open the door", "open the red object"."""
    words = words_of(sentence)
    return [
        " ".join(word for word in words if word not in COLOR_WORDS),
        " ".join("object" if word in KIND_WORDS else word for word in words),
    ]
