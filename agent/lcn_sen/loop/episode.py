"""One episode of the default recipe, whether it follows a mission, replays or explores."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from lcn_sen.control import Controller
from lcn_sen.goals.goal import GoalSource
from lcn_sen.goals.instruction import Instruction
from lcn_sen.goals.mission import Mission
from lcn_sen.goals.obstacles import in_own_voice
from lcn_sen.goals.unguided import Unguided
from lcn_sen.knowledge.boxes import Boxes
from lcn_sen.knowledge.locks import Locks
from lcn_sen.limits import MAX_CHARACTERS
from lcn_sen.records import Attempt, Outcome
from lcn_sen.skills import Abilities
from lcn_sen.vocabulary import NAMED_ACTIONS, Subgoal
from lcn_sen.world import World


class EpisodeState:
    """`avoided` marks, by a tile's number, what is known to end an episode."""

    def __init__(
        self,
        world: World,
        goals: GoalSource,
        locks: Locks,
        avoided: NDArray[np.bool_],
        boxes: Boxes,
        abilities: Abilities,
    ) -> None:
        self.world, self.locks, self._abilities = world, locks, abilities
        self._pursue(goals, avoided, boxes)
        self.attempts: list[Attempt] = []
        """The subgoals that have ended."""
        self.subgoal: Subgoal | None = None
        """The subgoal under way."""
        self._first_step = 0
        self.success = self.is_terminated = False
        """Both are set when it has ended."""
        self.refusal = ""
        """Why its mission could not be read. It then explores, unless it `waits_if_refused`."""
        self.waits_if_refused = False

    def follow(self, instruction: Instruction) -> None:
        """Replace the episode's goals with the instruction. Boxes that earlier goals named stay unopened."""
        self.end(Outcome.ABANDONED)
        self._pursue(instruction, instruction.avoided, Boxes(instruction.named.union(self._boxes.named)))
        self.refusal = ""

    @property
    def is_waiting(self) -> bool:
        """Whether it waits for an instruction. Until one comes, it says `done`."""
        return (
            self.goals.is_done
            if isinstance(self.goals, Instruction)
            else self.waits_if_refused and bool(self.refusal)
        )

    @property
    def sentence(self) -> str:
        """The subgoal under way, or else the last."""
        subgoal = self.subgoal or (self.attempts[-1].subgoal if self.attempts else None)
        return _sentence(subgoal) if subgoal else ""

    def aim(self) -> str:
        if isinstance(self.goals, Mission):
            return f"trying to {in_own_voice(self.goals.sentence())}"
        is_replaying = isinstance(self.goals, Unguided) and self.goals.has_replayed
        return "replaying my solution" if is_replaying else "exploring"

    @property
    def is_finished(self) -> bool:
        """Whether it has a mission, and has seen all of it done."""
        return isinstance(self.goals, Mission) and self.goals.is_done

    def begin(self) -> Subgoal:
        """Begin the next subgoal, and return it in SEN's words unless it is an action asked for by name."""
        self.subgoal, self._first_step = self.controller.begin(), self.world.step
        return self.subgoal if self.subgoal.verb in NAMED_ACTIONS else self.controller.for_sen(self.subgoal)

    def end(self, outcome: Outcome) -> None:
        if self.subgoal:
            self.attempts.append(Attempt(_sentence(self.subgoal), self.subgoal, self._first_step, outcome))
        self.subgoal = None

    def refuse(self, text: str) -> None:
        self.attempts.append(Attempt(text[:MAX_CHARACTERS], None, 0, Outcome.REFUSED))

    def note_reward(self) -> None:
        self.world.contacts.note_reward()
        if isinstance(self.goals, Unguided):
            self.goals.note_reward()

    def conclude(self, success: bool, is_terminated: bool) -> None:
        self.success, self.is_terminated = success, is_terminated
        if success and isinstance(self.goals, Unguided):
            self.goals.note_success(is_terminated)

    def _pursue(self, goals: GoalSource, avoided: NDArray[np.bool_], boxes: Boxes) -> None:
        self.goals, self._boxes = goals, boxes
        self.controller = Controller(self.world, goals, self.locks, avoided, boxes, self._abilities)
        self.has_answered = False
        """Whether it has said `done`, or is about to."""


_sentence = lru_cache(4096)(Subgoal.__str__)
