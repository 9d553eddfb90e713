"""What the paper's LCN is told to do in a one-room episode, and which of its choices are rewarded."""

from random import Random

from lcn_sen.paper.lcn.phrasings import Detail, Instruction, Phrasebook
from lcn_sen.vocabulary import OBJECTS, THING_INDEX, Contents

DETAILS: tuple[Detail, ...] = ("exact", "kind", "color", "any")
DETAIL_WEIGHTS = (10, 4, 4, 1)
UNSUPPORTED_SHARE = 0.2
ANY_OBJECT_SHARE = 0.15
"""The share of instructions about an object drawn from all 24, and so mostly absent."""
PRESENT_SHARE = 0.75
"""The share of exploring choices drawn from the room, since no other can be rewarded."""


class PaperDataset:
    """Draws instructions and exploring choices. A choice is the index of one of the 24 subgoals."""

    def __init__(self, seed: int, exploration: float) -> None:
        self._random, self._exploration = Random(seed), exploration
        self._phrasebook = Phrasebook(seed + 1, noisy=True)

    def instruct(self, room: Contents) -> Instruction:
        random = self._random
        target = random.choice(OBJECTS if random.random() < ANY_OBJECT_SHARE else room)
        if random.random() < UNSUPPORTED_SHARE:
            return self._phrasebook.unsupported(target)
        return self._phrasebook.instruction(target, random.choices(DETAILS, DETAIL_WEIGHTS)[0])

    def rewarded(self, instruction: Instruction, room: Contents) -> list[int]:
        return [THING_INDEX[target] for target in instruction.fits if target in room]

    def tried(self, greedy: int, room: Contents) -> int:
        """The greedy choice or, when exploring, a random one, which is mostly in the room."""
        if self._random.random() >= self._exploration:
            return greedy
        return THING_INDEX[self._random.choice(room if self._random.random() < PRESENT_SHARE else OBJECTS)]
