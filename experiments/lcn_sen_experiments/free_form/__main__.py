"""python -m lcn_sen_experiments.free_form FILE.tsv"""

import json
from pathlib import Path

import click

from lcn_sen import InputError
from lcn_sen.training.devices import set_threads
from lcn_sen.training.folders import WeightsFolder
from lcn_sen_experiments.free_form.cases import read_cases
from lcn_sen_experiments.free_form.measure import measure_free_form, report


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--weights", type=WeightsFolder(), help="A folder, or the word multilingual.")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True, help="Draws the layouts.")
@click.option("--show", is_flag=True, help="List each mission that was not right.")
@click.option("--check", is_flag=True, help="Only validate the file.")
@click.option("--json", "as_json", is_flag=True, help="Print everything as JSON.")
def main(file: Path, weights: Path | None, seed: int, show: bool, check: bool, as_json: bool) -> None:
    """Play the missions in FILE, and count those that were right, refused, wrong and unfinished."""
    set_threads(1)
    try:
        if check:
            click.echo(f"{len(read_cases(file))} missions, all valid")
            return
        results = measure_free_form(file, weights, seed)
    except InputError as error:
        raise click.UsageError(str(error)) from error
    click.echo(json.dumps(results, indent=1) if as_json else report(results, show))


if __name__ == "__main__":
    main()
