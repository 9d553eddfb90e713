"""Our vector environments for Stable-Baselines3.

>>> envs = make_sb3_env("LcnSen/OneRoom-v0", num_envs=64)
>>> PPO("MultiInputPolicy", envs).learn(100_000)
"""

import time
import zlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from lcn_sen.language.words import words_of
from lcn_sen.observation import tiles
from lcn_sen.observation.tiles import Bytes
from lcn_sen_env.gymnasium_envs import Flags, Observations, RoomsVectorEnv

try:
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env import VecEnv
    from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices
except ImportError as error:
    raise ImportError("this needs Stable-Baselines3: in a clone, run pip install '.[sb3]'") from error

MISSION_FEATURES = 512


def make_sb3_env(task: str | Path, num_envs: int = 1, **settings: Any) -> "Sb3Env":
    """`task` is one of our Gymnasium ids, or anything that `lcn-sen run` takes.

    `settings` are those of our Gymnasium environments, such as `pixels=True`.
    """
    return Sb3Env(RoomsVectorEnv(num_envs, None if task == "LcnSen/OneRoom-v0" else task, **settings))


@lru_cache(4096)
def mission_features(mission: str) -> Bytes:
    """Hashed counts of its runs of one to three words, since SB3's policies take no text."""
    words = words_of(mission)
    terms = [" ".join(words[at : at + size]) for size in (1, 2, 3) for at in range(len(words) - size + 1)]
    places = np.array([zlib.crc32(term.encode()) % MISSION_FEATURES for term in terms], np.intp)
    counts: Bytes = np.bincount(places, minlength=MISSION_FEATURES).clip(max=255).astype(np.uint8)
    counts.flags.writeable = False
    return counts


class Sb3Env(VecEnv):  # type: ignore[misc]
    """As SB3 expects, an episode restarts in the step that ends it, and that row's info tells how it went."""

    def __init__(self, envs: RoomsVectorEnv) -> None:
        self._envs, count = envs, envs.num_envs
        super().__init__(count, _observation_space(envs), envs.single_action_space)
        self._actions = np.zeros(count, np.int64)
        self._returns, self._first_steps = np.zeros(count), np.zeros(count, np.int64)
        self._step, self._began = 0, time.time()
        self._missions = np.zeros((count, MISSION_FEATURES), np.uint8)

    def reset(self) -> Observations:
        # One seed for all rows: with SB3's `seed + row`, runs with adjacent seeds would share levels.
        observations, _ = self._envs.reset(seed=self._seeds[0])
        self._reset_seeds()
        self._reset_options()
        self._returns[:], self._first_steps[:] = 0, self._step
        self._missions = _features(observations.get("mission", [""]))
        return self._converted(observations)

    def step_async(self, actions: NDArray[np.int64]) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Observations, NDArray[np.float32], Flags, list[dict[str, Any]]]:
        observations, rewards, terminated, truncated, verdicts = self._envs.step(self._actions)
        self._step += 1
        self._returns += rewards
        observations = self._converted(observations)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        ended = terminated | truncated
        if len(rows := ended.nonzero()[0]):
            # Only users' levels give verdicts. Ours and the official ones reward nothing but success.
            successes = verdicts.get("is_success", rewards > 0)
            self._report(rows, observations, terminated, successes, infos)
            self._restart(rows, observations)
        return observations, rewards.astype(np.float32), ended, infos

    def close(self) -> None:
        self._envs.close()

    def get_images(self) -> Sequence[Bytes | None]:
        return self._envs.render() or [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Like `set_attr` and `env_method`, this reaches the one vector environment behind all rows."""
        value = getattr(self._envs, attr_name)
        return [value for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self._envs, attr_name, value)

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **method_kwargs: Any
    ) -> list[Any]:
        result = getattr(self._envs, method_name)(*method_args, **method_kwargs)
        return [result for _ in self._get_indices(indices)]

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        """Claim to be in a `Monitor`, whose work it does: `evaluate_policy` checks that first."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def _converted(self, observations: Observations) -> Observations:
        if "mission" in observations:
            observations["mission"] = self._missions
        elif "subgoal" in observations:
            observations["subgoal"] = observations["subgoal"].astype(np.int64)
        return observations

    def _report(
        self,
        rows: NDArray[np.intp],
        last: Observations,
        terminated: Flags,
        successes: Flags,
        infos: list[dict[str, Any]],
    ) -> None:
        seconds = time.time() - self._began
        names, parts = list(last), [values.take(rows, 0) for values in last.values()]
        returns, lengths = self._returns[rows].tolist(), (self._step - self._first_steps[rows]).tolist()
        for row, total, length, is_terminated, is_success, *seen in zip(
            rows.tolist(),
            returns,
            lengths,
            terminated[rows].tolist(),
            successes[rows].tolist(),
            *parts,
            strict=True,
        ):
            infos[row] = {
                "terminal_observation": dict(zip(names, seen)),  # noqa: B905
                "TimeLimit.truncated": not is_terminated,
                "episode": {"r": total, "l": length, "t": seconds},
                "is_success": is_success,
            }

    def _restart(self, rows: NDArray[np.intp], observations: Observations) -> None:
        self._returns[rows], self._first_steps[rows] = 0, self._step
        first = self._envs.restart(rows)
        if "mission" in first:
            # A copy, since the caller still holds the observation before.
            observations["mission"] = self._missions = self._missions.copy()
            first["mission"] = _features(first["mission"])
        for name, values in first.items():
            observations[name][rows] = values


def _features(missions: Sequence[str]) -> Bytes:
    return np.stack([mission_features(mission) for mission in missions])


def _observation_space(envs: RoomsVectorEnv) -> spaces.Dict:
    assert isinstance(envs.single_observation_space, spaces.Dict)
    parts = dict(envs.single_observation_space.spaces)
    if parts["image"].shape == (shape := (tiles.VIEW, tiles.VIEW, 3)):
        # SB3 takes bytes of up to 255 for a picture, and its convolutions do not fit in seven cells.
        parts["image"] = spaces.Box(0, np.broadcast_to(tiles.SYMBOLS.max(axis=0), shape), shape, np.uint8)
    if isinstance(subgoal := parts.get("subgoal"), spaces.MultiDiscrete):
        # SB3 adds up its features' sizes in this space's type, and a byte overflows.
        parts["subgoal"] = spaces.MultiDiscrete(subgoal.nvec, np.int64)
    if "mission" in parts:
        parts["mission"] = spaces.Box(0, 255, (MISSION_FEATURES,), np.uint8)
    return spaces.Dict(parts)
