"""Says a stored solution's sentences in order, in this episode's colors, and copes with what goes wrong.

It needs the sentences alone. It keeps the set of palettes under which they fit what it has seen, and
commits to a color only when a sentence names it. At a dead end it returns to the last such choice.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from lcn_sen.loop import palettes
from lcn_sen.loop.chart import START, Place
from lcn_sen.loop.journey import Journey
from lcn_sen.loop.palettes import ANY, SENDING, Palettes
from lcn_sen.loop.routes import Router, Situation
from lcn_sen.records import Line, Outcome
from lcn_sen.roles import Planner
from lcn_sen.vocabulary import OBJECTS, Color, Contents, Kind, Subgoal, Target, Verb
from lcn_sen.words import color_named, recolor

MAX_MISHAPS = 5
"""Failed attempts in a row, after which exploring is the better bet."""


class Cue(NamedTuple):
    """A line of the solution, with what LCN makes of it in a room that holds everything."""

    sentence: str
    room: Contents | None
    color: Color | None
    kinds: frozenset[Kind]


def read_cues(solution: Sequence[Line], planner: Planner) -> tuple[Cue, ...]:
    answers = planner.ground([line.sentence for line in solution], [OBJECTS] * len(solution))
    return tuple(
        Cue(*line, color_named(line.sentence), _kinds(answer.probabilities))
        for line, answer in zip(solution, answers, strict=True)
    )


def _kinds(subgoals: Collection[Subgoal]) -> frozenset[Kind]:
    """A task file's solution only picks up and opens. Any other sentence fits no room."""
    return frozenset(thing.kind for thing in OBJECTS if Subgoal.on(thing) in subgoals)


class _Progress(NamedTuple):
    said: tuple[str, ...]
    """The sentences carried out so far."""
    place: Place
    holding: Target | None
    palettes: Palettes


class Replayer:
    def __init__(self, journey: Journey, cues: tuple[Cue, ...], allowed: Palettes = ANY) -> None:
        self._journey, self._cues = journey, cues
        self._progress = _Progress((), START, None, allowed)
        self._alternatives: list[_Progress] = []
        self._is_reciting = False
        self._mishaps = 0
        self.refuted = False
        """Whether the solution led nowhere under every palette."""

    def carried_out(self) -> tuple[str, ...]:
        """The solution in this episode's colors, if its last sentence was the last thing done."""
        return (
            self._progress.said if self._is_reciting and len(self._progress.said) == len(self._cues) else ()
        )

    def hear(self) -> None:
        """Take in how the last attempt ended."""
        journey, attempt = self._journey, self._journey.attempts[-1]
        self._mishaps = 0 if attempt.outcome is Outcome.DONE else self._mishaps + 1
        if self._is_reciting and attempt.outcome is Outcome.DONE:
            said, _, holding, possible = self._progress
            if attempt.subgoal and attempt.subgoal.verb is Verb.PICK_UP:
                holding = attempt.subgoal.target
            self._progress = _Progress((*said, attempt.sentence), journey.place, holding, possible)
        elif self._is_reciting and attempt.outcome is Outcome.REFUSED:
            self._back_out()

    def interrupt(self) -> None:
        """The next attempt is not this replayer's."""
        self._is_reciting = False

    def speak(self) -> str | Subgoal | None:
        """The next sentence, a subgoal that must come before it, or None on giving up."""
        while not self.refuted and self._mishaps < MAX_MISHAPS:
            if (step := self._next_step()) is not None:
                self._is_reciting = isinstance(step, str)
                return step
            self._back_out()
        return None

    def _back_out(self) -> None:
        if self._alternatives:
            self._progress = self._alternatives.pop()
        else:
            self.refuted = True

    def _next_step(self) -> str | Subgoal | None:
        journey = self._journey
        if len(self._progress.said) == len(self._cues):
            # All was done and nothing paid. With a twin in the room, the wrong one may have been taken.
            last = self._progress.holding
            if last not in journey.room or journey.chart.picks.get((journey.place, last), 2) >= 2:
                return None
            self._progress = self._progress._replace(said=self._progress.said[:-1])
        said, place, holding, _ = self._progress
        cue = self._cues[len(said)]
        if not (possible := self._progress.palettes & self._fitting()):
            return None
        sentence, target = cue.sentence, None
        if cue.color:
            color = palettes.first(possible)[cue.color]
            if others := possible & ~SENDING[cue.color, color]:
                self._alternatives.append(_Progress(said, place, holding, others))
            possible &= SENDING[cue.color, color]
            sentence = recolor(sentence, color)
            target = Target(min(cue.kinds), color) if len(cue.kinds) == 1 else None
        self._progress = _Progress(said, place, holding, possible)

        if Kind.DOOR in cue.kinds:
            door = journey.chart.door(place, target.color) if target else None
            is_shut = door is None or door.wall not in journey.opened
            if door and is_shut and (holding is None or holding in door.refused):
                return None
            if is_shut and holding and journey.carried != holding:
                return self._fetch(holding)
        elif target and target not in journey.lying[place] and len(said) + 1 < len(self._cues):
            # It was taken on the way to a dead end. The door that needs it will have it fetched.
            self._progress = _Progress((*said, sentence), place, target, possible)
            return self._next_step()
        return sentence if journey.place == place else self._walk_to(place)

    def _fitting(self) -> Palettes:
        """The palettes under which this room holds all that the solution wants of it."""
        said, place, holding, _ = self._progress
        first_seen = self._journey.chart.rooms[place]
        present = {*first_seen, *self._journey.lying[place], *([holding] if holding else [])}
        possible = ANY
        for cue in self._cues[len(said) :]:
            if cue.room is not None:
                possible &= palettes.matching(cue.room, first_seen)
            colors = {thing.color for thing in present if thing.kind in cue.kinds}
            if not colors:
                return 0
            if cue.color:
                possible &= sum(SENDING[cue.color, color] for color in colors)
            if Kind.DOOR in cue.kinds:
                break
        return possible

    def _walk_to(self, place: Place) -> Subgoal:
        journey = self._journey
        return Router(journey.chart).walks(journey.place, frozenset(journey.opened))[place][0][1]

    def _fetch(self, thing: Target) -> Subgoal | None:
        journey = self._journey
        now = Situation(journey.place, journey.carried, frozenset(journey.opened), journey.lying)
        return next((way.moves[0][1] for way in Router(journey.chart).holding(now, thing)), None)
