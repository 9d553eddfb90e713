"""The weights that a cell of `curves` leaves for the cells that start from them."""

import json

import safetensors.torch
from torch import nn

from lcn_sen.errors import InputError

_FORMAT = "1"
_LENGTH_BYTES = 8


def weights_of(network: nn.Module) -> bytes:
    return safetensors.torch.save(network.cpu().state_dict(), {"format": _FORMAT})


def start_from(network: nn.Module, weights: bytes) -> None:
    """Load pretrained weights. A file that names no format has format 1."""
    tensors = safetensors.torch.load(weights)
    # The library reads metadata only from files.
    header = json.loads(weights[_LENGTH_BYTES:][: int.from_bytes(weights[:_LENGTH_BYTES], "little")])
    if (found := header.get("__metadata__", {}).get("format", _FORMAT)) != _FORMAT:
        raise InputError(f"its pretrained weights have format {found}, which this release cannot read")
    network.load_state_dict(tensors)
