"""What is recorded of a release's weights and datasets when they are frozen, and compared ever after."""

import hashlib
from pathlib import Path

import numpy as np
import torch

from lcn_sen import Color, Kind, Lcn, Qualifier, Sen, Subgoal, Target, Verb
from lcn_sen.lcn.reader.encoder_learner import EncoderLearner
from lcn_sen.lcn.reader.learner import ReaderLearner
from lcn_sen.lcn.reader.network import ReaderNetwork
from lcn_sen.paper.lcn.config import LcnConfig
from lcn_sen.paper.lcn.learner import LcnLearner
from lcn_sen.sen.config import SenConfig
from lcn_sen.sen.learner import SenLearner
from lcn_sen.sen.states import StateFormat
from lcn_sen.skills.abilities import ALL
from lcn_sen.vocabulary import OBJECTS
from lcn_sen_env.practice.one_room import OneRoom

PARQUET_COLLECTION = "collect", "BabyAI-GoToObj-v0", "--episodes=150", "--quality=medium"


def learner_of(config, seed, abilities=ALL, vocabulary=()):
    cpu = torch.device("cpu")
    if isinstance(config, SenConfig):
        return SenLearner(config, OneRoom, seed, cpu, abilities)
    if isinstance(config, LcnConfig):
        return LcnLearner(config, OneRoom, seed, cpu)
    return (EncoderLearner if config.encoder else ReaderLearner)(config, seed, cpu, abilities, vocabulary)


def _sen(views):
    """Its probabilities after each view. The draws are so extreme that rounding changes no action."""
    sen, states, numbers = Sen.load(Path("sen.safetensors")), [b""], []
    key = Target(Kind.KEY, Color.RED, Qualifier.LEFT if sen.abilities.qualifiers else None)
    for step, view in enumerate(views):
        _, states = acted = sen.act([view], [Subgoal(Verb.PICK_UP, key)], states, [step % 2 * (1 - 1e-9)])
        numbers += acted.probabilities()[0].tolist()
    return numbers


def _lcn(_):
    """Its values for one sentence, or a reader's tags for a misspelled word and its links."""
    lcn = Lcn.load(Path("lcn.safetensors"))
    if not isinstance(lcn.network, ReaderNetwork):
        return lcn.model.values([("open the red door", OBJECTS[::3])])[0].tolist()
    network = lcn.model.network
    ((states, tags),) = network.score([network.tokens_of("open the red dooor")])
    links = network.link_chances(states, np.arange(len(states)))
    return [number for part in (tags[-1], links[0]) for number in part[part > 0].tolist()]


def _memory_and_values(views):
    """Release 1 recorded SEN's memory after each view, and then LCN's values."""
    sen, states, numbers = Sen.load(Path("sen.safetensors")), [b""], []
    sen.states = StateFormat(sen.network.width, sen.version, is_compact=False)
    subgoals = [Subgoal(Verb.GO_TO, Target(Kind.KEY, Color.RED, Qualifier.LEFT))]
    for step, view in enumerate(views):
        _, states = sen.act([view], subgoals, states, [step % 3 / 7 + 0.05])
        numbers += np.frombuffer(states[0], np.float32, 2 * sen.network.width).tolist()
    return numbers + _lcn(views)


MEASURES = {"sen": _sen, "lcn": _lcn, "outputs": _memory_and_values}
"""By their keys in `outputs.json`. Each takes the weights in the current folder."""


def dataset_contents(name):
    import minari

    dataset = minari.load_dataset(name)
    metadata = dataset.storage.get_episode_metadata(range(len(dataset)))
    episodes = [
        {
            **{field: int(about[field]) for field in ("seed", "episode", "success")},
            **{
                field: getattr(each, field).tolist()
                for field in ("actions", "rewards", "terminations", "truncations")
            },
            "advice": each.infos["advice"].tolist(),
            "sentences": each.infos["sentence"].astype(str).tolist(),
            "observations": digests(each.observations),
        }
        for each, about in zip(dataset, metadata, strict=True)
    ]
    return {"about": dataset.storage.metadata["lcn_sen"], "episodes": episodes}


def digests(observations):
    return {
        name: hashlib.sha256(repr(np.array(part).tolist()).encode()).hexdigest()[:16]
        for name, part in observations.items()
    }
