"""A level whose actions are sentences, for a high level of one's own, such as a language model.

>>> env = SentenceWrapper(gymnasium.make("MiniGrid-DoorKey-8x8-v0"))
>>> observation, _ = env.reset(seed=0)
>>> observation, reward, terminated, truncated, info = env.step("pick up the key")
>>> observation["outcome"], observation["description"]
"""

from typing import Any, SupportsFloat, TypeAlias

import gymnasium
from gymnasium.utils import RecordConstructorArgs

from lcn_sen.agent import Agent
from lcn_sen.errors import InputError
from lcn_sen.goals.instruction import MAY_MEET_MISSION
from lcn_sen.interface.base_agent import BaseAgent
from lcn_sen.interface.checks import mission_of
from lcn_sen.interface.rows import Status
from lcn_sen.interface.text_space import AnyText
from lcn_sen.levels.referee import Referee
from lcn_sen.limits import MAX_SEED
from lcn_sen.vocabulary import Action

Texts: TypeAlias = dict[str, Any]


class SentenceWrapper(gymnasium.Wrapper[Texts, Any, Any, Any], RecordConstructorArgs):
    """A step lasts until the agent has finished or failed, the episode ends, or `max_steps` have passed."""

    def __init__(
        self, env: gymnasium.Env[Any, Any], agent: BaseAgent | None = None, max_steps: int = 1000
    ) -> None:
        if max_steps < 1:
            raise InputError("max_steps: must be at least 1")
        RecordConstructorArgs.__init__(self, agent=agent, max_steps=max_steps, _disable_deepcopy=True)
        gymnasium.Wrapper.__init__(self, env)
        self._referee = Referee(env)
        self.agent, self._max_steps = agent or Agent.pretrained(), max_steps
        self.action_space = AnyText()
        self.observation_space = gymnasium.spaces.Dict(
            {name: AnyText() for name in ("description", "mission", "outcome")}
        )
        self._seen: Any = None
        """The level's latest observation, while its episode goes on."""

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Texts, dict[str, Any]]:
        self._seen, info = self.env.reset(seed=seed, options=options)
        self._referee.begin()
        self.agent.reset(None if seed is None else seed % (MAX_SEED + 1))
        self.agent.observe(self._seen, mission="")
        return self._told(self._seen, ""), {**info, "commands": self.agent.commands()}

    def step(self, action: str) -> tuple[Texts, SupportsFloat, bool, bool, dict[str, Any]]:
        """Its info has the level's last, with `reading`, `status`, `reason` and the level's `actions`.

        Like that of `reset`, it has the `commands` that can come next. When the episode ends, there are none,
        and it also has `is_success`.
        """
        if (seen := self._seen) is None:
            raise gymnasium.error.ResetNeeded("the episode has not begun or is over; call reset first")
        agent, actions, total, terminated, truncated = self.agent, list[int](), 0.0, False, False
        info: dict[str, Any] = {}
        reward: float | None = None
        try:
            reading = agent.instruct(action, part_of=mission_of(seen))
        except InputError as refusal:
            reading, status, reason = [], "refused", str(refusal).removeprefix("instruction: ")
        else:
            while len(actions) < self._max_steps and not (terminated or truncated):
                taken = agent.act(seen, reward=reward, mission="")
                if agent.status is Status.FAILED or (agent.finished and not self._needs_done(seen)):
                    agent.observe(seen, Action.DONE, mission="")
                    break
                seen, given, terminated, truncated, info = self._referee.step(taken, seen)
                reward = float(given)
                actions.append(taken)
                total += reward
                if terminated or truncated:
                    is_success = self._referee.judgement().success
                    agent.end(seen, reward, truncated=not terminated, success=is_success)
                    info = {**info, "is_success": is_success}
                elif agent.finished or len(actions) == self._max_steps:
                    agent.observe(seen, reward=reward, mission="")
                    break
            status, reason = str(agent.status), agent.reason
        self._seen = None if terminated or truncated else seen
        info = {**info, "reading": reading, "status": status, "reason": reason, "actions": actions}
        info["commands"] = [] if terminated or truncated else agent.commands()
        return self._told(seen, f"{status}: {reason}"), total, terminated, truncated, info

    def _needs_done(self, seen: Any) -> bool:
        """Some levels reward only for `done`, and are lost by one that comes before their mission is met."""
        return not mission_of(seen).strip() or self.agent.reason.endswith(MAY_MEET_MISSION)

    def _told(self, seen: Any, outcome: str) -> Texts:
        return {"description": self.agent.describe(), "mission": mission_of(seen), "outcome": outcome}
