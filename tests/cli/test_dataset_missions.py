import minari
import pytest
from click.testing import CliRunner

from lcn_sen_cli import main

TASK = """
name = "nul"
max_steps = 9
mission = "go to\\u0000the goal"
drawing = '''
#####
#>.G#
#####
'''
"""


@pytest.mark.parametrize("data_format", ["hdf5", "arrow"])
def test_a_nul_in_a_mission_is_stored_as_a_space(data_format, tmp_path, minari_folder):
    (task := tmp_path / "nul.toml").write_text(TASK)
    arguments = ["collect", str(task), "--dataset=nul-v0", "--episodes=1", f"--format={data_format}"]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    assert set(minari.load_dataset("nul-v0")[0].observations["mission"]) == {"go to the goal"}
