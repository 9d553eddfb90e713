"""How time and memory grow with a chain of locked rooms."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random
from typing import Any

from lcn_sen.vocabulary import COLORS

LENGTHS, EPISODES, STEPS_PER_ROOM = (12, 25, 50, 100), 200, 60


def chain(length: int, seed: int = 0) -> str:
    """A task file. Each room holds the key to the next, and a key or a ball that is of no use there."""
    rng, rooms, doors, color = Random(seed), [], [], None
    for number in range(length - 1):
        color = rng.choice([other for other in COLORS if other is not color])
        spare = (
            f"{rng.choice([other for other in COLORS if other is not color])} {rng.choice(('key', 'ball'))}"
        )
        rooms.append(f'{{ at = [{number}, 0], objects = ["{color} key", "{spare}"] }}')
        doors.append(f'{{ between = [[{number}, 0], [{number + 1}, 0]], color = "{color}", locked = true }}')
    rooms.append(f'{{ at = [{length - 1}, 0], objects = ["purple box"] }}')
    return (
        f'name = "chain-{length}"\nmax_steps = {STEPS_PER_ROOM * length}\nstart = [0, 0]\n'
        f'goal = {{ room = [{length - 1}, 0], object = "purple box" }}\n'
        f"rooms = [{', '.join(rooms)}]\ndoors = [{', '.join(doors)}]\n"
    )


def measure_chains() -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        return {str(length): _run(Path(folder, "chain.toml"), length) for length in LENGTHS}


def _run(path: Path, length: int) -> dict[str, Any]:
    """Measure one `lcn-sen run` of a chain, its start-up included."""
    path.write_text(chain(length), "utf-8")
    terms = [
        "--episodes",
        str(EPISODES),
        "--store",
        f"sqlite:///{path.with_name(f'{length}.sqlite')}",
        "--json",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "lcn_sen_cli", "run", path, *terms], stdout=subprocess.PIPE
    ) as process:
        run = json.load(process.stdout)  # type: ignore[arg-type]
        usage = os.wait4(process.pid, 0)[2]
    figures = {field: run[field] for field in ("episodes", "successes", "first_success_episode", "env_steps")}
    return figures | {
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "mebibytes": usage.ru_maxrss >> 10,
    }
