"""Which code a result was measured on."""

import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path


def commit_of(root: Path) -> str:
    """The commit, with "-dirty" if the code has changes. An installed package gives its version."""

    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=root, capture_output=True, text=True).stdout.strip()

    is_checkout = (root / ".git").exists() and (root / "agent" / "lcn_sen").is_dir() and shutil.which("git")
    if not (commit := is_checkout and git("rev-parse", "--short", "HEAD")):
        return version("lcn-sen")
    return commit + "-dirty" * bool(git("status", "--porcelain", "--", "*.py", "*.toml", "*.safetensors"))


COMMIT = commit_of(Path(__file__).parents[2])
"""As of the import, since a measurement may take hours."""


def stamped(results: dict[str, object]) -> dict[str, object]:
    return {"commit": COMMIT, **results}
