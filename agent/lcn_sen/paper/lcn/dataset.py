"""What LCN is told to do in a one-room episode, and which of its choices pay."""

from random import Random

import numpy as np
from numpy.typing import NDArray

from lcn_sen.paper.lcn.parts import QUALIFIERS, parts_for
from lcn_sen.paper.lcn.phrasings import Detail, Instruction, Phrasebook
from lcn_sen.paper.lcn.skill_phrasings import SkillPhrasebook
from lcn_sen.skills import SKILLS
from lcn_sen.vocabulary import OBJECTS, PORTABLE_KINDS, THING_INDEX, Contents, Kind, Subgoal, Target

DETAILS: tuple[Detail, ...] = ("exact", "kind", "color", "any")
DETAIL_WEIGHTS = (10, 4, 4, 1)
UNSUPPORTED_SHARE = 0.2
ANY_OBJECT_SHARE = 0.15
"""The share of instructions about an object drawn from all 24, and so mostly absent."""
QUALIFIED_SHARE = 0.35
GOAL_SHARE = 0.3


class PaperDataset:
    """The choice is one of the 24 subgoals."""

    def __init__(self, seed: int, exploration: float) -> None:
        self._random, self._exploration = Random(seed), exploration
        self._phrasebook = Phrasebook(seed + 1, noisy=True)

    def furnish(self, room: Contents) -> Contents:
        return room

    def instruct(self, room: Contents) -> Instruction:
        random = self._random
        target = random.choice(OBJECTS if random.random() < ANY_OBJECT_SHARE else room)
        if random.random() < UNSUPPORTED_SHARE:
            return self._phrasebook.unsupported(target)
        return self._phrasebook.instruction(target, random.choices(DETAILS, DETAIL_WEIGHTS)[0])

    def paying(self, instruction: Instruction, room: Contents) -> list[int]:
        return [THING_INDEX[target] for target in instruction.fits if target in room]

    def greedy(self, scores: NDArray[np.float32], instruction: Instruction) -> list[int]:
        return [int(scores.argmax())]

    def tries(self, greedy: list[int], room: Contents) -> list[int]:
        if self._random.random() >= self._exploration:
            return greedy
        return [THING_INDEX[self._random.choice(room if self._random.random() < 0.75 else OBJECTS)]]


class SkillDataset:
    """Each part of a subgoal is chosen and paid on its own, which spares a search among 100,000 subgoals."""

    def __init__(self, seed: int, exploration: float, phrasebook: SkillPhrasebook) -> None:
        self._random, self._exploration = Random(seed), exploration
        self._phrasebook, self._abilities, self._things = phrasebook, phrasebook.abilities, phrasebook.things
        self._parts = parts_for(self._abilities)

    def furnish(self, room: Contents) -> Contents:
        """The abstract observation of a one-room task has no goal squares."""
        has_goal = self._random.random() < GOAL_SHARE
        return (*room, self._random.choice(self._things[len(OBJECTS) :])) if has_goal else room

    def instruct(self, room: Contents) -> Instruction:
        random = self._random
        if random.random() < UNSUPPORTED_SHARE:
            return self._phrasebook.unsupported(random.choice(room))
        return self.request(room if random.random() >= ANY_OBJECT_SHARE else self._things)

    def request(self, room: Contents) -> Instruction:
        subgoal = self._subgoal(room)
        is_on_doors = SKILLS[subgoal.verb].targets == (Kind.DOOR,)
        details = (self._detail(each, is_on_doors) for each in subgoal[1:])
        return self._phrasebook.request(subgoal, *details)

    def _subgoal(self, room: Contents) -> Subgoal:
        skill = SKILLS[self._random.choices(self._abilities.verbs, self._phrasebook.verb_shares)[0]]
        return Subgoal(skill.verb, self._thing(room, skill.targets), self._thing(room, skill.anchors))

    def _thing(self, room: Contents, kinds: tuple[Kind, ...]) -> Target | None:
        """One in the room, where it has any of these kinds."""
        if not kinds:
            return None
        random = self._random
        suiting = [each for each in room if each.kind in kinds] or [
            each for each in self._things if each.kind in kinds
        ]
        qualifier = random.choice(self._abilities.qualifiers) if random.random() < QUALIFIED_SHARE else None
        return random.choice(suiting)._replace(qualifier=qualifier)

    def _detail(self, target: Target | None, is_on_doors: bool) -> Detail:
        count = len(DETAILS) if target and (is_on_doors or target.kind in PORTABLE_KINDS) else 2
        return self._random.choices(DETAILS[:count], DETAIL_WEIGHTS[:count])[0]

    def paying(self, instruction: Instruction, room: Contents) -> list[int]:
        if instruction.verb is None:
            return []
        parts = self._parts
        return [
            parts.verbs[self._abilities.verbs.index(instruction.verb)],
            *(parts.targets[THING_INDEX[each]] for each in instruction.fits if each in room),
            parts.target_qualifiers[QUALIFIERS.index(instruction.qualifier)],
            *(parts.anchors[THING_INDEX[each]] for each in instruction.anchors if each in room),
            parts.anchor_qualifiers[QUALIFIERS.index(instruction.anchor_qualifier)],
        ]

    def greedy(self, scores: NDArray[np.float32], instruction: Instruction) -> list[int]:
        count = 1 + 2 * bool(instruction.fits) + 2 * bool(instruction.anchors)
        return [part[int(scores[part.start : part.stop].argmax())] for part in self._parts[:count]]

    def tries(self, greedy: list[int], room: Contents) -> list[int]:
        """A try costs nothing beside reading the sentence, so there are several."""
        options = range(self._parts[len(greedy) - 1].stop)
        return greedy + self._random.sample(options, round(self._exploration * len(options)))
