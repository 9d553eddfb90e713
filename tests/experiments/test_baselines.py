import numpy as np
import pytest
import torch

from lcn_sen.observation import tiles
from lcn_sen.sen.learner import sample
from lcn_sen.vocabulary import OBJECT_INDEX, OBJECTS, Action, Color, Kind, Subgoal, Target, encode_subgoals
from lcn_sen_env import LocalEnvironment, load_task, reference
from lcn_sen_experiments.reproduction.baselines.arenas import ROWS, SENTENCES, RoomArena, TaskArena
from lcn_sen_experiments.reproduction.baselines.hiro import Hiro
from lcn_sen_experiments.reproduction.baselines.learning import ONE_ROOM_SETTINGS, Settings
from lcn_sen_experiments.reproduction.baselines.networks import WIDTH, Reader, Recurrent
from lcn_sen_experiments.reproduction.baselines.option_critic import OPTIONS, OptionCritic
from lcn_sen_experiments.reproduction.baselines.room_goals import with_room_goals
from lcn_sen_experiments.reproduction.baselines.segments import (
    CAPACITY,
    LONGEST,
    Replay,
    Segments,
    WorkerArena,
)
from lcn_sen_experiments.reproduction.baselines.shaping import BONUS, Shaped
from lcn_sen_experiments.reproduction.methods import LEARNERS
from lcn_sen_experiments.reproduction.tuning import small_task

CPU = torch.device("cpu")
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def test_an_arena_plays_exactly_the_levels_of_a_run():
    task = load_task("three-room")
    arena = TaskArena(task, 5, seed=3, rows=3)
    firsts = [arena.observe().views]
    while not arena.is_over:
        if arena.step(np.full(3, Action.LEFT)).ended.any():
            firsts.append(arena.observe().views)
    expected = LocalEnvironment().open(reference(task), 3, range(1, 6)).observe().views
    assert np.array_equal(np.concatenate(firsts)[:5], expected)
    assert (arena.steps, arena.successes.tolist()) == (5 * task.max_steps, [False] * 5)


def test_the_sentence_names_the_goal_in_each_episode_s_colors():
    def told(name):
        return {SENTENCES[index] for index in TaskArena(load_task(name), 1, 0).observe().sentences}

    assert told("nine-room") == {"pick up the green ball"}
    assert told("random-nine-room") == {sentence for sentence in SENTENCES if sentence.endswith("ball")}


def test_the_one_room_arena_rewards_what_its_sentence_says():
    arena, random, rewarded = RoomArena(70), np.random.default_rng(0), 0
    for _ in range(100):
        sight, step = arena.observe(), arena.step(random.integers(7, size=ROWS))
        for row in np.flatnonzero((step.rewards > 0) & (sight.sentences < tiles.PORTABLE_COUNT)):
            assert step.views[row, tiles.AGENT_X, tiles.AGENT_Y] == tiles.HANDS + 1 + sight.sentences[row]
            rewarded += 1
    assert 0 < rewarded <= arena.successes < arena.ended


def test_only_a_told_reader_tells_sentences_apart():
    assert len(Reader(told=True)().unique(dim=0)) == len(SENTENCES)
    assert not Reader(told=False)().any()


def test_the_unrolled_policy_equals_its_plain_layers():
    torch.manual_seed(0)
    policy, arena, sights = Recurrent(1), RoomArena(70), []
    for action in (Action.LEFT, Action.FORWARD, Action.RIGHT):
        sights.append(arena.observe())
        arena.step(np.full(ROWS, action))
    views, counts, _ = (torch.from_numpy(np.stack(field)) for field in zip(*sights, strict=True))
    memory, continues = torch.randn(2, ROWS, WIDTH), torch.rand(3, ROWS) > 0.3
    unrolled, eyes = policy.unroll(views, counts, memory, continues), policy.eyes
    for time, hidden in enumerate(unrolled):
        channels = eyes.per_tile(eyes.tiles.table())[views[time].long()].flatten(1)
        features = torch.relu(eyes.whole_view(channels) + eyes.counts(counts[time].float()))
        memory = torch.stack(policy.remember(features, memory * continues[time, :, None]))
        torch.testing.assert_close(hidden, memory[0], atol=1e-4, rtol=0)


def test_shaping_rewards_a_key_that_fits_once_and_its_door_once(sen):
    arena = Shaped(TaskArena(load_task("three-room"), 1, 70, rows=1), rows=1)

    def earned(thing):
        subgoal, states, total = encode_subgoals([Subgoal.on(Target.parse(thing))]), [b""], 0
        for _ in range(40):
            before = arena.observe()
            actions, states = sen.act(before.views, subgoal, states, np.array([0.5]))
            total += arena.step(actions).rewards[0]
            if (arena.observe().counts < before.counts).any():
                return total
        return pytest.fail(f"SEN did not reach the {thing}")

    things = ["blue key", "red key", "green ball", "red key", "red door", "yellow key"]
    assert list(map(earned, things)) == pytest.approx([0, BONUS, 0, 0, BONUS, BONUS])


