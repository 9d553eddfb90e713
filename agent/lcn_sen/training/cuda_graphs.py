"""CUDA graphs. These networks are so small that launching a kernel takes longer than running it."""

import gc
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any, Generic, NamedTuple, TypeVar, cast

import torch
from numpy.typing import ArrayLike
from torch import Tensor

Outputs = TypeVar("Outputs", bound=tuple[Tensor, ...] | None)

PLAIN_CALLS = 2
"""How many calls run before a graph is recorded. Libraries and optimizers set themselves up in these."""


_is_wanted = ContextVar("is_wanted", default=True)
_gpu_lock = threading.RLock()


def gpu_turn(device: str) -> AbstractContextManager[object]:
    """Lock the GPU. Torch allows one recording in a process, and no other GPU work beside it."""
    return _gpu_lock if device.startswith("cuda") else nullcontext()


@contextmanager
def without_graphs() -> Iterator[None]:
    """A `Graphed` made inside never records, so that the two ways can be compared."""
    token = _is_wanted.set(False)
    try:
        yield
    finally:
        _is_wanted.reset(token)


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Pause garbage collection, which could spoil a recording by destroying replaced weights' graphs."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _Recording(NamedTuple):
    graph: "torch.cuda.CUDAGraph"
    inputs: list[Tensor]
    outputs: Any


class Graphed(Generic[Outputs]):
    """Calls `function` with its inputs as tensors on `device`. A GPU replays a recording for each shape.

    So `function` must not read a tensor's value, and must change in place whatever outlives the call.
    """

    def __init__(self, function: Callable[..., Outputs], device: torch.device) -> None:
        self._function, self._device = function, device
        self._calls: dict[tuple[torch.Size, ...], int] = {}
        self._recordings: dict[tuple[torch.Size, ...], _Recording] = {}
        self._stream = torch.cuda.Stream(device) if device.type == "cuda" and _is_wanted.get() else None

    def __call__(self, *inputs: Tensor | ArrayLike) -> Outputs:
        tensors = [torch.as_tensor(given) for given in inputs]
        if self._stream is None:
            return self._function(*(tensor.to(self._device) for tensor in tensors))
        with gpu_turn(self._device.type):
            return self._call_on_gpu(tensors, self._stream)

    def _call_on_gpu(self, tensors: list[Tensor], stream: "torch.cuda.Stream") -> Outputs:
        shapes = tuple(tensor.shape for tensor in tensors)
        if shapes not in self._recordings:
            kept = [tensor.to(self._device, copy=True) for tensor in tensors]
            self._calls[shapes] = self._calls.get(shapes, 0) + 1
            if self._calls[shapes] <= PLAIN_CALLS:
                return self._call_plainly(kept, stream)
            graph = torch.cuda.CUDAGraph()
            with (
                _no_garbage_collection(),
                torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"),
            ):
                self._recordings[shapes] = _Recording(graph, kept, self._function(*kept))
        graph, kept, outputs = self._recordings[shapes]
        for place, tensor in zip(kept, tensors, strict=True):
            place.copy_(tensor, non_blocking=True)
        graph.replay()
        return cast(Outputs, outputs and tuple(output.clone() for output in outputs))

    def _call_plainly(self, inputs: list[Tensor], stream: "torch.cuda.Stream") -> Outputs:
        """Call with no graph, on the stream that will record: autograd remembers a weight's first stream."""
        torch.cuda.synchronize(self._device)
        with torch.cuda.stream(stream):
            outputs = self._function(*inputs)
        torch.cuda.synchronize(self._device)
        return outputs
