"""The default recipe, on task files and levels alike."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pydantic import JsonValue

from lcn_sen.errors import InputError
from lcn_sen.goals.reading import read_missions
from lcn_sen.goals.solutions import Language, Solution
from lcn_sen.knowledge import stored
from lcn_sen.knowledge.learning import Experience
from lcn_sen.knowledge.recall import earlier_runs, run_to_recall
from lcn_sen.knowledge.revisions import revised
from lcn_sen.loop.episode import EpisodeState, is_direction
from lcn_sen.loop.failures import failure_of
from lcn_sen.loop.lockstep import Lockstep
from lcn_sen.loop.recipe import Played, Result
from lcn_sen.loop.strategy import Strategy
from lcn_sen.model.situation import VERBS
from lcn_sen.records import Line, Outcome, Run
from lcn_sen.roles import Episodes, Executor, Memory, ReadingPlanner
from lcn_sen.runtime.seeding import Stream, derive
from lcn_sen.skills import SKILLS, EventType, abilities_of
from lcn_sen.vocabulary import Subgoal, Verb
from lcn_sen.world import World

LARGEST_LEVEL_BATCH, LARGEST_TASK_BATCH = 128, 384
"""Larger batches are slower, since their episodes no longer fit the processor's cache."""
LARGEST_BATCH_STEPS = 400_000
"""Long episodes make smaller batches, so that memory does not grow with them."""
GROWTH = 3
"""Once the agent succeeds reliably, a batch is so many times its successes so far."""
LEARNING_SHARE, EXPLORING_SHARE = 8, 32
"""Until then it is the episodes so far divided by one of these, so that few miss what the others learn."""


class Share(NamedTuple):
    """The results of some consecutive episodes of a batch."""

    results: list[Result]
    experiences: list[Experience]