def best_of_500(successes):
    return successes.reshape(-1, 500).mean(1).max()


QUICKEST = {
    "VANILLA-RL": Settings(3e-3, 0.9),
    "OC4": Settings(3e-3, 0.9),
    "HIRO": Settings(1e-3, 0.9, temperature=0.005),
}


@pytest.mark.parametrize("name", QUICKEST)
@pytest.mark.parametrize("device", DEVICES)
def test_a_learner_learns_to_fetch_a_ball(name, device):
    torch.manual_seed(70)
    learner = LEARNERS[name](QUICKEST[name], Reader(told=False), torch.device(device))
    arena = TaskArena(small_task("one ball"), 40_000, 70)
    while not arena.is_over and best_of_500(arena.successes) < 0.6:
        learner.update(arena)
    assert arena.successes[:500].mean() < 0.3
    assert best_of_500(arena.successes) >= 0.6


def test_option_critic_trains_every_option_s_value_ending_and_policy():
    torch.manual_seed(0)
    learner = OptionCritic(ONE_ROOM_SETTINGS, Reader(told=True), CPU)
    learner.update(RoomArena(70))
    assert learner.network["policy"].head.last.bias.view(OPTIONS, -1)[:, :3].all()


def test_relabelling_finds_the_goal_that_the_worker_was_following():
    torch.manual_seed(0)
    hiro, sight = Hiro(ONE_ROOM_SETTINGS, Reader(told=False), CPU), RoomArena(70).observe()
    policy, goals = hiro.worker.policy, torch.from_numpy(sight.sentences)
    views, counts = (torch.from_numpy(np.stack([field] * LONGEST)) for field in sight[:2])
    with torch.no_grad():
        policy.head.last.weight *= 100
        hidden = policy.unroll(views, counts, torch.zeros(2, ROWS, WIDTH), torch.ones(LONGEST, ROWS))
        actions = sample(policy.head(hidden, hiro.worker.contexts()[goals])[..., 1:])
    given, by_row = (goals + 7) % len(OBJECTS), [field.transpose(0, 1) for field in (views, counts, actions)]
    relabelled = hiro.relabel(*by_row, torch.full([ROWS], LONGEST), given, goals)
    assert (relabelled == goals).float().mean() > 0.6
    assert (relabelled == given).float().mean() < 0.15


def test_hiro_s_worker_is_rewarded_for_trying_its_locked_door_and_then_gets_a_new_goal(sen):
    door = Target.parse("red door")
    arena = WorkerArena(lambda _, rows: np.full(len(rows), OBJECT_INDEX[door]))
    arena.within(TaskArena(load_task("three-room"), ROWS, 70))
    subgoals, states = encode_subgoals([Subgoal.on(door)] * ROWS), [b""] * ROWS
    was_rewarded = np.zeros(ROWS, bool)
    for _ in range(LONGEST - 1):
        actions, states = sen.act(arena.observe().views, subgoals, states, np.full(ROWS, 0.5))
        step = arena.step(actions)
        assert np.array_equal(step.rewards > 0, step.ended)
        assert (actions[step.ended] == Action.TOGGLE).all()
        was_rewarded |= step.ended
    assert was_rewarded.mean() > 0.9


def test_room_goals_are_the_things_of_the_room_and_the_final_goal_where_it_lies():
    def first_sight(task):
        return with_room_goals(TaskArena(task, ROWS, 70), 70).observe()

    far = first_sight(load_task("three-room"))
    assert set(far.sentences) == set(np.flatnonzero(far.counts[0]))
    assert set(first_sight(small_task("one ball")).sentences) == {OBJECT_INDEX[Target.parse("purple ball")]}


def test_the_replay_memory_keeps_the_newest_segments():
    replay, segments = Replay(), Segments.blank(CAPACITY)
    for goal, count in ((1, CAPACITY), (2, CAPACITY // 4)):
        segments.goals[:] = goal
        replay.add(segments, np.arange(count))
    assert replay.take(np.linspace(0, 1, 100, endpoint=False)).goals.mean() == pytest.approx(1.25, abs=0.011)


def test_the_arena_shows_what_the_manual_says():
    sight = TaskArena(load_task("nine-room"), 1, 0).observe()
    assert (sight.pixels.shape, sight.counts.shape) == ((128, 56, 56, 3), (128, 24))
    assert {OBJECTS[index] for index in sight.sentences} == {Target(Kind.BALL, Color.GREEN)}
