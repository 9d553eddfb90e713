"""Choosing where the networks run. Torch is imported only if it is needed, since that takes a second."""

import ctypes
import os
import sys
from typing import TYPE_CHECKING

from llvmlite.binding import get_host_cpu_features

from lcn_sen.errors import InputError

if TYPE_CHECKING:
    import torch

threads = 1
"""How many threads SEN's compiled step may use."""


def device_name(name: str) -> str:
    """`choose_device`, by name."""
    return "cpu" if name == "cpu" or (name == "auto" and not _has_cuda_driver()) else str(choose_device(name))


def choose_device(name: str) -> "torch.device":
    """`auto` takes a GPU if there is one. Asking for an absent GPU is an error."""
    import torch

    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("the device 'cuda' was asked for, but torch finds no GPU; use 'cpu' or 'auto'")
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda":
        # By default cuDNN rounds to TensorFloat-32, and its results differ from a CPU's.
        torch.backends.cudnn.allow_tf32 = False
    return torch.device(name)


def has_fast_bfloat16(device: "torch.device") -> bool:
    """Whether it is a CPU that multiplies bfloat16 natively, and so several times faster than float32."""
    return device.type == "cpu" and any(map(get_host_cpu_features().get, ("avx512bf16", "amx-bf16")))


def set_threads(count: int | None) -> None:
    """Processes that share a machine slow one another badly if each takes every core."""
    global threads
    if count is not None:
        threads = count
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(count)
        else:
            os.environ["OMP_NUM_THREADS"] = str(count)


def _has_cuda_driver() -> bool:
    try:
        return bool(ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1"))
    except OSError:
        return False
