"""`lcn-sen trajectories export` and `import`."""

import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from lcn_sen_cli import main
from samples import a_run, fill


def trajectories(*arguments, **given):
    return CliRunner().invoke(main, ["trajectories", *map(str, arguments)], catch_exceptions=False, **given)


def test_an_export_from_a_missing_store_is_an_error_that_keeps_the_last_backup(tmp_path):
    backup = tmp_path / "backup.jsonl"
    backup.write_text("precious")
    result = trajectories("export", backup, "--store", f"sqlite:///{tmp_path / 'mistyped.sqlite'}")
    assert (result.exit_code, "there is no store at" in result.stderr) == (2, True)
    assert (backup.read_text(), list(tmp_path.iterdir())) == ("precious", [backup])


def test_an_export_below_a_file_is_a_clear_error(store, tmp_path):
    result = trajectories("export", tmp_path / "memory.sqlite" / "backup.jsonl")
    assert (result.exit_code, "Not a directory" in result.stderr) == (2, True)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux")
def test_an_export_to_a_full_stdout_is_a_clear_error(store):
    fill(store, a_run(), [1])
    command = [sys.executable, "-m", "lcn_sen_cli", "trajectories", "export"]
    with Path("/dev/full").open("wb") as full:
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr) == (2, "Error: stdout: No space left on device\n")


def test_the_parts_of_a_backup_go_in_only_as_partial(store, tmp_path):
    fill(store, a_run(), [1, 2, 3])
    lines = trajectories("export").stdout.splitlines(keepends=True)
    command = ["import", "-", "--store", f"sqlite:///{tmp_path / 'copy.sqlite'}"]
    for part, added in [(lines[:2], "1 trajectory and 1 run"), (lines[2:], "2 trajectories and 0 runs")]:
        assert trajectories(*command, input="".join(part)).exit_code == 2
        assert trajectories(*command, "--partial", input="".join(part)).stdout == f"Imported {added}.\n"
    assert trajectories(*command, input="".join(lines)).exit_code == 0
