"""What SEN's features say about the object in front of it, when its subgoal does not name that object."""

import numpy as np
import torch

from lcn_sen.observation.tiles import AGENT_X, AGENT_Y, TILE_COUNT
from lcn_sen.runtime.seeding import Stream, derive
from lcn_sen.sen import odometry
from lcn_sen.sen.config import SEN_RECIPES
from lcn_sen.sen.networks import build_network
from lcn_sen.skills.abilities import UNDECLARED
from lcn_sen.vocabulary import COLORS, OBJECTS, Subgoal, Verb, encode_subgoals
from lcn_sen_env.practice.one_room import OneRoom
from lcn_sen_env.simulator.grid import object_index
from lcn_sen_experiments.reproduction.cells import Cell, Figures, Product
from lcn_sen_experiments.shipped import networks

NETWORKS = ("paper", "paper untrained", "default", "default untrained")
_ROOMS_PER_SAMPLE = 40
"""Few episodes begin in front of a given object."""


def probe(cell: Cell) -> Product:
    """Score linear probes of kind and color. Seed 0 of a trained network also gets a t-SNE map."""
    # Imported here, since every worker of every experiment imports this module.
    from sklearn.linear_model import LogisticRegression
    from sklearn.manifold import TSNE
    from sklearn.model_selection import cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    recipe, _, untrained = cell.method.partition(" ")
    torch.manual_seed(cell.seed)
    network = build_network(SEN_RECIPES[recipe], UNDECLARED) if untrained else networks(recipe)[1].network
    views, faced = _facing_objects(cell.budget, cell.seed)
    subgoals = encode_subgoals([Subgoal(Verb.LOOK_AROUND)] * len(views))
    odometers = np.zeros((len(views), odometry.FIELDS), np.float32)
    situations = odometry.situations(subgoals, odometers, *network.codes)
    with torch.no_grad():
        features = network.encode(views, torch.from_numpy(subgoals), torch.from_numpy(situations)).numpy()
    linear = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
    labels = dict(zip(("kind", "color"), divmod(faced.numpy(), len(COLORS)), strict=True))
    figures: Figures = {
        name: cross_val_score(linear, features, label).mean() for name, label in labels.items()
    }
    if cell.seed == 0 and not untrained:
        points = TSNE(random_state=0).fit_transform(features)
        figures |= {"points": points.astype(float).round(1).tolist(), "objects": faced.tolist()}
    return Product(figures)


def _facing_objects(count: int, seed: int) -> tuple[torch.Tensor, torch.Tensor]:
    """First views of evaluation rooms, equally many for each object in the cell ahead."""
    rooms = OneRoom(count * _ROOMS_PER_SAMPLE)
    rooms.reset(derive(seed, Stream.EVALUATION, np.arange(count * _ROOMS_PER_SAMPLE)))
    views = rooms.views()
    faced = np.array([object_index(code) for code in range(TILE_COUNT)])[views[:, AGENT_X, AGENT_Y - 1]]
    rows = np.concatenate(
        [np.flatnonzero(faced == index)[: count // len(OBJECTS)] for index in range(len(OBJECTS))]
    )
    return torch.from_numpy(views[rows]), torch.from_numpy(faced[rows])
