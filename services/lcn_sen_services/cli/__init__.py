"""The `lcn-sen` command. Results go to stdout, progress to stderr, and a user's mistake exits 2.

Commands import what they need when they run, so that `--help` does not wait for torch.
"""

from typing import Any

import click

from lcn_sen_services.cli.run import run
from lcn_sen_services.cli.subgoal import subgoal
from lcn_sen_services.cli.train import train
from lcn_sen_services.cli.trajectories import trajectories


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ValueError as error:
            from lcn_sen.errors import InputError

            if not isinstance(error, InputError):
                raise
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2)


@click.group(
    cls=_Commands, commands=[run, subgoal, train, trajectories], context_settings={"show_default": True}
)
@click.version_option(package_name="lcn-sen")
def main() -> None:
    """A language-driven hierarchical RL agent for BabyAI and MiniGrid."""
