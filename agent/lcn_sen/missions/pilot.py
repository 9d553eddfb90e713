"""One episode's subgoals: which one is under way, and when it has ended."""

from collections import Counter
from dataclasses import dataclass

from lcn_sen.missions.agendas import Agenda, arrived_at
from lcn_sen.missions.pointing import Pose, meant_by, point_at
from lcn_sen.missions.sketch import LOCKED, PORTABLE, Sketch, Thing, distance
from lcn_sen.missions.tactics import Intent, Tactics
from lcn_sen.records import Outcome
from lcn_sen.tiles import Bytes
from lcn_sen.vocabulary import EVERYTHING, Action, Contents, Subgoal, Target, Verb, contents_of

PATIENCE = 24
"""The steps that SEN gets for a subgoal, and one more for every three cells of floor."""

_ENDING_DEEDS = {
    Verb.PICK_UP: Verb.PICK_UP,
    Verb.PUT_NEXT_TO: Verb.PUT_DOWN,
    Verb.PUT_DOWN: Verb.PUT_DOWN,
    Verb.CLOSE: Verb.CLOSE,
}


@dataclass
class _Effort:
    intent: Intent
    named: Target | None
    """How the intent's thing was put to SEN."""
    pose: Pose
    floor_cell: int
    """Any cell of the room in which it began."""
    steps: int = 0
    is_detour: bool = False


