from contextlib import closing
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

import lcn_sen_env
from lcn_sen.observation import tiles
from lcn_sen.practice import Randomization
from lcn_sen.vocabulary import Action
from lcn_sen_env.simulator import images

IDS = sorted(name for name in gymnasium.registry if name.startswith("LcnSen/"))


def test_every_task_is_registered():
    assert set(IDS) == {"LcnSen/OneRoom-v0", "LcnSen/TaskFile-v0", *lcn_sen_env.BUILT_IN.values()}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("pixels", [False, True])
@pytest.mark.parametrize("name", IDS)
def test_passes_the_checker(name, pixels):
    env = gymnasium.make(name, pixels=pixels, render_mode="rgb_array")
    check_env(env.unwrapped)
    assert env.reset(seed=0)[0]["image"].shape == ((56, 56, 3) if pixels else (7, 7, 3))


@pytest.mark.parametrize("name", IDS)
def test_a_native_vector_env_acts_like_gymnasium_s_own(name):
    """Gymnasium has no checker for vector envs, so its SyncVectorEnv is the reference, autoreset included."""
    native = gymnasium.make_vec(name, 1)
    wrapped = gymnasium.make_vec(name, 1, vectorization_mode="sync")
    assert type(native).__name__ == "RoomsVectorEnv"
    assert data_equivalence(native.reset(seed=3), wrapped.reset(seed=3))
    endings = 0
    for actions in np.random.default_rng(0).integers(7, size=(800, 1)):
        result = native.step(actions)
        assert data_equivalence(result, wrapped.step(actions))
        endings += int(result[2][0] or result[3][0])
    assert endings >= 2


@pytest.mark.parametrize("name", IDS)
def test_vector_envs_keep_to_their_spaces_and_work_with_wrappers(name):
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(
        gymnasium.make_vec(name, 8, render_mode="rgb_array")
    )
    envs.action_space.seed(0)
    assert envs.reset(seed=0)[0] in envs.observation_space
    for _ in range(400):
        assert envs.step(envs.action_space.sample())[0] in envs.observation_space
    assert envs.episode_count >= 8
    assert len(envs.render()) == 8


def test_carrying_moves_an_object_out_of_the_room_s_counts():
    envs = gymnasium.make_vec("LcnSen/ThreeRoom-v0", 200)
    before, _ = envs.reset(seed=0)
    after, *_ = envs.step(np.full(200, Action.PICKUP))
    assert after["carrying"].sum() > 5
    np.testing.assert_array_equal(after["room"] + after["carrying"], before["room"])


def test_settings_reach_the_task(tmp_path):
    env = gymnasium.make("LcnSen/OneRoom-v0", randomization=Randomization(distractors=False, doors=False))
    assert {int(env.reset(seed=seed)[0]["room"].sum()) for seed in range(20)} == {1}
    path = tmp_path / "task.toml"
    path.write_text(
        'name = "a"\nmax_steps = 9\nstart = [0, 0]\ngoal = { room = [0, 0], object = "red key" }\n'
        'rooms = [{ at = [0, 0], objects = ["red key"] }]'
    )
    assert gymnasium.make("LcnSen/TaskFile-v0", task=path).reset()[0]["room"].tolist() == [1] + [0] * 23


@pytest.mark.parametrize("count", [1, 2, 9])
def test_the_compiled_images_are_the_plain_ones(count):
    views = np.random.default_rng(0).integers(tiles.TILE_COUNT, size=(count, 7, 7), dtype=np.uint8)
    assert np.array_equal(images.symbolic(views), tiles.to_symbolic(views))
    assert np.array_equal(images.pixels(views), tiles.to_pixels(views))


def play_alike(ours, theirs, steps, seed=0):
    for actions in np.random.default_rng(seed).integers(7, size=(steps, ours.num_envs)):
        assert data_equivalence(ours.step(actions), theirs.step(actions))


