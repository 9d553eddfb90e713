"""What `VectorAgent` shares with a batch of agents behind a stream."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lcn_sen.errors import InputError
from lcn_sen.interface.checks import Seen, checked_instruction, checked_reward, checked_seed, mission_of
from lcn_sen.interface.rows import AS_ADVISED, Report, Rows, Status, Turn
from lcn_sen.interface.turns import Observations, Turns
from lcn_sen.observation.names import Names
from lcn_sen.observation.tiles import checked_array
from lcn_sen.records import Finding
from lcn_sen.vocabulary import Action

Batch: TypeAlias = Seen | Sequence[Seen]
"""What a vector environment returns, or a list of each row's observation."""


class BaseVectorAgent:
    def __init__(self, rows: Rows) -> None:
        self._rows, self._turns, self.num_envs = rows, Turns(rows), len(rows.seeds)

    def reset(self, seed: int | Sequence[int | None] | None = 0) -> None:
        """Forget every episode, as `Agent.reset` does. From one seed, row `i` gets `seed + i`."""
        if seed is None or isinstance(seed, Integral):
            seed = [None if seed is None else int(seed) + row for row in range(self.num_envs)]
        seeds = [
            None if row_seed is None else checked_seed(row_seed) for row_seed in self._per_row("seed", seed)
        ]
        for row, row_seed in enumerate(seeds):
            self._rows.reset(row, row_seed)

    def act(
        self,
        observations: Batch,
        starts: ArrayLike | None = None,
        *,
        last_actions: ArrayLike | None = None,
        reward: ArrayLike | None = None,
        mission: str | Sequence[str] | None = None,
        view_size: int | None = None,
    ) -> NDArray[np.int64]:
        """Each row's next action. `starts` marks the rows whose observation begins an episode.

        A row whose mission is refused has failed, and answers `done`. The rest is as for `Agent.act`.
        """
        self._step(self._rows.act, observations, starts, last_actions, reward, mission, view_size)
        return self._rows.advised.copy()

    def observe(
        self,
        observations: Batch,
        starts: ArrayLike | None = None,
        *,
        last_actions: ArrayLike | None = None,
        reward: ArrayLike | None = None,
        mission: str | Sequence[str] | None = None,
        view_size: int | None = None,
    ) -> None:
        """Take in the observations as `act` does, but choose no actions."""
        self._step(self._rows.observe, observations, starts, last_actions, reward, mission, view_size)

    def instruct(self, row: int, text: str, *, part_of: str = "") -> list[str]:
        """As `Agent.instruct`. It holds until the row's episode is over."""
        row, text = self._row(row), checked_instruction(text)
        return self._turns.instruct(row, text, mission_of({}, part_of), Names.of_minigrid())

    def end(
        self,
        observations: Batch,
        rewards: ArrayLike,
        ended: ArrayLike,
        *,
        truncated: ArrayLike | None = None,
        success: ArrayLike | None = None,
        last_actions: ArrayLike | None = None,
    ) -> None:
        """Learn from the episodes of the rows that `ended` marks, given their last observations."""
        images, rows = self._images(observations), np.flatnonzero(self._mask("ended", ended))
        last_rewards = list(
            map(checked_reward, checked_array("rewards", self._per_row("rewards", rewards))[rows].tolist())
        )
        limits, verdicts = self._flags("truncated", truncated, rows), self._flags("success", success, rows)
        if len(rows):
            last = images[rows] if isinstance(images, np.ndarray) else [images[row] for row in rows.tolist()]
            self._turns.end(rows, last, self._taken(last_actions)[rows], last_rewards, limits, verdicts)

    def describe(self, row: int) -> str:
        """What that row holds, sees and remembers."""
        return self._rows.describe(self._row(row))

    def commands(self, row: int) -> list[str]:
        """Instructions that that row can carry out now."""
        return self._rows.commands(self._row(row))

    @property
    def status(self) -> list[Status]:
        return [report.status for report in self._reports()]

    @property
    def reason(self) -> list[str]:
        return [report.reason for report in self._reports()]

    @property
    def probabilities(self) -> NDArray[np.float32]:
        """As `Agent.probabilities`, with the shape `[rows, 7]`."""
        return self._rows.probabilities.copy()

    @property
    def sentence(self) -> list[str]:
        return [report.sentence for report in self._reports()]

    @property
    def finished(self) -> NDArray[np.bool_]:
        return np.array([report.is_finished for report in self._reports()])

    @property
    def solution(self) -> list[list[str]]:
        return list(map(self._rows.solution, range(self.num_envs)))

    @property
    def rules(self) -> list[list[Finding]]:
        return list(map(self._rows.rules, range(self.num_envs)))

    def _reports(self) -> list[Report]:
        return list(map(self._rows.report, range(self.num_envs)))

    def _step(
        self,
        take: Callable[[Turn], None],
        observations: Batch,
        starts: ArrayLike | None,
        last_actions: ArrayLike | None,
        reward: ArrayLike | None,
        mission: str | Sequence[str] | None,
        view_size: int | None,
    ) -> None:
        images, count = self._images(observations), self.num_envs
        if mission is None and isinstance(observations, Mapping):
            mission = observations.get("mission", "")
        if mission is None or isinstance(mission, str):
            missions = [mission_of(image) for image in images] if mission is None else [mission] * count
        else:
            missions = [
                text if type(text) is str else str(mission_of({"mission": text}))
                for text in self._per_row("mission", mission)
            ]
        begins = [] if starts is None else self._mask("starts", starts).tolist()
        rewards: list[float | None] = [None] * count
        if reward is not None:
            rewards = [
                value if value is None else checked_reward(value) for value in self._per_row("reward", reward)
            ]
        taken, sizes = self._taken(last_actions), [view_size] * count
        context = partial(_context, observations) if isinstance(observations, Mapping) else None
        self._turns.step(take, np.arange(count), images, taken, rewards, missions, sizes, begins, context)

    def _images(self, observations: Batch) -> Observations:
        if isinstance(observations, Mapping) and "image" not in observations:
            raise InputError(
                "observations: must be the dict that a vector environment returns, with its `image`"
            )
        images = observations["image"] if isinstance(observations, Mapping) else observations
        if isinstance(images, np.ndarray) and images.ndim == 3:
            raise InputError(
                f"observations: must hold {self.num_envs} images, not one of the shape {images.shape}"
            )
        return self._per_row("observations", images)  # type: ignore[no-any-return]

    def _per_row(self, name: str, values: Any) -> Any:
        values = np.asarray(values) if hasattr(values, "__array__") else values
        is_sequence = isinstance(values, Sequence) or (isinstance(values, np.ndarray) and values.ndim)
        if not is_sequence or len(values) != self.num_envs:
            found = f"{len(values)}" if is_sequence else f"a {type(values).__name__}"
            raise InputError(f"{name}: must have one entry for each of the {self.num_envs} rows, not {found}")
        return values

    def _mask(self, name: str, values: ArrayLike) -> NDArray[np.bool_]:
        mask = checked_array(name, self._per_row(name, values))
        if mask.ndim != 1 or not (mask.dtype == bool or np.isin(mask, (0, 1)).all()):
            raise InputError(f"{name}: must be true or false for each row")
        return mask.astype(bool)

    def _flags(self, name: str, values: ArrayLike | None, rows: NDArray[np.intp]) -> list[bool | None]:
        """Return the flags of `rows`. None, as an entry or in place of `values`, means unknown."""
        given = [None] * self.num_envs if values is None else self._per_row(name, values)
        mask = self._mask(name, [False if value is None else value for value in given])
        return [None if given[row] is None else mask.item(row) for row in rows.tolist()]

    def _taken(self, last_actions: ArrayLike | None) -> NDArray[np.int64]:
        if last_actions is None:
            return np.full(self.num_envs, AS_ADVISED)
        taken = checked_array("last_actions", self._per_row("last_actions", last_actions))
        if (
            taken.ndim != 1
            or taken.dtype.kind not in "iu"
            or not 0 <= taken.min() <= taken.max() < len(Action)
        ):
            raise InputError(f"last_actions: must be whole numbers from 0 to {len(Action) - 1}")
        return taken.astype(np.int64)

    def _row(self, row: int) -> int:
        if not (isinstance(row, Integral) and 0 <= row < self.num_envs):
            raise InputError(f"row: must be from 0 to {self.num_envs - 1}")
        return int(row)


def _context(observations: Mapping[str, Any], row: int) -> Seen:
    """One `Names` may stand for those of every row."""
    context = {"names": observations.get("names")}
    by_row = ["direction", "action_count"] + ([] if isinstance(context["names"], Names) else ["names"])
    for key in by_row:
        with suppress(LookupError, TypeError):
            context[key] = observations[key][row]
    return context


def checked_count(num_envs: int) -> int:
    if not (isinstance(num_envs, Integral) and num_envs >= 1):
        raise InputError("num_envs: must be a whole number, at least 1")
    return int(num_envs)
