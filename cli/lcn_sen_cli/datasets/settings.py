"""What a collection is asked for."""

import json
import math
import re
from collections.abc import Sequence
from contextlib import closing
from functools import lru_cache
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from lcn_sen.errors import InputError, checking
from lcn_sen.levels.env_args import EnvArg, parse_env_args
from lcn_sen.limits import MAX_EPISODES, MAX_SEED
from lcn_sen.records import TaskRef
from lcn_sen.runtime.seeding import Stream, derive
from lcn_sen_cli.datasets.records import check_sizes
from lcn_sen_env.dataset_envs import make_env
from lcn_sen_env.levels.episodes import ANY_SEED
from lcn_sen_env.levels.registry import Level, checked
from lcn_sen_env.references import defined_task, reference

GROUP_EPISODES = 100
"""It is part of the format, since another size gives other data."""
PLAIN_PARQUET = "table"
"""The `data_format` of a dataset that is not Minari's."""
CHECKED_VARIANTS = 20

_RANGE = re.compile(r"\s*(-?\d{1,18})\s*\.\.\s*(-?\d{1,18})\s*")


class Settings(BaseModel, frozen=True, extra="forbid"):
    """All that the data depend on."""

    format: Literal[1, 2] = 2
    """2 adds the fields after `versions`, and stores more than each step's advice and sentence."""
    task: TaskRef
    episodes: int
    seed: int
    pixels: bool
    only_successes: bool
    random_actions: float
    data_format: str
    weights: dict[str, str]
    """The SHA-256 of each network's file."""
    versions: dict[str, str]
    """The versions of the packages that play."""
    failure_share: float | None = None
    image_only: bool = False
    position: bool = False
    grid: bool = False
    history: int = 0
    """The episodes of each learning history, or 0 if the dataset is not made of those."""
    vary: dict[str, str] = {}
    """For each setting of the level that differs between histories, its values as they were given."""
    earlier: tuple[dict[str, Any], ...] = ()
    """For each earlier release that played: its `weights` and `versions`, and the `episodes` by then."""

    @property
    def group_episodes(self) -> int:
        """How many episodes are played from one state of the agent's knowledge on."""
        return self.history or GROUP_EPISODES

    @property
    def wanted_failures(self) -> float | None:
        """The share of the stored episodes that are to be failures, or None if all episodes are stored."""
        return 0.0 if self.only_successes else self.failure_share

    @property
    def seed_mask(self) -> int:
        return ANY_SEED if self.format == 1 else MAX_SEED

    def is_to_fail(self, number: int) -> bool:
        """Spreads the wanted failures evenly over the episodes' numbers."""
        share = self.wanted_failures or 0.0
        return math.floor(number * share + 0.5) > math.floor((number - 1) * share + 0.5)

    def of_history(self, index: int) -> tuple[TaskRef, int]:
        """The task and the run's seed for one learning history."""
        seed, level = derive(self.seed, Stream.HISTORY, index).item() & MAX_SEED, self.level()
        if level and (varied := variant(self.vary, index)):
            with checking(f"with {json.dumps(varied)}: "):
                return reference(checked(level.changed(env_args=level.env_args | varied))), seed
        return self.task, seed

    def check_variants(self) -> None:
        """Make some of the varied levels, so that a mistake shows before anything is played or replaced."""
        count, shapes = variant_count(self.vary), list[dict[str, object]]()
        # The end of a range is the likeliest to be wrong.
        for index in sorted({*range(min(count, CHECKED_VARIANTS)), count - 1}) if self.vary else ():
            with closing(make_env(self.of_history(index)[0].definition, self.pixels)) as env:
                shapes.append({name: np.shape(part) for name, part in env.reset(seed=0)[0].items()})
            check_sizes(shapes[0], shapes[-1])

    def level(self) -> Level | None:
        defined = defined_task(self.task.definition, self.task.name)
        return defined if isinstance(defined, Level) else None


def variant_count(vary: dict[str, str]) -> int:
    return math.prod(len(_values(name, text)) for name, text in vary.items())


def variant(vary: dict[str, str], index: int) -> dict[str, EnvArg]:
    """One combination of the values. They come round in turn, and the last name changes fastest."""
    chosen = {}
    for name, text in reversed(vary.items()):
        index, place = divmod(index, len(values := _values(name, text)))
        chosen[name] = values[place]
    return dict(reversed(chosen.items()))


@lru_cache
def _values(name: str, text: str) -> Sequence[EnvArg]:
    if ends := _RANGE.fullmatch(text):
        values: EnvArg = range(int(ends[1]), min(int(ends[2]), int(ends[1]) + MAX_EPISODES) + 1)
    else:
        values = parse_env_args({name: text})[name]
    if not (isinstance(values, list | range) and values):
        raise InputError(f"--vary: write {name}=FIRST..LAST, or a JSON list such as '{name}=[5, 7]'")
    return values
