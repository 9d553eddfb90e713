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

    def can_say(self, interaction: Interaction) -> bool:
        """Whether the planner reads its own sentence for the interaction."""
        (goal,) = read_sentences(self.planner, self.abilities, self.sentences([interaction])).values()
        return isinstance(goal, Goal) and goal.verb is verb_for(interaction.event)

    def write(self, knowledge: Knowledge, rule: Rule) -> Solution:
        steps, layout = knowledge.steps(rule), knowledge.layout
        patterns, interactions = Patterns(knowledge.traces), []
        for step in steps:
            interaction = step.serves or (patterns.generalized([step.deed])[0] if step.unlocks else step.deed)
            interactions.append(
                interaction._replace(target=kind_of(interaction.target))
                if step.deed.target in knowledge.recolored
                else interaction
            )
        is_route = knowledge.has_fixed_rooms and any(
            interaction.event is EventType.CROSSED for interaction in interactions
        )
        rooms = (
            {room: layout.rooms[room][:MAX_OBJECTS] for room in layout.whole} if layout and is_route else {}
        )
        sentences = zip(self.sentences(interactions), steps, strict=True)
        return Solution(tuple(Line(sentence, rooms.get(step.room)) for sentence, step in sentences), 2)

    def sentences(self, interactions: Sequence[Interaction]) -> list[str]:
        """The planner's sentence for each interaction.

        Subgoals cannot say "any color" or "go through", so those words are edited in where the planner still
        reads the result.
        """
        described = self.planner.describe(list(map(subgoal_for, interactions)))
        pairs = [
            (old, _edited(old, interaction)) for old, interaction in zip(described, interactions, strict=True)
        ]
        goals = read_sentences(self.planner, self.abilities, [new for old, new in pairs if new != old])
        return [old if isinstance(goals.get(new), str) else new for old, new in pairs]

    def read(self, solution: Solution, knowledge: Knowledge, rule: Rule) -> list[ReplayStep] | str:
        """The sentences as LCN reads them, or else the first that it refuses.

        Where they are those of `rule`, `knowledge` adds which thing each was about in the rewarded episode.
        """
        lines, steps, replay_steps = solution.lines, knowledge.steps(rule), []
        goals = read_sentences(self.planner, self.abilities, [line.sentence for line in lines])
        for index, (sentence, room) in enumerate(lines):
            if isinstance(goal := goals[sentence], str):
                return sentence
            interaction = steps[index].deed if len(steps) == len(lines) else None
            example = min(goal.target.targets) if len(goal.target.targets) == 1 else None
            if (
                interaction
                and interaction.target in goal.target.targets
                and goal_for(interaction).verb is goal.verb
            ):
                goal, example = goal._replace(event=interaction.event), _example(interaction.target)
            replay_steps.append(ReplayStep(goal, example, room))
        return self._upgraded(replay_steps) if solution.version == 1 and replay_steps else replay_steps

    def _upgraded(self, replay_steps: list[ReplayStep]) -> list[ReplayStep]:
        if self.is_level:
            goal = replay_steps[-1].goal
            target, anchor = (
                Description(description.in_any_color().targets) for description in (goal.target, goal.anchor)
            )
            return [ReplayStep(goal._replace(target=target, anchor=anchor), None, None)]
        return [
            replay_step._replace(goal=replay_step.goal._replace(event=EventType.CROSSED))
            if replay_step.goal.event is EventType.OPENED
            else replay_step
            for replay_step in replay_steps
        ]


def subgoal_for(interaction: Interaction) -> Subgoal:
    verb = verb_for(interaction.event)
    return Subgoal(
        verb,
        _example(interaction.target),
        _example(interaction.anchor) if interaction.anchor and SKILLS[verb].anchors else None,
    )


def plain_sentence(interaction: Interaction) -> str:
    """The interaction in plain words, written without a planner."""
    return _edited(str(subgoal_for(interaction)), interaction)


def _example(pattern: Pattern) -> Target:
    return min(fitting(pattern))


def _edited(sentence: str, interaction: Interaction) -> str:
    for pattern in interaction[1:]:
        if isinstance(pattern, Kind):
            sentence = re.sub(
                rf"(?i)(\b(?:the|an?|th\w+) )?{_example(pattern)}", f"a {pattern}", sentence, count=1
            )
    return (
        re.sub(r"(?i)\bopen ", GO_THROUGH, sentence, count=1)
        if interaction.event is EventType.CROSSED
        else sentence
    )
