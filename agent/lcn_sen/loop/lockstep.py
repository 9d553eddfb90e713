"""Plays a batch of episodes in lockstep. Python runs for an episode only when something happens in it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lcn_sen.control.stand_ins import views_for_sen
from lcn_sen.limits import MAX_TILES
from lcn_sen.loop.episode import EpisodeState
from lcn_sen.observation import tiles
from lcn_sen.observation.names import Names
from lcn_sen.observation.tiles import Bytes
from lcn_sen.observation.whole_grids import WholeGrids
from lcn_sen.records import Outcome
from lcn_sen.roles import CERTAIN, Episodes, Executor, Observation, probabilities_in
from lcn_sen.runtime.seeding import uniform
from lcn_sen.success import Judgement, LastStep, SuccessRule
from lcn_sen.vocabulary import NAMED_ACTIONS, SLOT_SIZES, Action, Subgoal, Verb, encode_subgoals
from lcn_sen.world import GridMaps, World
from lcn_sen.world.grid_map import IS_OBSTACLE, Ints

Begin: TypeAlias = Callable[[int, World], EpisodeState]
"""Makes a row's episode, once its world has had the first view."""


_BY_SEN, _UNUSED = -1, Subgoal(Verb.LOOK_AROUND)
_IS_OBSTACLE = np.pad(IS_OBSTACLE, (0, MAX_TILES - len(IS_OBSTACLE)))
"""By number. Subgoals are direct only among stock tiles."""


class Ended(NamedTuple):
    actions: str
    last_step: LastStep
    judgement: Judgement


