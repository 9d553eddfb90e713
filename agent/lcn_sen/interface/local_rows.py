"""Episodes that a caller steps, one in each row. Every row keeps what its own episodes have taught it."""

import re
from collections.abc import Sequence
from copy import copy, deepcopy
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lcn_sen.errors import InputError
from lcn_sen.goals.instruction import MAY_MEET_MISSION, Instruction, Told, read_instruction
from lcn_sen.goals.reading import read_missions
from lcn_sen.goals.solutions import Language, Solution
from lcn_sen.interface.rows import AS_ADVISED, NOT_BEGUN, NOTHING_SEEN, Report, Rows, Status, Turn
from lcn_sen.knowledge.learning import Knowledge
from lcn_sen.knowledge.sentences import findings
from lcn_sen.loop.episode import EpisodeState
from lcn_sen.loop.failures import failure_of
from lcn_sen.loop.lockstep import Lockstep
from lcn_sen.loop.strategy import Strategy
from lcn_sen.observation.names import Names
from lcn_sen.observation.tiles import LAVA, VIEW
from lcn_sen.planning.commands import possible_steps
from lcn_sen.readings import Reading, offset_in_words
from lcn_sen.records import Attempt, Finding, Outcome
from lcn_sen.roles import ONLY_DONE, Executor, ReadingPlanner
from lcn_sen.skills import EventType, abilities_of
from lcn_sen.skills.abilities import UNDECLARED
from lcn_sen.success import LastStep
from lcn_sen.vocabulary import Action, AgentVerb
from lcn_sen.world import World
from lcn_sen.world.cells import SQUARES
from lcn_sen.world.description import describe
from lcn_sen.world.grid_map import Ints

_DONE = int(Action.DONE)


