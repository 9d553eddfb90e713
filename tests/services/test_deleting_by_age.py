"""`lcn-sen trajectories delete --before`, and `--keep-days`."""

import json

import pytest
from click.testing import CliRunner

from lcn_sen_cli import main
from samples import a_run, fill, ids


def lcn_sen(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_old_episodes_go_and_finding_none_is_no_error(store):
    fill(store, a_run(), [1, 2, 0, 2])
    command = ["trajectories", "delete", "--before"]
    result = lcn_sen(*command, "2026-01-02T04:00+01:00", "--json")
    assert (result.exit_code, json.loads(result.stdout)) == (0, {"runs": 0, "trajectories": 0})
    assert (
        lcn_sen(*command, "2026-01-02T04:00", "--task", "maze").stdout
        == "Deleted 2 trajectories and 0 runs.\n"
    )
    assert ids(store) == ["a-4", "a-1"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["yesterday"], "write a date or time"),
        (["0001-01-01T00:00+05:00"], "--before: "),
        (["9999-01-01"], "--before: "),
        (["2100-01-01", "--task", ""], "--task: "),
        (["2100-01-01", "--task", "mase"], "nothing is stored under 'mase'"),
        (["2100-01-01", "--run", "a"], "in one way"),
        (["2100-01-01", "a-2"], "in one way"),
    ],
)
def test_a_mistake_deletes_nothing(store, arguments, message):
    fill(store, a_run(), [1, 0])
    result = lcn_sen("trajectories", "delete", "--before", *arguments)
    assert (result.exit_code, message in result.stderr, len(ids(store))) == (2, True, 2)


@pytest.mark.parametrize("days", ["0", "-1", "nan", "inf", "7d"])
def test_retention_needs_a_number_of_days(days):
    result = lcn_sen("serve", "store", "--keep-days", days)
    assert (result.exit_code, "write a number of days" in result.stderr) == (2, True)
