"""`lcn-sen eval`."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from lcn_sen.env_args import EnvArg
from lcn_sen.errors import InputError
from lcn_sen.limits import MAX_EPISODES
from lcn_sen.rpc.addresses import ORCHESTRATOR, STORE
from lcn_sen_services.cli import levels, options, playing, reports

if TYPE_CHECKING:
    from lcn_sen.records import Run, TaskRef
    from lcn_sen.storage import Store

MAX_GIFS = 20
"""For each level."""


class _Score(NamedTuple):
    level: str
    run_id: str
    episodes: int
    successes: int
    success_rate: float
    mean_return: float
    mean_steps: float
    actions_per_subgoal: float
    failed_episodes: list[int]


@click.command("eval")
@click.argument("names", metavar="[LEVEL]...", nargs=-1)
@click.option("--episodes", type=click.IntRange(1, MAX_EPISODES), default=100, metavar="N", help="Per level.")
@options.seed
@levels.missions
@levels.env_args
@click.option(
    "--failures",
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    metavar="FOLDER",
    help=f"Draw each level's first {MAX_GIFS} failed episodes there, as GIFs.",
)
@click.option(
    "--store",
    metavar="URL",
    help="Keep the episodes there. With --server: where its store service is.  "
    f"[default: keep nothing; with --server, grpc:// at {STORE.port - ORCHESTRATOR.port} above its port]",
)
@options.remote
@options.weights
@options.device
@options.threads
@options.as_json
def evaluate(
    names: tuple[str, ...],
    episodes: int,
    seed: int,
    missions: bool | None,
    env_args: dict[str, EnvArg],
    failures: Path | None,
    store: str | None,
    server: str | None,
    as_json: bool,
    **networks: Any,
) -> None:
    """Score the agent on each LEVEL, or else on 19 BabyAI levels.

    A LEVEL is one of minigrid's, such as BabyAI-GoToLocal-v0, or your own as module:Id-v0.
    Each level is one run, as with `lcn-sen run LEVEL --fresh`.
    """
    if server:
        options.refuse_beside_server(*networks)
    from lcn_sen_env.levels.registry import USUAL_LEVELS
    from lcn_sen_memory import open_store

    # Failures are drawn here, which takes the level's code.
    is_served = bool(server) and not failures
    tasks = [
        levels.wanted_level(name, missions, env_args, is_served)
        for name in dict.fromkeys(names or USUAL_LEVELS)
    ]
    if failures:
        _make_folder(failures)
    terms = {"episodes": episodes, "seed": seed, "fresh": True}
    scores = []
    with ExitStack() as held:
        url = store or (_store_beside(server) if server else "sqlite:///:memory:")
        memory = held.enter_context(closing(open_store(url)))
        play = (
            held.enter_context(_served(server, memory, terms)) if server else _local(memory, terms, networks)
        )
        for number, task in enumerate(tasks, start=1):
            click.echo(f"{task.name} ({number} of {len(tasks)})", err=True)
            scores.append(score := _score(run := play(task), memory))
            if failures:
                _draw(failures, run, score.failed_episodes[:MAX_GIFS], memory)
    if as_json:
        options.echo_json(_overall(scores) | {"seed": seed, "levels": [score._asdict() for score in scores]})
    else:
        _print(scores)


def _local(memory: "Store", terms: dict[str, Any], networks: dict[str, Any]) -> Callable[["TaskRef"], "Run"]:
    loop = options.local_loop(memory, "default", **networks)
    return lambda task: playing.finish(loop, loop.start(task, **terms), reports.show_batch)


@contextmanager
def _served(server: str, memory: "Store", terms: dict[str, Any]) -> Iterator[Callable[["TaskRef"], "Run"]]:
    from lcn_sen.clients import OrchestratorClient

    def play(task: "TaskRef") -> "Run":
        begun = orchestrator.start(task, **terms)
        try:
            if memory.get_run(begun.id) is None:
                raise InputError("--store: that is not the orchestrator's store")
        except BaseException:
            # Its episodes could not be read afterwards.
            orchestrator.cancel(begun.id)
            raise
        return reports.watch_to_the_end(orchestrator, begun)

    with OrchestratorClient(server) as orchestrator:
        yield play


def _store_beside(server: str) -> str:
    host, _, port = server.rpartition(":")
    if not (host and port.isdecimal() and len(port) <= 5):
        raise click.UsageError("--server is no plain HOST:PORT, so add --store grpc://HOST:PORT")
    return f"grpc://{host}:{int(port) + STORE.port - ORCHESTRATOR.port}"


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise click.BadParameter(f"{folder}: {error.strerror}", param_hint="--failures") from None


def _draw(folder: Path, run: "Run", episodes: list[int], memory: "Store") -> None:
    for episode in episodes:
        if trajectory := memory.get_trajectory(f"{run.id}-{episode}"):
            # An id may begin with a namespace, as in mine/Maze-v0.
            path = folder / f"{run.task.name.replace('/', '-')}-seed-{run.seed}-episode-{episode}.gif"
            reports.draw(path, run, trajectory, "--failures")


def _score(run: "Run", memory: "Store") -> _Score:
    from lcn_sen_memory import Query
    from lcn_sen_memory.json_lines import every

    actions, subgoals, failed = 0, 0, []
    for trajectory in every(memory.trajectories, Query(run_id=run.id)):
        actions += len(trajectory.actions)
        subgoals += sum(attempt.subgoal is not None for attempt in trajectory.attempts)
        if not trajectory.success:
            failed.append(trajectory.episode)
    return _Score(
        level=run.task.name,
        run_id=run.id,
        episodes=run.episodes,
        successes=run.successes,
        success_rate=run.successes / run.episodes,
        mean_return=run.total_return / run.episodes,
        mean_steps=run.env_steps / run.episodes,
        actions_per_subgoal=actions / max(subgoals, 1),
        failed_episodes=sorted(failed),
    )


def _overall(scores: list[_Score]) -> dict[str, Any]:
    return {
        "task": ", ".join(each.level for each in scores),
        "episodes": sum(each.episodes for each in scores),
        "successes": sum(each.successes for each in scores),
        "mean_return": fmean(each.mean_return for each in scores),
        "mean_steps": fmean(each.mean_steps for each in scores),
    }


def _print(scores: list[_Score]) -> None:
    options.echo_table(
        {
            "LEVEL": [each.level for each in scores],
            "SOLVED": [f"{each.successes:,} of {each.episodes:,}" for each in scores],
            "SUCCESS": [f"{each.success_rate:.1%}" for each in scores],
            "MEAN RETURN": [f"{each.mean_return:.3f}" for each in scores],
            "MEAN STEPS": [f"{each.mean_steps:.1f}" for each in scores],
            "ACTIONS PER SUBGOAL": [f"{each.actions_per_subgoal:.1f}" for each in scores],
        }
    )
