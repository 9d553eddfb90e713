"""A learned vector for any subgoal: the sum of one vector for each of its slots."""

import torch
from torch import Tensor, nn

from lcn_sen.vocabulary import SLOT_SIZES


class SubgoalEmbedding(nn.Module):
    offsets: Tensor
    place_values: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        sizes = torch.tensor(SLOT_SIZES)
        self.register_buffer("offsets", sizes.cumsum(0) - sizes, persistent=False)
        self.register_buffer("place_values", sizes.cumprod(0) // sizes, persistent=False)
        self.vectors = nn.Parameter(0.4 * torch.randn(sum(SLOT_SIZES), size))

    def forward(self, subgoals: Tensor) -> Tensor:
        """Embed `[n, 7]` encoded subgoals. An empty slot adds nothing."""
        vectors = nn.functional.embedding(subgoals + self.offsets, self.vectors)
        return (vectors * (subgoals > 0).unsqueeze(2)).sum(1)

    def distinct(self, subgoals: Tensor) -> tuple[Tensor, Tensor]:
        """The different subgoals of a batch, and which of them each row has."""
        # Far faster than `unique(dim=0)`.
        numbers, which = (subgoals * self.place_values).sum(1).unique(return_inverse=True)
        return subgoals.new_empty(len(numbers), subgoals.shape[1]).index_copy_(0, which, subgoals), which
