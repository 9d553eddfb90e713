import csv
import io
import json
import re
from pathlib import Path

import httpx
import pytest

from lcn_sen.observation import tiles
from lcn_sen.records import Run, Trajectory
from lcn_sen.rpc.addresses import SERVICES
from lcn_sen_experiments.processes import ServiceProcess
from lcn_sen_memory.json_lines import import_lines

MANUAL = Path(__file__).parents[3] / "docs" / "dashboard.md"


def test_the_manual_lists_exactly_the_spec_s_operations(lonely):
    paths = lonely.api.get("openapi.json").json()["paths"]
    served = {(method.upper(), path) for path, methods in paths.items() for method in methods}
    listed = re.findall(r"^\| `(GET|POST) (\S+)`", MANUAL.read_text(), re.MULTILINE)
    assert served == {(method, f"/api/v1{path}") for method, path in listed}


@pytest.mark.parametrize(("which", "state"), [("dashboard", "healthy"), ("lonely", "unreachable")])
def test_each_service_s_health_is_listed(request, which, state):
    services = request.getfixturevalue(which).api.get("services").json()["services"]
    assert {each["name"]: each["state"] for each in services} == dict.fromkeys(SERVICES, state)


def test_tasks_and_statistics_are_listed(archive):
    assert {task["name"]: task["rooms"] for task in archive.api.get("tasks").json()["tasks"]}[
        "nine-room"
    ] == 9
    statistics = archive.api.get("statistics").json()
    assert {"task": "three-room", "runs": 1, "solved": 15, "failed": 30} in statistics["tasks"]


def test_a_run_starts_on_the_terms_given(dashboard):
    terms = {"task": "five-room", "seed": 2**63 - 1, "recipe": "paper"}
    started = dashboard.api.post("runs", json=terms | {"episodes": 7, "fresh": True})
    run = dashboard.api.post(f"runs/{started.json()['id']}/cancel").json()
    assert started.status_code == 201
    assert run.items() >= (terms | {"episodes_wanted": 7, "recalled": False, "state": "cancelled"}).items()


@pytest.mark.parametrize(("missions", "is_told"), [(None, True), (False, False)])
def test_a_run_starts_on_a_listed_level_with_or_without_missions(dashboard, missions, is_told):
    terms = {"task": dashboard.api.get("tasks").json()["levels"][0], "episodes": 1, "missions": missions}
    run = dashboard.api.post("runs", json=terms).json()
    dashboard.api.post(f"runs/{run['id']}/cancel")
    assert (run["task"], run["is_level"], run["missions"]) == (terms["task"], True, is_told)


def test_a_level_s_settings_reach_the_environment_server(dashboard):
    answer = dashboard.api.post("runs", json={"task": "MiniGrid-Empty-5x5-v0", "env_args": {"size": 9}})
    assert (answer.is_client_error, "--allow-env-arg size" in answer.json()["error"]) == (True, True)


def test_a_run_shows_its_curve_milestones_and_solution(dashboard, solved_run):
    run = dashboard.api.get(f"runs/{solved_run.id}").json()
    assert run["curve"][-1] == {"episodes": 3, "successes": 3}
    assert (run["first_success_episode"], run["first_replay_episode"]) == (1, solved_run.first_replay_episode)
    assert run["solution"] == [line.sentence for line in solved_run.solution]
    assert "knowledge" not in run


def test_runs_are_filtered_and_paged(archive):
    def ids(**search):
        return [run["id"] for run in archive.api.get("runs", params=search).json()["runs"]]

    assert ids() == ["plain", "-odd"]
    assert ids(state="failed") == ids(page=archive.api.get("runs?limit=1").json()["next_page"]) == ["-odd"]
    assert ids(task="three-room") == ["plain"]


