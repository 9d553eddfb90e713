import re
from pathlib import Path

import pytest

from lcn_sen_env import load_task
from lcn_sen_env.task import parse_task

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


@pytest.mark.parametrize(("number", "printed"), [(0, "pick up the purple ball"), (1, "(256, 56, 56, 3)")])
def test_the_reference_s_examples_run(number, printed, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(blocks("reference.md", "python")[number], {})
    assert printed in capsys.readouterr().out


def test_the_example_task_is_the_documented_one_and_is_solved(solve):
    task = load_task(ROOT / "examples" / "side-room.toml")
    assert task == parse_task(blocks("task-files.md", "toml")[0], "docs")
    assert len(solve(task, 5)[0].solution) == 5
