"""`lcn-sen eval`."""

from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import click

from lcn_sen.levels.env_args import EnvArg
from lcn_sen.limits import MAX_EPISODES
from lcn_sen.rpc.addresses import ORCHESTRATOR, STORE
from lcn_sen_cli import levels, options, reports

if TYPE_CHECKING:
    from lcn_sen_cli.scoring import Score


@click.command("eval")
@click.argument("names", metavar="[LEVEL]...", nargs=-1)
@click.option(
    "--suite",
    type=click.Choice(["minigrid", "babyai"]),
    help="Play all of these levels, with their missions.",
)
@click.option("--episodes", type=click.IntRange(1, MAX_EPISODES), default=100, metavar="N", help="Per level.")
@options.seed
@levels.missions
@click.option(
    "--mission", default="", metavar="TEXT", help="Tell the agent this in place of a level's missions."
)
@levels.env_args
@levels.success
@levels.independent
@levels.full_view
@click.option(
    "--workers",
    type=click.IntRange(1, options.MAX_WORKERS),
    default=1,
    metavar="N",
    help="Processes that share the episodes. On your own level, more than one implies --independent.",
)
@click.option(
    "--failures",
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    metavar="FOLDER",
    help=f"Draw each level's first {reports.MAX_GIFS} failed episodes there, as GIFs.",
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
    suite: str | None,
    episodes: int,
    seed: int,
    missions: bool | None,
    mission: str,
    workers: int,
    env_args: dict[str, EnvArg],
    success: str,
    independent: bool,
    full_view: bool,
    failures: Path | None,
    store: str | None,
    server: str | None,
    as_json: bool,
    **networks: Any,
) -> None:
    """Score the agent on each LEVEL, on a suite, or else on 19 BabyAI levels.

    A LEVEL is one of minigrid's, such as BabyAI-GoToLocal-v0, or your own as `run` takes it.
    Each level is one run, as with `lcn-sen run LEVEL --fresh`.
    """
    if server:
        options.refuse_beside_server("workers", *networks)
    if suite and names:
        raise click.UsageError("give either --suite or levels, not both")
    from lcn_sen_cli.local_loops import Setup
    from lcn_sen_cli.scoring import Terms, score_levels

    if mission and missions is False:
        raise click.UsageError("--mission does not go with --no-missions")
    if mission and not mission.strip():
        raise click.BadParameter("it has no words", param_hint="--mission")
    missions = True if (suite or mission) and missions is None else missions
    fields = {
        "mission": mission,
        "success": success,
        "independent": independent or workers > 1,
        "full_view": full_view,
    }
    tasks = [
        levels.wanted_level(name, missions, env_args, bool(server), **fields)
        for name in _levels(names, suite)
    ]
    if failures:
        _make_folder(failures)
    url = store or (_store_beside(server) if server else "sqlite:///:memory:")
    setup = Setup("default", modules=levels.imports_for(names), **networks)
    scores = score_levels(tasks, Terms(episodes, seed, url, failures, server, setup, mission), workers)
    if as_json:
        options.echo_json(_overall(scores) | {"seed": seed, "levels": [score._asdict() for score in scores]})
    else:
        _print(scores)


def _levels(names: tuple[str, ...], suite: str | None) -> list[str]:
    from lcn_sen_env.levels.registry import USUAL_LEVELS
    from lcn_sen_env.levels.suites import newest, suite_ids

    return suite_ids(suite) if suite else list(dict.fromkeys(names or map(newest, USUAL_LEVELS)))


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


def _overall(scores: "list[Score]") -> dict[str, Any]:
    return {
        "task": ", ".join(score.level for score in scores),
        "episodes": sum(score.episodes for score in scores),
        "successes": None if scores[0].successes is None else sum(score.successes or 0 for score in scores),
        "success_rule": ", ".join(_rules(scores)),
        "refused": sum(score.refused for score in scores),
        "refusal": next((score.refusal for score in scores if score.refusal), ""),
        "beyond_mission": sum(score.beyond_mission for score in scores),
        "mean_return": fmean(score.mean_return for score in scores),
        "mean_steps": fmean(score.mean_steps for score in scores),
    }


def _rules(scores: "list[Score]") -> list[str]:
    return list(dict.fromkeys(rule for score in scores for rule in score.success_rule.split(", ")))


def _print(scores: "list[Score]") -> None:
    rows = [
        {
            "LEVEL": score.level,
            "SOLVED": "-" if score.successes is None else f"{score.successes:,} of {score.episodes:,}",
            "SUCCESS": "-" if score.success_rate is None else f"{score.success_rate:.1%}",
            "MEAN RETURN": f"{score.mean_return:.3f}",
            "MEAN STEPS": f"{score.mean_steps:.1f}",
            "ACTIONS PER SUBGOAL": f"{score.actions_per_subgoal:.1f}",
            "REFUSED": f"{score.refused:,}",
            "JUDGED BY": score.success_rule,
        }
        for score in scores
    ]
    options.echo_table({title: [row[title] for row in rows] for title in rows[0]})
    for score in scores:
        if score.beyond_mission:
            click.echo(f"{score.level}: {reports.beyond_mission(score.beyond_mission)}")
        if score.refused:
            click.echo(f"{score.level}: {reports.refusals(score.refused, score.episodes, score.refusal)}")
