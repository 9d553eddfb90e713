from dataclasses import replace

import numpy as np
import pytest

from lcn_sen import InputError
from lcn_sen.records import Run
from lcn_sen_env import LocalEnvironment, load_task, reference
from lcn_sen_memory import Query


def essence(trajectories):
    return [
        (trajectory.episode, trajectory.actions, trajectory.attempts, trajectory.solution)
        for trajectory in trajectories
    ]


def test_a_seed_decides_the_whole_run(solve):
    first, second, other = (solve("random-nine-room", 12, seed=seed, fresh=True)[1] for seed in (1, 1, 2))
    assert essence(first) == essence(second) != essence(other)


def test_a_second_run_recalls_the_first_one_s_solution_unless_it_is_fresh(solve):
    first, _ = solve("five-room", 3)
    second, replays = solve("five-room", 3, seed=1)
    fresh, explored = solve("five-room", 1, seed=1, fresh=True)
    assert (first.recalled, second.recalled, fresh.recalled) == (False, True, False)
    assert all(replay.replayed and replay.success for replay in replays)
    assert not explored[0].replayed
    assert solve("five-room", 1)[0].recalled


def test_an_edited_task_does_not_recall_a_stale_solution(solve):
    solve("three-room", 3)
    assert not solve(load_task("three-room").model_copy(update={"max_steps": 153}), 1)[0].recalled


class Crashing:
    """A real SEN that dies after so many calls."""

    def __init__(self, sen, calls):
        self.sen, self.calls = sen, calls

    def act(self, *arguments):
        self.calls -= 1
        if self.calls < 0:
            raise KeyboardInterrupt
        return self.sen.act(*arguments)


@pytest.mark.parametrize("calls", [150, 330, 500])
def test_an_interrupted_run_goes_on_from_the_store_as_if_nothing_had_happened(solve, loop, store, sen, calls):
    # The limit is too short for one episode to explore it all, so the knowledge has to survive too.
    task = load_task("random-nine-room").model_copy(update={"max_steps": 140})
    whole, expected = solve(task, 20, fresh=True)
    assert whole.first_success_episode > 1
    run = loop.start(reference(task), episodes=20, fresh=True)
    with pytest.raises(KeyboardInterrupt):
        replace(loop, executor=Crashing(sen, calls)).finish(run)
    saved = store.get_run(run.id)
    assert 0 < saved.episodes == len(store.trajectories(Query(run_id=run.id)).items) < 20
    resumed = loop.finish(Run.model_validate_json(saved.model_dump_json()))
    assert essence(store.trajectories(Query(run_id=run.id)).items[::-1]) == essence(expected)
    assert resumed.model_dump(exclude={"id", "created"}) == whole.model_dump(exclude={"id", "created"})


def test_a_stored_episode_can_be_played_again_from_its_actions(solve):
    run, trajectories = solve("nine-room", 6)
    episode = LocalEnvironment().open(run.task, run.seed, range(6, 7))
    rewards = [episode.step(np.array([int(action)])).rewards[0] for action in trajectories[5].actions]
    assert rewards == [0] * (len(rewards) - 1) + [1]


def test_a_room_with_nothing_left_to_try_still_ends(solve):
    task = """
        name = "instant"
        max_steps = 1
        start = [0, 0]
        goal = { room = [0, 0], object = "red key" }
        rooms = [{ at = [0, 0], objects = ["red key"] }]
    """
    run, _ = solve(task, 100)
    assert run.env_steps == 100
    assert 0 < run.successes < 20


@pytest.mark.parametrize(
    "settings", [{"episodes": 0}, {"episodes": 1, "seed": -1}, {"episodes": 1, "recipe": "best"}]
)
def test_bad_settings_are_refused(loop, settings):
    with pytest.raises(InputError):
        loop.start(reference(load_task("three-room")), **settings)
