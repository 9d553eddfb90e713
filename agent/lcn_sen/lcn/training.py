"""Sets up a run of `lcn-sen train lcn`: a new one, one from earlier weights, or a resumed one."""

from pathlib import Path

import torch

from lcn_sen.errors import InputError
from lcn_sen.lcn.config import LCN_RECIPES, ReaderConfig, config_of
from lcn_sen.lcn.planner import Lcn
from lcn_sen.lcn.reader.encoder_learner import EncoderLearner
from lcn_sen.lcn.reader.learner import ReaderLearner
from lcn_sen.lcn.reader.network import ReaderNetwork
from lcn_sen.lcn.reader.pretrained_model import revision_of
from lcn_sen.paper.lcn.learner import LcnLearner
from lcn_sen.practice import PracticeFactory
from lcn_sen.skills.abilities import READABLE
from lcn_sen.training.weights import Card, read_weights

FINE_TUNING = {"episodes": 50_000, "corpus_sentences": 10_000, "batch": 64, "learning_rate": 2e-3}
ON_AN_ENCODER = {
    "episodes": 450_000,
    "corpus_sentences": 54_000,
    "batch": 64,
    "width": 96,
    "word_size": 128,
    "sure": 0.4,
}


def learner_for(
    recipe: str,
    practice: PracticeFactory,
    seed: int,
    device: torch.device,
    *,
    episodes: int | None = None,
    encoder: str | None = None,
    source: Path | None = None,
    checkpoint: Path | None = None,
) -> ReaderLearner | LcnLearner:
    """Build the learner. A resumed run keeps its checkpoint's settings, verbs and vocabulary."""
    config, abilities, vocabulary = LCN_RECIPES[recipe], READABLE, tuple[str, ...]()
    first = _reader_in(source) if source else None
    if encoder:
        if first or not isinstance(config, ReaderConfig):
            raise InputError(
                "--encoder goes neither with --from, whose weights name their own, nor with --recipe paper"
            )
        # The card names a folder wherever the weights are used from.
        name = str(Path(encoder).resolve()) if Path(encoder).is_dir() else encoder
        config = config.model_copy(update=ON_AN_ENCODER | {"encoder": name})
    if first:
        # On an encoder the corpus is all the missions that training will see, so it stays large.
        corpus = {"corpus_sentences": ON_AN_ENCODER["corpus_sentences"]} if first.config.encoder else {}
        config = first.config.model_copy(update=FINE_TUNING | corpus)
    if isinstance(config, ReaderConfig) and config.encoder and not config.encoder_revision:
        config = config.model_copy(update={"encoder_revision": revision_of(config.encoder)})
    if checkpoint and (card := _trainable_card(checkpoint)).recipe == recipe:
        saved, abilities, vocabulary = (
            config_of(card, checkpoint),
            card.abilities(checkpoint),
            card.vocabulary,
        )
        # Settings from --from or --encoder stay, so that resuming can refuse those that differ.
        config = config if (first or encoder) and type(saved) is type(config) else saved
        if (
            isinstance(saved, ReaderConfig)
            and isinstance(config, ReaderConfig)
            and saved.encoder == config.encoder
        ):
            config = config.model_copy(update={"encoder_revision": saved.encoder_revision})
    config = config.model_copy(update={"episodes": episodes or config.episodes})
    if not isinstance(config, ReaderConfig):
        return LcnLearner(config, practice, seed, device, vocabulary)
    return (EncoderLearner if config.encoder else ReaderLearner)(
        config, seed, device, abilities, vocabulary, first
    )


def _trainable_card(path: Path) -> Card:
    card, _ = read_weights(path, "lcn")
    if config_of(card, path).network == "branching":
        raise InputError(
            f"{path}: this is the default LCN of release 0.1.0, which can be run but not trained further; "
            "begin a new run in a new --out folder, either from the start or with --from shipped"
        )
    return card


def _reader_in(path: Path) -> ReaderNetwork:
    _trainable_card(path)
    network = Lcn.load(path).network
    if not isinstance(network, ReaderNetwork):
        raise InputError(f"--from: {path} is the paper's LCN, which cannot be fine-tuned; leave out --from")
    return network
