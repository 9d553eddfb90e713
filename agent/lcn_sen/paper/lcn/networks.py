"""The paper's LCN and release 1's: for each choice, the chance that it carries out the sentence."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lcn_sen.language.words import words_of
from lcn_sen.limits import MAX_WORDS
from lcn_sen.paper.lcn.config import LcnConfig
from lcn_sen.practice import Skills
from lcn_sen.skills.abilities import PAPER, UNDECLARED, Abilities
from lcn_sen.vocabulary import COLORS, OBJECTS, PAPER_SUBGOALS

GROUP_SIZE = 96


class LcnNetwork(nn.Module, ABC):
    """Word vectors and an LSTM, whose reading of the sentence is joined with the room's counts."""

    skills: Skills
    abilities: Abilities
    options: int

    def __init__(self, config: LcnConfig, vocabulary: Sequence[str]) -> None:
        super().__init__()
        self.word_numbers = {word: number for number, word in enumerate(vocabulary, start=1)}
        self.words = nn.Embedding(len(vocabulary) + 1, config.word_size, padding_idx=0)
        self.lstm = nn.LSTM(config.word_size, config.width, batch_first=True)

    def number(self, sentences: Sequence[str]) -> NDArray[np.int16]:
        """`[sentences, MAX_WORDS]` word numbers, padded with 0. Unknown words are left out."""
        numbers = np.zeros((len(sentences), MAX_WORDS), np.int16)
        for row, sentence in zip(numbers, sentences, strict=True):
            known = [self.word_numbers[word] for word in words_of(sentence) if word in self.word_numbers]
            row[: len(known)] = known[:MAX_WORDS]
        return numbers

    def forward(self, words: Tensor, counts: Tensor) -> Tensor:
        """`[n, options]` scores, which `values` turns into chances."""
        lengths = (words > 0).sum(1).clamp(min=1)
        order, scores = lengths.argsort(stable=True), []
        # Sentences of like length go together, which spares the LSTM most of the padding.
        for rows in order.split(GROUP_SIZE):
            states, _ = self.lstm(self.words(words[rows, : int(lengths[rows[-1]])].long()))
            scores.append(self.score(states, lengths[rows], counts[rows].float()))
        return torch.cat(scores)[order.argsort()]

    @abstractmethod
    def score(self, states: Tensor, lengths: Tensor, counts: Tensor) -> Tensor: ...

    @abstractmethod
    def values(self, scores: Tensor) -> Tensor: ...


class BranchingNetwork(LcnNetwork):
    """Release 1's default LCN, which scores each part of a subgoal.

    A thing scores as the least of its kind, its color and its presence, so the network also works in rooms
    fuller than any it trained in.
    """

    skills = "all"

    def __init__(self, config: LcnConfig, vocabulary: Sequence[str], abilities: Abilities) -> None:
        super().__init__(config, vocabulary)
        self.abilities, qualifiers = abilities, 1 + len(abilities.qualifiers)
        self.part_sizes = len(abilities.verbs), len(abilities.things), qualifiers, len(OBJECTS), qualifiers
        """Its output holds the verbs, the targets and their qualifiers, then the anchors and theirs."""
        self.options = sum(self.part_sizes)
        trait_sizes = 2 * (len(abilities.kinds), len(COLORS), qualifiers)
        width = config.width
        self.verbs = nn.Sequential(
            nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, len(abilities.verbs))
        )
        # Each trait attends to its own words, which keeps the colors of two objects apart.
        self.attention = nn.Linear(width, len(trait_sizes))
        self.traits = nn.ModuleList(nn.Linear(width, size) for size in trait_sizes)
        self.presence = nn.Parameter(torch.zeros(2))

    def score(self, states: Tensor, lengths: Tensor, counts: Tensor) -> Tensor:
        is_padding = (torch.arange(states.shape[1], device=states.device) >= lengths.unsqueeze(1)).unsqueeze(
            2
        )
        strongest = states.masked_fill(is_padding, -1).max(1).values
        verbs = self.verbs(torch.cat([strongest, _last(states, lengths)], dim=1))
        shares = (3 * self.attention(states)).masked_fill(is_padding, -torch.inf).softmax(1).mT
        # Over one word `@` is an outer product, for which torch on CUDA needs Triton and a C compiler.
        attended = shares @ states if states.shape[1] > 1 else shares * states
        mentions = [
            3 * trait(summary) for trait, summary in zip(self.traits, attended.unbind(1), strict=True)
        ]
        # Scaled so that these two numbers keep pace with the layers.
        presence = 10 * self.presence[counts[:, : len(self.abilities.things)].clamp(max=1).long()]
        targets, anchors = (
            -torch.logaddexp(-_lesser(kinds.unsqueeze(2), colors.unsqueeze(1)).flatten(1), -presence)
            for kinds, colors in (mentions[:2], mentions[3:5])
        )
        return torch.cat([verbs, targets, mentions[2], anchors[:, : len(OBJECTS)], mentions[5]], dim=1)

    def values(self, scores: Tensor) -> Tensor:
        return scores.sigmoid()


class PaperNetwork(LcnNetwork):
    """The LSTM's last state and a dense layer over the counts, joined, then dense layers."""

    skills = "paper"
    abilities = PAPER
    options = len(PAPER_SUBGOALS)

    def __init__(self, config: LcnConfig, vocabulary: Sequence[str]) -> None:
        super().__init__(config, vocabulary)
        width = config.width
        self.room = nn.Sequential(nn.Linear(len(OBJECTS), width), nn.ReLU())
        self.head = nn.Sequential(
            nn.Linear(2 * width, 2 * width), nn.ReLU(), nn.Linear(2 * width, len(PAPER_SUBGOALS))
        )

    def score(self, states: Tensor, lengths: Tensor, counts: Tensor) -> Tensor:
        scores: Tensor = self.head(
            torch.cat([_last(states, lengths), self.room(counts[:, : len(OBJECTS)])], dim=1)
        )
        return scores

    def values(self, scores: Tensor) -> Tensor:
        return scores


def _lesser(first: Tensor, second: Tensor) -> Tensor:
    """The minimum plus a little of the maximum, which gave the greater score a gradient in training."""
    return torch.minimum(first, second) + 0.2 * torch.maximum(first, second)


def _last(states: Tensor, lengths: Tensor) -> Tensor:
    return states[torch.arange(len(states), device=states.device), lengths - 1]


def build_network(
    config: LcnConfig, vocabulary: Sequence[str], abilities: Abilities = UNDECLARED
) -> LcnNetwork:
    if config.network == "paper":
        return PaperNetwork(config, vocabulary)
    return BranchingNetwork(config, vocabulary, abilities)
