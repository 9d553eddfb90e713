"""Which code a result was measured on."""

import shutil
import subprocess
from functools import cache
from importlib.metadata import version
from pathlib import Path


@cache
def commit() -> str:
    """The checkout's commit, with "-dirty" if it has changes. An installed package gives its version."""
    root = Path(__file__).parents[2]
    if not ((root / ".git").exists() and (root / "agent" / "lcn_sen").is_dir() and shutil.which("git")):
        return version("lcn-sen")
    command = ["git", "-C", str(root), "describe", "--always", "--dirty", "--exclude=*"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip() or version("lcn-sen")


def stamped(results: dict[str, object]) -> dict[str, object]:
    return {"commit": commit(), **results}
