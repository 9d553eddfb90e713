"""The layers of the `paper` recipe's SEN, which here also get the room's counts and perhaps a sentence."""

from typing import cast

import torch
from torch import Tensor, nn

from lcn_sen.language.words import words_of
from lcn_sen.observation.tiles import VIEW, atlas
from lcn_sen.sen import fused_gradients, whole_view
from lcn_sen.sen.networks import TileConvolution, recur
from lcn_sen.vocabulary import OBJECTS
from lcn_sen_experiments.reproduction.baselines.arenas import SENTENCES

WIDTH, CONTEXT, CHANNELS = 128, 32, 16


def _dense(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.kaiming_normal_(layer.weight)
    return layer


def look_up(table: Tensor, rows: Tensor) -> Tensor:
    if table.requires_grad and not fused_gradients.suits(table):
        # On a GPU, the gradient of a look-up is a sort, which takes longer than this product.
        return nn.functional.one_hot(rows.long(), len(table)).float() @ table
    return fused_gradients.look_up(table, rows.long())


class Eyes(nn.Module):
    """Three convolutions over the view, joined with the counts."""

    def __init__(self) -> None:
        super().__init__()
        self.tiles = TileConvolution(32, atlas())
        self.per_tile = nn.Sequential(nn.ReLU(), _dense(32, CHANNELS), nn.ReLU())
        self.whole_view = _dense(VIEW * VIEW * CHANNELS, WIDTH)
        self.counts = nn.Linear(len(OBJECTS), WIDTH, bias=False)

    def table(self) -> Tensor:
        """Return the features of every tile, for `forward`. They are valid until the weights change."""
        # In float32, since the gradient of a look-up sums over thousands of cells.
        channels: Tensor = self.per_tile(self.tiles.table()).float()
        return (
            whole_view.tabulate(channels, self.whole_view.weight)
            if fused_gradients.suits(channels)
            else channels
        )

    def forward(self, table: Tensor, views: Tensor, counts: Tensor) -> Tensor:
        if not fused_gradients.suits(table):
            return torch.relu(
                self.whole_view(look_up(table, views).flatten(-3)) + self.counts(counts.float())
            )
        seen = whole_view.sums(table, views.flatten(0, -3)).unflatten(0, views.shape[:-2])
        return torch.relu_(
            seen + nn.functional.linear(counts.float(), self.counts.weight, self.whole_view.bias)
        )


class Reader(nn.Module):
    """Word vectors and an LSTM, as in LCN. Unless it is `told` its sentence, it reads zeros."""

    _words: Tensor

    def __init__(self, told: bool) -> None:
        super().__init__()
        sentences = [words_of(sentence) for sentence in SENTENCES]
        vocabulary = sorted({word for words in sentences for word in words})
        numbered = [torch.tensor([1 + vocabulary.index(word) for word in words]) for words in sentences]
        padded = nn.utils.rnn.pad_sequence(numbered, batch_first=True, padding_side="left")
        self.register_buffer("_words", padded, persistent=False)
        self._told = told
        self.vectors = nn.Embedding(1 + len(vocabulary), CONTEXT, padding_idx=0)
        self.lstm = nn.LSTM(CONTEXT, CONTEXT, batch_first=True)
        # An LSTM's first outputs are small. This gives them the scale of SEN's subgoal vectors.
        self.norm = nn.BatchNorm1d(CONTEXT, affine=False, track_running_stats=False)

    def forward(self) -> Tensor:
        """A vector for each of `SENTENCES`."""
        if not self._told:
            return torch.zeros(len(SENTENCES), CONTEXT, device=self._words.device)
        with torch.autocast("cpu", enabled=False):
            return cast(Tensor, self.norm(self.lstm(self.vectors(self._words))[0][:, -1]))


class Head(nn.Module):
    """Three dense layers over the features and a context, which stands for a sentence or a goal."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.features, self.context = _dense(WIDTH, WIDTH), nn.Linear(CONTEXT, WIDTH, bias=False)
        self.middle, self.last = _dense(WIDTH, WIDTH), nn.Linear(WIDTH, outputs)
        with torch.no_grad():
            self.last.weight *= 0.1
            self.last.bias.zero_()

    def forward(self, features: Tensor, context: Tensor) -> Tensor:
        hidden = self.middle((self.features(features) + self.context(context)).relu_()).relu_()
        # Advantages are small differences of values, too fine for bfloat16.
        with torch.autocast("cpu", enabled=False):
            return cast(Tensor, self.last(hidden.float()))


class Recurrent(nn.Module):
    """Eyes, an LSTM and a head. Its memory is `[2, rows, WIDTH]`."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.eyes, self.lstm, self.head = Eyes(), nn.LSTMCell(WIDTH, WIDTH), Head(outputs)
        nn.init.kaiming_normal_(self.lstm.weight_ih)

    def remember(self, features: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        return cast(tuple[Tensor, Tensor], self.lstm(features, tuple(memory)))

    def unroll(self, views: Tensor, counts: Tensor, memory: Tensor, continues: Tensor) -> Tensor:
        """The LSTM's outputs over `[time, rows, ...]` inputs. It forgets where `continues` is false."""
        lstm, seen = self.lstm, self.eyes(self.eyes.table(), views, counts)
        gates = nn.functional.linear(
            seen, _in_sen_order(lstm.weight_ih), _in_sen_order(lstm.bias_ih + lstm.bias_hh)
        )
        return recur(gates, _in_sen_order(lstm.weight_hh), torch.cat(tuple(memory), dim=1), continues)[0]


def _in_sen_order(weights: Tensor) -> Tensor:
    """SEN's LSTM orders its gates differently from torch's, and takes tanh(x) as 2 sigmoid(2x) - 1."""
    input_gate, forget_gate, candidate, output_gate = weights.chunk(4)
    return torch.cat([input_gate, forget_gate, output_gate, 2 * candidate])
