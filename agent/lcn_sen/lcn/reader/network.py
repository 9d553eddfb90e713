"""A bidirectional LSTM over a mission's words, with a layer for their tags and one for their links."""

from collections.abc import Mapping, Sequence
from itertools import accumulate

import torch
from torch import Tensor, nn

from lcn_sen.lcn.config import ReaderConfig
from lcn_sen.lcn.reader.cpu_inference import GAP, NO_LINK, REACH
from lcn_sen.lcn.reader.encoder import Encoder
from lcn_sen.lcn.reader.spelling import EDGE, FIRST_WORD_ROW, Spelling
from lcn_sen.lcn.tags import LINKS, reads_names, tagset_for
from lcn_sen.skills import Abilities


class WordVectors(nn.Module):
    def __init__(self, vocabulary: Sequence[str], buckets: int, size: int) -> None:
        super().__init__()
        self.spelling, self.size = Spelling(vocabulary, buckets), size
        self.table = nn.EmbeddingBag(self.spelling.first_bucket + buckets, size, mode="sum")
        self.table.weight.data *= 0.3

    def forward(self, missions: Sequence[Sequence[str]]) -> Tensor:
        """`[missions, tokens, size]`, with one token before each mission, and one or more after it."""
        length = max(map(len, missions)) + 1
        padded = [token for tokens in missions for token in (EDGE, *tokens, *[EDGE] * (length - len(tokens)))]
        numbers, starts, rows, weights = (
            torch.tensor(part, device=self.table.weight.device) for part in self.spelling.bags(padded)
        )
        return nn.functional.embedding(numbers.view(len(missions), -1), self.table(rows, starts, weights))

    def set_vectors(self, vectors: Mapping[str, Tensor]) -> None:
        for word, vector in vectors.items():
            self.table.weight.data[self.spelling.rows[word]] = vector / 2

    def start_from(self, other: "WordVectors") -> None:
        ours, theirs = self.table.weight.data, other.table.weight.data
        rows, their_rows = self.spelling.rows, other.spelling.rows
        shared = [word for word in rows if word in their_rows]
        ours[[rows[word] for word in shared]] = theirs[[their_rows[word] for word in shared]]
        ours[:FIRST_WORD_ROW] = theirs[:FIRST_WORD_ROW]
        ours[self.spelling.first_bucket :] = theirs[other.spelling.first_bucket :]


class ReaderNetwork(nn.Module):
    def __init__(self, config: ReaderConfig, vocabulary: Sequence[str], abilities: Abilities) -> None:
        super().__init__()
        self.config, self.abilities, self.tagset = config, abilities, tagset_for(abilities)
        self.vocabulary = tuple(vocabulary)
        self.words: WordVectors | Encoder = (
            Encoder(config.encoder, config.word_size, config.encoder_revision, reads_names(abilities))
            if config.encoder
            else WordVectors(vocabulary, config.spelling_buckets, config.word_size)
        )
        width, sizes = config.width, [len(values) for values in self.tagset.values()]
        self.lstm = nn.LSTM(self.words.size, width, num_layers=2, batch_first=True, bidirectional=True)
        self.hidden = nn.Linear(2 * width, 2 * width)
        self.tags = nn.Linear(2 * width, sum(sizes))
        self.ends = nn.Linear(2 * width, 2 * width + len(LINKS))
        self.ranks, self.gaps = nn.Embedding(NO_LINK, width), nn.Embedding(2 * GAP + 1, width)
        self.links = nn.Linear(width, len(LINKS))
        for table in (self.ranks, self.gaps):
            table.weight.data *= 0.1
        # Every tag gets as many scores as the one with most values, so that one softmax serves all.
        values = torch.arange(max(sizes))
        self._is_spare: Tensor
        self._columns: Tensor
        self.register_buffer("_is_spare", values >= torch.tensor(sizes).unsqueeze(1), persistent=False)
        columns = torch.tensor([0, *accumulate(sizes[:-1])]).unsqueeze(1) + values
        self.register_buffer("_columns", columns.masked_fill(self._is_spare, 0).flatten(), persistent=False)

    def forward(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """From word vectors, return each token's state and its scores for every value of every tag."""
        states, _ = self.lstm(vectors)
        return states.float(), self.tags(self.hidden(states).relu()).float()

    def by_tag(self, scores: Tensor, count: int | None = None) -> Tensor:
        """`[tokens, tags, values]`, for the first `count` tags."""
        is_spare = self._is_spare[:count]
        scores = scores.index_select(1, self._columns[: is_spare.numel()])
        return scores.view(-1, *is_spare.shape).masked_fill(is_spare, -torch.inf)

    def link_scores(self, states: Tensor, missions: Tensor, places: Tensor) -> Tensor:
        """`[tagged words, links, choices]`. Each word comes with its mission's number and its place."""
        width, count = self.config.width, len(states)
        sources, targets, no_link = self.ends(states).split([width, width, len(LINKS)], 1)
        others = torch.arange(count, device=states.device).unsqueeze(1) + torch.arange(
            -REACH, REACH + 1, device=states.device
        )
        is_there = (
            (others >= 0) & (others < count) & (missions[others.clamp(0, count - 1)] == missions.unsqueeze(1))
        )
        own, ranks = is_there.nonzero(as_tuple=True)
        other = own + ranks - REACH
        gaps = (places[other] - places[own]).clamp(-GAP, GAP) + GAP
        pairs = (
            sources.index_select(0, own)
            + targets.index_select(0, other)
            + self.ranks(ranks)
            + self.gaps(gaps)
        )
        scores = torch.full((count, NO_LINK + 1, len(LINKS)), -torch.inf, device=states.device)
        scores[own, ranks], scores[:, NO_LINK] = self.links(pairs.relu()), no_link
        return scores.mT

    def start_from(self, other: "ReaderNetwork") -> None:
        """Copy the other's weights. Words and values of tags that it lacks keep their random ones."""
        if isinstance(self.words, WordVectors) and isinstance(other.words, WordVectors):
            self.words.start_from(other.words)
        else:
            self.words.load_state_dict(other.words.state_dict(), strict=False)
        for name in ("lstm", "hidden", "ends", "ranks", "gaps", "links"):
            self.get_submodule(name).load_state_dict(other.get_submodule(name).state_dict())
        ours, theirs = (
            [(name, value) for name, values in network.tagset.items() for value in values]
            for network in (self, other)
        )
        for row, tag in enumerate(ours):
            if tag in theirs:
                self.tags.weight.data[row] = other.tags.weight.data[theirs.index(tag)]
                self.tags.bias.data[row] = other.tags.bias.data[theirs.index(tag)]
