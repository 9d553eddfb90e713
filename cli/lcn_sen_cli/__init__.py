"""The `lcn-sen` command. Results go to stdout, and progress to stderr.

A user's mistake exits 2, a service's failure 1, and Ctrl-C 130. Commands import what they need when they
run, so that `--help` does not wait for torch.
"""

import atexit
import gc
import os
from typing import Any

import click

from lcn_sen.errors import InputError, ServiceError
from lcn_sen.runtime.allocation import tune_allocation
from lcn_sen_cli.bench import bench
from lcn_sen_cli.collect import collect
from lcn_sen_cli.evaluation import evaluate
from lcn_sen_cli.read import read
from lcn_sen_cli.reproduce import reproduce
from lcn_sen_cli.run import run
from lcn_sen_cli.runs import runs
from lcn_sen_cli.serve import serve
from lcn_sen_cli.status import status
from lcn_sen_cli.subgoal import subgoal
from lcn_sen_cli.train import train
from lcn_sen_cli.trajectories import trajectories
from lcn_sen_cli.up import up


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, ServiceError) as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2 if isinstance(error, InputError) else 1)
        except KeyboardInterrupt:
            click.echo("\nStopped.", err=True)
            ctx.exit(130)


@click.group(
    cls=_Commands,
    commands=[
        bench,
        collect,
        evaluate,
        read,
        reproduce,
        run,
        runs,
        serve,
        status,
        subgoal,
        train,
        trajectories,
        up,
    ],
    context_settings={"show_default": True},
)
@click.version_option(package_name="lcn-sen")
def main() -> None:
    """A language-driven hierarchical RL agent for BabyAI and MiniGrid."""
    # gRPC's own notices would come between the lines of JSON in a server's log.
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")
    tune_allocation()
    # Otherwise Python spends half a second at exit on collecting what torch and Numba have imported.
    atexit.register(gc.freeze)