class Lockstep:
    """Arrays cover all rows. Where a method takes `rows`, it reads only those. Views are codes or symbols."""

    def __init__(self, executor: Executor, count: int) -> None:
        self.executor, self._maps = executor, GridMaps(count)
        self.episodes: dict[int, EpisodeState] = {}
        """Each row's latest episode."""
        self._seeds, (self._steps, self._due) = np.zeros(count, np.uint64), np.zeros((2, count), np.int64)
        self._subgoals = np.zeros((count, len(SLOT_SIZES)), np.uint8)
        self._states = np.full(count, b"", object)
        self._is_idle, self._is_direct = np.zeros(count, bool), np.zeros(count, bool)
        self._is_watched, self._is_answering = np.zeros(count, bool), np.zeros(count, bool)
        """Whether the row's observer is awake, and whether it says `done` for a finished mission."""
        self._action_counts = np.full(count, len(Action))
        self._named_actions, self._stand_ins = np.full(count, _BY_SEN), np.zeros((count, 2), np.int64)

    def start_all(self, seen: Observation, seeds: NDArray[np.uint64], begin: Begin) -> None:
        count = len(seen.views)
        directions = [number if number < 4 else None for number in seen.directions] or [None] * count
        self.start(
            np.arange(count), seen.exact_views, seeds, begin, [seen.names] * count, directions, seen.grids
        )

    def start(
        self,
        rows: Ints,
        views: Bytes,
        seeds: NDArray[np.uint64],
        begin: Begin,
        names: Sequence[Names],
        directions: Sequence[int | None],
        grids: WholeGrids,
    ) -> None:
        """`names` and `directions` have an entry for each of `rows`."""
        count = len(views)
        self._maps.clear(rows)
        self._seeds[rows], self._steps[rows], self._is_direct[rows] = seeds[rows], 0, False
        reports, changes = self._advance(
            rows, np.full(count, Action.DONE), views, grids, np.ones(count, bool)
        )
        for report, own_names, direction in zip(reports, names, directions, strict=True):
            world = World(self._maps, row := report[0], own_names, direction)
            world.update(0, report, changes)
            self._action_counts[row] = own_names.action_count
            self.episodes[row] = begin(row, world)
            self.restart_subgoals(row)

    def restart_subgoals(self, row: int) -> None:
        """Have the row choose a new subgoal, since its goals have changed."""
        is_waiting, self._is_watched[row] = (
            self.episodes[row].is_waiting,
            self.episodes[row].observer.is_awake,
        )
        self._is_idle[row], self._is_answering[row], self._due[row] = not is_waiting, is_waiting, 0

    def play(self, episodes: Episodes) -> list[Ended]:
        """Play until every episode has ended."""
        seen, rows = episodes.observe(), np.arange(len(self._steps))
        history, rewards, judgements = [], [], dict[int, Judgement]()
        while len(rows):
            history.append(actions := self.act(rows))
            seen = episodes.step(actions)
            rewards.append(np.array(seen.rewards))
            judgements.update(seen.judgements)
            self.observe(rows, actions, seen.exact_views, seen.rewards, ended := seen.ended, seen.grids)
            rows = rows[~ended[rows]]
        shape, results = (-1, len(self._steps)), []
        digits, by_row = np.array(history, np.uint8).reshape(shape).T + ord("0"), np.reshape(rewards, shape).T
        for row, steps in enumerate(self._steps.tolist()):
            *earlier, reward = by_row[row, :steps].tolist() or [0.0]
            last = LastStep(reward, earlier, seen.terminated.item(row), seen.truncated.item(row))
            own = judgements.get(row) or Judgement(last.is_success, SuccessRule.ENDING, sum(earlier) + reward)
            results.append(Ended(digits[row, :steps].tobytes().decode(), last, own))
        return results

    def act(self, rows: Ints, probabilities: NDArray[np.float32] | None = None) -> Ints:
        """Choose the actions of `rows`, from the views observed last. Other rows get `done`.

        If `probabilities` is given, the rows that do not say `done` are filled in.
        """
        actions = self._choose(rows, probabilities)
        for row in rows[actions[rows] >= self._action_counts[rows]].tolist():
            # Without that action, a thing may be used by walking into it. Else a turn does the least harm.
            if actions[row] in (Action.PICKUP, Action.TOGGLE):
                actions[row] = Action.FORWARD
            else:
                actions[row] = Action.LEFT
                self.interrupt(row)
            if probabilities is not None:
                probabilities[row] = CERTAIN[actions[row]]
        return actions

    def _choose(self, rows: Ints, probabilities: NDArray[np.float32] | None) -> Ints:
        actions = np.full(len(self._steps), Action.DONE)
        if idle := rows[self._is_idle[rows]].tolist():
            self._begin_subgoals(idle)
        rows = rows[~self._is_answering[rows]]
        if (is_named := self._named_actions[rows] != _BY_SEN).any():
            named, rows = rows[is_named], rows[~is_named]
            actions[named] = self._named_actions[named]
            if probabilities is not None:
                probabilities[named] = CERTAIN[actions[named]]
        if not len(rows):
            return actions
        draws = uniform(self._seeds[rows], self._steps[rows])
        answer = self.executor.act(
            views_for_sen(self._maps, rows, self._stand_ins),
            self._subgoals[rows],
            self._states[rows].tolist(),
            draws,
        )
        actions[rows], states = answer
        self._states[rows] = np.array(states, object)
        if probabilities is not None:
            probabilities[rows] = probabilities_in(answer)
        return actions

    def observe(
        self,
        rows: Ints,
        actions: Ints,
        views: Bytes,
        rewards: NDArray[np.float32],
        ended: NDArray[np.bool_],
        grids: WholeGrids,
    ) -> None:
        self._steps[rows] += 1
        due = (self._due <= self._steps) | ended | (rewards != 0) | self._is_watched
        reports, changes = self._advance(rows, actions, views, grids, due)
        for report in reports:
            episode = self.episodes[row := report[0]]
            episode.world.update(self._steps.item(row), report, changes)
            episode.observe(rewards.item(row), ended.item(row))
            if self._is_answering.item(row):
                self.restart_subgoals(row)
            elif self._is_idle.item(row):
                episode.controller.look_on()
            else:
                self._follow_subgoal(row, episode, ended.item(row))
            if episode.observer.is_awake:
                self._is_watched[row] = True
        faces_unreported = (
            self._is_direct & _IS_OBSTACLE[self._maps.legends.views[:, tiles.AGENT_X, tiles.AGENT_Y - 1]]
        )
        for row in rows[faces_unreported[rows]].tolist():
            self.episodes[row].world.note_faced(self._steps.item(row))

    def interrupt(self, row: int) -> None:
        """Have the row's next step end its subgoal."""
        self._due[row] = 0
        self.episodes[row].controller.is_interrupted = True

    def _begin_subgoals(self, idle: list[int]) -> None:
        episodes = [self.episodes[row] for row in idle]
        subgoals = [episode.begin() for episode in episodes]
        self._named_actions[idle] = [NAMED_ACTIONS.get(subgoal.verb, _BY_SEN) for subgoal in subgoals]
        self._stand_ins[idle] = [episode.controller.stand_in for episode in episodes]
        subgoals = [_UNUSED if subgoal.verb in NAMED_ACTIONS else subgoal for subgoal in subgoals]
        self._subgoals[idle], self._states[idle], self._is_idle[idle] = encode_subgoals(subgoals), b"", False
        self._due[idle] = [episode.controller.due for episode in episodes]
        self._is_direct[idle] = [episode.controller.is_direct for episode in episodes]
        for row, episode in zip(idle, episodes, strict=True):
            # That nothing is left to search may be all that a mission lacked.
            if episode.observer.is_awake:
                self._is_watched[row] = True
            if episode.is_to_answer:
                self._answer(row, Outcome.ABANDONED)

    def _follow_subgoal(self, row: int, episode: EpisodeState, has_ended: bool) -> None:
        outcome = episode.controller.observe(has_ended)
        if episode.is_to_answer and not has_ended:
            self._answer(row, outcome or Outcome.ABANDONED)
        elif outcome:
            episode.end(outcome)
            self._is_idle[row] = True
        elif not episode.controller.is_direct:
            self._is_direct[row] = False

    def _answer(self, row: int, outcome: Outcome) -> None:
        """End the row's subgoal, and have it say `done` next."""
        self.episodes[row].end(outcome)
        self.episodes[row].answer()
        self._due[row], self._is_answering[row] = 0, True

    def _advance(
        self, rows: Ints, actions: Ints, views: Bytes, grids: WholeGrids, due: NDArray[np.bool_]
    ) -> tuple[list[list[int]], list[int]]:
        if grids:
            chosen = set(rows.tolist())
            self._maps.show((row, grid) for row, grid in grids if row in chosen)
        # A copy, since kernels are compiled anew for an array that is read-only or has gaps.
        return self._maps.advance(rows, actions, np.array(views, np.uint8, order="C"), due, self._is_direct)
