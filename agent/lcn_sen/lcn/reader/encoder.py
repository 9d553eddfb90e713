"""A frozen pretrained encoder in place of word vectors. Only a layer on top of it is trained and stored."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor, nn

from lcn_sen.errors import InputError
from lcn_sen.language.words import normalized
from lcn_sen.lcn.reader.pretrained_model import pretrained_model
from lcn_sen.lcn.tokens import FLAGS, IDEOGRAPHS, MARKS, split
from lcn_sen.runtime.layers import Floats

WINDOW = 64
"""A longer mission is encoded so many tokens at a time, so that time grows no faster than its length."""
_MOST_PIECES = 256
_PROBE = ["open", "the", "red", "door"]
_UNSPACED = re.compile(f"[{IDEOGRAPHS}]+")


class Encoder(nn.Module):
    def __init__(self, name: str, size: int, revision: str | None = None, reads_names: bool = False) -> None:
        super().__init__()
        self.name, self.size = name, size
        # In a tuple, so that the frozen weights are not among this module's.
        self._frozen = pretrained_model(name, revision)
        self.probe: Tensor
        self.register_buffer("probe", self.encode([_PROBE])[0])
        self.project = nn.Linear(self.probe.shape[1], size)
        self.edge = nn.Parameter(torch.randn(size))
        self.flags = nn.Parameter(torch.randn(len(FLAGS) * size)) if reads_names else None

    def check(self, probe: Floats | None) -> None:
        """Refuse weights trained on another encoder. They store their encoder's vectors of a few words."""
        if probe is None or probe.shape != self.probe.shape or not np.allclose(probe, self.probe, atol=0.01):
            raise InputError(
                f"the encoder {self.name!r} is not the one that these weights were trained on; "
                "restore that one, or train them again with `lcn-sen train lcn --encoder`"
            )

    def tokens_of(self, mission: str) -> list[str]:
        """Split a mission, keeping capitals for German. Unspaced scripts split into the encoder's pieces."""
        text = normalized(mission)
        tokens = split(text.casefold() if text.isupper() else text)
        text, starts = _written(tokens)
        spans = self._frozen[0](text, return_offsets_mapping=True, verbose=False)["offset_mapping"]
        inner = {at for start, end in spans for at in range(start + 1, end)}
        words: list[str] = []
        for token, start in zip(tokens, starts, strict=True):
            if start in inner and words and _UNSPACED.fullmatch(words[-1] + token):
                token = words.pop() + token
            words.append(token)
        return words

    def forward(self, missions: Sequence[Sequence[str]]) -> Tensor:
        encoded = nn.utils.rnn.pad_sequence(self.encode(missions), batch_first=True)
        return self.projected(encoded, missions)

    def projected(self, encoded: Tensor, missions: Sequence[Sequence[str]]) -> Tensor:
        """From `[missions, tokens, features]` to the LSTM's input, with an edge before and after each."""
        device, lengths = self.edge.device, list(map(len, missions))
        # Encoders differ in scale.
        vectors = self.project(encoded.to(device) / (2 * self.probe.std()))
        if self.flags is not None:
            bits = [
                torch.tensor([[flag in token for flag in FLAGS] for token in tokens]) for tokens in missions
            ]
            padded = nn.utils.rnn.pad_sequence(bits, batch_first=True).to(vectors)
            vectors = vectors + padded @ self.flags.view(len(FLAGS), -1)
        vectors = nn.functional.pad(vectors, (0, 0, 1, 1))
        places = torch.arange(vectors.shape[1], device=device)
        is_edge = (places == 0) | (places > torch.tensor(lengths, device=device).unsqueeze(1))
        return torch.where(is_edge.unsqueeze(2), self.edge, vectors)

    @torch.no_grad()
    def encode(self, missions: Sequence[Sequence[str]]) -> list[Tensor]:
        """For each token, the mean of its pieces' states in the last two layers. This runs on the CPU."""
        tokenizer, model = self._frozen
        windows = [
            tokens[start : start + WINDOW] for tokens in missions for start in range(0, len(tokens), WINDOW)
        ]
        texts, starts = zip(*map(_written, windows), strict=True)
        pieces = tokenizer(
            list(texts),
            padding=True,
            truncation=True,
            max_length=min(_MOST_PIECES, model.config.max_position_embeddings - 2),
            return_offsets_mapping=True,
            return_tensors="pt",
        )
        spans = pieces.pop("offset_mapping").tolist()
        states = torch.stack(model(**pieces, output_hidden_states=True).hidden_states[-2:]).mean(0)
        vectors = []
        for own, row, begins in zip(states, spans, starts, strict=True):
            owners = [bisect_right(begins, end - 1) - 1 if end > start else -1 for start, end in row]
            shares = (torch.tensor(owners) == torch.arange(len(begins)).unsqueeze(1)).float()
            means = (nn.functional.normalize(shares, p=1) @ own).float()
            # What all words share is partly the sentence's meaning, and partly only its language.
            vectors.append(means - means.mean(0) / 2)
        return list(torch.cat(vectors).split(list(map(len, missions))))


def _written(tokens: Sequence[str]) -> tuple[str, list[int]]:
    """Join tokens into text. Return it, and where each token starts."""
    spaced = [
        token.replace("\n", ".").lstrip(FLAGS)
        + " " * (following not in MARKS and not _UNSPACED.fullmatch(token + following))
        for token, following in zip(tokens, [*tokens[1:], "."], strict=False)
    ]
    return "".join(spaced), [0, *accumulate(map(len, spaced))][:-1]