class Pilot:
    def __init__(self, view: Bytes, agenda: Agenda) -> None:
        self.sketch, self._agenda = Sketch(view), agenda
        self._tactics = Tactics(self.sketch, agenda)
        self._effort: _Effort | None = None

    def begin(self) -> Subgoal:
        sketch, intent = self.sketch, self._tactics.choose()
        named = self._name(intent)
        was_detour = self._effort is not None and self._effort.is_detour
        landmark = None if was_detour else self._landmark(intent, named)
        if landmark:
            intent = Intent(Verb.GO_TO, landmark)
            named = self._name(intent)
        pose, floor_cell = Pose(sketch.cell, sketch.heading), min(sketch.room().floor)
        self._effort = _Effort(intent, named, pose, floor_cell, is_detour=landmark is not None)
        if intent.verb is Verb.PUT_NEXT_TO and sketch.carried:
            return Subgoal(intent.verb, sketch.carried.target, named)
        return Subgoal(intent.verb, named)

    def contents(self) -> Contents:
        """The abstract observation: what has been seen in this room, and what is in hand."""
        sketch, room = self.sketch, self.sketch.room()
        things = [thing for cell, thing in sketch.things.items() if room.holds(cell)] + [sketch.carried]
        # LCN needs to know only whether a thing has a twin, and a server limits the size of a room.
        seen = Counter(thing.target for thing in things if thing) & Counter(EVERYTHING)
        return contents_of(seen.elements())

    def observe(self, action: int, view: Bytes) -> Outcome | None:
        """Take in a step. Return how the subgoal ended, if it did."""
        assert self._effort is not None
        sketch, effort = self.sketch, self._effort
        left = sketch.cell
        sketch.advance(action, view)
        effort.steps += 1
        has_advanced = self._agenda.note(sketch)
        outcome = self._judge(effort, action, left)
        if outcome in (Outcome.MISSED, Outcome.LOCKED, Outcome.TIMED_OUT):
            self._tactics.note_failure(effort.intent)
        if outcome is None and self._is_outdated(effort, has_advanced):
            return Outcome.DONE if effort.intent.verb is Verb.LOOK_AROUND else Outcome.ABANDONED
        return outcome

    def _name(self, intent: Intent) -> Target | None:
        if intent.thing is None or intent.thing.cell is None:
            return intent.thing.target if intent.thing else None
        return point_at(intent.thing, intent.also_fine, self.sketch)

    def _confusable(self, intent: Intent, named: Target | None, pose: Pose) -> list[Thing]:
        if named is None or intent.verb is Verb.PUT_DOWN:
            return []
        meant = meant_by(named, pose, self.sketch.room(), self.sketch)
        return [each for each in meant if each is not intent.thing and each not in intent.also_fine]

    def _landmark(self, intent: Intent, named: Target | None) -> Thing | None:
        """If words do not single the thing out from here, or have failed, something to go to first."""
        sketch, pose, thing = self.sketch, Pose(self.sketch.cell, self.sketch.heading), intent.thing
        if thing is None or (goal := thing.cell) is None:
            return None
        twins = [twin.cell for twin in self._confusable(intent, named, pose) if twin.cell is not None]
        is_nearest = all(distance(pose.cell, goal) < distance(pose.cell, twin) for twin in twins)
        if is_nearest and self._tactics.failures_at(thing) < 2:
            return None
        room = sketch.room()
        marks = [
            (distance(cell, goal), cell)
            for cell, mark in sketch.things.items()
            if room.holds(cell)
            and cell not in (goal, pose.cell, sketch.ahead)
            and not self._tactics.failures_at(mark)
        ]
        for _, cell in sorted(marks):
            going = Intent(Verb.GO_TO, sketch.things[cell])
            if not self._confusable(going, self._name(going), pose) and distance(cell, goal) < distance(
                pose.cell, goal
            ):
                return going.thing
        return None

    def _judge(self, effort: _Effort, action: int, left: int) -> Outcome | None:
        sketch, (verb, thing, also_fine, _) = self.sketch, effort.intent
        fine, room = {thing, *also_fine}, sketch.room_of(effort.floor_cell)
        if sketch.deed:
            return self._judge_deed(effort.intent, *sketch.deed)
        if not room.holds(sketch.cell):
            return _done_if(verb is Verb.OPEN and sketch.things.get(left) is thing)
        faced = sketch.codes.get(sketch.ahead)
        if action == Action.TOGGLE and faced is not None and faced in LOCKED:
            return Outcome.LOCKED if sketch.things[sketch.ahead] in fine else Outcome.MISSED
        if verb is Verb.OPEN and sketch.is_in_doorway and not room.holds(sketch.ahead) and faced in PORTABLE:
            return _done_if(sketch.things[sketch.cell] is thing)
        if verb is Verb.GO_TO and arrived_at(sketch) in fine:
            return Outcome.DONE
        if verb is Verb.LOOK_AROUND and room.is_whole and not sketch.is_in_doorway:
            return Outcome.DONE
        return Outcome.TIMED_OUT if effort.steps >= PATIENCE + len(room.floor) // 3 else None

    def _judge_deed(self, intent: Intent, done: Verb, thing: Thing) -> Outcome | None:
        is_fine = thing is intent.thing or thing in intent.also_fine
        if _ENDING_DEEDS.get(intent.verb) is done:
            if intent.verb is Verb.PUT_NEXT_TO:
                places = (each.cell for each in (intent.thing, *intent.also_fine) if each)
                is_fine = any(
                    place is not None and distance(place, self.sketch.ahead) == 1 for place in places
                )
            return _done_if(is_fine)
        if intent.verb is Verb.OPEN and is_fine:
            return Outcome.DONE if intent.is_final and done is Verb.OPEN else None
        if intent.verb in (Verb.PICK_UP, Verb.MOVE_ASIDE) and done is Verb.PUT_DOWN:
            return Outcome.DONE if is_fine and intent.verb is Verb.MOVE_ASIDE else None
        return None if intent.verb is Verb.MOVE_ASIDE and is_fine else Outcome.MISSED

    def _is_outdated(self, effort: _Effort, has_advanced: bool) -> bool:
        """Whether what has just been seen or done calls for another subgoal, or for other words."""
        sketch, intent = self.sketch, effort.intent
        is_occupied = intent.verb is Verb.MOVE_ASIDE or effort.is_detour
        if sketch.is_in_doorway or is_occupied:
            return False
        faced = sketch.things.get(sketch.ahead)
        faces_twin = (
            faced and intent.thing and faced.target == intent.thing.target and faced is not intent.thing
        )
        if faces_twin and faced not in intent.also_fine and Pose(sketch.cell, sketch.heading) != effort.pose:
            return intent.verb is not Verb.PUT_DOWN
        has_opened = sketch.deed is not None and sketch.deed.verb is Verb.OPEN
        if not (has_advanced or sketch.has_news or has_opened):
            return False
        better = self._tactics.choose()
        if better.verb is not intent.verb or not (
            better.thing is intent.thing or better.thing in intent.also_fine
        ):
            return True
        effort.intent = intent._replace(also_fine=better.also_fine)
        now = Pose(sketch.cell, sketch.heading)
        doubts = self._confusable(effort.intent, effort.named, effort.pose)
        return len(self._confusable(better, self._name(better), now)) < len(doubts)


def _done_if(is_right: bool) -> Outcome:
    return Outcome.DONE if is_right else Outcome.MISSED