class LocalRows(Rows):
    """A row whose mission is refused waits for an instruction, unless it `raises_refusals`."""

    def __init__(
        self, planner: ReadingPlanner, executor: Executor, count: int, *, raises_refusals: bool
    ) -> None:
        super().__init__(count)
        self._planner, self._lockstep, self._raises_refusals = (
            planner,
            Lockstep(executor, count),
            raises_refusals,
        )
        self._next_roles = planner, executor
        self._strategies = [Strategy(Language(planner, UNDECLARED), Knowledge(), Solution())] * count
        self._episodes_ended = [0] * count
        self._views = np.zeros((count, VIEW, VIEW, 3), np.uint8)
        self._taken = [AS_ADVISED] * count
        """For each row, the action that the caller said led to its last view."""
        self._rewards: list[list[tuple[int, float]]] = [[] for _ in range(count)]
        """For each row, the rewards that the caller has reported in this episode."""
        self._has_acted = [False] * count
        """For each row, whether it has advised an action since its last view."""
        self._pending: dict[int, tuple[str, Told]] = {}
        """Instructions take effect with the next view, which still shows a step toward the earlier goals."""
        self._verdicts: dict[int, tuple[Status, str]] = {}
        """The status and reason of each row whose episode has ended, or could not begin."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        memo |= {id(role): role for role in (self._planner, self._lockstep.executor, *self._next_roles)}
        twin = memo[id(self)] = copy(self)
        vars(twin).update(deepcopy(vars(self), memo))
        return twin

    def use(self, planner: ReadingPlanner, executor: Executor) -> None:
        """Switch to these roles as soon as no episode is under way."""
        self._next_roles = planner, executor

    def reset(self, row: int, seed: int | None) -> None:
        super().reset(row, seed)
        for by_row in (self._pending, self._verdicts, self._lockstep.episodes):
            by_row.pop(row, None)

    def instruct(self, row: int, text: str, part_of: str, names: Names) -> list[str]:
        self._take_up_roles(self.is_under_way)
        episode = self._lockstep.episodes[row] if self.is_under_way[row] else None
        earlier = episode.mission.subjects() if episode and episode.mission else []
        abilities, held = abilities_of(self._lockstep.executor), episode.world.carried if episode else None
        passed = 0
        if episode and isinstance(episode.mission, Instruction):
            held, passed = episode.mission.taken_as_held(), episode.mission.passed
        lexicon = episode.world.beliefs.lexicon if episode else names.lexicon
        told = read_instruction(self._planner, abilities, text, earlier, held, part_of, passed, lexicon)
        self._pending[row] = text, told._replace(viewpoint=episode.world.maps.pose(row) if episode else None)
        self.is_instructed[row] = True
        return told.reading.sentences()

    def observe(self, turn: Turn) -> None:
        self._observe(turn, is_to_act=False)

    def act(self, turn: Turn) -> None:
        # If SEN cannot be reached, the advice stays `done`, since no action will have been taken.
        self._observe(turn, is_to_act=True)
        self.advised[turn.rows] = self._lockstep.act(turn.rows, self.probabilities)[turn.rows]

    def end(self, turn: Turn, truncated: Sequence[bool | None], success: Sequence[bool | None]) -> None:
        rows = turn.rows.tolist()
        was_finished = [self._lockstep.episodes[row].is_finished for row in rows]
        actions = self._take_in(turn, range(len(rows)), has_ended=True)
        for place, row in enumerate(rows):
            episode, given = self._lockstep.episodes[row], success[place]
            last = _last_step(episode, self._rewards[row], truncated[place], was_finished[place])
            strategy, is_success = self._strategies[row], last.is_success if given is None else given
            self._strategies[row] = strategy.after([strategy.experience(episode, is_success, last)])
            self._episodes_ended[row] += 1
            self._pending.pop(row, None)
            self._verdicts[row] = (
                _verdict_on_success(episode, last)
                if episode.success
                else (Status.FAILED, failure_of(episode, last, actions[row]).reason)
            )
        self.is_under_way[turn.rows] = self.is_instructed[turn.rows] = False

    def report(self, row: int) -> Report:
        episode = self._lockstep.episodes.get(row)
        sentence, is_finished = (episode.sentence, episode.is_finished) if episode else ("", False)
        if row in self._pending:
            return Report(Status.WORKING, "I have a new instruction", sentence)
        verdict = self._verdicts.get(row) or (episode and _verdict_on(episode))
        return Report(*verdict, sentence, is_finished) if verdict else NOT_BEGUN

    def solution(self, row: int) -> list[str]:
        strategy = self._strategies[row]
        return (
            [line.sentence for line in strategy.solution.lines] if strategy.knowledge.solution_holds else []
        )

    def rules(self, row: int) -> list[Finding]:
        return findings(self._strategies[row].knowledge)

    def describe(self, row: int) -> str:
        episode = self._lockstep.episodes.get(row)
        return describe(episode.world) if episode else NOTHING_SEEN

    def commands(self, row: int) -> list[str]:
        """Only those are listed that the planner reads as they are meant."""
        if not self.is_under_way[row]:
            return []
        episode, abilities = self._lockstep.episodes[row], abilities_of(self._lockstep.executor)
        texts = [Reading((step,)).sentences()[0] for step in possible_steps(episode.world, episode.locks)]
        # With one position for all, the planner has read most of them before.
        trials = [re.sub(r"\(.*\)", offset_in_words(2, 1), text) for text in texts]
        readings = read_missions(self._planner, abilities, trials, episode.world.beliefs.lexicon)
        return [
            text
            for text, trial, reading in zip(texts, trials, readings, strict=True)
            if isinstance(reading, Reading) and reading.sentences() == [trial]
        ]

    def stop(self, row: int) -> list[Attempt]:
        """Drop the row's episode, and return the subgoals that were tried in it."""
        episode = self._lockstep.episodes[row]
        episode.end(Outcome.CUT_SHORT)
        self.reset(row, None)
        return episode.attempts

    def _observe(self, turn: Turn, *, is_to_act: bool) -> None:
        """Take in a turn. A repeated view is a step only if the row has acted, or is told of an action."""
        rows, taken, has_acted = turn.rows.tolist(), turn.taken.tolist(), self._has_acted
        if any(turn.begins):
            self._begin(turn)
        for row in (instructed := self._pending.keys() & rows if self._pending else ()):
            has_acted[row] = True
            self._lockstep.interrupt(row)
        if stepped := [
            place
            for place, row in enumerate(rows)
            if not turn.begins[place]
            and (
                has_acted[row]
                or taken[place] not in (AS_ADVISED, self._taken[row] if is_to_act else AS_ADVISED)
                or not np.array_equal(self._views[row], turn.views[place])
            )
        ]:
            self._take_in(turn, stepped)
        for row in instructed:
            self._strategies[row].instruct(self._lockstep.episodes[row], self._pending.pop(row)[1])
            self._lockstep.restart_subgoals(row)
        self.advised[turn.rows], self.probabilities[turn.rows] = _DONE, ONLY_DONE
        for row, action in zip(rows, taken, strict=True):
            has_acted[row], self._taken[row] = is_to_act, action

    def _take_up_roles(self, goes_on: NDArray[np.bool_]) -> None:
        if not goes_on.any():
            self._planner, self._lockstep.executor = self._next_roles

    def _begin(self, turn: Turn) -> None:
        rows, roles = turn.rows[turn.begins], (self._planner, self._lockstep.executor)
        goes_on = self.is_under_way.copy()
        goes_on[rows] = False
        planner, executor = roles if goes_on.any() else self._next_roles
        language, numbers = Language(planner, abilities_of(executor)), rows.tolist()
        names = dict(zip(numbers, compress(turn.names, turn.begins), strict=True))
        told = self._read(
            language, {row: self._pending[row][0] for row in numbers if row in self._pending}, names
        )
        told = {row: reading for row, reading in told.items() if isinstance(reading, Reading)}
        missions = dict(zip(numbers, compress(turn.missions, turn.begins), strict=True))
        readings = self._read(
            language, {row: text for row, text in missions.items() if row not in told}, names
        )
        for row, reading in readings.items():
            if self._raises_refusals and isinstance(reading, InputError):
                if not self.is_under_way[row]:
                    self._verdicts[row] = Status.FAILED, str(reading)
                raise reading

        def begin(row: int, world: World) -> EpisodeState:
            self._strategies[row] = strategy = self._strategies[row].speaking(language)
            self._pending.pop(row, None)
            self._verdicts.pop(row, None)
            self._rewards[row] = []
            self.is_instructed[row], reading = row in told, told.get(row) or readings.get(row)
            # Its choices must differ from episode to episode, though the caller may never change the seed.
            seed = self.seeds.item(row) + self._episodes_ended[row]
            if isinstance(reading, Reading):
                return strategy.begin(world, seed, Told(reading) if row in told else reading, missions[row])
            episode = strategy.begin(world, seed)
            episode.refusal, episode.waits_if_refused = str(reading or ""), True
            return episode

        self._take_up_roles(goes_on)
        self._views[rows], self.is_under_way[rows] = turn.views[turn.begins], True
        self._lockstep.start(
            rows,
            self._views,
            self.seeds,
            begin,
            list(names.values()),
            list(compress(turn.directions, turn.begins)),
            turn.grids,
        )

    @staticmethod
    def _read(
        language: Language, texts: dict[int, str], names: dict[int, Names]
    ) -> dict[int, Reading | InputError]:
        readings: dict[int, Reading | InputError] = {}
        for shared in {names[row] for row in texts}:
            given = {row: text for row, text in texts.items() if text.strip() and names[row] == shared}
            read = read_missions(language.planner, language.abilities, list(given.values()), shared.lexicon)
            readings |= zip(given, read, strict=True)
        return readings

    def _take_in(self, turn: Turn, places: Sequence[int], *, has_ended: bool = False) -> Ints:
        """Take in the views and rewards at those places of the turn. Return every row's last action."""
        rows, views, taken, actions = turn.rows, turn.views, turn.taken.tolist(), self.advised.copy()
        if len(places) < len(rows):
            rows, views = rows[places], views[places]
        self._views[rows], rewards = views, np.zeros(len(actions), np.float32)
        for place, row in zip(places, rows.tolist(), strict=True):
            if taken[place] != AS_ADVISED and taken[place] != actions.item(row):
                actions[row] = taken[place]
                self._lockstep.interrupt(row)
            if (reward := turn.rewards[place]) is not None:
                self._rewards[row].append((actions.item(row), reward))
                rewards[row] = reward
        self._lockstep.observe(
            rows, actions, self._views, rewards, np.full(len(actions), has_ended), turn.grids
        )
        return actions


