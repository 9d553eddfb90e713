"""How each recipe builds and trains its SEN."""

from typing import Literal

from pydantic import BaseModel, Field

from lcn_sen.practice import Randomization, Skills
from lcn_sen.skills.abilities import UNDECLARED, Abilities

PIXEL_MEAN, PIXEL_SPREAD = 96, 48
CHANNELS, CHANNEL_SCALE = 8, 0.7
"""How many numbers the default network makes of each cell, and what it multiplies them by."""


class SenConfig(BaseModel, frozen=True, extra="forbid"):
    network: Literal["film", "paper"] = "film"
    width: int = Field(default=128, ge=8, le=1024)
    skills: Skills = "paper"
    randomization: Randomization = Randomization()
    strict: bool = True
    """Whether a mistake ends a training episode."""
    failure_penalty: float = 1.0
    """Phased in with each verb's success rate: penalized from the start, a policy learns to touch nothing."""
    retry_share: float = Field(default=0.25, ge=0, lt=1)
    """The share of episodes that replay a level failed lately."""

    algorithm: Literal["ppo", "a2c"] = "ppo"
    frames: int = Field(default=45_000_000, ge=1)
    envs: int = Field(default=512, ge=1)
    horizon: int = Field(default=16, ge=1)
    minibatches: int = Field(default=4, ge=1)
    learning_rate: float = 2e-3
    discount: float = 0.99
    gae_lambda: float = 0.9
    entropy_bonus: float = 0.02

    def sized_for(self, abilities: Abilities) -> Abilities:
        """A network for the paper's subgoals keeps the size that it was released with, whatever is added."""
        return UNDECLARED if self.skills == "paper" else abilities


SEN_RECIPES = {
    "default": SenConfig(skills="all", width=160, frames=110_000_000, envs=1024, discount=0.98),
    "paper": SenConfig(
        network="paper",
        failure_penalty=0.0,
        retry_share=0.0,
        algorithm="a2c",
        frames=30_000_000,
        envs=128,
        horizon=8,
        minibatches=1,
        learning_rate=1e-3,
        discount=0.9,
        gae_lambda=1.0,
        entropy_bonus=0.003,
    ),
}
