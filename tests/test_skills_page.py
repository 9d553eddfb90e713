"""Follows docs/skills.md in a copy of the packages."""

import ast
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import lcn_sen
import lcn_sen_env

PAGE = (Path(__file__).parents[1] / "docs" / "skills.md").read_text("utf-8")


def test_the_example_teaches_both_networks_a_new_verb(tmp_path):
    def run(*arguments):
        settings = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, env=settings, text=True)

    def insert(name, pattern, addition):
        path = tmp_path / "lcn_sen" / name
        text, count = re.subn(
            pattern, lambda found: found[0] + addition, path.read_text("utf-8"), flags=re.DOTALL
        )
        assert count == 1
        path.write_text(text, "utf-8")

    verb, skill, words = re.findall(r"(?m)^\+(.*\n)", PAGE)
    (script,) = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    commands = re.findall(r"(?m)^lcn-sen (.*)", PAGE)
    for package in (lcn_sen, lcn_sen_env):
        shutil.copytree(Path(package.__file__).parent, tmp_path / package.__name__)
    insert("vocabulary.py", r'class Verb\(.*?"\n(?=\n\nclass)', verb)
    insert("skills/table.py", r"\nSKILLS = .*\n(?=    \)\n}\n)", skill)
    insert("lcn/grammar/verbs.toml", r"\n(?=pick_up = )", words)

    *_, reading = (run("-m", "lcn_sen_cli", *shlex.split(command)) for command in commands)
    assert reading.splitlines()[0] == "1. nudge the red door"
    scores, actions = run("-c", script).splitlines()
    rates = ast.literal_eval(scores)
    assert rates["nudge"] > 0.9
    assert min(rates.values()) > 0.85
    assert actions == "[5]"
    run("-m", "lcn_sen_cli", "run", "three-room", "--episodes", "2", "--weights", "runs/nudge")
