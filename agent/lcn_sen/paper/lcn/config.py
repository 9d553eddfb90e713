"""How the paper's LCN is built and trained."""

from typing import Literal

from pydantic import BaseModel, Field


class LcnConfig(BaseModel, frozen=True, extra="forbid"):
    """For the networks that value subgoals: the paper's, and the default of release 1."""

    network: Literal["branching", "paper"] = "paper"
    """Release 1's `branching` network can be loaded, but not trained."""
    word_size: int = Field(default=32, ge=4, le=256)
    width: int = Field(default=96, ge=8, le=1024)

    corpus_sentences: int = Field(default=100_000, ge=100)
    """How many sentences Word2Vec reads. Their words are the vocabulary."""
    episodes: int = Field(default=1_000_000, ge=1)
    envs: int = Field(default=192, ge=1)
    replay_capacity: int = Field(default=200_000, ge=1)
    batch: int = Field(default=288, ge=1)
    learning_rate: float = 3e-3
    exploration: float = 0.4
