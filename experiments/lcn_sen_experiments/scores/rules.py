"""How soon the agent finds each family's rules, how well it keeps them, and how it fares with no memory."""

from typing import Any

from lcn_sen.records import TaskRef
from lcn_sen_env import level_reference
from lcn_sen_experiments.reproduction.agents import AblatedLoop
from lcn_sen_experiments.scores.rule_levels import FAMILIES, draw_rule
from lcn_sen_experiments.shipped import scratch_loop

RULES, EPISODES, EPISODES_WITHOUT_MEMORY = 20, 100, 20
LATER_SEEDS = 1_000_000
"""The later run's seed is this much above the first's."""


def measure_rules() -> dict[str, Any]:
    return {
        family: [
            two_runs(level_reference(f"Rules-{family}-v0", env_args={"rule": rule}), rule)
            | {"fewest_sentences": draw_rule(family, rule).sentences}
            for rule in range(RULES)
        ]
        for family in FAMILIES
    }


def two_runs(level: TaskRef, seed: int) -> dict[str, Any]:
    with scratch_loop() as (loop, memory):
        first = loop.finish(loop.start(level, episodes=EPISODES, seed=seed))
        later = loop.finish(loop.start(level, episodes=EPISODES, seed=seed + LATER_SEEDS))
        loop = AblatedLoop(loop.planner, loop.executor, loop.environment, memory, "no memory")
        without = loop.finish(loop.start(level, episodes=EPISODES_WITHOUT_MEMORY, seed=seed, fresh=True))
    return {
        "seed": seed,
        "without_memory": without.successes / without.episodes,
        "first_success_episode": first.first_success_episode,
        "first_run": first.successes / first.episodes,
        "later_run": later.successes / later.episodes,
        "solution": [line.sentence for line in later.solution],
    }
