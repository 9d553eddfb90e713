"""One step of any SEN network, as it was trained."""

import threading

import numpy as np
import torch
from torch import Tensor

from lcn_sen.observation.tiles import Bytes
from lcn_sen.runtime.layers import Floats
from lcn_sen.sen.networks import SenNetwork
from lcn_sen.training.cuda_graphs import Graphed


class TorchStep:
    """A `lcn_sen.sen.cpu_inference.Step` that also takes pixels, and runs on a GPU."""

    def __init__(self, network: SenNetwork, device: torch.device) -> None:
        self._network, self._is_padded = network, device.type == "cuda"
        self._graphed, self._one_at_a_time = Graphed(self._forward, device), threading.Lock()

    @torch.no_grad()
    def __call__(self, views: Bytes, subgoals: Bytes, situations: Bytes, memory: Floats) -> Floats:
        count, memory = len(views), memory[:, : 2 * self._network.width]
        # A CUDA graph has one size, so batches are filled up to a power of two.
        rows = np.arange(1 << (count - 1).bit_length() if self._is_padded else count) % count
        with self._one_at_a_time:
            (outputs,) = self._graphed(views[rows], subgoals[rows], situations[rows], memory[rows])
            numbers = outputs[:count].cpu().numpy()
        memory[:] = numbers[:, : memory.shape[1]]
        return numbers[:, memory.shape[1] :].copy()

    def _forward(self, views: Tensor, subgoals: Tensor, situations: Tensor, memory: Tensor) -> tuple[Tensor]:
        continues = memory.new_ones(1, len(memory))
        logits, values, memory = self._network(
            views[None], subgoals[None], situations[None], memory, continues
        )
        return (torch.cat([memory, logits[0], values.T], dim=1),)
