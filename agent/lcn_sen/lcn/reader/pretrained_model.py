"""Loads an encoder from a folder or from the Hugging Face hub. Neither code nor a pickle is taken from it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache, partial
from math import ceil
from pathlib import Path
from typing import Any, TypeVar

import torch

from lcn_sen.errors import InputError

Fetched = TypeVar("Fetched")

DEPTH = 0.75
"""The share of layers that is kept. The later ones blur each word with the rest of its sentence."""
PINNED = {
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
}
"""The commit on the hub that the shipped multilingual weights go with."""


def revision_of(name: str) -> str | None:
    """The commit to use of a model on the hub: the pinned one, the one downloaded before, or the latest.

    A folder has none.
    """
    return None if Path(name).is_dir() else PINNED.get(name) or _fetch(name, partial(_commit_of, name))


@lru_cache(maxsize=1)
def pretrained_model(name: str, revision: str | None = None) -> tuple[Any, Any]:
    """An encoder's tokenizer and network. `revision` is a commit on the hub."""
    # Always by commit: asked for a branch with no safetensors weights, transformers has the hub convert it.
    return _fetch(name, partial(_load, name, revision or revision_of(name)))


def _fetch(name: str, fetch: Callable[[bool], Fetched]) -> Fetched:
    """`fetch` is told whether to keep to local files. Whatever goes wrong is raised as `InputError`."""
    with _quiet_transformers(name):
        if Path(name).is_dir():
            fault = f"the encoder's folder {name!r} holds no model with a tokenizer and safetensors weights"
        elif Path(name).is_absolute() or name.startswith((".", "~")):
            raise InputError(f"the encoder {name!r} is missing: there is no such folder")
        else:
            fault = f"the encoder {name!r} is no folder, and cannot be had from the Hugging Face hub"
            # Once it has been downloaded, the hub is not asked again.
            with suppress(Exception):
                return fetch(True)
        try:
            return fetch(False)
        except Exception as error:  # Each damaged file has a kind of error of its own.
            cause = str(error).strip().partition("\n")[0][:300]
            raise InputError(f"{fault}: {cause}") from None


@contextmanager
def _quiet_transformers(name: str) -> Iterator[None]:
    """Within the block, transformers draws no progress bar and does not list the layers that are left out."""
    try:
        from transformers.utils import logging
    except ImportError:
        raise InputError(
            f"the encoder {name!r} needs the package transformers; install it with pip install '.[encoder]'"
        ) from None
    with ExitStack() as undo:
        undo.callback(logging.set_verbosity, logging.get_verbosity())
        logging.set_verbosity_error()  # type: ignore[no-untyped-call]
        hook = logging.set_tqdm_hook(lambda bar, args, settings: bar(*args, **settings | {"disable": True}))
        undo.callback(logging.set_tqdm_hook, hook)
        yield


def _commit_of(name: str, local_files_only: bool) -> str:
    from huggingface_hub import hf_hub_download

    # The cache keeps each commit's files in a folder of its name.
    return Path(hf_hub_download(name, "config.json", local_files_only=local_files_only)).parent.name


def _load(name: str, revision: str | None, local_files_only: bool) -> tuple[Any, Any]:
    from transformers import AutoConfig, AutoModel, AutoTokenizer

    source: dict[str, Any] = {
        "trust_remote_code": False,
        "revision": revision,
        "local_files_only": local_files_only,
    }
    config = AutoConfig.from_pretrained(name, **source)
    config.num_hidden_layers = ceil(DEPTH * config.num_hidden_layers)
    # A model's settings could name a pickle as its weights, or code from the hub as its attention.
    config.transformers_weights = "model.safetensors"
    model, report = AutoModel.from_pretrained(
        name,
        config=config,
        attn_implementation="eager",
        use_safetensors=True,
        dtype=torch.float32,
        output_loading_info=True,
        **source,
    )
    # Transformers makes up weights and a tokenizer that are missing.
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise ValueError(f"its weights lack {missing[0]}")
    tokenizer = AutoTokenizer.from_pretrained(name, **source)
    if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise ValueError("it has no tokenizer.json")
    if config.is_encoder_decoder or tokenizer.pad_token is None:
        raise ValueError("it is not an encoder of BERT's kind")
    return tokenizer, model.eval()
