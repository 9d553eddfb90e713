"""Plays a MiniGrid or BabyAI level from its observations alone.

>>> agent = Agent.pretrained()
>>> agent.reset()
>>> action = agent.act(obs)
>>> agent.instruct("put it next to the box")
>>> agent.end(obs, reward)

`VectorAgent` plays all the levels of a Gymnasium vector environment at once. Each row is an agent of its own.

>>> agents, starts = VectorAgent.pretrained(envs.num_envs), None
>>> actions = agents.act(observations, starts=starts)
"""

from typing import Self

from lcn_sen.interface.base_agent import BaseAgent
from lcn_sen.interface.base_vector_agent import BaseVectorAgent, checked_count
from lcn_sen.interface.local_rows import LocalRows
from lcn_sen.lcn.adapter import with_read
from lcn_sen.roles import Executor, Planner, ReadingPlanner


class Agent(BaseAgent):
    """The planner and the executor may be local models or clients of servers. A deep copy shares them."""

    def __init__(self, planner: Planner, executor: Executor) -> None:
        self._local = LocalRows(with_read(planner), executor, 1, raises_refusals=True)
        super().__init__(self._local)

    @classmethod
    def pretrained(cls, *, device: str = "cpu") -> Self:
        return cls(*pretrained_roles(device))

    def use(self, planner: Planner, executor: Executor) -> None:
        """Play with this planner and executor from the next episode on."""
        self._local.use(with_read(planner), executor)


class VectorAgent(BaseVectorAgent):
    """The planner and the executor may be local models or clients of servers. A deep copy shares them."""

    def __init__(self, planner: Planner, executor: Executor, num_envs: int) -> None:
        super().__init__(
            LocalRows(with_read(planner), executor, checked_count(num_envs), raises_refusals=False)
        )

    @classmethod
    def pretrained(cls, num_envs: int, *, device: str = "cpu") -> Self:
        return cls(*pretrained_roles(device), num_envs)


def pretrained_roles(device: str) -> tuple[ReadingPlanner, Executor]:
    # Imported here, so that an agent over gRPC clients does without torch.
    from lcn_sen.lcn.planner import Lcn
    from lcn_sen.sen.executor import Sen

    return Lcn.pretrained(device=device), Sen.pretrained(device=device)
