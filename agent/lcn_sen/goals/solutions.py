"""Solutions: from a rule and its route to sentences, and from sentences back to something to replay."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from lcn_sen.goals.goal import Description, Goal, goal_for
from lcn_sen.goals.reading import GO_THROUGH, read_sentences
from lcn_sen.goals.route import ReplayStep
from lcn_sen.knowledge.learning import Knowledge
from lcn_sen.knowledge.rules import verb_for
from lcn_sen.knowledge.traces import Interaction, Pattern, Patterns, Rule, fitting, kind_of
from lcn_sen.limits import MAX_OBJECTS
from lcn_sen.records import Line, SolutionVersion
from lcn_sen.roles import ReadingPlanner
from lcn_sen.skills import SKILLS, Abilities, EventType
from lcn_sen.vocabulary import Kind, Subgoal, Target


class Solution(NamedTuple):
    lines: tuple[Line, ...] = ()
    version: SolutionVersion = 1


class Language(NamedTuple):
    planner: ReadingPlanner
    abilities: Abilities
    is_level: bool = True
    """It matters only to solutions of version 1."""

    def can_say(self, deed: Interaction) -> bool:
        """Whether the planner reads its own sentence for the deed."""
        (goal,) = read_sentences(self.planner, self.abilities, self.sentences([deed])).values()
        return isinstance(goal, Goal) and goal.verb is verb_for(deed.event)

    def write(self, knowledge: Knowledge, rule: Rule) -> Solution:
        steps, layout = knowledge.steps(rule), knowledge.layout
        patterns, deeds = Patterns(knowledge.traces), []
        for step in steps:
            deed = step.serves or (patterns.generalized([step.deed])[0] if step.unlocks else step.deed)
            deeds.append(
                deed._replace(target=kind_of(deed.target))
                if step.deed.target in knowledge.recolored
                else deed
            )
        is_route = knowledge.has_fixed_rooms and any(deed.event is EventType.CROSSED for deed in deeds)
        rooms = (
            {each: layout.rooms[each][:MAX_OBJECTS] for each in layout.whole} if layout and is_route else {}
        )
        sentences = zip(self.sentences(deeds), steps, strict=True)
        return Solution(tuple(Line(sentence, rooms.get(step.room)) for sentence, step in sentences), 2)

    def sentences(self, deeds: Sequence[Interaction]) -> list[str]:
        """A planner describes subgoals, which have no "any color" and no "go through". Those words are
        edited in where it still reads the result.
        """
        described = self.planner.describe(list(map(subgoal_for, deeds)))
        pairs = [(old, _edited(old, deed)) for old, deed in zip(described, deeds, strict=True)]
        goals = read_sentences(self.planner, self.abilities, [new for old, new in pairs if new != old])
        return [old if isinstance(goals.get(new), str) else new for old, new in pairs]

    def read(self, solution: Solution, knowledge: Knowledge, rule: Rule) -> list[ReplayStep] | str:
        """The sentences as LCN reads them, or else the first that it refuses.

        Where they are those of `rule`, knowledge adds which thing each was about when it paid.
        """
        lines, steps, cues = solution.lines, knowledge.steps(rule), []
        goals = read_sentences(self.planner, self.abilities, [line.sentence for line in lines])
        for index, (sentence, room) in enumerate(lines):
            if isinstance(goal := goals[sentence], str):
                return sentence
            deed = steps[index].deed if len(steps) == len(lines) else None
            example = min(goal.target.targets) if len(goal.target.targets) == 1 else None
            if deed and deed.target in goal.target.targets and goal_for(deed).verb is goal.verb:
                goal, example = goal._replace(event=deed.event), _example(deed.target)
            cues.append(ReplayStep(goal, example, room))
        return self._upgraded(cues) if solution.version == 1 and cues else cues

    def _upgraded(self, cues: list[ReplayStep]) -> list[ReplayStep]:
        if self.is_level:
            goal = cues[-1].goal
            target, anchor = (Description(each.in_any_color().targets) for each in (goal.target, goal.anchor))
            return [ReplayStep(goal._replace(target=target, anchor=anchor), None, None)]
        return [
            cue._replace(goal=cue.goal._replace(event=EventType.CROSSED))
            if cue.goal.event is EventType.OPENED
            else cue
            for cue in cues
        ]


def subgoal_for(deed: Interaction) -> Subgoal:
    verb = verb_for(deed.event)
    return Subgoal(
        verb, _example(deed.target), _example(deed.anchor) if deed.anchor and SKILLS[verb].anchors else None
    )


def plain_sentence(deed: Interaction) -> str:
    """For people, with no planner."""
    return _edited(str(subgoal_for(deed)), deed)


def _example(pattern: Pattern) -> Target:
    return min(fitting(pattern))


def _edited(sentence: str, deed: Interaction) -> str:
    for pattern in deed[1:]:
        if isinstance(pattern, Kind):
            sentence = re.sub(
                rf"(?i)(\b(?:the|an?|th\w+) )?{_example(pattern)}", f"a {pattern}", sentence, count=1
            )
    return (
        re.sub(r"(?i)\bopen ", GO_THROUGH, sentence, count=1) if deed.event is EventType.CROSSED else sentence
    )
