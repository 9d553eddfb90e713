"""One episode of the default recipe, whether it follows a mission, replays or explores."""

from functools import lru_cache

import numpy as np

from lcn_sen.control import Controller
from lcn_sen.exploration.pursuit import Obstacle, Pursuit
from lcn_sen.goals.instruction import Instruction
from lcn_sen.goals.mission import Mission
from lcn_sen.goals.obstacles import in_own_voice
from lcn_sen.limits import MAX_CHARACTERS
from lcn_sen.model.locks import Locks
from lcn_sen.model.observer import Observer
from lcn_sen.planning.selection import Boxes
from lcn_sen.records import Attempt, Outcome
from lcn_sen.skills import Abilities
from lcn_sen.vocabulary import NAMED_ACTIONS, PLACE_KINDS, Subgoal


class EpisodeState:
    def __init__(
        self, observer: Observer, goals: Pursuit, locks: Locks, boxes: Boxes, abilities: Abilities
    ) -> None:
        self.observer, self.world, self.locks, self._abilities = observer, observer.world, locks, abilities
        self._pursue(goals, boxes)
        self.mission_text = ""
        """The level's mission, if that guides it."""
        self._was_guided: bool | None = None
        """Whether it had kept to its guide when it was last rewarded."""
        self.attempts: list[Attempt] = []
        """The subgoals that have ended."""
        self.experiments: list[int] = []
        """The indices of the attempts that were made to see what comes of them."""
        self.subgoal: Subgoal | None = None
        """The subgoal under way."""
        self._first_step, self._is_experiment = 0, False
        self.success = False
        """It is set when the episode has ended."""
        self.refusal = ""
        """Why its mission could not be read. It then explores, unless it `waits_if_refused`."""
        self.waits_if_refused = False
        self._cells_seen = self._cells_known = self.explored_at = 0
        """The step of the first exploring subgoal after which the map did not grow."""

    def follow(self, goals: Pursuit) -> None:
        """Replace the episode's goals with an instruction's. Boxes that earlier goals named stay unopened."""
        self.end(Outcome.ABANDONED)
        assert goals.mission is not None
        self._pursue(goals, Boxes(goals.mission.named.union(self.boxes.named)))
        self.refusal = ""

    @property
    def is_waiting(self) -> bool:
        """Whether it waits for an instruction. Until one comes, it says `done`."""
        return (
            self.mission.is_done
            if isinstance(self.mission, Instruction)
            else self.waits_if_refused and bool(self.refusal)
        )

    @property
    def sentence(self) -> str:
        """The subgoal under way, or else the last."""
        subgoal = self.subgoal or (self.attempts[-1].subgoal if self.attempts else None)
        return _sentence(subgoal) if subgoal else ""

    def aim(self) -> str:
        if (
            self.mission
            and self.goals.guide is self.mission
            and (self.goals.is_guided or self.goals.explorer.is_ordered)
        ):
            return f"trying to {in_own_voice(self.mission.sentence())}"
        return "replaying my solution" if self.is_replaying else "exploring"

    @property
    def is_guided_to_the_end(self) -> bool:
        """Whether it needed no exploring, up to its last reward if it has had one."""
        return not self.goals.has_explored if self._was_guided is None else self._was_guided

    @property
    def is_replaying(self) -> bool:
        return self.is_guided_to_the_end and self.goals.guide is not self.mission

    @property
    def is_beyond_mission(self) -> bool:
        """Whether it has succeeded, and not by the last step of its mission."""
        mission, goals = self.mission, self.goals
        if not (self.success and mission) or goals.explorer.is_ordered:
            return False
        is_followed = goals.guide is mission and (goals.is_guided or self.is_guided_to_the_end)
        return not (is_followed or (mission.is_done and mission.met_at[-1] == self.world.step))

    @property
    def obstacle(self) -> Obstacle | None:
        """What keeps it from doing its mission."""
        if (
            self.mission
            and not self.goals.obstacle
            and self.goals.is_guided
            and (step := self.controller.stuck_since) is not None
        ):
            return Obstacle(*self.mission.obstacle(), step)
        return None if self.goals.is_opening_way else self.goals.obstacle

    @property
    def is_finished(self) -> bool:
        """Whether it has a mission, and has seen all of it done."""
        return self.mission is not None and self.mission.is_done

    @property
    def is_to_answer(self) -> bool:
        """Whether to say `done` now: it has just finished the mission that guides it, or a step of that."""
        mission = self.mission
        if not mission or self.goals.guide is not mission:
            return False
        return (
            mission.advances > max(0, self._answered)
            if mission.confirms_steps
            else mission.is_done and self._answered < 0
        )

    @property
    def is_ended_by_done(self) -> bool:
        return self._answered_at == self.world.step

    @property
    def wants_confirming(self) -> bool | None:
        """Whether the ending speaks for `done` after each step of a mission. None unless `done` ended it."""
        if not self.mission or not self.is_ended_by_done:
            return None
        return self.success == self._has_confirmed if len(self.mission.reading.steps) > 1 else None

    def answer(self) -> None:
        """Note that it is about to say `done`. A level that then goes on may want one for each step."""
        assert self.mission is not None
        self._answered, self._answered_at = self.mission.advances, self.world.step + 1
        self._has_confirmed = self.mission.confirms_steps
        self.mission.confirms_steps |= (
            len(self.mission.reading.steps) > 1 and not self.goals.explorer.is_ordered
        )

    def begin(self) -> Subgoal:
        """Begin the next subgoal, and return it in SEN's words unless it is an action asked for by name."""
        self.subgoal, self._first_step = self.controller.begin(), self.world.step
        self._is_experiment = self.goals.is_experimenting and not is_direction(self.subgoal)
        if self.goals.has_explored and self.world.cells_seen != self._cells_seen:
            # `cells_seen` counts second looks too.
            known = int(np.count_nonzero(self.world.maps.tiles[self.world.row]))
            self._cells_seen = self.world.cells_seen
            if known != self._cells_known:
                self._cells_known, self.explored_at = known, self.world.step
        return self.subgoal if self.subgoal.verb in NAMED_ACTIONS else self.controller.for_sen(self.subgoal)

    def end(self, outcome: Outcome) -> None:
        if self.subgoal:
            self.experiments += [len(self.attempts)] * self._is_experiment
            self.attempts.append(Attempt(_sentence(self.subgoal), self.subgoal, self._first_step, outcome))
        self.subgoal = None

    def refuse(self, text: str) -> None:
        self.attempts.append(Attempt(text[:MAX_CHARACTERS], None, 0, Outcome.REFUSED))

    def observe(self, reward: float, has_ended: bool) -> None:
        """Take in the world's update, before the controller does."""
        self.observer.update(reward, has_ended)
        if reward > 0 and self.observer.background.excess(reward) > 0:
            self.world.contacts.note_reward()
            self._was_guided = not self.goals.has_explored
        if has_ended and self.observer.background.excess(reward) and reward <= 0:
            self._was_guided = None

    def _pursue(self, goals: Pursuit, boxes: Boxes) -> None:
        self.goals, self.boxes = goals, boxes
        self.mission: Mission | None = goals.mission
        self.controller = Controller(self.world, goals, self.locks, goals.avoided, boxes, self._abilities)
        self._answered, self._answered_at, self._has_confirmed = -1, -1, False
        """Of its latest `done`: the mission's advances before it, its step, and whether each step had one."""


_sentence = lru_cache(4096)(Subgoal.__str__)


def is_direction(subgoal: Subgoal | None) -> bool:
    return subgoal is not None and subgoal.target is not None and subgoal.target.kind in PLACE_KINDS
