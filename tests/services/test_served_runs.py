"""Runs through the five processes and Redis."""

import json

import pytest
from click.testing import CliRunner
from grpc import StatusCode

from lcn_sen.errors import NotFoundError
from lcn_sen.records import Outcome, RunState
from lcn_sen.storage import Query, RunQuery
from lcn_sen_cli import main
from lcn_sen_memory.json_lines import every
from raw import call, channel_to, status_of
from waiting import eventually


@pytest.fixture
def orchestrator(stack):
    with stack["orchestrator"].client() as client:
        yield client


@pytest.fixture
def served(stack):
    with stack["store"].client() as client:
        yield client


def printed(*arguments):
    result = CliRunner().invoke(main, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def episodes(store, run_id):
    found = every(store.trajectories, Query(run_id=run_id))
    return {each.episode: each.model_dump(exclude={"run_id", "created"}) for each in found}


@pytest.mark.parametrize(
    ("task", "count", "recipe"), [("nine-room", 40, "default"), ("three-room", 4, "paper")]
)
def test_a_served_run_is_the_run_in_process(stack, served, store, task, count, recipe):
    command = ["run", task, "--fresh", "--episodes", count, "--seed", 11, "--recipe", recipe]
    here, there = printed(*command), printed(*command, "--server", stack["orchestrator"].address)
    assert episodes(served, there.pop("run_id")) == episodes(store, here.pop("run_id"))
    assert (there, there["episodes"]) == (here, count)


def test_a_task_file_travels_to_the_services_and_a_second_run_recalls(stack, pytestconfig):
    task = pytestconfig.rootpath / "examples" / "side-room.toml"
    command = ["run", task, "--episodes", 2, "--server", stack["orchestrator"].address]
    assert [printed(*command, *options)["recalled"] for options in (["--fresh"], [])] == [False, True]


def test_a_run_outlives_its_client_and_streams_its_progress(stack, orchestrator):
    counted = stack["orchestrator"].metric("lcn_sen_episodes_total")
    with stack["orchestrator"].client() as leaving:
        begun = leaving.start("three-room", episodes=30, fresh=True)
        next(leaving.watch(begun.id))
    seen = list(orchestrator.watch(begun.id))
    assert [run.episodes for run in seen] == sorted(run.episodes for run in seen)
    assert (seen[-1].state, seen[-1].episodes) == (RunState.FINISHED, 30)
    assert orchestrator.get_run(begun.id) == orchestrator.runs(RunQuery(limit=1)).items[0] == seen[-1]
    eventually(lambda: stack["orchestrator"].metric("lcn_sen_episodes_total") == counted + 30)


def test_a_retried_start_starts_one_run(stack, orchestrator):
    with channel_to(stack["orchestrator"].address) as channel:
        first, second = (
            call(
                channel, "orchestrator", "StartRun", task={"name": "three-room"}, episodes=1, run_id="once"
            ).run
            for _ in range(2)
        )
    assert first.created == second.created
    assert list(orchestrator.watch("once"))[-1].episodes == 1


@pytest.mark.parametrize("fresh", [False, True])
def test_an_id_is_not_reused_with_another_fresh(stack, orchestrator, fresh):
    terms = {"task": {"name": "three-room"}, "episodes": 1, "run_id": f"fresh-{fresh}"}
    with channel_to(stack["orchestrator"].address) as channel:
        codes = [
            status_of(channel, "orchestrator", "StartRun", fresh=each, **terms)[0]
            for each in (fresh, not fresh, fresh)
        ]
    assert codes == [StatusCode.OK, StatusCode.FAILED_PRECONDITION, StatusCode.OK]
    assert list(orchestrator.watch(terms["run_id"]))[-1].fresh is fresh


def test_a_cancelled_run_stops_and_can_be_resumed(stack, orchestrator, served):
    server = ["--server", stack["orchestrator"].address]
    run_id = orchestrator.start("three-room", episodes=1_000_000, fresh=True).id
    eventually(lambda: orchestrator.get_run(run_id).episodes)
    stopped = printed("runs", "cancel", run_id, *server)
    eventually(
        lambda: f'"run_id": "{run_id}", "event": "run let go"' in stack["orchestrator"].log.read_text()
    )
    assert printed("runs", "list", "--state", "cancelled", *server)["runs"][0] == stopped
    assert len(served.episodes(run_id)) == stopped["episodes"]
    orchestrator.resume(run_id)
    eventually(lambda: orchestrator.get_run(run_id).episodes > stopped["episodes"])
    assert orchestrator.cancel(run_id).state is RunState.CANCELLED


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_an_instruction_is_followed_or_refused(orchestrator, recipe):
    done = orchestrator.follow("please grab a key", "three-room", recipe=recipe)
    assert (done.status, done.attempts[-1].outcome, done.actions[-2:]) == ("finished", Outcome.DONE, "36")
    assert done.attempts[0].first_step == 0
    assert done.attempts[-1].subgoal in done.grounding.probabilities
    refused = orchestrator.follow("dance", "three-room", recipe=recipe)
    assert (refused.status, refused.actions, bool(refused.grounding.refusal)) == ("failed", "", True)
    assert [attempt.outcome for attempt in refused.attempts] == [Outcome.REFUSED]


@pytest.mark.parametrize(
    ("task", "instruction", "last"),
    [
        ("three-room", "walk to the red key", "go to the red key"),
        ("three-room", "put the red key by the green ball", "next to the green ball"),
        ("three-room", "pick up the red key, then open the red door", "open the red door"),
        ("MiniGrid-DoorKey-8x8-v0", "open a door", "open the yellow door"),
    ],
)
def test_following_an_instruction_ends_when_it_is_done(orchestrator, task, instruction, last):
    followed = orchestrator.follow(instruction, task)
    assert last in followed.attempts[-1].sentence
    assert followed.attempts[-1].outcome is Outcome.DONE
    assert (followed.status, followed.grounding.refusal) == ("finished", "")


def test_an_instruction_that_cannot_be_done_fails_with_the_reason(orchestrator):
    followed = orchestrator.follow("pick up the purple box", "three-room")
    assert (followed.status, followed.grounding) == ("failed", ({}, ""))
    assert "no purple box" in followed.reason
    assert followed.attempts[-1].first_step < len(followed.actions)


def test_unknown_runs_and_tasks_are_not_found(orchestrator):
    for ask in (
        orchestrator.get_run,
        orchestrator.cancel,
        orchestrator.resume,
        lambda name: next(orchestrator.watch(name)),
    ):
        with pytest.raises(NotFoundError, match=r"orchestrator service .* no run 'nothing'"):
            ask("nothing")
    with pytest.raises(NotFoundError, match="three-room"):
        orchestrator.start("ten-room", episodes=1)


def test_the_command_line_exports_from_the_service_and_imports_into_a_file(stack, served, store, tmp_path):
    run_id = printed("run", "three-room", "--episodes", 3, "--server", stack["orchestrator"].address)[
        "run_id"
    ]
    file, url = tmp_path / "export.jsonl", f"grpc://{stack['store'].address}"
    CliRunner().invoke(main, ["trajectories", "export", str(file), "--run", run_id, "--store", url])
    assert printed("trajectories", "import", file) == {"runs": 1, "trajectories": 3}
    assert (store.get_run(run_id), episodes(store, run_id)) == (
        served.get_run(run_id),
        episodes(served, run_id),
    )
    assert printed("trajectories", "list", "--words", "Purple, ball", "--since", "2020-01-01")["trajectories"]
