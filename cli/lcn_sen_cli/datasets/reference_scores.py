"""The returns that `minari.get_normalized_score` maps to 0 and 1: a random policy's, and the agent's own."""

from contextlib import closing
from statistics import fmean

import click
import numpy as np

from lcn_sen.errors import InputError
from lcn_sen.records import TaskRef
from lcn_sen_cli.datasets.records import Checkpoint
from lcn_sen_cli.datasets.settings import Settings, variant_count
from lcn_sen_cli.datasets.shards import Collector, Job, Weights
from lcn_sen_env import LocalEnvironment
from lcn_sen_env.levels.originals import is_users

EPISODES = 50
"""Of each policy. The agent first plays as many again, to learn the level."""
FEWEST_EPISODES, SLOW_SHARE = 10, 10
"""A user's level is slow to step, so it gets a tenth of the dataset's episodes if that is fewer."""
MAX_VARIANTS = 5


def reference_scores(settings: Settings, weights: Weights) -> dict[str, float]:
    """Minari's metadata. It does not depend on the dataset's seed or quality, so tiers can be compared."""
    level, variants = settings.level(), variant_count(settings.vary)
    is_slow = level is not None and is_users(level.name)
    total = min(EPISODES, settings.episodes // SLOW_SHARE) if is_slow else EPISODES
    chosen = range(0, variants, -(-variants // MAX_VARIANTS))
    count = min(max(total // len(chosen), FEWEST_EPISODES), settings.episodes if is_slow else EPISODES)
    plain = {"random_actions": 0.0, "only_successes": False, "failure_share": None, "history": 2 * count}
    expert = settings.model_copy(update=plain | {"pixels": False, "grid": False, "seed": 0})
    try:
        low = fmean(_random_return(*expert.of_history(index), count) for index in chosen)
        shards = (
            Collector(expert, weights).play(Job(range(index, index + 1), Checkpoint(), 2 * count))
            for index in chosen
        )
        high = fmean(sum(recording.rewards) for shard in shards for recording in shard.recordings[count:])
    except InputError as error:
        click.echo(f"The dataset has no reference scores, since {error}", err=True)
        return {}
    if high <= low:
        click.echo(
            "The dataset has no reference scores, since the agent does no better than chance.", err=True
        )
        return {}
    return {"ref_min_score": low, "ref_max_score": high, "num_episodes_average_score": count * len(chosen)}


def _random_return(task: TaskRef, seed: int, count: int) -> float:
    with closing(LocalEnvironment().open(task, seed, range(1, count + 1))) as episodes:
        seen, generator, total = episodes.observe(), np.random.default_rng(seed), 0.0
        while not seen.ended.all():
            seen = episodes.step(generator.integers(seen.names.action_count, size=count))
            total += float(seen.rewards.sum())
    return total / count
