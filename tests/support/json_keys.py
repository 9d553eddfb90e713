"""The keys that each command's `--json` prints, as part of the public surface."""

import json
import os
import re
import shutil
from pathlib import Path
from unittest.mock import patch

from click.testing import CliRunner

from lcn_sen import Lcn, Loop, Sen
from lcn_sen.rpc.addresses import SERVICES
from lcn_sen_cli import main
from lcn_sen_env import LocalEnvironment, load_task, reference
from lcn_sen_experiments.benchmarks.measuring import Figure

PRINTS = " --json prints"
_RELEASED = Path(__file__).parents[1] / "compatibility" / "released" / "1"
_LEVEL = "BabyAI-GoToObj-v0"
_DATA = re.compile(r"(probabilities|other_containers)\..*|machine\.(?!processor|cores|gpu|python).*")
"""These keys are sentences, containers and whichever packages are installed."""


def invoke(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def json_keys(stack, folder):
    """Pairs of a command and a key, as in `surface.py`."""
    pairs = []

    def ask(command, *arguments):
        printed = json.loads(invoke(*command.split(), *arguments, "--json"))
        keys = sorted(key for key in set(_keys(printed)) if not _DATA.fullmatch(key))
        pairs.extend((f"lcn-sen {command}{PRINTS}", key) for key in ("", *keys))
        return printed

    places = {"LCN_SEN_STORE": f"sqlite:///{folder / 'keys.sqlite'}", "MINARI_DATASETS_PATH": str(folder)}
    with patch.dict(os.environ, places):
        _ask_the_agent(ask)
        _ask_the_experiments(ask, folder)
        _ask_the_services(ask, stack)
    return pairs


def _keys(value, path=""):
    if isinstance(value, list):
        for item in value:
            yield from _keys(item, f"{path}[]")
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield (key := f"{path}.{name}" if path else name)
            yield from _keys(inner, key)


def _ask_the_agent(ask):
    ask("subgoal", "open a door", "--room", "red door")
    ask("read", "open a door")
    ask("eval", _LEVEL, "--episodes=1")
    ask("collect", _LEVEL, "--episodes=1", "--dataset=keys-v0")
    episode = f"{ask('run', _LEVEL, '--episodes=1')['run_id']}-1"
    ask("trajectories list")
    ask("trajectories show", episode)
    ask("trajectories delete", episode)
    ask("trajectories import", _RELEASED / "export.jsonl")


def _ask_the_experiments(ask, folder):
    (out := folder / "reproduction").mkdir()
    shutil.copy(_RELEASED / "reproduction" / "table.jsonl", out)
    ask("reproduce", "--report-only", "--out", out)
    # No key depends on what was timed.
    figures = [Figure(work="Stepping", unit="steps/s", ours=[1])]
    with patch("lcn_sen_experiments.benchmarks.simulator.measure", return_value=figures):
        ask("bench", "simulator", "--quick")


def _ask_the_services(ask, stack):
    server = f"--server={stack['orchestrator'].address}"
    others = [f"--{name}-address={stack[name].address}" for name in SERVICES if name != "orchestrator"]
    ask("status", server, *others, "--no-dashboard")
    # A run that was begun in process waits for no orchestrator, so it cannot end before it is cancelled.
    with stack["store"].client() as store:
        loop = Loop(Lcn.pretrained(), Sen.pretrained(), LocalEnvironment(), store)
        run, _ = loop.advance(
            loop.start(reference(load_task(_RELEASED / "task.toml")), episodes=2, fresh=True)
        )
    ask("runs cancel", run.id, server)
    ask("runs resume", run.id, server)
    ask("runs list", server)
