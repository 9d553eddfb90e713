"""Which steps of a mission are due. Steps in a row about "all balls" are done for one ball at a time."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lcn_sen.goals.referents import Referents, nested
from lcn_sen.goals.steps import drops_whatever_is_held, roles_of
from lcn_sen.readings import EVERY, Mention, Step
from lcn_sen.vocabulary import Verb
from lcn_sen.world import Thing
from lcn_sen.world.cells import OPEN


class _Block(NamedTuple):
    stages: list[list[int]]
    """Each stage holds the indices of a step and its alternatives."""
    plural: Mention | None
    """The mention of several things for which the stages are repeated. With none, there is one stage."""


class Progress:
    """One pass through the steps. It tells `referents` which things they have used."""

    def __init__(self, steps: Sequence[Step], referents: Referents) -> None:
        self._steps, self._referents = steps, referents
        self._blocks = iter(_blocks_of(steps))
        self.is_over, self._stage = False, 0
        self._begin(next(self._blocks))

    @property
    def due(self) -> list[int]:
        """The places of the steps of which one is to be done now."""
        return self._block.stages[self._stage]

    @property
    def passed(self) -> int:
        """How many steps lie behind."""
        return len(self._steps) if self.is_over else self._block.stages[0][0]

    def advance(self, step: Step, things: list[Thing]) -> None:
        """Record that the step has been done to those things, and move on."""
        referents, (stages, plural) = self._referents, self._block
        for (mention, _), thing in zip(roles_of(step), things, strict=False):
            referents.bind(mention, thing)
        # What a later step says of any of the alternatives is about the one chosen.
        for other in (self._steps[index] for index in self.due if self._steps[index].verb is step.verb):
            for (mention, _), thing in zip(roles_of(other), things, strict=False):
                referents.bound.setdefault(mention.number, [thing])
        self._stage = (self._stage + 1) % len(stages)
        if not (self._stage or (plural and self._next_round(plural))):
            self.end_block()

    def has_run_out(self, empty: Iterable[Mention]) -> bool:
        """Whether the plural's last thing is done. `empty` are the mentions that nothing more fits."""
        plural = self._block.plural
        if not (plural and self._done) or self._stage:
            return False
        is_open_ended = plural.amount == EVERY or plural.number in self._bound_before
        return is_open_ended and any(mention.number == plural.number for mention in empty)

    def end_block(self) -> None:
        if plural := self._block.plural:
            self._referents.bound[plural.number] = self._done
            del self._referents.spent[plural.number]
        if block := next(self._blocks, None):
            self._begin(block)
        else:
            self.is_over = True

    def _begin(self, block: _Block) -> None:
        self._block, self._stage, self._bound_before = block, 0, dict(self._referents.bound)
        self._done: list[Thing] = []
        """The plural's things that have been through all the stages."""
        self._referents.begin_step()
        if block.plural:
            self._referents.spent[block.plural.number] = set()

    def _next_round(self, plural: Mention) -> bool:
        """Unbind the plural and the mentions that depend on it. Return whether another thing is due."""
        bound = self._referents.bound
        steps = [self._steps[index] for stage in self._block.stages for index in stage]
        if not (things := bound.get(plural.number)):
            return False
        # The way to one door may have led through another that had been closed.
        is_closing = steps[-1].verb is Verb.CLOSE
        self._done = [thing for thing in self._done + things[:1] if not (is_closing and thing.code in OPEN)]
        if plural.amount != EVERY and len(self._done) >= plural.amount:
            return False
        for mention, _ in (role for step in steps for role in roles_of(step)):
            if _is_about(mention, plural):
                bound.pop(mention.number, None)
        bound.update(self._bound_before)
        self._referents.spent[plural.number] = set(self._done)
        return True


def _is_about(mention: Mention, plural: Mention) -> bool:
    return any(part.number == plural.number for part in nested(mention))


def _blocks_of(steps: Sequence[Step]) -> list[_Block]:
    blocks: list[_Block] = []
    for index, step in enumerate(steps):
        mentions, plural = [mention for mention, _ in roles_of(step)], blocks[-1].plural if blocks else None
        if blocks and step.is_alternative:
            blocks[-1].stages[-1].append(index)
        elif (
            plural
            and step.condition == steps[index - 1].condition
            and any(_is_about(mention, plural) for mention in mentions)
        ):
            blocks[-1].stages.append([index])
        else:
            plurals = (
                mention for mention in mentions if mention.amount != 1 and not drops_whatever_is_held(step)
            )
            blocks.append(_Block([[index]], next(plurals, None)))
    return blocks