@pytest.mark.parametrize(
    ("filters", "episodes"),
    [
        ({"task": "three-room"}, range(1, 46)),
        ({"run_id": "plain", "success": True}, range(3, 46, 3)),
        ({"words": "Key, red"}, range(5, 46, 5)),
        ({"words": "red key", "success": False}, [5, 10, 20, 25, 35, 40]),
        ({"about": "red keys"}, range(5, 46, 5)),
        ({"since": "2026-01-02"}, range(24, 46)),
        ({"since": "2026-01-01T05:00+02:00", "until": "2026-01-01T06:00"}, [3, 4, 5]),
        ({"task": "no such task"}, []),
    ],
    ids=str,
)
def test_pages_and_both_exports_hold_the_same_matches(archive, filters, episodes):
    listed, page = [], ""
    while page is not None:
        answer = archive.api.get("trajectories", params=filters | {"page": page}).json()
        listed += [each["episode"] for each in answer["trajectories"]]
        page = answer["next_page"]
    rows = csv.DictReader(io.StringIO(archive.api.get("trajectories.csv", params=filters).text))
    lines = map(json.loads, archive.api.get("trajectories.jsonl", params=filters).iter_lines())
    assert listed == sorted(episodes, reverse=True)
    assert archive.api.get("matches", params=filters).json() == {"at_least": len(listed), "is_exact": True}
    assert [int(row["episode"]) for row in rows] == listed
    assert [line["trajectory"]["episode"] for line in lines if "trajectory" in line] == listed


def test_an_export_can_be_imported(archive, store, markup):
    assert import_lines(store, io.BytesIO(archive.api.get("trajectories.jsonl").content)) == (2, 46)
    assert store.get_trajectory("-odd-1").task == markup


def test_no_csv_cell_begins_a_formula(archive, markup):
    (row,) = csv.DictReader(io.StringIO(archive.api.get("trajectories.csv?run_id=-odd").text))
    assert (row["id"], row["task"], row["steps"]) == ("'-odd-1", f"'{markup}", "3")
    assert row["mission"] == f"'{markup}"
    assert row["solution"] == row["tried"] == f"' @{markup};'+2\n'-3"


def test_a_long_export_is_whole_or_visibly_broken_off(start_dashboard, archive, tmp_path):
    lines = [json.loads(line) for line in archive.api.get("trajectories.jsonl?run_id=plain").iter_lines()]
    run = Run.model_validate(lines[0]["run"] | {"episodes": 3000, "episodes_wanted": 3000})
    # 30 MB is more than the sockets buffer, so the dashboard is still at work when the store dies.
    long = Trajectory.model_validate(lines[1]["trajectory"] | {"actions": "0" * 10_000})
    with ServiceProcess("store", tmp_path, store=f"sqlite:///{tmp_path / 'store.sqlite'}") as store:
        dashboard = start_dashboard(store_address=store.address)
        with store.ready().client() as client:
            client.restore([run, *(long.model_copy(update={"episode": each}) for each in range(1, 3001))])
        assert len(dashboard.ready().api.get("trajectories.csv").text.splitlines()) == 3001
        with dashboard.api.stream("GET", "trajectories.jsonl") as export:
            store.kill()
            with pytest.raises(httpx.RemoteProtocolError, match="incomplete"):
                export.read()


def test_a_replay_s_changes_keep_the_grid_equal_to_what_the_agent_sees(dashboard, solved_run):
    trajectory = dashboard.api.get(f"trajectories/{solved_run.id}-2").json()
    replay = dashboard.api.get(f"trajectories/{solved_run.id}-2/replay").json()
    grid = replay["grid"]
    assert len(replay["frames"]) == len(trajectory["actions"]) + 1
    for frame in replay["frames"]:
        for change in frame["changes"]:
            grid[change["x"]][change["y"]] = change["tile"]
        east, south = [(1, 0), (0, 1), (-1, 0), (0, -1)][frame["heading"]]
        assert grid[frame["x"] + east][frame["y"] + south] == frame["view"][3][5]
    assert replay["frames"][-1]["view"][3][6] > tiles.HANDS


def test_an_instruction_is_grounded_and_carried_out(dashboard):
    answer = dashboard.api.post(
        "instructions", json={"instruction": "grab a key", "task": "three-room"}
    ).json()
    keys = {f"pick up the {thing}" for thing in answer["room"] if thing.endswith("key")}
    assert sum(answer["probabilities"][key] for key in keys) > 0.99
    (attempt,) = answer["attempts"]
    assert (attempt["sentence"] in keys, attempt["first_step"], attempt["outcome"]) == (True, 0, "done")
    assert answer["replay"]["frames"][-1]["view"][3][6] - tiles.HANDS - 1 in range(6)


