"""One episode's subgoals: which one is under way, and when it has ended."""

from collections import Counter
from dataclasses import dataclass

from lcn_sen.missions.agendas import Agenda, arrived_at
from lcn_sen.missions.detours import detour_for, has_served
from lcn_sen.missions.pointing import Pose, point_at, rivals_of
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
    purpose: Intent | None
    """What it is a detour for."""
    steps: int = 0


class Pilot:
    def __init__(self, view: Bytes, agenda: Agenda) -> None:
        self.sketch, self._agenda = Sketch(view), agenda
        self._tactics = Tactics(self.sketch, agenda)
        self._effort: _Effort | None = None

    def begin(self) -> Subgoal:
        sketch, wish = self.sketch, self._tactics.choose()
        was_detour = self._effort is not None and self._effort.purpose is not None
        detour = None if was_detour or sketch.is_in_doorway else detour_for(wish, sketch, self._tactics)
        intent, pose = detour or wish, Pose(sketch.cell, sketch.heading)
        named = self._name(intent)
        self._effort = _Effort(intent, named, pose, min(sketch.room().floor), wish if detour else None)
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
        return point_at(intent.thing, intent.also_fine, self.sketch) if intent.thing else None

    def _doubts(self, intent: Intent, named: Target | None, pose: Pose) -> int:
        if intent.thing is None or named is None or intent.verb is Verb.PUT_DOWN:
            return 0
        return len(rivals_of(intent.thing, intent.also_fine, named, pose, self.sketch))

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
        if verb is Verb.LOOK_AROUND and room.is_whole and not (sketch.is_in_doorway or effort.purpose):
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
        now = Pose(sketch.cell, sketch.heading)
        if sketch.is_in_doorway:
            return False
        if effort.purpose:
            return now.cell != effort.pose.cell and has_served(effort.purpose, sketch, self._tactics)
        if intent.verb is Verb.MOVE_ASIDE:
            return False
        faced = sketch.things.get(sketch.ahead)
        faces_twin = (
            faced and intent.thing and faced.target == intent.thing.target and faced is not intent.thing
        )
        if faces_twin and faced not in intent.also_fine and now != effort.pose:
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
        doubts = self._doubts(effort.intent, effort.named, effort.pose)
        return self._doubts(better, self._name(better), now) < doubts


def _done_if(is_right: bool) -> Outcome:
    return Outcome.DONE if is_right else Outcome.MISSED
