"""Plays a batch of episodes in lockstep. Python runs for an episode only when something happens in it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lcn_sen.control.stand_ins import views_for_sen
from lcn_sen.limits import MAX_TILES
from lcn_sen.loop.episode import EpisodeState
from lcn_sen.observation.names import Names
from lcn_sen.observation.tiles import AGENT_X, AGENT_Y, Bytes
from lcn_sen.observation.whole_grids import WholeGrids
from lcn_sen.records import Outcome
from lcn_sen.roles import CERTAIN, Episodes, Executor, Observation, probabilities_in
from lcn_sen.runtime.jit import kernel
from lcn_sen.runtime.seeding import uniform_of
from lcn_sen.success import Judgement, LastStep, SuccessRule
from lcn_sen.vocabulary import NAMED_ACTIONS, SLOT_SIZES, Action, Subgoal, Verb, encode_subgoal
from lcn_sen.world import GridMaps, World
from lcn_sen.world.grid_map import IS_OBSTACLE, Flags, Ints
from lcn_sen.world.legend import Numbers

Begin: TypeAlias = Callable[[int, World], EpisodeState]
"""Makes a row's episode, once its world has had the first view."""


_BY_SEN, _DONE, _UNUSED = -1, int(Action.DONE), Subgoal(Verb.LOOK_AROUND)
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
        self._states = [b""] * count
        self._idle, self._is_direct = set[int](), np.zeros(count, bool)
        """The rows that have to choose a subgoal, and whether each row's subgoal is direct."""
        self._is_watched, self._is_answering = np.zeros(count, bool), np.zeros(count, bool)
        """Whether the row's observer is awake, and whether it says `done` for a finished mission."""
        self._action_counts, self._lacks_actions = np.full(count, len(Action)), False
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
        reports, changes = self._advance(rows, np.full(count, _DONE), views, grids, np.ones(count, bool))
        for report, own_names, direction in zip(reports, names, directions, strict=True):
            world = World(self._maps, row := report[0], own_names, direction)
            world.update(0, report, changes)
            self._action_counts[row] = own_names.action_count
            self._lacks_actions |= own_names.action_count < len(Action)
            self.episodes[row] = begin(row, world)
            self.restart_subgoals(row)

    def restart_subgoals(self, row: int) -> None:
        """Have the row choose a new subgoal, since its goals have changed."""
        episode = self.episodes[row]
        self._is_answering[row] = is_waiting = episode.is_waiting
        self._is_watched[row], self._due[row] = episode.observer.is_awake, 0
        (self._idle.discard if is_waiting else self._idle.add)(row)

    def play(self, episodes: Episodes) -> list[Ended]:
        """Play until every episode has ended."""
        seen, rows = episodes.observe(), np.arange(len(self._steps))
        history, rewards, judgements = [], [], dict[int, Judgement]()
        while len(rows):
            history.append(actions := self.act(rows))
            seen = episodes.step(actions)
            rewards.append(np.array(seen.rewards))
            judgements.update(seen.judgements)
            self.observe(rows, actions, seen.exact_views, rewards[-1], ended := seen.ended, seen.grids)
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

        If `probabilities` is given, those rows of it are filled in.
        """
        actions = self._choose(rows, probabilities)
        for row in rows[(actions >= self._action_counts)[rows]].tolist() if self._lacks_actions else ():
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
        if self._idle and (idle := sorted(self._idle.intersection(rows.tolist()))):
            self._begin_subgoals(idle)
        state = self._is_answering, self._named_actions, self._subgoals, self._seeds, self._steps
        actions, asked, subgoals, draws = _questions(rows, *state)
        if probabilities is not None and len(asked) < len(rows):
            probabilities[rows] = CERTAIN[actions[rows]]
        if numbers := asked.tolist():
            views, states = views_for_sen(self._maps, asked, self._stand_ins), self._states
            actions[asked], later = answer = self.executor.act(
                views, subgoals, [states[row] for row in numbers], draws
            )
            for row, own in zip(numbers, later, strict=True):
                states[row] = own
            if probabilities is not None:
                probabilities[asked] = probabilities_in(answer)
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
        due = _count_step(rows, self._steps, self._due, self._is_watched, rewards, ended)
        reports, changes = self._advance(rows, actions, views, grids, due)
        for report in reports:
            episode = self.episodes[row := report[0]]
            episode.world.update(self._steps.item(row), report, changes)
            episode.observe(rewards.item(row), ended.item(row))
            if self._is_answering.item(row):
                self.restart_subgoals(row)
            elif row in self._idle:
                episode.controller.look_on()
            else:
                self._follow_subgoal(row, episode, ended.item(row))
            if episode.observer.is_awake:
                self._is_watched[row] = True
        for row in _facing(rows, self._is_direct, self._maps.legends.views):
            self.episodes[row].world.note_faced(self._steps.item(row))

    def interrupt(self, row: int) -> None:
        """Have the row's next step end its subgoal."""
        self._due[row] = 0
        self.episodes[row].controller.is_interrupted = True

    def _begin_subgoals(self, idle: list[int]) -> None:
        self._idle.difference_update(idle)
        for row in idle:
            subgoal, controller = (episode := self.episodes[row]).begin(), episode.controller
            self._named_actions[row] = named = NAMED_ACTIONS.get(subgoal.verb, _BY_SEN)
            self._subgoals[row] = encode_subgoal(subgoal if named == _BY_SEN else _UNUSED)
            self._stand_ins[row], self._states[row] = controller.stand_in, b""
            self._due[row], self._is_direct[row] = controller.due, controller.is_direct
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
            self._idle.add(row)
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
        return self._maps.advance(rows, actions, views.copy(), due, self._is_direct)


# A step of one row would spend most of its time on starting NumPy's operations, hence these kernels.


@kernel
def _questions(
    rows: Ints, is_answering: Flags, named: Ints, subgoals: Bytes, seeds: NDArray[np.uint64], steps: Ints
) -> tuple[Ints, Ints, Bytes, NDArray[np.float64]]:
    """The actions that are settled, and the rows for which SEN is asked, with their subgoals and draws."""
    actions, asked, draws, count = np.full(len(steps), _DONE), np.empty_like(rows), np.empty(len(rows)), 0
    for row in rows:
        if named[row] != _BY_SEN or is_answering[row]:
            actions[row] = _DONE if is_answering[row] else named[row]
        else:
            asked[count], draws[count], count = row, uniform_of(seeds[row], steps[row]), count + 1
    return actions, asked[:count], subgoals[asked[:count]], draws[:count]


@kernel
def _count_step(
    rows: Ints, steps: Ints, due: Ints, is_watched: Flags, rewards: NDArray[np.float32], ended: Flags
) -> Flags:
    """Return which rows need a report, whatever they see."""
    needs_report = np.zeros(len(steps), np.bool_)
    for row in rows:
        steps[row] += 1
        needs_report[row] = due[row] <= steps[row] or is_watched[row] or rewards[row] != 0 or ended[row]
    return needs_report


@kernel
def _facing(rows: Ints, is_direct: Flags, views: Numbers) -> list[int]:
    """The rows that face a thing, and have had no report for that."""
    return [row for row in rows if is_direct[row] and _IS_OBSTACLE[views[row, AGENT_X, AGENT_Y - 1]]]
