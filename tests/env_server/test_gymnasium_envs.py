import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

import lcn_sen_env
from lcn_sen import tiles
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
