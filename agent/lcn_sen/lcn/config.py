"""How each recipe builds and trains its LCN."""

from operator import not_
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from lcn_sen.paper.lcn.config import LcnConfig
from lcn_sen.training.weights import Card


class ReaderConfig(BaseModel, frozen=True, extra="forbid"):
    network: Literal["reader"] = "reader"
    word_size: int = Field(default=96, ge=4, le=256)
    spelling_buckets: int = Field(default=6000, ge=1, le=100_000)
    """How many vectors the groups of letters share."""
    width: int = Field(default=128, ge=8, le=1024)
    encoder: str | None = None
    """A frozen pretrained model, by its name or folder, which takes the place of word vectors."""
    encoder_revision: str | None = Field(default=None, pattern="^[0-9a-f]{40}$", exclude_if=not_)
    """The encoder's commit on the Hugging Face hub. A folder has none, and nor have older weights."""
    sure: float = Field(default=0.7, ge=0, le=1)
    """A reading with less confidence is refused."""

    corpus_sentences: int = Field(default=40_000, ge=100)
    """How many missions Word2Vec reads. The words that they repeat are the vocabulary.

    With an encoder, it is how many different missions there are.
    """
    episodes: int = Field(default=1_600_000, ge=1)
    """How many missions training reads."""
    batch: int = Field(default=96, ge=1)
    learning_rate: float = 7e-3


LCN_RECIPES: dict[str, LcnConfig | ReaderConfig] = {
    "default": ReaderConfig(),
    "paper": LcnConfig(network="paper", width=80, corpus_sentences=60_000, episodes=1_500_000),
}


def config_of(card: Card, path: Path) -> LcnConfig | ReaderConfig:
    if card.config.get("network") == "reader":
        return card.settings(ReaderConfig, path)
    return card.settings(LcnConfig, path)
