"""Plays a MiniGrid or BabyAI level from its observations alone.

>>> agent = Agent.pretrained()
>>> agent.reset()
>>> action = agent.act(obs)
"""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from lcn_sen import tiles
from lcn_sen.errors import InputError, checking
from lcn_sen.limits import MAX_SEED
from lcn_sen.missions.agendas import Agenda, Mission
from lcn_sen.missions.crew import Flight, choose_actions
from lcn_sen.missions.curiosity import Curiosity
from lcn_sen.missions.reading import read_missions
from lcn_sen.roles import Executor, Planner
from lcn_sen.tiles import VIEW, Bytes


class Agent:
    """One episode at a time. The planner and the executor may be local models or clients of servers."""

    def __init__(self, planner: Planner, executor: Executor) -> None:
        self._planner, self._executor = planner, executor
        self.reset()

    @classmethod
    def pretrained(cls, *, device: str = "cpu") -> Self:
        # Imported here, so that an agent over gRPC clients does without torch.
        from lcn_sen.lcn.planner import Lcn
        from lcn_sen.sen.executor import Sen

        return cls(Lcn.pretrained(device=device), Sen.pretrained(device=device))

    def reset(self, seed: int = 0) -> None:
        """Forget the episode. The same seed and observations give the same actions."""
        if not 0 <= seed <= MAX_SEED:
            raise InputError(f"seed: must be from 0 to {MAX_SEED}")
        self._seed, self._mission = seed, ""
        self._flight: Flight | None = None

    def act(self, observation: Mapping[str, Any]) -> int:
        """The next action, which the caller must take: the agent maps the level by its own actions.

        With no `mission` it explores. A mission other than the last one begins a new episode.
        """
        view, mission = _read(observation)
        if self._flight is None or mission != self._mission:
            self._flight, self._mission = Flight(self._agenda(mission), self._seed), mission
        self._flight.see(view)
        return int(choose_actions(self._planner, self._executor, [self._flight], view[np.newaxis])[0])

    @property
    def sentence(self) -> str:
        """The subgoal that the last action served."""
        return self._flight.attempts[-1].sentence if self._flight and self._flight.attempts else ""

    @property
    def finished(self) -> bool:
        """Whether the observations so far show the whole mission done. Asked for more, it begins again."""
        agenda = self._flight and self._flight.agenda
        return isinstance(agenda, Mission) and agenda.is_done

    def _agenda(self, mission: str) -> Agenda:
        if not mission.strip():
            return Curiosity()
        (agenda,) = read_missions(self._planner, [mission])
        if isinstance(agenda, InputError):
            raise agenda
        return agenda


def _read(observation: Mapping[str, Any]) -> tuple[Bytes, str]:
    if not isinstance(observation, Mapping) or "image" not in observation:
        raise InputError("observation: must be the dict that a level returns, with its `image`")
    image, mission = np.asarray(observation["image"]), observation.get("mission", "")
    if image.shape != (VIEW, VIEW, 3) or not np.issubdtype(image.dtype, np.integer):
        raise InputError(f"image: must be a level's own 7x7x3 integers, not {image.shape} of {image.dtype}")
    if not isinstance(mission, str):
        raise InputError(f"mission: must be text, not {type(mission).__name__}")
    with checking("image: "):
        return tiles.from_symbolic(image), mission