def _last_step(
    episode: EpisodeState, rewards: list[tuple[int, float]], truncated: bool | None, was_finished: bool
) -> LastStep:
    """Work out how the episode ended. Callers do not pass `terminated`, so it is inferred.

    `rewards` are those that are known, each with its action.
    """
    world, (*earlier, reward) = episode.world, [reward for _, reward in rewards]
    code = world.code_at(world.cell)
    underfoot = "lava" if world.tile_at(world.cell) == LAVA else "goal" if code in SQUARES else ""
    has_met_goal = underfoot == "goal" or (episode.is_finished and not was_finished)
    if truncated is None:
        has_handled = any(event is not EventType.REACHED for event, _, _ in world.events)
        stands_out = reward > max(earlier, default=0) or reward < min(earlier, default=reward)
        terminated = has_met_goal or has_handled or stands_out or underfoot == "lava"
    else:
        # A level may be won with the very last step that it allows.
        terminated = not truncated or (has_met_goal and reward > 0)
    moves = [reward for action, reward in rewards[:-1] if action == Action.FORWARD]
    goals = sum(thing.code in SQUARES for thing in world.things.values())
    is_only_goal = goals == 1 and len(rewards) >= world.step
    return LastStep(reward, earlier, terminated, bool(truncated), underfoot, moves, is_only_goal)


def _verdict_on_success(episode: EpisodeState, last: LastStep) -> tuple[Status, str]:
    if isinstance(episode.mission, Instruction) and not (episode.is_finished or episode.mission.part):
        return Status.FAILED, "the level's own goal was met first, which ended the episode"
    reason = "the level has given its reward" if last.reward > 0 else "the level's goal is met"
    return Status.FINISHED, reason + ", though not for what its mission asks" * episode.is_beyond_mission


def _verdict_on(episode: EpisodeState) -> tuple[Status, str]:
    if episode.refusal:
        return Status.FAILED, episode.refusal
    if (mission := episode.mission) and mission.is_done:
        is_explored = mission.has_seen_all and mission.reading.steps[-1].verb is AgentVerb.EXPLORE
        return (
            Status.FINISHED,
            "I have done all that was asked"
            + ", and nothing is left to explore within my reach" * is_explored
            + MAY_MEET_MISSION * (isinstance(mission, Instruction) and mission.may_meet_mission),
        )
    if obstacle := episode.obstacle:
        return Status.FAILED, obstacle.reason
    return Status.WORKING, f"I am {episode.aim()}"