class DefaultRecipe:
    strategy = Strategy

    def __init__(self, planner: ReadingPlanner, executor: Executor) -> None:
        self._planner, self._executor = planner, executor

    @staticmethod
    def recall(memory: Memory, run: Run) -> tuple[Solution, JsonValue]:
        """An earlier run's solution and knowledge.

        If that run neither found nor dropped a solution, the shortest stored one is taken.
        """
        latest = run_to_recall(earlier_runs(memory, run))
        known = stored.read(latest.knowledge if latest else None)
        knowledge = (
            stored.written(replace(known, is_recalled=known.wins > known.losses))
            if latest and latest.knowledge
            else None
        )
        if latest and (latest.solution or known.drops or known.plan):
            return Solution(latest.solution, latest.solution_version), knowledge
        best = memory.best(run.key)
        solution = Solution(best.solution, best.solution_version) if best and not best.mission else Solution()
        return solution, knowledge

    def batch_size(self, run: Run) -> int:
        """Episodes of one batch cannot learn from one another, so batches grow as less is left to learn."""
        known = stored.read(run.knowledge)
        if known.mission_wins > known.mission_losses and known.trusts_missions:
            size = GROWTH * min(run.successes, known.quiet)
        elif known.trial or known.seeks_shortcut or known.plan != known.proven:
            return 1
        elif known.is_reliable:
            size = GROWTH * min(run.successes, known.wins, known.quiet)
        elif known.plan:
            size = min(run.episodes, known.wins + known.losses) // LEARNING_SHARE
        else:
            # Only orders succeed and leave no plan.
            size = max(
                GROWTH * run.successes * (not known.drops),
                min(run.episodes, 8 * known.quiet) // EXPLORING_SHARE,
            )
        size = min(size, LARGEST_BATCH_STEPS * run.episodes // max(1, run.env_steps))
        return max(1, min(size, LARGEST_LEVEL_BATCH if run.task.is_level else LARGEST_TASK_BATCH))

    def play(self, run: Run, episodes: Episodes, numbers: range) -> Played:
        strategy = self.strategy_of(run)
        return concluded(run, strategy, [self.play_share(strategy, run, episodes, numbers)])

    def strategy_of(self, run: Run) -> Strategy:
        language = Language(self._planner, abilities_of(self._executor), run.task.is_level)
        return self.strategy(
            language, stored.read(run.knowledge), Solution(run.solution, run.solution_version)
        )

    def play_share(self, strategy: Strategy, run: Run, episodes: Episodes, numbers: range) -> Share:
        """Play some episodes of a batch. Each goes the same way whichever others are played with it."""
        abilities, seen = abilities_of(self._executor), episodes.observe()
        texts = seen.missions or ("",) * len(numbers)
        given = [text for text in texts if text.strip()]
        missions = dict(
            zip(given, read_missions(self._planner, abilities, given, seen.names.lexicon), strict=True)
        )
        seeds = derive(run.seed, Stream.STRATEGY, numbers).tolist()

        def begin(row: int, world: World) -> EpisodeState:
            reading = missions.get(texts[row])
            if reading and not isinstance(reading, InputError):
                return strategy.begin(world, seeds[row], reading, texts[row], is_order=run.task.gives_orders)
            episode, world.keeps_timeline = strategy.begin(world, seeds[row]), False
            if reading:
                episode.refuse(texts[row])
                episode.refusal = str(reading)
            return episode

        lockstep = self._lockstep(run, numbers)
        lockstep.start_all(seen, derive(run.seed, Stream.ACTION, numbers), begin)
        endings = lockstep.play(episodes)
        played, solution = list(lockstep.episodes.values()), strategy.solution
        # The run has the rooms' contents, which would double the size of every replay's record.
        results, replayed = [], solution._replace(lines=tuple(Line(line.sentence) for line in solution.lines))
        experiences = []
        for episode, (actions, last, judgement), text in zip(played, endings, texts, strict=True):
            experiences.append(strategy.experience(episode, judgement.success, last))
            has_replayed, told = strategy.has_replayed(episode), Solution()
            if episode.success and episode.mission:
                told = _account(episode)
            elif episode.success and has_replayed:
                told = replayed
            failure = None if episode.success else failure_of(episode, last, int(actions[-1]))
            goals = (
                episode.mission.goals(episode.success and not episode.is_beyond_mission)
                if episode.mission
                else ()
            )
            attempts = tuple(episode.attempts)
            results.append(
                Result(
                    judgement,
                    has_replayed,
                    told,
                    attempts,
                    actions,
                    text,
                    goals,
                    failure,
                    episode.refusal,
                    episode.is_beyond_mission,
                    tuple(episode.experiments),
                )
            )
        return Share(results, experiences)

    def _lockstep(self, run: Run, numbers: range) -> Lockstep:
        return Lockstep(self._executor, len(numbers))


def concluded(run: Run, strategy: Strategy, shares: Sequence[Share]) -> Played:
    """Learn from a whole batch. An episode that explored its way to success gets the new solution."""
    later = strategy.after([experience for share in shares for experience in share.experiences])
    results = [
        result._replace(solution=later.solution)
        if result.judgement.success and not result.solution.lines
        else result
        for share in shares
        for result in share.results
    ]
    rules = revised(run, strategy.knowledge, later.knowledge, run.episodes + len(results))
    return Played(results, later.solution, stored.written(later.knowledge), *rules)


def _account(episode: EpisodeState) -> Solution:
    """The sentences for a successful mission: the subgoals that were done, and the rewarded interaction."""
    done = [
        attempt.sentence
        for attempt in episode.attempts
        if attempt.outcome is Outcome.DONE and not is_direction(attempt.subgoal)
    ]
    last, events = episode.attempts[-1], episode.world.events
    if events and not (
        last.outcome is Outcome.DONE and last.subgoal and last.subgoal.target and last.sentence in done
    ):
        event, thing, second = events[-1]
        verb = {EventType.CROSSED: Verb.OPEN, EventType.DID_NOT_OPEN: Verb.OPEN}.get(event) or VERBS.get(
            event, Verb.GO_TO
        )
        done.append(
            str(Subgoal(verb, thing.target, second.target if second and SKILLS[verb].anchors else None))
        )
    return Solution(tuple(map(Line, done or [last.sentence])), 2)
