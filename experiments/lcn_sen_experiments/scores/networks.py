"""The shipped weights on seeds that neither training nor tuning used."""

from typing import Any

from lcn_sen.lcn.evaluation import evaluate_lcn
from lcn_sen.sen.evaluation import evaluate_sen, evaluate_skills
from lcn_sen.skills.abilities import PAPER
from lcn_sen_env import reference
from lcn_sen_env.practice.one_room import OneRoom
from lcn_sen_env.tasks.task_file import Task
from lcn_sen_experiments.scores.generated_tasks import FAMILIES, fewest_subgoals
from lcn_sen_experiments.shipped import networks, scratch_run, versions

ONE_ROOM_EPISODES = 10_000
GENERATED_EPISODES = 200


def measure_networks(recipe: str, seeds: range) -> dict[str, Any]:
    lcn, sen = networks(recipe)
    results: dict[str, Any] = {"weights": versions(recipe)}
    for name, strict in {"sen": True, "sen, mistakes allowed": False}.items():
        results[name] = [
            evaluate_sen(sen, OneRoom, ONE_ROOM_EPISODES, seed, strict=strict)._asdict() for seed in seeds
        ]
    for name, held_out in {"lcn": False, "lcn, held-out phrasings": True}.items():
        results[name] = [
            evaluate_lcn(lcn, sen, OneRoom, ONE_ROOM_EPISODES, seed, held_out=held_out)._asdict()
            for seed in seeds
        ]
    if sen.abilities != PAPER:
        results["skills"] = [evaluate_skills(sen, OneRoom, 2 * ONE_ROOM_EPISODES, seed) for seed in seeds]
    return results


def measure_generated(recipe: str, seeds: range) -> dict[str, Any]:
    return {"weights": versions(recipe)} | {
        family: [_run(generate(seed), recipe, seed) for seed in seeds]
        for family, generate in FAMILIES.items()
    }


def _run(task: Task, recipe: str, seed: int) -> dict[str, Any]:
    run, _ = scratch_run(reference(task), GENERATED_EPISODES, seed, recipe)
    figures = run.model_dump(include={"seed", "episodes", "successes", "first_success_episode", "env_steps"})
    return figures | {"sentences": len(run.solution), "fewest_sentences": fewest_subgoals(task)}
