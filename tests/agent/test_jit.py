import os
import subprocess
import sys


def test_a_kernel_runs_uncached_where_no_cache_can_be_written(tmp_path):
    # A file in a folder's place stops root too, which permissions would not.
    for name in ("__pycache__", "home"):
        (tmp_path / name).touch()
    (tmp_path / "main.py").write_text(
        "from lcn_sen.runtime.jit import kernel\n@kernel\ndef double(x): return 2 * x\nprint(double(21))"
    )
    settings = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    settings |= dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path / "home"))
    assert subprocess.check_output([sys.executable, tmp_path / "main.py"], env=settings) == b"42\n"