@pytest.mark.parametrize("task", [None, "three-room", "BabyAI-GoToLocal-v0", "MiniGrid-LavaGapS5-v0"])
def test_a_list_of_seeds_and_a_reset_mask_act_as_in_gymnasium_s_own(task):
    ours, theirs = (
        gymnasium.make_vec("LcnSen/TaskFile-v0", 3, mode, task=task)
        for mode in ("vector_entry_point", "sync")
    )
    assert data_equivalence(ours.reset(seed=[5, 9, 5]), theirs.reset(seed=[5, 9, 5]))
    for turn, (seed, mask) in enumerate([(None, [0, 1, 0]), ([1, 2, None], [1, 0, 1]), (None, [1, 1, 1])]):
        play_alike(ours, theirs, 70, turn)
        assert data_equivalence(
            *(envs.reset(seed=seed, options={"reset_mask": np.array(mask, bool)}) for envs in (ours, theirs))
        )
    assert data_equivalence(ours.reset(), theirs.reset())
    play_alike(ours, theirs, 10)


def test_one_seed_undoes_a_list_and_a_mask_spares_the_other_rows_and_their_statistics():
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(gymnasium.make_vec("LcnSen/NineRoom-v0", 4))
    first, _ = envs.reset(seed=3)
    envs.reset(seed=[1, 2, 3, 4])
    assert data_equivalence(envs.reset(seed=3)[0], first)
    before, *_ = envs.step(np.full(4, Action.LEFT))
    after, _ = envs.reset(options={"reset_mask": np.array([True, False, False, True])})
    assert (after["image"] == before["image"]).all(axis=(1, 2, 3)).tolist() == [False, True, True, False]
    assert envs.episode_lengths.tolist() == [0, 1, 1, 0]


def test_a_vector_env_needs_a_row():
    with pytest.raises(ValueError, match="num_envs"):
        gymnasium.make_vec("LcnSen/ThreeRoom-v0", 0)


def test_wrong_seeds_and_masks_are_refused():
    envs = gymnasium.make_vec("LcnSen/ThreeRoom-v0", 2)
    with pytest.raises(gymnasium.error.ResetNeeded):
        envs.reset(options={"reset_mask": np.array([True, False])})
    envs.reset()
    with pytest.raises(ValueError, match="a list of 2, not 3"):
        envs.reset(seed=[1, 2, 3])
    for mask in ([True], [0, 1], [False, False]):
        with pytest.raises(ValueError, match="reset_mask"):
            envs.reset(options={"reset_mask": np.array(mask)})


@pytest.mark.parametrize("copy", [True, False])
def test_missions_come_through_the_shared_memory_of_async_envs(copy, tmp_path):
    path = tmp_path / "task.toml"
    path.write_text(
        'name = "a"\nmax_steps = 9\nstart = [0, 0]\ngoal = { room = [0, 0], object = "red key" }\n'
        'mission = "prends la clé"\nrooms = [{ at = [0, 0], objects = ["red key"] }]',
        "utf-8",
    )
    makers = [
        partial(gymnasium.make, "LcnSen/TaskFile-v0", task=task) for task in ("BabyAI-GoToLocal-v0", path)
    ]
    plain, seen = gymnasium.vector.SyncVectorEnv(makers), set()
    with closing(gymnasium.vector.AsyncVectorEnv(makers, copy=copy)) as envs:
        for seed in range(4):
            missions = envs.reset(seed=seed)[0]["mission"]
            assert (missions if copy else tuple(missions)) == plain.reset(seed=seed)[0]["mission"]
            seen |= set(missions)
    assert len(seen) > 2
    assert "prends la clé" in seen
    assert all(mission in plain.single_observation_space["mission"] for mission in seen)


@pytest.mark.parametrize("task", ["three-room", "MiniGrid-LavaGapS5-v0"])
def test_a_server_resets_the_same_rows_to_the_same_levels(task, stack):
    served, local = (
        gymnasium.make_vec("LcnSen/TaskFile-v0", 3, task=task, server=server)
        for server in (stack["environment"].address, None)
    )
    with closing(served):
        assert data_equivalence(served.reset(seed=[4, 2, 7]), local.reset(seed=[4, 2, 7]))
        for turn, mask in enumerate(np.eye(3, dtype=bool)):
            play_alike(served, local, 25, turn)
            assert data_equivalence(*(envs.reset(options={"reset_mask": mask}) for envs in (served, local)))
        play_alike(served, local, 25)
