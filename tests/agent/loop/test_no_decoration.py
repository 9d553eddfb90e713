"""Every part carries weight: the sentences, LCN and SEN."""

import json
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
import torch

from lcn_sen import Lcn, Sen
from lcn_sen.lcn.reader.network import ReaderNetwork
from lcn_sen.limits import MAX_CLAUSES
from lcn_sen.records import Line, Outcome, Trajectory
from lcn_sen.sen import networks as sen_networks
from lcn_sen.sen.config import SenConfig
from lcn_sen.vocabulary import OBJECTS, Action, Subgoal, decode_subgoal, encode_subgoals
from lcn_sen_env import load_task, reference

THREE_ROOM = [
    "pick up the red key",
    "go through the red door",
    "pick up the yellow key",
    "go through the yellow door",
    "pick up the purple ball",
]


def interactions(episode):
    """What it picked up and opened, leaving out how it told twins apart."""
    subgoals = [
        (attempt.subgoal, attempt.outcome)
        for attempt in episode.attempts
        if attempt.subgoal and attempt.subgoal.target
    ]
    return [
        (str(Subgoal(verb, target._replace(qualifier=None))), outcome)
        for (verb, target, _), outcome in subgoals
    ]


def store_sentences(loop, task, sentences):
    """Store a solution with no knowledge, no room contents, no subgoals and no actions."""
    task = load_task(task) if isinstance(task, str) else task
    run = loop.start(reference(task), episodes=1, fresh=True)
    bare = Trajectory(
        run_id=run.id,
        episode=1,
        task=task.name,
        key=run.key,
        created=datetime.now(UTC),
        success=True,
        replayed=False,
        solution=tuple(map(Line, sentences)),
        attempts=(),
        actions="",
    )
    loop.memory.commit(run.model_copy(update={"episodes": 1}), [bare])


@pytest.mark.parametrize("task", ["nine-room", "random-nine-room"])
def test_a_fresh_process_replays_from_the_sentences_alone(solve, loop, task):
    found, _ = solve(task, 5)
    loop.memory.delete(task=task)
    store_sentences(loop, task, [line.sentence for line in found.solution])
    command = [sys.executable, "-m", "lcn_sen_cli", "run", task, "--episodes=60", "--seed=9", "--json"]
    result = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    assert result["recalled"]
    assert result["first_success_episode"] == 1
    assert result["replays"] >= 59


def test_a_solution_may_have_more_sentences_than_a_mission_has_clauses(solve, loop):
    # To go to what it faces, SEN turns away and back.
    task = load_task("three-room").model_copy(update={"max_steps": 152 + 2 * MAX_CLAUSES})
    store_sentences(loop, task, ["go to the red key"] * MAX_CLAUSES + THREE_ROOM)
    _, (episode,) = solve(task, 1)
    assert Outcome.REFUSED not in [attempt.outcome for attempt in episode.attempts]
    assert (episode.success, episode.replayed) == (True, True)


def test_editing_a_sentence_changes_what_the_agent_does(solve, loop):
    store_sentences(loop, "three-room", ["pick up the green ball", *THREE_ROOM[1:]])
    run, (first, *later) = solve("three-room", 10)
    assert interactions(first)[:2] == [
        ("pick up the green ball", Outcome.DONE),
        ("open the red door", Outcome.LOCKED),
    ]
    assert not first.replayed
    assert [line.sentence for line in run.solution] == THREE_ROOM
    assert all(trajectory.replayed for trajectory in later[1:])


def test_sentences_are_understood_and_not_looked_up(solve, loop):
    reworded = [
        "Grab the RED key!",
        "please unlock a red door",
        "fetch the yellow key",
        "go through the yellow door",
        "take a ball",
    ]
    store_sentences(loop, "three-room", reworded)
    run, trajectories = solve("three-room", 20)
    assert run.replays == 20
    assert interactions(trajectories[0]) == [
        (sentence.replace("go through", "open"), Outcome.DONE) for sentence in THREE_ROOM
    ]


@pytest.mark.parametrize("sentences", [["xyzzy"], ["pick up the red key"], THREE_ROOM[::-1]])
def test_a_wrong_solution_is_given_up_for_a_right_one(solve, loop, sentences):
    store_sentences(loop, "three-room", sentences)
    run, _ = solve("three-room", 20)
    assert [line.sentence for line in run.solution] == THREE_ROOM
    assert run.replays >= 17


def test_with_an_untrained_sen_success_collapses(solve, loop):
    assert solve("five-room", 3)[0].successes == 3
    torch.manual_seed(0)
    run, _ = solve("five-room", 3, using=replace(loop, executor=Sen(sen_networks.build_network(SenConfig()))))
    assert run.recalled
    assert run.successes == 0


def test_with_an_untrained_lcn_nothing_is_replayed(solve, loop, lcn):
    assert solve("five-room", 3)[0].replays == 2
    torch.manual_seed(0)
    untrained = Lcn(ReaderNetwork(lcn.network.config, ["key", "door"], lcn.abilities))
    run, _ = solve("five-room", 3, using=replace(loop, planner=untrained))
    assert run.recalled
    assert run.replays == 0


def test_a_stored_sentence_that_lcn_refuses_is_reported(solve, loop):
    store_sentences(loop, "three-room", ["pick up the red key", "xyzzy"])
    _, (episode,) = solve("three-room", 1)
    assert (episode.attempts[0].sentence, episode.attempts[0].outcome) == ("xyzzy", Outcome.REFUSED)
    assert (episode.success, episode.replayed) == (True, False)


class Clumsy:
    """A real SEN that spoils the first attempt at the yellow key."""

    def __init__(self, sen, instead):
        self.sen, self.instead, self.attempts, self.spoiling = sen, instead, 0, False

    def act(self, views, subgoals, states, draws):
        if not states[0]:
            is_due = str(decode_subgoal(tuple(subgoals[0].tolist()))).startswith("pick up the yellow key")
            self.attempts += is_due
            self.spoiling = is_due and self.attempts == 1
        if self.spoiling and self.instead is None:
            return np.array([Action.LEFT]), [b"spinning"]
        return self.sen.act(
            views, encode_subgoals([self.instead]) if self.spoiling else subgoals, states, draws
        )


@pytest.mark.parametrize(
    ("instead", "outcome"),
    [(None, Outcome.TIMED_OUT), ("purple key", Outcome.MISSED), ("red door", Outcome.MISSED)],
)
def test_replay_notices_a_missed_step_and_recovers(solve, loop, sen, instead, outcome):
    store_sentences(loop, "three-room", THREE_ROOM)
    wrong = next((Subgoal.on(thing) for thing in OBJECTS if str(thing) == instead), None)
    _, (episode,) = solve("three-room", 1, using=replace(loop, executor=Clumsy(sen, wrong)))
    assert interactions(episode)[2] == ("pick up the yellow key", outcome)
    assert episode.success
    assert episode.replayed
    assert len(episode.actions) < 110
    # It frees its hands and, if it had left the room, comes back. Then the solution goes on.
    later = [interaction for interaction, _ in interactions(episode)[3:] if not interaction.startswith("put")]
    assert later == ["open the red door"] * (instead == "red door") + [
        sentence.replace("go through", "open") for sentence in THREE_ROOM[2:]
    ]