def test_an_instruction_goes_as_the_first_turn_of_a_conversation_does(dashboard):
    world, said = {"task": "three-room", "seed": 3}, {"instruction": "pick up a key, then open a door"}
    alone = dashboard.api.post("instructions", json=world | said).json()
    started = dashboard.api.post("conversations", json=world).json()
    talk = dashboard.api.post(f"conversations/{started['id']}/instructions", json=said).json()
    (turn,) = talk["turns"]
    assert (alone["actions"], alone["status"], alone["reason"]) == (
        talk["actions"],
        turn["status"],
        turn["reason"],
    )
    begun = {(attempt["sentence"], attempt["first_step"]) for attempt in alone["attempts"]}
    assert {(subgoal["sentence"], subgoal["first_step"]) for subgoal in talk["subgoals"]} <= begun


@pytest.mark.parametrize(
    ("path", "body", "status", "message"),
    [
        ("runs?limit=0", None, 400, "^limit: "),
        ("runs?state=asleep", None, 400, "^state: "),
        ("runs/no%20id", None, 400, "^run_id: "),
        ("runs/none", None, 404, "no run 'none'"),
        ("runs/none/cancel", "", 404, "no run 'none'"),
        ("trajectories?outcome=solved", None, 400, "^outcome: there is no such field"),
        ("trajectories?since=yesterday", None, 400, "^since: write a date"),
        ("trajectories.csv?until=9999-01-01", None, 400, "^until: "),
        ("trajectories?page=1", None, 400, "page: "),
        ("trajectories/none/replay", None, 404, "no trajectory 'none'"),
        ("runs", "{", 400, "^body: should be a JSON object"),
        ("runs", "[]", 400, "^body: "),
        ("runs", "{}", 400, "^task: "),
        ("runs", '{"task": "three-room", "task_file": ""}', 400, "^task: .* not both"),
        ("conversations", '{"task_file": "name = "}', 400, "line 1|end of document"),
        ("conversations/none/instructions", '{"instruction": "go"}', 404, "has expired"),
        ("trajectories?cause=luck", None, 400, "^cause: "),
        ("runs", '{"task": ""}', 404, "task"),
        ("runs", '{"task": "three-room", "episodes": true}', 400, "^episodes: "),
        ("runs", '{"task": "three-room", "seed": NaN}', 400, "^seed: "),
        ("runs", '{"task": "three-room", "seed": 9223372036854775808}', 400, "^seed: "),
        ("runs", '{"task": "three-room", "recipe": "mine"}', 400, "recipe: "),
        ("runs", '{"task": "three-room", "missions": true}', 400, "missions: "),
        ("runs", '{"task": "BabyAI-Open-v0", "recipe": "paper"}', 400, "recipe: "),
        ("runs", '{"task": "BabyAI-Opn-v0"}', 404, "did you mean BabyAI-Open-v0"),
        ("runs", r'{"task": "three-room", "\ud800": 1}', 400, "unicode"),
        ("instructions", r'{"task": "three-room", "instruction": "\ud800"}', 400, "^instruction: "),
    ],
)
def test_a_mistake_names_its_field(dashboard, path, body, status, message):
    method, headers = "GET" if body is None else "POST", {"Content-Type": "application/json"}
    answer = dashboard.api.request(method, path, content=body, headers=headers)
    assert answer.status_code == status
    assert re.search(message, answer.json()["error"])


@pytest.mark.parametrize(
    ("method", "path", "service"),
    [
        ("GET", "runs", "store"),
        ("GET", "trajectories.csv", "store"),
        ("GET", "trajectories.jsonl", "store"),
        ("GET", "tasks", "environment"),
        ("POST", "runs/any/cancel", "orchestrator"),
    ],
)
def test_a_service_that_is_down_is_named(lonely, method, path, service):
    answer = lonely.api.request(method, path)
    assert answer.status_code == 503
    assert answer.json()["error"].startswith(f"{service} service at 127.0.0.1")
