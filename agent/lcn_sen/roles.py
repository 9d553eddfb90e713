"""The roles that the loop is written against. Each may be local or behind a network.

Everything is batched; one episode is a batch of one.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lcn_sen.observation.names import NO_NAMES, Names
from lcn_sen.observation.tiles import Bytes
from lcn_sen.observation.whole_grids import WholeGrids
from lcn_sen.readings import Reading
from lcn_sen.records import Run, TaskRef, Trajectory
from lcn_sen.success import Judgement
from lcn_sen.vocabulary import EVERYTHING, NO_LEXICON, Action, Contents, Lexicon, Subgoal


class Grounding(NamedTuple):
    """What a sentence asks for in a room: a distribution, or else the reason why there is none."""

    probabilities: dict[Subgoal, float]
    refusal: str = ""


class Planner(Protocol):
    """The high level: between sentences and subgoals."""

    def ground(self, sentences: Sequence[str], rooms: Sequence[Contents]) -> list[Grounding]: ...

    def describe(self, subgoals: Sequence[Subgoal]) -> list[str]: ...


class Reader(Protocol):
    """An optional part of a planner. For one that lacks it, the shipped LCN rewrites a mission as clauses."""

    def read(self, missions: Sequence[str]) -> list[Reading]:
        """It may also take a `lexicon`, as `ReadingPlanner.read` does."""


class ReadingPlanner(Planner, Protocol):
    """The planner as the agent's own code sees it. `lcn_sen.lcn.adapter` makes one of any planner."""

    def read(self, missions: Sequence[str], lexicon: Lexicon = NO_LEXICON) -> list[Reading]: ...


def ground_anywhere(planner: Planner, sentences: Sequence[str]) -> dict[str, Grounding]:
    """Ground each sentence in a room that holds everything, since what it names may not be in sight yet."""
    distinct = list(dict.fromkeys(sentences))
    answers = planner.ground(distinct, [EVERYTHING] * len(distinct)) if distinct else []
    return dict(zip(distinct, answers, strict=True))


class Acted(tuple[NDArray[np.int64], list[bytes]]):
    """The pair that `Executor.act` returns. An executor may return this, to give its probabilities too."""

    probabilities: Callable[[], ArrayLike]
    """Returns the actions' probabilities, `[rows, 7]`. It is a function, since few callers need them."""

    def __new__(
        cls, actions: NDArray[np.int64], states: list[bytes], probabilities: Callable[[], ArrayLike]
    ) -> Self:
        acted = super().__new__(cls, (actions, states))
        acted.probabilities = probabilities
        return acted

    def __reduce__(self) -> tuple[object, ...]:
        return tuple, (tuple(self),)


CERTAIN = np.eye(len(Action), dtype=np.float32)
"""Row `a` holds the probabilities of a policy that always takes action `a`."""
ONLY_DONE = CERTAIN[Action.DONE]


def probabilities_in(answer: tuple[NDArray[np.int64], list[bytes]]) -> ArrayLike:
    """Where an executor gives none, each action that it chose counts as certain."""
    given = np.asarray(answer.probabilities()) if isinstance(answer, Acted) else np.zeros(0)
    return given.reshape(-1, len(Action)) if given.size else CERTAIN[answer[0]]


class Executor(Protocol):
    """The low level. It keeps nothing between calls: the recurrent state travels with each."""

    def act(
        self, views: Bytes, subgoals: Bytes, states: Sequence[bytes], draws: NDArray[np.float64]
    ) -> tuple[NDArray[np.int64], list[bytes]]:
        """Return each row's action and next state.

        `views` are tile codes, symbolic views or pixels, and `subgoals` come from `encode_subgoals`.
        A state is opaque, and empty when a subgoal begins. `draws`, in [0, 1), select the actions.
        """


class Observation(NamedTuple):
    views: Bytes
    """Tile codes, `[episodes, 7, 7]`. The agent's own cell shows what it carries.

    They cover only MiniGrid's own tiles. Any other has the nearest code, and is itself in `symbols`.
    """
    counts: Bytes
    """How many of each of the 24 objects are in the agent's room, `[episodes, 24]`.

    A level of the minigrid package gives none: `[episodes, 0]`.
    """
    rewards: NDArray[np.float32]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    missions: tuple[str, ...] = ()
    """On a level, each episode's instruction, or "" where it is withheld. Empty on task files."""
    judgements: tuple[tuple[int, Judgement], ...] = ()
    """A (row, judgement) for each episode that this step ended. Without one, its rewards decide."""
    symbols: Bytes | None = None
    """The symbolic views, `[episodes, 7, 7, 3]`. They may be left out while `views` say the same."""
    names: Names = NO_NAMES
    """Read when an episode begins, as are the `directions`."""
    directions: bytes = b""
    """The way that each agent faces, as MiniGrid numbers it. Empty, or above 3, where it is not shown."""
    grids: WholeGrids = ()
    """Where the level shows all of itself: a (row, image) for each episode, as under `FullyObsWrapper`."""

    @property
    def exact_views(self) -> Bytes:
        return self.views if self.symbols is None else self.symbols

    @property
    def ended(self) -> NDArray[np.bool_]:
        """An episode that has ended ignores further actions and repeats its last observation."""
        return self.terminated | self.truncated


class Episodes(Protocol):
    """An open batch of episodes."""

    def observe(self) -> Observation: ...

    def step(self, actions: NDArray[np.int64], restarts: Mapping[int, int] | None = None) -> Observation:
        """`restarts` maps rows to episode numbers. Those rows ignore their action and begin that episode."""

    def render(self, row: int, tile_size: int = 32) -> Bytes:
        """A picture of one row's whole grid. It is for people: the agent never asks for it."""

    def close(self) -> None: ...


class Environment(Protocol):
    def open(self, task: TaskRef, seed: int, episodes: range) -> Episodes:
        """Start the numbered episodes. Each depends on the task, the seed and its number alone, except that
        in a task that `is_sequential` it may also depend on what its row has played before.
        """


class Memory(Protocol):
    """Stores runs and their episodes under a key that stands for the task and the recipe."""

    def commit(self, run: Run, trajectories: Sequence[Trajectory]) -> None:
        """Store a run's state with its latest episodes, all or nothing. Repeating a commit is harmless.

        If the run is not stored and the episodes begin after its first, it was deleted, and this is refused.
        """

    def get_run(self, run_id: str) -> Run | None: ...

    def latest_run(self, key: str) -> Run | None: ...

    def best(self, key: str) -> Trajectory | None:
        """The successful episode with the fewest sentences, and of those the oldest."""
